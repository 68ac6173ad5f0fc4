"""Between matrices in memory and lane-interleaved ones. All is in reals, so complex shares the code."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.cpu.jit import Const, Pointer, loop, record, shared, staged, when
from numr.cpu.simd import (
    from_lanes,
    lanes_of,
    load,
    load_first,
    select,
    skip_bytes,
    store,
    store_first,
    transpose,
)

#: Transposing a matrix's gaps too is faster than picking out its reals, up to this many times its size.
WIDEST_SPAN = 2


@record
class Layout:
    """Where the reals of one matrix lie. The strides count reals, and an element has `parts` of them."""

    rows: int
    columns: int
    parts: int
    row_stride: int
    column_stride: int


@shared
def gather_rows(target: Pointer, source: Pointer, offsets: Pointer, size: int, lanes: Const) -> None:
    """Put `size` consecutive reals from each of the byte `offsets` in a lane. A square may overrun."""
    _gather_rows(target, source, offsets, size, lanes)


@shared
def gather_strided(target: Pointer, source: Pointer, offsets: Pointer, layout: Layout, lanes: Const) -> None:
    """As `gather_rows`, for any layout. It works in `WIDEST_SPAN` times as much memory after the target."""
    _gather_strided(target, source, offsets, layout, lanes)


@shared
def scatter_rows(target: Pointer, source: Pointer, size: int, count: int, lanes: Const) -> None:
    """Write `size` reals of the first `count` lanes, one lane after another. The others repeat the last."""
    _scatter_rows(target, source, size, count, lanes)


def _by_squares(size: Any, width: int, move: Callable[[Any, bool], None]) -> None:
    """Call `move(start, is_whole)` to cover `size` reals. The last square overlaps the one before it."""
    with when(size < width):
        move(0, False)
    with when(size >= width), loop(0, size, width) as start:
        move(select(start < size - width, start, size - width), True)


@staged
def _gather_rows(target: Pointer, source: Pointer, offsets: Pointer, size: int, lanes: Const) -> None:
    width = lanes_of(source)
    with loop(0, lanes, width) as first:
        starts = [skip_bytes(source, offsets[first + lane]) for lane in range(width)]

        def move(at: Any, is_whole: bool) -> None:
            rows = [load(start + at) if is_whole else load_first(start, size) for start in starts]
            for index, column in enumerate(transpose(rows)):
                store(target + (at * lanes + first) + index * lanes, column)

        _by_squares(size, width, move)


@staged
def _scatter_rows(target: Pointer, source: Pointer, size: int, count: int, lanes: Const) -> None:
    width = lanes_of(source)
    with loop(0, count, width) as first:
        matrices = (select(first + lane < count, first + lane, count - 1) for lane in range(width))
        starts = [target + matrix * size for matrix in matrices]

        def move(at: Any, is_whole: bool) -> None:
            columns = [load(source + (at * lanes + first) + index * lanes) for index in range(width)]
            for start, row in zip(starts, transpose(columns), strict=True):
                if is_whole:
                    store(start + at, row)
                else:
                    store_first(start, row, size)

        _by_squares(size, width, move)


@staged
def _gather_strided(target: Pointer, source: Pointer, offsets: Pointer, layout: Layout, lanes: Const) -> None:
    reaches = (layout.rows - 1) * layout.row_stride, (layout.columns - 1) * layout.column_stride
    lowest = sum(select(reach < 0, reach, 0) for reach in reaches)
    span = sum(map(abs, reaches)) + layout.parts
    size = layout.rows * layout.columns * layout.parts

    def fill(read: Callable[[Any], Any]) -> None:
        with loop(0, layout.rows) as row, loop(0, layout.columns) as column, loop(0, layout.parts) as part:
            position = row * layout.row_stride + column * layout.column_stride + part
            store(target + ((row * layout.columns + column) * layout.parts + part) * lanes, read(position))

    with when(span <= WIDEST_SPAN * size):
        as_laid = target + size * lanes
        gather_rows(as_laid, source + lowest, offsets, span, lanes)
        fill(lambda position: load(as_laid + (position - lowest) * lanes, lanes))
    with when(span > WIDEST_SPAN * size):
        starts = [skip_bytes(source, offsets[lane]) for lane in range(lanes)]
        fill(lambda position: from_lanes([start[position] for start in starts]))
