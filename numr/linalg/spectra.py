"""What dense and tridiagonal eigenproblems share: their result, their errors, and asking for a subset."""

from __future__ import annotations

import math
from bisect import bisect_right
from ctypes import c_float
from functools import partial
from typing import Any, NamedTuple

import numr.ops as ops
from numr.contract import DType, float32
from numr.core.array import Array
from numr.core.errors import LinAlgError, raise_if_late
from numr.core.shapes import Shape, as_integer
from numr.linalg.operands import locate_failure, public_result
from numr.ops.functional import held

_EVERYWHERE = (-math.inf, math.inf)


@public_result
class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class Eigenproblem(NamedTuple):
    """The options of an eigenproblem. `name` is the public function, for its errors."""

    name: str
    with_vectors: bool
    lenient: bool = False
    is_generalised: bool = False


def raise_unsolved(status: int, problem: Eigenproblem, batch: Shape) -> None:
    matrix, _, diverged = locate_failure(status, batch, 2)
    if diverged:
        cause = "did not converge. Perturb it"
    elif problem.is_generalised:
        cause = (
            "holds NaN or infinity, or overflows when b is taken into it. Replace those elements or scale it"
        )
    else:
        cause = "holds NaN or infinity. Replace those elements"
    raise LinAlgError(f'{problem.name}: {matrix} {cause}, or pass errors="nan" to keep the other results.')


class Subset(NamedTuple):
    """The eigenvalues of these ranks, from the least, that are above one bound and not above the other."""

    ranks: range
    bounds: tuple[float, float] = _EVERYWHERE

    @property
    def is_bounded(self) -> bool:
        return self.bounds != _EVERYWHERE


def by_index(name: str, what: str, pair: Any, order: int) -> Subset:
    first, last = (as_integer(name, f"each end of {what}", end) for end in _ends(name, what, pair))
    if not 0 <= first <= last < order:
        raise ValueError(f"{name}: {what} needs 0 <= first <= last < {order}, but is ({first}, {last})")
    return Subset(range(first, last + 1))


def by_value(name: str, what: str, pair: Any, order: int) -> Subset:
    ends = _ends(name, what, pair)
    try:
        low, high = map(float, ends)
    except (TypeError, ValueError):
        raise_if_late()
        raise TypeError(f"{name}: each end of {what} must be a real number, not {pair!r}") from None
    if not low < high:
        raise ValueError(f"{name}: {what} needs low < high, but is ({low}, {high})")
    return Subset(range(order), (low, high))


def _ends(name: str, what: str, pair: Any) -> tuple[Any, Any]:
    try:
        first, second = pair
    except (TypeError, ValueError):
        raise_if_late()
        raise ValueError(f"{name}: {what} must be a pair of numbers, not {pair!r}") from None
    return first, second


def keep_subset(
    name: str, subset: Subset, values: Array, rows: Array | None, ends: Array | None = None
) -> tuple[Array, Array | None]:
    """Return those of the ascending `values` that are within the bounds, and their `rows` as columns.

    If given, `ends` decides which those are: for each matrix, the first one's place and that after the last.
    """
    if not subset.is_bounded or values.size == 0:
        return values, None if rows is None else rows.mT
    low, high = (_rounded(bound, values.dtype) for bound in subset.bounds)
    if ends is not None:
        values = ops.clip(values, low, high)
    if values.ndim == 1:
        places = (
            map(partial(bisect_right, held(values).tolist()), (low, high)) if ends is None else ends.tolist()
        )
        kept = slice(*places)
        return values[kept], None if rows is None else _keep_rows(rows, kept).mT
    if ends is None:
        first, stop = (ops.count_nonzero(values <= bound, axis=-1) for bound in (low, high))
    else:
        first, stop = ends[..., 0], ends[..., 1]
    counts = stop - first
    count = int(ops.max(counts))
    # A matrix that failed has only NaN, and can give any number of those.
    if ops.any((counts != count) & ~ops.isnan(values[..., 0])):
        raise ValueError(
            f"{name}: the matrices have different numbers of eigenvalues in ({low}, {high}], so the "
            "results cannot be stacked; choose by index, or pass one matrix at a time"
        )
    ranks = ops.where(counts == count, first, 0)[..., None] + ops.arange(count, device=values.device)
    vectors = None if rows is None else ops.take_along_axis(rows, ranks[..., None], axis=-2).mT
    return ops.take_along_axis(values, ranks, axis=-1), vectors


def _rounded(bound: float, dtype: DType) -> float:
    """Return a bound as the eigenvalues' precision holds it."""
    return c_float(bound).value if dtype is float32 else bound


def _keep_rows(rows: Array, kept: slice) -> Array:
    """A few are copied, so that the rest can be freed. A copy of many would raise the peak of memory."""
    return rows[kept].copy() if 3 * (kept.stop - kept.start) < rows.shape[0] else rows[kept]
