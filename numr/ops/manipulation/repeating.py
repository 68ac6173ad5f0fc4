"""Copies that repeat or shift elements."""

from __future__ import annotations

import itertools
import math
from typing import SupportsIndex

from numr import ops
from numr.contract import int64
from numr.core.apply import apply_view
from numr.core.array import Array, ArrayLike, Scalar
from numr.core.shapes import Shape, ShapeLike, as_integers, as_shape, normalize_axis
from numr.ops.casting import assign
from numr.ops.conversion import as_operand
from numr.ops.manipulation.joining import join
from numr.ops.manipulation.operands import as_count, spread
from numr.ops.views import SLICE, WHOLE, along, remembered, reshape

#: The places that `repeat` fills at a time, so that the list of their sources stays small.
_STRETCH = 1 << 20


def tile(A: ArrayLike, reps: ShapeLike) -> Array:
    """Return `A` laid down `reps` times along each axis, counting axes from the last.

    >>> tile([1, 2], (2, 2))
    Array([[1, 2, 1, 2],
           [1, 2, 1, 2]])
    """
    a = as_operand(A)
    single, repeated, merged = _tiling(a._spec.shape, as_integers("tile", reps, "reps"))
    return reshape(spread(reshape(a, single), a._spec.replace(repeated)), merged)


@remembered
def _tiling(shape: Shape, reps: tuple[int, ...]) -> tuple[Shape, Shape, Shape]:
    """Return the shapes of one tile and of all, with an axis for each count above 1, and of the result."""
    backward = itertools.zip_longest(as_shape("tile", reps)[::-1], shape[::-1], fillvalue=1)
    pairs = list(backward)[::-1]
    axes = [axis for count, n in pairs for axis in ((1, count), (n, n)) if axis[1] != 1]
    single, repeated = (as_shape("tile", [axis[which] for axis in axes]) for which in (0, 1))
    return single, repeated, tuple(count * n for count, n in pairs)


def repeat(a: ArrayLike, repeats: ArrayLike, axis: SupportsIndex | None = None) -> Array:
    """Return each element along `axis` so many times over: one count for all, or one for each.

    With no axis, the elements are first put in one line.

    >>> repeat([1, 2], 2), repeat([1, 2, 3], [2, 0, 1])
    (Array([1, 1, 2, 2]), Array([1, 1, 3]))
    """
    a = as_operand(a, repeats)
    if axis is None or a.ndim == 0:
        a = reshape(a, -1)
    at, shape = normalize_axis("repeat", 0 if axis is None else axis, a.shape), a.shape
    if isinstance(repeats, float | Scalar):
        repeats = as_count("repeat", "the count", repeats)
    elif type(repeats) is not int:
        counts = as_operand(repeats, a)
        if counts.size and counts.dtype.kind not in "biu":
            raise TypeError(f"repeat: the counts must be integers, not {counts.dtype}")
        if counts.shape not in ((), (1,), (shape[at],)):
            raise ValueError(f"repeat: counts of shape {counts.shape} do not fit axis {at} of shape {shape}")
        if counts.size != 1:
            return _by_counts(a, counts.astype(int64, copy=False), at)
        repeats = int(counts.item())
    if repeats < 0:
        raise ValueError(f"repeat: a count must not be negative, but one is {repeats}")
    head, tail = shape[:at], shape[at + 1 :]
    copies = spread(along(a, at + 1, None), a._spec.replace((*head, shape[at], repeats, *tail)))
    return reshape(copies, (*head, shape[at] * repeats, *tail))


def _by_counts(a: Array, counts: Array, axis: int) -> Array:
    if counts.size == 0:
        return a.copy()
    if (least := int(ops.min(counts))) < 0:
        raise ValueError(f"repeat: a count must not be negative, but one is {least}")
    ends = ops.cumsum(counts)
    total = int(ends[-1])
    if total <= _STRETCH or type(a) is not Array:
        return ops.take(a, _sources(ends, total), axis=axis)
    result = ops.empty_like(a, shape=(*a.shape[:axis], total, *a.shape[axis + 1 :]))
    edges = [*range(0, total, _STRETCH), total]
    runs = itertools.pairwise(ops.searchsorted(ends, edges, side="right").tolist())
    for (start, stop), (first, last) in zip(itertools.pairwise(edges), runs, strict=True):
        sources, place = _sources(ends[first:last] - start, stop - start), slice(start, stop)
        ops.take(along(a, axis, slice(first, last + 1)), sources, axis, along(result, axis, place))
    return result


def _sources(ends: Array, length: int) -> Array:
    """Return the run that each of `length` places lies in, which is the number that have ended by it."""
    ended = ops.bincount(ends, minlength=length + 1)[:length]
    return ops.cumsum(ended, out=ended)


def roll(a: ArrayLike, shift: ShapeLike, axis: ShapeLike | None = None) -> Array:
    """Return the elements moved `shift` places along `axis`; those that leave one end enter at the other.

    With no axis they move in row-major order. Shifts and axes may be sequences.

    >>> roll([1, 2, 3, 4], 1)
    Array([4, 1, 2, 3])
    """
    a = as_operand(a)
    if axis is None and a.ndim != 1:
        return reshape(roll(reshape(a, -1), shift), a.shape)
    axes = (0,) if axis is None else as_integers("roll", axis, "axis")
    shifts = _net_shifts(a._spec.shape, as_integers("roll", shift, "shift"), axes)
    if not shifts:
        return a.copy()
    if len(shifts) == 1:
        ((at, by),) = shifts
        return join("roll", (along(a, at, slice(-by, None)), along(a, at, slice(-by))), at)
    # Each block moves once, rather than the whole array once for each axis.
    moves = [[(WHOLE, WHOLE)]] * a.ndim
    for at, by in shifts:
        moves[at] = [(slice(-by, None), slice(by)), (slice(-by), slice(by, None))]
    result = ops.empty_like(a)
    for block in itertools.product(*moves):
        source, target = zip(*block, strict=True)
        assign(apply_view(SLICE, target, result), apply_view(SLICE, source, a))
    return result


@remembered
def _net_shifts(shape: Shape, shifts: tuple[int, ...], axes: tuple[int, ...]) -> tuple[tuple[int, int], ...]:
    """Return each axis along which the elements move, with a shift that is positive and within it."""
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError(f"roll: the shifts {shifts} do not pair with the axes {axes}")
    totals = [0] * len(shape)
    for at in range(len(axes) if len(shifts) == 1 else len(shifts)):
        totals[normalize_axis("roll", axes[at % len(axes)], shape)] += shifts[at % len(shifts)]
    if math.prod(shape) == 0:
        return ()
    return tuple((axis, total % shape[axis]) for axis, total in enumerate(totals) if total % shape[axis])
