"""Copies between layouts, at the speed of the caches."""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import tile_columns
from numr.cpu.jit import Const, Pointer, inline, kernel, loop, shared, staged
from numr.cpu.simd import CACHE_LINE_BYTES, lanes_of, load, prefetch, size_of, splat, store, transpose
from numr.cpu.threads.pool import parallel_for

#: Moving an element takes about as long as this many multiply-adds.
MOVE_WORK = 8
#: The same for writing to a page that was never touched, which is slow on a virtual machine.
FRESH_WORK = 512
#: Rows that packing reads at once: few enough streams for the prefetcher, and whole lines to write.
_PACKED_ROWS = 8
_TRANSPOSED_ROWS = 256


@shared
def copy_matrix(target: Matrix, source: Matrix) -> None:
    """Copy between any strides. The two must not overlap."""
    if abs(target.column_stride) != 1 or target.columns == 1:
        target, source = target.T, source.T
    if source.row_stride == -1:
        target, source = target.upside_down, source.upside_down
    if source.column_stride == -1 and target.column_stride == -1:
        target, source = target.T.upside_down.T, source.T.upside_down.T
    if target.column_stride == -1 and source.row_stride == 1:
        target, source = target.T.upside_down.T, source.T.upside_down.T
    lanes = lanes_of(target.data)
    if target.column_stride != 1 or target.columns < lanes:
        _copy_elements(target, source)
    elif source.column_stride == 1:
        _copy_rows(target, source)
    elif source.row_stride == 1 and source.rows >= lanes:
        _copy_transposing(target, source)
    else:
        _copy_elements(target, source)


@inline
def _copy_elements(target: Matrix, source: Matrix) -> None:
    for row in range(target.rows):
        for column in range(target.columns):
            target[row, column] = source[row, column]


@inline
def _copy_rows(target: Matrix, source: Matrix) -> None:
    lanes = lanes_of(target.data)
    last = target.columns - lanes
    for row in range(target.rows):
        into, out_of = target.at(row, 0), source.at(row, 0)
        for column in range(0, last, lanes):
            store(into + column, source.as_read(load(out_of + column)))
        # The last vector overlaps the one before it, which is cheaper than a masked store.
        store(into + last, source.as_read(load(out_of + last)))


@inline
def _copy_transposing(target: Matrix, source: Matrix) -> None:
    lanes, line = lanes_of(target.data), _line_length(target.data)
    for first in range(0, target.rows, _TRANSPOSED_ROWS):
        # A last, short piece steps back over what is already done, rather than take a scalar path.
        start, stop = min(first, target.rows - lanes), min(first + _TRANSPOSED_ROWS, target.rows)
        into, out_of = target.row_range(start, stop), source.row_range(start, stop)
        if target.columns >= line:
            # Whole lines are written at once, so that no stride can make the cache drop half of one.
            for column in range(0, target.columns, line):
                _transpose_band(into, out_of, min(column, target.columns - line), line)
        else:
            for column in range(0, target.columns, lanes):
                _transpose_band(into, out_of, min(column, target.columns - lanes), lanes)


@staged
def _line_length(like: Pointer) -> Const:
    return min(CACHE_LINE_BYTES // size_of(like), tile_columns(like))


@staged
def _transpose_band(target: Any, source: Any, column: int, width: Const) -> None:
    lanes = lanes_of(target.data)
    columns = [source.data + (column + at) * source.column_stride for at in range(width)]

    def copy_rows(row: Any) -> None:
        into = target.data + (column + row * target.row_stride)
        for first in range(0, width, lanes):
            square = transpose([load(data + row) for data in columns[first : first + lanes]])
            for lane, vector in enumerate(square):
                store(into + (first + lane * target.row_stride), source.as_read(vector))

    with loop(0, target.rows - lanes, lanes) as row:
        for data in columns:
            prefetch(data + (row + width * source.column_stride), 2)
        copy_rows(row)
    copy_rows(target.rows - lanes)


@kernel
def copy_in_parallel(target: Matrix, source: Matrix, team: Team) -> None:
    threads = team.threads_for(MOVE_WORK * target.rows * target.columns)
    parallel_for(threads, threads, _copy_part, target, source, threads)


@kernel
def _copy_part(part: int, seat: int, target: Matrix, source: Matrix, parts: int) -> None:
    start, stop = target.rows * part // parts, target.rows * (part + 1) // parts
    copy_matrix(target.row_range(start, stop), source.row_range(start, stop))


@shared
def clear_matrix(target: Matrix) -> None:
    if target.column_stride != 1:
        target = target.T
    lanes = lanes_of(target.data)
    whole = target.columns & -lanes if target.column_stride == 1 else 0
    for row in range(target.rows):
        for column in range(0, whole, lanes):
            store(target.at(row, 0) + column, splat(0, target.data))
        for column in range(whole, target.columns):
            target[row, column] = 0


@shared
def pack_panels(packed: Pointer, b: Matrix) -> None:
    """Copy `b` into consecutive row-major panels, each a tile wide. The last is padded with zeros."""
    width = tile_columns(packed)
    done = 0
    if b.column_stride == 1:
        done = b.columns - b.columns % width
        for first in range(0, b.rows, _PACKED_ROWS):
            for column in range(0, done, width):
                for row in range(first, min(first + _PACKED_ROWS, b.rows)):
                    _pack_row(packed + (column * b.rows + row * width), b, row, column)
    for column in range(done, b.columns, width):
        panel = Matrix(packed + column * b.rows, b.rows, width, width, 1)
        count = min(width, b.columns - column)
        if count < width:
            clear_matrix(Matrix(panel.data, 1, b.rows * width, 0, 1))
        copy_matrix(panel.column_range(0, count), b.column_range(column, column + count))


@staged
def _pack_row(into: Pointer, b: Any, row: int, column: int) -> None:
    out_of = b.data + row * b.row_stride + column
    prefetch(out_of + _PACKED_ROWS * b.row_stride, 2)
    for offset in range(0, tile_columns(into), lanes_of(into)):
        store(into + offset, b.as_read(load(out_of + offset)))
