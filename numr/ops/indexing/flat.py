"""Elements by their row-major positions, in arrays whose strides may allow no view with one axis."""

from __future__ import annotations

from functools import cache

from numr.contract import DType, int64
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.late import ops
from numr.core.primitives.indexing import MOST_INDEX_ARRAYS, Mode
from numr.ops.conversion import as_operand
from numr.ops.indexing.operations import MAP, Picked, gather, selection_of
from numr.ops.indexing.positions import as_int64, coordinates_of, ravel_multi_index
from numr.scalar import Expression, record
from numr.scalar.casts import clamp_to
from numr.scalar.language import Value, convert, select

#: A copy of so few elements, or of so few for each that is read, costs less than finding coordinates.
_SMALL, _SPARSE = 1 << 14, 4


def to_read(name: str, x: Array, positions: Array, mode: Mode = "raise") -> Picked:
    """Return the elements at the positions, without copying much more than them."""
    if len(x._spec.shape) != 1 and x.size <= max(_SMALL, _SPARSE * positions.size):
        x = x.reshape(-1)
    return in_place(name, x, positions, mode)


def in_place(name: str, x: Array, positions: Array, mode: Mode = "raise") -> Picked:
    """Return the elements at the positions, in the very memory of `x`."""
    line = selection_of(1, (0,), len(positions._spec.shape), 0, mode)
    if (flat := _flat_view(x)) is not None:
        return Picked(name, flat, line, (positions,), (0,))
    # This refuses a position out of range, which would otherwise be named by its coordinates.
    gather(Picked(name, ops.broadcast_to(as_operand(False, x), x.size), line, (positions,), (0,)))
    if mode == "raise":
        inside = apply(MAP, _from_front(positions.dtype), positions, as_int64(x.size, x))
    else:
        inside = ravel_multi_index([positions], max(x.size, 1), mode)
    if x.ndim > MOST_INDEX_ARRAYS:
        x = ops.squeeze(x)
    axes = tuple(range(x.ndim))
    return Picked(name, x, selection_of(x.ndim, axes, inside.ndim, 0), coordinates_of(inside, x.shape), axes)


@cache
def _from_front(dtype: DType) -> Expression:
    """A position out of range stays so, since a GPU refuses it only later, and must not write meanwhile."""

    def from_front(given: Value, size: Value) -> Value:
        index = convert(clamp_to(given, int64), int64)
        index = select(index < 0, index + size, index)
        return select((index < 0) | (index > size), size, index)

    return record(from_front, dtype, int64)


def _flat_view(x: Array) -> Array | None:
    if len(x._spec.shape) == 1:
        return x
    try:
        return ops.reshape(x, -1, copy=False)
    except ValueError:
        return None
