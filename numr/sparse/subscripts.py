"""Reading the index of a sparse array."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from numr import ops
from numr.contract import bool_, int64, is_integer
from numr.core.array import Array
from numr.core.errors import raise_if_late
from numr.core.shapes import Shape, broadcast_together
from numr.ops.conversion import as_operand
from numr.sparse.operands import as_sparse, issparse
from numr.sparse.stored import Stored
from numr.sparse.structure.checking import span

#: A position, a slice's positions, or contiguous int64 positions. All are in range, and not negative.
Part: TypeAlias = int | range | Array


class Subscript(NamedTuple):
    rows: Part
    columns: Part
    #: The shape of the result.
    shape: Shape
    #: The two arrays pair up, and name single elements. Otherwise every row meets every column.
    is_paired: bool = False


def read_subscript(a: Stored, key: Any) -> Subscript:
    parts: list[Any] = []
    for part in key if type(key) is tuple else (key,):
        if type(part) is int or type(part) is slice or part is None or part is ...:
            parts.append(part)
        else:
            parts += _read_array(a, part)
    parts = _with_every_axis(parts, a._shape)
    real = [_in_range(x, n) for x, n in zip([x for x in parts if x is not None], a._shape, strict=True)]
    rows, columns = real if len(real) == 2 else (0, real[0])
    if any(isinstance(x, Array) and x.ndim > 1 for x in real) or all(
        isinstance(x, Array) for x in (rows, columns)
    ):
        if len(parts) > len(real):
            raise IndexError("a sparse array cannot take None beside index arrays that broadcast")
        return _of_arrays(rows, columns)
    lengths = iter([() if type(x) is int else (len(x),) for x in real])  # type: ignore[arg-type]
    shape = tuple([length for part in parts for length in ((1,) if part is None else next(lengths))])
    if type(parts[0]) is int and isinstance(columns, Array) and parts[1] is None:
        shape = shape[::-1]  # NumPy puts an index array's axis first when None parts it from an integer
    return Subscript(rows, columns, _of_a_matrix(shape))


def _of_a_matrix(shape: Shape) -> Shape:
    if len(shape) > 2:
        raise IndexError(f"a sparse array has at most two axes, so an index cannot give the shape {shape}")
    return shape


class _Masked(NamedTuple):
    """The true positions along one axis of a mask."""

    positions: Array
    length: int


def _read_array(a: Stored, part: Any) -> list[Any]:
    if isinstance(part, np.integer):
        return [int(part)]
    try:
        index: Any = (
            as_sparse("index", part).to_device(a.device) if issparse(part) else as_operand(part, a.data)
        )
    except TypeError as error:
        raise IndexError(f"a {type(part).__name__} cannot index a sparse array") from error
    if index.dtype is bool_ and index.ndim:
        return list(map(_Masked, index.nonzero(), index.shape))
    if isinstance(index, Stored) or not (
        is_integer(index.dtype) or (not index.size and isinstance(part, list))
    ):
        raise IndexError(
            f"an index must be an integer, a slice, or an array of integers or bools, not {part!r}"
        )
    return [index if index.ndim else operator.index(index)]


def _with_every_axis(parts: list[Any], shape: Shape) -> list[Any]:
    dots = [at for at, part in enumerate(parts) if part is ...]
    missing = len(shape) - len([x for x in parts if x is not None]) + len(dots)
    if missing < 0 or len(dots) > 1:
        raise IndexError(f"too many indices, or ellipses, for a sparse array of shape {shape}")
    at = dots[0] if dots else len(parts)
    return [*parts[:at], *[slice(None)] * missing, *parts[at + 1 :]]


def _in_range(part: Any, length: int) -> Part:
    if type(part) is slice:
        return range(*part.indices(length))
    if type(part) is int:
        if not -length <= part < length:
            raise IndexError(f"index {part} is out of range for an axis of length {length}")
        return part % length
    if type(part) is _Masked:
        if part.length != length:
            raise IndexError(f"a mask of length {part.length} does not fit an axis of length {length}")
        part = part.positions
    positions = ops.ascontiguousarray(
        part if part.dtype is int64 else part.astype(int64, saturate=part.size > 0)
    )
    if 0 <= span(positions if positions.ndim == 1 else positions.reshape(-1)) <= length:
        return positions
    for extreme in (part.min(), part.max()):
        _in_range(int(extreme), length)
    return ops.where(positions < 0, positions + length, positions)


def _of_arrays(rows: Any, columns: Any) -> Subscript:
    if type(rows) is range or type(columns) is range:
        raise IndexError("beside a slice, the index array of a sparse array must have one axis")
    beside = rows if isinstance(rows, Array) else columns
    rows, columns = as_operand(rows, beside), as_operand(columns, beside)
    try:
        shape = _of_a_matrix(broadcast_together("index", (rows.shape, columns.shape)))
    except ValueError as error:
        raise_if_late()
        raise IndexError(str(error)) from None
    if len(shape) == 2 and rows.shape == (shape[0], 1) and columns.shape in ((shape[1],), (1, shape[1])):
        return Subscript(rows.reshape(-1), columns.reshape(-1), shape)
    return Subscript(flattened(rows, shape), flattened(columns, shape), shape, True)


def flattened(x: Array, shape: Shape) -> Array:
    """Return the elements of `x`, broadcast to a shape, in a contiguous vector."""
    return ops.ascontiguousarray(x if x.shape == shape else ops.broadcast_to(x, shape)).reshape(-1)


def positions_of(part: Part, beside: Array) -> Array:
    if isinstance(part, Array):
        return part
    run = range(part, part + 1) if isinstance(part, int) else part
    if len(run) < 2:  # whose step need not fit int64
        return ops.asarray(list(run), int64, device=beside.device)
    return ops.arange(run.start, run[-1] + (1 if run.step > 0 else -1), run.step, int64, device=beside.device)
