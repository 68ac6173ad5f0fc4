"""Finding the elements of some ranks without sorting the rest, in linear time on any input."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, SupportsIndex

from numr import ops
from numr.core.array import Array, ArrayLike
from numr.core.shapes import ShapeLike, as_integer, as_integers
from numr.ops.conversion import as_operand
from numr.ops.sorting.arranging import Ranks, along_axis, arranged, arrangement, as_ranks
from numr.ops.sorting.sorts import check_no_fields


class TopKResult(NamedTuple):
    values: Array
    indices: Array


def partition(
    a: ArrayLike,
    kth: ShapeLike | ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: Literal["introselect"] = "introselect",
    order: None = None,
) -> Array:
    """Return a copy in which each place `kth` holds what a sort would put there.

    Nothing greater stands before such a place, and nothing less after it. The order of the rest is the
    same on every run, but is not NumPy's.

    >>> partition([7, 1, 5, 3, 9], 2)[2:3]
    Array([5])
    """
    a, axis = along_axis("partition", a, axis)
    return arranged(a, axis, ranks=_wanted("partition", kth, a, axis, kind, order))


def argpartition(
    a: ArrayLike,
    kth: ShapeLike | ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: Literal["introselect"] = "introselect",
    order: None = None,
) -> Array:
    """Return the int64 indices that partition `a`. At each `kth` is the index that `argsort` has there.

    >>> argpartition([7, 1, 5, 3, 9], [0, -1])[::4]
    Array([1, 4])
    """
    a = as_operand(a)
    a, axis = along_axis("argpartition", a if a.shape else ops.reshape(a, 1), axis)
    return arrangement(a, axis, ranks=_wanted("argpartition", kth, a, axis, kind, order))


def top_k(
    a: ArrayLike,
    k: SupportsIndex,
    /,
    *,
    axis: SupportsIndex | None = -1,
    mode: Literal["largest", "smallest"] = "largest",
) -> TopKResult:
    """Return the `k` largest or smallest values along `axis`, most extreme first, and their indices.

    Of equal values, the one with the lower index comes first. NaN is the largest value.

    >>> top_k([4, 9, 1, 9], 3)
    TopKResult(values=Array([9, 9, 4]), indices=Array([1, 3, 0]))
    """
    a, axis = along_axis("top_k", a, axis)
    count = as_integer("top_k", "k", k)
    if mode not in ("largest", "smallest"):
        raise ValueError(f"top_k: mode must be 'largest' or 'smallest', not {mode!r}")
    if not 0 <= count <= a.shape[axis]:
        raise ValueError(
            f"top_k: k must be from 0 to {a.shape[axis]}, the length of axis {axis}, not {count}"
        )
    every = arrangement(a, axis, mode == "largest", ((0, count),) if count else ())
    indices = ops.copy(every[(*[slice(None)] * axis, slice(count))])
    return TopKResult(ops.take_along_axis(a, indices, axis), indices)


def _wanted(name: str, kth: Any, a: Array, axis: int, kind: object, order: object) -> Ranks:
    check_no_fields(name, order)
    if kind != "introselect":
        raise ValueError(f"{name}: kind must be 'introselect', not {kind!r}")
    length = a._spec.shape[axis]
    if type(kth) is int and 0 <= kth < length:
        return ((kth, kth + 1),)
    given = kth.tolist() if hasattr(kth, "tolist") else kth
    if any(isinstance(x, bool) for x in (given if isinstance(given, list | tuple) else [given])):
        raise ValueError(f"{name}: kth must be an integer or a sequence of them, not the bool {kth!r}")
    places = as_integers(name, given, "kth")
    if a.size == 0:
        return ()
    for place in places:
        if not -length <= place < length:
            raise ValueError(f"{name}: kth {place} is out of range for axis {axis} of the shape {a.shape}")
    return as_ranks(place % length for place in places)
