"""SuperLU's arguments, in our terms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from numr.cpu.sparse.lu.strategy import AUTOMATIC, BY_COLUMNS, NATURAL, SYMMETRIC, Choices

_ORDERINGS = {"NATURAL": NATURAL, "COLAMD": BY_COLUMNS, "MMD_ATA": BY_COLUMNS, "MMD_AT_PLUS_A": SYMMETRIC}
_HEEDED = "ColPerm", "DiagPivotThresh", "Equil", "SymmetricMode"
#: These tune SuperLU's own machinery, or ask for reports.
_PASSED_OVER = (
    *("ConditionNumber", "Fact", "IterRefine", "PanelSize", "PivotGrowth", "PrintStat"),
    *("RefineInitialized", "Relax", "ReplaceTinyPivot", "RowPerm", "SolveInitialized", "Trans"),
)
_DEFAULTS = Choices()


def choices_from(name: str, permc_spec: Any, threshold: Any, options: Mapping[str, Any] | None) -> Choices:
    """As in SciPy, `options` overrides the other arguments."""
    if permc_spec is None and threshold is None and options is None:
        return _DEFAULTS
    given = {"ColPerm": permc_spec, "DiagPivotThresh": threshold, **(options or {})}
    for key in given:
        if key not in _HEEDED and key not in _PASSED_OVER:
            raise TypeError(f"{name}: there is no option {key!r}; those that take effect are {_HEEDED}")
    permc_spec, threshold = given["ColPerm"], given["DiagPivotThresh"]
    if permc_spec is None:
        ordering = SYMMETRIC if _is_set(given.get("SymmetricMode"), False) else AUTOMATIC
    elif (ordering := _ORDERINGS.get(str(permc_spec).upper(), "")) == "":
        raise ValueError(f"{name}: permc_spec must be one of {tuple(_ORDERINGS)}, not {permc_spec!r}")
    if threshold is not None and not 0 <= (threshold := float(threshold)) <= 1:
        raise ValueError(f"{name}: diag_pivot_thresh must be from 0 to 1, not {threshold}")
    return Choices(ordering, threshold, _is_set(given.get("Equil"), True))


def _is_set(flag: Any, default: bool) -> bool:
    if isinstance(flag, str):
        return flag.upper() != "NO"
    return default if flag is None else bool(flag)
