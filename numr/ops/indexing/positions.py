"""Functions that make indices: from masks, for meshes, and between coordinates and flat positions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

from numr.contract import DType, bool_, int32, int64
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.late import ops
from numr.core.primitives.indexing import Mode
from numr.core.shapes import Shape, ShapeLike, as_shape, broadcast_together
from numr.core.tracing import Traced
from numr.ops.checks import checked, refuse
from numr.ops.conversion import as_operand
from numr.ops.indexing.arguments import as_index_operand, as_indices, as_mask, as_mode, signed_for
from numr.ops.indexing.masks import coordinates, true_positions
from numr.ops.indexing.operations import MAP
from numr.ops.mapping import from_number
from numr.ops.operands import first_array
from numr.scalar import Expression, functions, record
from numr.scalar.casts import clamp_to
from numr.scalar.floats import at_least
from numr.scalar.language import Value, branch, convert, quotient, select


def nonzero(a: ArrayLike) -> tuple[Array, ...]:
    """Return, for each axis, the indices of the elements that are not zero, in row-major order.

    >>> nonzero([[0, 3], [4, 5]])
    (Array([0, 1, 1]), Array([1, 0, 1]))
    """
    mask = as_mask(a)
    if not mask.shape:
        raise ValueError("nonzero: a 0-d array has no axes to give indices for; use atleast_1d()")
    return tuple(coordinates(mask))


def flatnonzero(a: ArrayLike) -> Array:
    """Return the row-major positions of the elements that are not zero.

    >>> flatnonzero([[0, 3], [4, 0]])
    Array([1, 2])
    """
    return true_positions(as_mask(a), flat=True)


def argwhere(a: ArrayLike) -> Array:
    """Return a row of indices for each element that is not zero.

    >>> argwhere([[0, 3], [4, 0]])
    Array([[0, 1],
           [1, 0]])
    """
    mask = as_mask(a)
    if not mask.shape:
        return ops.empty((int(mask), 0), int64, device=mask.device)
    return true_positions(mask, flat=False).T


def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    """Return 1-d indices or masks, each along an axis of its own, so that they select every combination.

    >>> ops.arange(9).reshape(3, 3)[ix_([0, 2], [False, True, True])]
    Array([[1, 2],
           [7, 8]])
    """
    beside = first_array(args)
    mesh = []
    for axis, given in enumerate(args):
        index = as_index_operand(given, beside)
        if index.ndim != 1:
            raise ValueError(f"ix_: each argument must have one axis, but one has the shape {index.shape}")
        index = flatnonzero(index) if index.dtype is bool_ else index
        mesh.append(index.reshape([len(index) if at == axis else 1 for at in range(len(args))]))
    return tuple(mesh)


def unravel_index(indices: ArrayLike, shape: ShapeLike, order: str = "C") -> tuple[Array, ...]:
    """Return the coordinates of flat positions in an array of that shape, one array for each axis.

    >>> unravel_index([1, 5], (2, 3))
    (Array([0, 1]), Array([1, 2]))
    """
    rest = as_indices("unravel_index", indices, None)
    lengths = _in_order("unravel_index", shape, order)
    size = math.prod(lengths)
    problem = f"is out of bounds for an array with size {size}"
    if isinstance(rest, Traced):
        rest = checked(rest, is_any_outside(rest, size), refuse, f"unravel_index: an index {problem}")
    else:
        for end in (rest.item(),) if rest.size == 1 else (rest.min(), rest.max()) if rest.size else ():
            if not 0 <= int(end) < size:
                raise ValueError(f"unravel_index: index {end} {problem}")
    if not lengths:
        if rest.ndim:
            raise ValueError(
                f"unravel_index: the shape () takes one index, not an array of shape {rest.shape}"
            )
        return ()
    found = coordinates_of(rest, lengths)
    return tuple(found[::-1] if order == "F" else found)


def is_any_outside(indices: Array, length: int) -> Array:
    wide = indices.astype(int64, copy=False, saturate=True)
    return ops.any((wide < 0) | (wide >= length))


def coordinates_of(positions: Array, shape: Shape) -> list[Array]:
    """Return the coordinates of row-major positions, which must lie inside a shape that has axes."""
    rest, found, working = positions, [], int32 if math.prod(shape) < 2**31 else int64
    for length in reversed(shape[1:]):
        rest, coordinate = apply(MAP, _splitting(rest.dtype, working), rest, as_int64(max(length, 1), rest))
        found.append(coordinate)
    found.append(rest if found else rest.astype(int64) if rest.ndim else rest.astype(int64)[()])
    return found[::-1]


def ravel_multi_index(
    multi_index: Sequence[ArrayLike] | ArrayLike,
    dims: ShapeLike,
    mode: str | Sequence[str] = "raise",
    order: str = "C",
) -> Array:
    """Return the flat positions of coordinates in an array of shape `dims`.

    `mode`, or one for each axis, is as for `take`; but "raise" refuses negative indices too.

    >>> ravel_multi_index(([0, 1], [1, 2]), (2, 3))
    Array([1, 5])
    """
    name = "ravel_multi_index"
    lengths = _in_order(name, dims, order)
    rows = multi_index if isinstance(multi_index, Sequence) else as_operand(multi_index)
    if isinstance(rows, Array) and not rows.shape:
        raise TypeError(f"{name}: needs a sequence with the indices of each axis, not {multi_index!r}")
    given = list(rows)
    listed = list(mode) if isinstance(mode, list | tuple) else [mode] * len(lengths)
    if not len(given) == len(listed) == len(lengths):
        raise ValueError(
            f"{name}: {len(lengths)} axes need as many indices and modes, not {len(given)} and {len(listed)}"
        )
    beside = first_array(given)
    pairs = [(as_indices(name, x, beside), as_mode(name, how)) for x, how in zip(given, listed, strict=True)]
    shape = broadcast_together(name, [index.shape for index, _ in pairs])
    if 0 in lengths and 0 not in shape:
        raise ValueError(f"{name}: an array of shape {as_shape(name, dims)} has no elements to index")
    total = as_int64(0, as_operand(False, beside))
    for (index, how), length in zip(pairs[:: -1 if order == "F" else 1], lengths, strict=True):
        index = signed_for(how, index, length)
        total = apply(MAP, _joining(index.dtype, how), total, index, as_int64(max(length, 1), total))
    if "raise" in listed and total.size:
        least = total.min() if shape else total
        if isinstance(least, Traced) or int(least) < 0:
            problem = f"a coordinate lies outside the shape {as_shape(name, dims)}; see mode='wrap' or 'clip'"
            total = checked(total, least < 0, refuse, f"{name}: {problem}")
    return total if shape else total[()]


def _in_order(name: str, shape: ShapeLike, order: str) -> Shape:
    """Return the lengths of the axes, slowest first."""
    lengths = as_shape(name, shape)
    if order not in ("C", "F"):
        raise ValueError(f"{name}: the order is 'C' or 'F', not {order!r}")
    if math.prod(max(length, 1) for length in lengths) >= 2**63:
        raise ValueError(f"{name}: the shape {lengths} has more elements than an int64 can number")
    return lengths[::-1] if order == "F" else lengths


def as_int64(number: int, beside: Array) -> Array:
    return from_number(number, beside._spec.replace((), int64))


@cache
def _splitting(dtype: DType, working: DType) -> Expression:
    """Only integers of up to 32 bits are divided a vector at a time."""

    def split(index: Value, length: Value) -> tuple[Value, Value]:
        position = convert(index, int64)
        rest = convert(quotient(convert(index, working), at_least(convert(length, working), 1)), int64)
        return rest, position - rest * length

    return record(split, dtype, int64)


@cache
def _joining(dtype: DType, mode: Mode) -> Expression:
    """A total turns negative, and stays so, at a coordinate that is refused."""

    def join(total: Value, given: Value, length: Value) -> Value:
        index = convert(clamp_to(given, int64), int64)
        is_outside = (index < 0) | (index >= length)
        if mode == "wrap":
            (index,) = branch(is_outside, lambda: (functions.remainder(index, length),), (index,))
        elif mode == "clip":
            index = select(index >= length, length - 1, at_least(index, 0))
        return select((total < 0) | (is_outside & (mode == "raise")), -1, total * length + index)

    return record(join, int64, dtype, int64)
