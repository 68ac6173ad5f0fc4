"""Incomplete LU, as a preconditioner."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from numr import ops
from numr.core.array import Array, ArrayLike
from numr.core.backend import HostArray
from numr.cpu.sparse.incomplete import launch
from numr.cpu.sparse.incomplete.launch import Columns, Elimination, Factors, Matching
from numr.cpu.sparse.incomplete.layout import BAD_PIVOT, OVERFLOWED
from numr.cpu.sparse.lu.launch import equilibrate
from numr.cpu.sparse.lu.strategy import AUTOMATIC, BY_COLUMNS, NATURAL, Choices
from numr.cpu.sparse.orderings.launch import amd_order, colamd_order
from numr.cpu.sparse.symbolic.analysis import NUMBER
from numr.ops.host import HOST_OPERATIONS
from numr.sparse.compressed import csc_array
from numr.sparse.linalg.factorisation import Stored, from_host, public_result
from numr.sparse.linalg.incomplete import Incomplete, fill_limit, number_within, refuse_overflow, reordered
from numr.sparse.linalg.lu_options import choices_from
from numr.sparse.linalg.square import SingularFactorError, Square, as_square, factor_dtype, on_host

_NAME = "spilu"
HOST_OPERATIONS.append(_NAME)

_DEFAULT_TOLERANCE = 1e-4
#: Each exchange of rows spoils the order, and the fill that follows costs more accuracy than growth does.
_DEFAULT_THRESHOLD = 1e-3
#: Likewise the matching favours the diagonal by 2 to these powers: the second if the pattern is nearly
#: symmetric and has all of it.
_BONUS, _SYMMETRIC_BONUS = 2, 10
_SWEEPS = 8
#: SuperLU's rules that bound the fill, which here all do so in one way.
_BOUNDING_RULES = "area", "column", "dynamic", "prows", "secondary"
_RULES = "basic", "interp", "pattern", *_BOUNDING_RULES
_PASSED_OVER = "ILU_FillTol", "ILU_MILU", "ILU_MILU_Dim", "ILU_Norm"


@public_result
class IncompleteLU(Incomplete):
    """The factors that `spilu` returns. As an operator it is their inverse, so it serves as a solver's `M`.

    Element `A[i, j]` is about element `[perm_r[i], perm_c[j]]` of `L @ U`.

    >>> from numr.sparse import csc_array
    >>> spilu(csc_array([[0.0, 2.0], [4.0, 1.0]])) @ [4.0, 6.0]
    Array([1., 2.])
    """

    _name = _NAME
    _repaired: int

    def solve(self, rhs: ArrayLike, trans: str = "N") -> Array:
        """Solve with the factors, for a vector or a matrix. "T" transposes them, and "H" conjugates too."""
        letter = trans.upper() if isinstance(trans, str) else None
        if letter not in ("N", "T", "H"):
            raise ValueError(f"{_NAME}: trans must be 'N', 'T' or 'H', not {trans!r}")
        if letter == "T" and self._dtype.kind == "c":
            return ops.conj(self._solution(ops.conj(self._operand(rhs)), True))
        return self._solution(rhs, letter != "N")

    @property
    def nnz(self) -> int:
        """The entries of L and U, with both diagonals and any that happen to be zero."""
        return self._factors.lower.entries + self._factors.upper.entries + 2 * self._shape[0]

    @property
    def repaired_pivots(self) -> int:
        """How many pivots were lost in rounding, and replaced by small numbers."""
        return self._repaired

    @property
    def L(self) -> csc_array:
        """The lower triangle, with ones on its diagonal."""
        return self._exported(self._factors.lower)

    @property
    def U(self) -> csc_array:
        """The upper triangle."""
        return self._exported(self._factors.upper, from_host(self._factors.pivots))

    @property
    def perm_r(self) -> Array:
        """Where each row of the matrix goes."""
        return self._places(self._factors.rows, self._device)

    @property
    def perm_c(self) -> Array:
        """Where each column of the matrix goes."""
        return self._places(self._factors.columns, self._device)

    def _fields(self) -> dict[str, Any]:
        lower, upper, _, _, rows, columns = self._factors
        orders = {"is_permuted": rows is not None, "rows": rows, "columns": columns}
        return {**self._stored_fields(lower=lower, upper=upper), **orders, "repaired": self._repaired}

    def _restore(self, stored: Stored) -> None:
        diagonal, self._repaired = self._stored_diagonal(stored), stored.scalar("repaired", int)
        lower = launch.pack(self._stored_rows(stored, "lower"), is_lower=True, by_rows=True)
        upper = launch.pack(self._stored_rows(stored, "upper"), is_lower=False, by_rows=True)
        orders = self._stored_order(stored, "rows"), self._stored_order(stored, "columns")
        self._hold(Factors(lower, upper, *diagonal, *orders), self._device)


class _Outcome(NamedTuple):
    elimination: Elimination
    rows: HostArray | None
    columns: HostArray | None


def spilu(
    A: object,
    drop_tol: float | None = None,
    fill_factor: float | None = None,
    drop_rule: str | None = None,
    permc_spec: str | None = None,
    diag_pivot_thresh: float | None = None,
    relax: int | None = None,
    panel_size: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> IncompleteLU:
    """Return incomplete LU factors of a square matrix, which serve as a solver's `M`.

    Large entries are moved to the diagonal, and the matrix is ordered by AMD. An entry under `drop_tol`
    (1e-4) relative to its column is dropped, and so are the least of the rest, if they would come to over
    `fill_factor` (10) times the matrix's. A pivot that vanishes is replaced, and counted in
    `repaired_pivots`. The last arguments are `splu`'s.

    `drop_rule="pattern"` is ILU(0), which keeps just the stored entries and the diagonal, and never pivots.

    >>> from numr.sparse import csc_array
    >>> a = csc_array([[4.0, 2.0, 2.0], [2.0, 3.0, 0.0], [2.0, 0.0, 3.0]])
    >>> spilu(a).solve([8.0, 5.0, 5.0]).round(12)
    Array([1., 1., 1.])
    >>> spilu(a, drop_rule="pattern").U.toarray()
    Array([[4., 2., 2.],
           [0., 2., 0.],
           [0., 0., 2.]])
    """
    others = {key: value for key, value in (options or {}).items() if key not in _PASSED_OVER}
    drop_tol, fill_factor = others.pop("ILU_DropTol", drop_tol), others.pop("ILU_FillFactor", fill_factor)
    rules = _rules_from(others.pop("ILU_DropRule", drop_rule))
    choices, matrix = choices_from(_NAME, permc_spec, diag_pivot_thresh, others), as_square(_NAME, A)
    tolerance = _DEFAULT_TOLERANCE if drop_tol is None else number_within(_NAME, "drop_tol", drop_tol, 0, 1)
    fill = fill_limit(_NAME, fill_factor, matrix.shape[0])
    if rules.isdisjoint(_BOUNDING_RULES):
        fill = fill_limit(_NAME, math.inf, matrix.shape[0])
    if "pattern" in rules and (
        len(rules) > 1 or choices.threshold or (drop_tol, fill_factor) != (None, None)
    ):
        raise ValueError(
            f"{_NAME}: drop_rule='pattern' takes no other rule, drop_tol, fill_factor or diag_pivot_thresh"
        )
    square = on_host(_NAME, matrix, factor_dtype(matrix))
    found, rows, columns = (
        _on_pattern(square, choices)
        if "pattern" in rules
        else _by_threshold(square, tolerance, fill, choices)
    )
    lower = launch.pack(found.lower, is_lower=True, by_rows=False)
    upper = launch.pack(found.upper, is_lower=False, by_rows=False)
    result = object.__new__(IncompleteLU)
    result._hold(Factors(lower, upper, found.pivots, found.inverses, rows, columns), square.device)
    result._repaired = found.repaired
    return result


def _rules_from(drop_rule: Any) -> set[str]:
    if drop_rule is None:
        return {"basic", "area"}
    names = drop_rule.split(",") if isinstance(drop_rule, str) else drop_rule
    rules = {str(name).strip().lower() for name in names} if isinstance(names, list | tuple) else set()
    if not rules or not rules.issubset(_RULES):
        raise ValueError(f"{_NAME}: drop_rule must be some of {_RULES}, joined by commas, not {drop_rule!r}")
    return rules


def _order(indptr: HostArray, rows: HostArray, ordering: str) -> HostArray:
    size = len(indptr) - 1
    if ordering == NATURAL or size == 0:
        return np.arange(size, dtype=NUMBER)
    return colamd_order(indptr, rows, size) if ordering == BY_COLUMNS else amd_order(indptr, rows)


def _on_pattern(square: Square, choices: Choices) -> _Outcome:
    a, order = Columns(*square.pattern, square.values), None
    if choices.ordering not in (AUTOMATIC, NATURAL):
        order = _order(a.indptr, a.rows, choices.ordering)
        a = reordered(_NAME, a, order)
    found = launch.without_fill(a)
    if found.status:
        column = found.bad_column if order is None else order.item(found.bad_column)
        remedy = "leave drop_rule at its default, which pivots"
        if found.status != BAD_PIVOT:
            refuse_overflow(_NAME, column, remedy)
        raise SingularFactorError(
            f"{_NAME}: ILU(0) met a zero pivot in column {column}. Shift the diagonal, or {remedy}.",
            pivot=column,
        )
    return _Outcome(found, order, order)


def _by_threshold(square: Square, tolerance: float, fill: float, choices: Choices) -> _Outcome:
    a = Columns(*square.pattern, square.values)
    scales = equilibrate(square.pattern, a.values, _SWEEPS if choices.is_equilibrated else 0)[0]
    counts = square.survey
    is_symmetric = counts.nonzero_diagonal == a.size and 2 * counts.mirrored >= len(a.rows) - a.size
    matching = launch.match(a, scales, _SYMMETRIC_BONUS if is_symmetric else _BONUS)
    if isinstance(matching, int):
        raise SingularFactorError(
            f"{_NAME}: the matrix is exactly singular, whatever the values of its nonzeros: "
            f"column {matching} has no row left for a pivot. For a least-squares solution, use lsqr or qr.",
            pivot=matching,
        )
    if choices.threshold == 0:
        itself = np.arange(a.size, dtype=NUMBER)
        matching = Matching(itself, itself, scales)
    elif not choices.is_equilibrated:
        matching = matching._replace(weights=scales)
    order = _order(*launch.large_entries(a, matching, tolerance), choices.ordering)
    threshold = _DEFAULT_THRESHOLD if choices.threshold is None else choices.threshold
    found, rows = launch.threshold_lu(a, tolerance, fill, threshold, matching, order)
    if found.status == OVERFLOWED:
        refuse_overflow(_NAME, found.bad_column, "raise diag_pivot_thresh")
    return _Outcome(found, rows, order)
