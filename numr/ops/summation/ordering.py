"""The order in which the operands are multiplied."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from numr.core.shapes import as_integers
from numr.ops.contractions.planning import Equation, Path

#: One of opt_einsum's searches, or the path itself.
Strategy: TypeAlias = str | tuple[tuple[int, ...], ...]

#: Each is exhaustive for a few operands, and takes ever more shortcuts for more.
QUICK, THOROUGH = "auto", "auto-hq"
_SEARCHES = {"greedy": QUICK, "optimal": THOROUGH}


def as_strategy(optimize: Any) -> Strategy:
    """Read NumPy's `optimize`. A limit on memory is accepted and ignored, as every step is of two terms."""
    if optimize is None or isinstance(optimize, bool | np.bool):
        return QUICK
    if isinstance(optimize, str):
        if optimize in _SEARCHES:
            return _SEARCHES[optimize]
    elif isinstance(optimize, Sequence) and optimize and isinstance(optimize[0], str):
        if optimize[0] == "einsum_path":
            return tuple(as_integers("einsum", step, "a step of the path") for step in optimize[1:])
        if len(optimize) == 2 and isinstance(optimize[1], numbers.Real):
            return as_strategy(optimize[0])
    raise TypeError(
        "einsum: optimize is a bool, 'greedy' or 'optimal', one of those two with a limit on memory, "
        f"or ['einsum_path', *steps], not {optimize!r}"
    )


def find_path(equation: Equation, strategy: Strategy) -> Path:
    count = len(equation.inputs)
    if not isinstance(strategy, str):
        _check_path(strategy, count)
        return strategy
    if count <= 2:
        return [range(count)]
    from opt_einsum.paths import get_path_fn  # type: ignore[import-untyped]

    # Sets of integers, unlike sets of strings, iterate in the same order in every process. So do the sums.
    lengths = equation.lengths()
    numbered: dict[Any, Any] = {label: at for at, label in enumerate(lengths)}
    *inputs, output = (
        frozenset(map(numbered.__getitem__, x)) for x in (*equation.shared_labels(), equation.output)
    )
    sizes = {numbered[label]: max(length, 1) for label, length in lengths.items()}
    return get_path_fn(strategy)(inputs, output & frozenset().union(*inputs), sizes, None)


def _check_path(path: Path, count: int) -> None:
    for places in path:
        if not places or len(set(places)) < len(places) or not all(0 <= at < count for at in places):
            raise ValueError(
                f"einsum: the step {places} of the path must name some of the {count} terms left"
            )
        count -= len(places) - 1
    if count != 1:
        raise ValueError(f"einsum: the path {list(path)} leaves {count} terms, not one")
