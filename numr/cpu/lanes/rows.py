"""Stacks of products whose rows fill vectors, so that nothing need be transposed into lanes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from numr.contract import DType, int64
from numr.core.shapes import Shape
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, Variable, loop, when
from numr.cpu.lanes.matrices import lesser, span, strips
from numr.cpu.lanes.moving import Layout, is_row_major
from numr.cpu.lanes.numbers import greater
from numr.cpu.lanes.runs import Run, for_each_run, product_of
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    as_pointer,
    from_lanes,
    lanes_of,
    load,
    load_first,
    multiply_add,
    prefetch,
    select,
    size_of,
    skip_bytes,
    splat,
    stack_array,
    store,
    store_first,
    transpose,
)

#: Memory is asked for this many bytes before it is needed.
_AHEAD = 1024


def gemm(dtype: DType, *shape: int) -> Entry:
    """Return the entry for any shapes, or unrolled for one `shape`: rows, depth and columns."""
    return Entry(partial(_gemm, shape), Scratch, int64, int, int, int, dtype, dtype, dtype)


def gemm_alone(dtype: DType, longest: int) -> Entry:
    """Return the entry for one product of matrices, none of whose sides is beyond the `longest`."""
    return Entry(partial(_gemm_alone, longest), dtype, dtype, dtype)


def _gemm_alone(longest: int, a: Tensor, b: Tensor, out: Tensor) -> None:
    left, right, lanes = first_matrix(a, is_left=True), first_matrix(b, is_left=False), lanes_of(b.data)
    c = _dense(out.data, left.rows, right.columns)
    with when(right.column_stride == 1):
        _Product(c, left, replace(right, column_stride=1), lanes, b.data).compute()
    with when(right.column_stride != 1):
        padded = (longest + lanes - 1) & -lanes
        copy = _dense(stack_array(out.data, padded**2), right.rows, padded)
        _copy(copy, right, lanes)
        _Product(c, left, replace(copy, columns=right.columns), lanes, b.data).compute()


def _gemm(
    shape: Shape, scratch: Tensor, tuning: Tensor, work: Any, axes: Any, _: Any, *operands: Tensor
) -> Any:
    _, b, out = operands
    right, lanes = first_matrix(b, is_left=False), lanes_of(b.data)
    room = (right.rows + lanes) * (right.columns + lanes) * size_of(b.data)
    count = product_of(out.shape, 0, axes)
    return for_each_run(scratch, tuning, count, work, room, partial(_run, shape), axes, *operands)


def first_matrix(tensor: Tensor, is_left: bool) -> Matrix:
    """A 1-d tensor is a row on the left, and a column on the right."""
    axes = greater(tensor.ndim - 2, 0), tensor.ndim - 1
    lengths = [tensor.shape[axis] for axis in axes]
    added = 0 if is_left else 1
    lengths[added] = select(tensor.ndim == 1, 1, lengths[added])
    return Matrix(tensor.data, *lengths, *(tensor.strides[axis] // size_of(tensor.data) for axis in axes))


def _run(shape: Shape, run: Run, axes: Any, a: Tensor, b: Tensor, out: Tensor) -> int:
    left, right, lanes = first_matrix(a, is_left=True), first_matrix(b, is_left=False), lanes_of(b.data)
    offsets = [run.locate(operand, out.shape, axes) for operand in (a, b)]
    multiply = partial(_multiply_each, run, out.data + run.first * (left.rows * right.columns), offsets)
    is_dense: Any = False
    if shape:
        rows, depth, columns = shape
        left, right = left.block(0, 0, rows, depth), right.block(0, 0, depth, columns)
        lanes = min(lanes, 1 << (columns.bit_length() - 1))
        is_dense = _is_dense(left) & _is_dense(right)
        with when(is_dense):  # constant strides need no registers
            multiply(_dense(left.data, rows, depth), _dense(right.data, depth, columns), lanes, copies=False)
    is_plain = (right.column_stride == 1) | (right.columns == 1)
    with when(is_plain ^ is_dense):
        multiply(left, replace(right, column_stride=1), lanes, copies=False)
    with when(~is_plain):
        multiply(left, right, lanes, copies=True)
    return 0


def _dense(data: Pointer, rows: Any, columns: Any) -> Matrix:
    return Matrix(data, rows, columns, columns, 1)


def _is_dense(matrix: Matrix) -> Any:
    return is_row_major(Layout(matrix.rows, matrix.columns, 1, matrix.row_stride, matrix.column_stride))


def _multiply_each(
    run: Run, out: Pointer, offsets: list[Pointer], a: Matrix, b: Matrix, lanes: int, copies: bool
) -> None:
    """Multiply the matrices at the byte `offsets` from `a` and `b`. A `b` that repeats is copied once."""
    copy = _dense(as_pointer(run.memory, out), b.rows, (b.columns + lanes - 1) & -lanes)
    for index in span(0, run.count):
        left, right = (
            replace(x, data=skip_bytes(x.data, at[index])) for x, at in zip((a, b), offsets, strict=True)
        )
        if copies:
            with when((index == 0) | (offsets[1][index] != offsets[1][greater(index - 1, 0)])):
                _copy(copy, right, lanes)
        c = _dense(out + index * (a.rows * b.columns), a.rows, b.columns)
        _Product(c, left, replace(copy, columns=b.columns) if copies else right, lanes, right.data).compute()


def _copy(target: Matrix, source: Matrix, lanes: int) -> None:
    """Copy by whole vectors, into a width and a height that are padded to them."""
    with loop(0, source.columns, lanes) as first:
        starts = [source.at(0, lesser(first + lane, source.columns - 1)) for lane in range(lanes)]
        with when(source.row_stride == 1), loop(0, source.rows, lanes) as top:
            square = transpose([load_first(start + top, source.rows - top, lanes) for start in starts])
            for row, vector in enumerate(square):
                store(target.at(top + row, first), vector)
        with when(source.row_stride != 1), loop(0, source.rows) as row:
            store(target.at(row, first), from_lanes([start[row * source.row_stride] for start in starts]))


@dataclass(frozen=True)
class _Product:
    """One `c = a @ b`. The rows of `b` are contiguous, and it may be a copy of what lies at `b_origin`."""

    c: Matrix
    a: Matrix
    b: Matrix
    lanes: int
    b_origin: Pointer

    def compute(self) -> None:
        """Cover the columns with pairs of vectors. A ragged end overlaps the vector before it."""
        width, lanes = self.c.columns, self.lanes
        if isinstance(width, int):
            for data, matrix in zip(self._origins(), (self.c, self.a, self.b), strict=True):
                for line in range(0, matrix.rows * matrix.columns * size_of(data), CACHE_LINE_BYTES):
                    prefetch(skip_bytes(data, line + _AHEAD))
            self._compute_columns([min(start, width - lanes) for start in range(0, width, lanes)])
            return
        with when(width <= lanes):
            self._compute_columns([0], width)
        with when(width > lanes):
            with loop(0, width - lanes, 2 * lanes) as first:
                self._compute_columns([first, lesser(first + lanes, width - lanes)])
            with when((width - 1) & lanes == 0):
                self._compute_columns([width - lanes])

    def _origins(self) -> list[Pointer]:
        return [self.c.data, self.a.data, self.b_origin]

    def _compute_columns(self, starts: list[Any], count: Any = None) -> None:
        """Compute the vectors of each row that begin at `starts`, or only the first `count` lanes of one."""
        c, lanes = self.c, self.lanes
        for rows in strips(0, c.rows):
            sums = [[Variable(splat(0, c.data, lanes)) for _ in starts] for _ in rows]
            for inner in span(0, self.a.columns):
                places = [self.b.at(inner, start) for start in starts]
                vectors = [
                    load(at, lanes) if count is None else load_first(at, count, lanes) for at in places
                ]
                for row, totals in zip(rows, sums, strict=True):
                    factor = self.a.at(row, inner)[0]
                    for vector, total in zip(vectors, totals, strict=True):
                        total.value = multiply_add(factor, vector, total.value)
            for row, totals in zip(rows, sums, strict=True):
                for start, total in zip(starts, totals, strict=True):
                    self._finish(row, start, total.value, count)

    def _finish(self, row: Any, start: Any, vector: Any, count: Any) -> None:
        """Store a vector, and ask for as much of the operands that follow."""
        c = self.c
        if count is None:
            store(c.at(row, start), vector)
        else:
            store_first(c.at(row, start), vector, count)
        if not isinstance(c.columns, int):
            for data in self._origins():
                prefetch(skip_bytes(data + c.rows * c.columns, _AHEAD) + (row * c.columns + start))
