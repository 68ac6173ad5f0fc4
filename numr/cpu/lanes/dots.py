"""Stacks of matrices times vectors, read where they lie: by dot products, or by adding columns."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from numr.contract import DType, int64
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, Variable, loop, when
from numr.cpu.lanes.matrices import lesser, span
from numr.cpu.lanes.rows import first_matrix
from numr.cpu.lanes.runs import Run, for_each_run, product_of
from numr.cpu.simd import (
    as_pointer,
    lanes_of,
    load_first,
    multiply_add,
    prefetch,
    shuffle,
    size_of,
    skip_bytes,
    splat,
    store_first,
)

_ROWS_AT_ONCE = 4
#: Memory is asked for this many bytes before it is needed.
_AHEAD = 2048


def gemm(dtype: DType) -> Entry:
    return Entry(_gemm, Scratch, int64, int, int, int, dtype, dtype, dtype)


def _gemm(scratch: Tensor, tuning: Tensor, work: Any, axes: Any, _: Any, *operands: Tensor) -> Any:
    a, _, out = operands
    room = 2 * a.shape[a.ndim - 1] * size_of(a.data)
    return for_each_run(scratch, tuning, product_of(out.shape, 0, axes), work, room, _run, axes, *operands)


def _run(run: Run, axes: Any, a: Tensor, b: Tensor, out: Tensor) -> int:
    left, right = first_matrix(a, is_left=True), first_matrix(b, is_left=False)
    a_offsets, b_offsets = (run.locate(operand, out.shape, axes) for operand in (a, b))
    memory = as_pointer(run.memory, a.data)
    for index in span(0, run.count):
        own = replace(left, data=skip_bytes(a.data, a_offsets[index]))
        x, y = Variable(skip_bytes(b.data, b_offsets[index])), out.data + (run.first + index) * left.rows
        with when(right.row_stride != 1):
            x.value = _gathered(memory, x.value, right.row_stride, right.rows)
        with when(left.column_stride == 1):
            _by_rows(y, replace(own, column_stride=1), x.value)
        with when((left.column_stride != 1) & (left.row_stride == 1)):
            _by_columns(y, replace(own, row_stride=1), x.value)
        with when((left.column_stride != 1) & (left.row_stride != 1)), loop(0, left.rows) as row:
            line = _gathered(memory + right.rows, own.at(row, 0), left.column_stride, left.columns)
            _by_rows(y + row, Matrix(line, 1, left.columns, 0, 1), x.value)
    return 0


def _gathered(target: Pointer, source: Pointer, stride: Any, count: Any) -> Pointer:
    for at in span(0, count):
        target[at] = source[at * stride]
    return target


def _by_columns(y: Pointer, a: Matrix, x: Pointer) -> None:
    lanes = lanes_of(x)
    with loop(0, a.rows, 2 * lanes) as top:
        sums = [(start, Variable(splat(0, x))) for start in (top, top + lanes)]
        for column in span(0, a.columns):
            for start, total in sums:
                prefetch(skip_bytes(a.at(start, column), a.columns * a.column_stride * size_of(x)))
                terms = load_first(a.at(start, column), a.rows - start)
                total.value = multiply_add(x[column], terms, total.value)
        for start, total in sums:
            store_first(y + start, total.value, a.rows - start)


def _by_rows(y: Pointer, a: Matrix, x: Pointer) -> None:
    lanes = lanes_of(x)
    count = min(_ROWS_AT_ONCE, lanes)
    with loop(0, a.rows, count) as top:
        rows = [a.at(lesser(top + row, a.rows - 1), 0) for row in range(count)]
        sums = [Variable(splat(0, x)) for _ in rows]
        with loop(0, a.columns, lanes) as first:
            factor = load_first(x + first, a.columns - first)
            for row, total in zip(rows, sums, strict=True):
                prefetch(skip_bytes(row + first, _AHEAD))
                total.value = multiply_add(factor, load_first(row + first, a.columns - first), total.value)
        store_first(y + top, _totals([total.value for total in sums]), a.rows - top)


def _totals(vectors: list[Any]) -> Any:
    """Return the sum of each vector's lanes, by adding neighbours."""
    count, lanes = len(vectors), vectors[0].type.lanes

    def halved(a: Any, b: Any, width: int) -> Any:
        return shuffle(a, b, range(0, width, 2)) + shuffle(a, b, range(1, width, 2))

    while len(vectors) > 1:
        vectors = [halved(a, b, 2 * lanes) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]
    (vector,) = vectors
    while vector.type.lanes > count:
        vector = halved(vector, vector, vector.type.lanes)
    return vector
