"""Between matrices in memory and lane-interleaved ones. All is in reals, so complex shares the code."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from numr.cpu.jit import Const, Pointer, loop, record, shared, staged, when
from numr.cpu.lanes.matrices import lesser, strips
from numr.cpu.simd import (
    any_lane,
    from_lanes,
    lanes_of,
    load,
    select,
    shuffle,
    skip_bytes,
    splat,
    store,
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


def is_row_major(layout: Layout) -> Any:
    """Whether the reals are consecutive, and in order. For staged code."""
    rows_follow = (layout.row_stride == layout.columns * layout.parts) | (layout.rows == 1)
    return rows_follow & ((layout.column_stride == layout.parts) | (layout.columns == 1))


@shared
def gather_rows(target: Pointer, source: Pointer, offsets: Pointer, size: int, lanes: Const) -> None:
    """Put `size` consecutive reals from each of the byte `offsets` in a lane."""
    _gather_rows(target, source, offsets, size, lanes)


@shared
def gather_strided(target: Pointer, source: Pointer, offsets: Pointer, layout: Layout, lanes: Const) -> None:
    """As `gather_rows`, for any layout. It works in `WIDEST_SPAN` times as much memory after the target."""
    _gather_strided(target, source, offsets, layout, lanes)


@shared
def scatter_rows(target: Pointer, source: Pointer, size: int, count: int, lanes: Const) -> None:
    """Write `size` reals of the first `count` lanes, one lane after another. The others repeat the last."""
    _scatter_rows(target, source, size, count, lanes)


def _pieces(size: Any, like: Pointer) -> Iterator[list[Any]]:
    """Cut a matrix into pieces of at most half a register, which loads and stores join and part for free."""
    longest = max(lanes_of(like) // 2, 2)
    return strips(0, size, [longest >> halvings for halvings in range(longest.bit_length())])


def _joined(pieces: list[Any]) -> Any:
    while len(pieces) > 1:
        pairs = zip(pieces[::2], pieces[1::2], strict=True)
        pieces = [shuffle(a, b, range(2 * a.type.lanes)) for a, b in pairs]
    return pieces[0]


@staged
def _gather_rows(target: Pointer, source: Pointer, offsets: Pointer, size: int, lanes: Const) -> None:
    width = lanes_of(source)
    differ = any_lane(load(offsets, lanes) != offsets[0])
    with when(~differ), loop(0, size) as at:
        store(target + at * lanes, splat(skip_bytes(source, offsets[0])[at], source, lanes))
    with when(differ), loop(0, lanes, width) as first:
        starts = [skip_bytes(source, offsets[first + lane]) for lane in range(width)]
        for piece in _pieces(size, source):
            rows = [load(start + piece[0], len(piece)) for start in starts]
            squares = [_joined(rows[row :: len(piece)]) for row in range(len(piece))]
            for at, column in zip(piece, transpose(squares), strict=True):
                store(target + first + at * lanes, column)


@staged
def _scatter_rows(target: Pointer, source: Pointer, size: int, count: int, lanes: Const) -> None:
    width = lanes_of(source)
    with loop(0, count, width) as first:
        starts = [target + lesser(first + lane, count - 1) * size for lane in range(width)]
        for piece in _pieces(size, source):
            squares = transpose([load(source + first + at * lanes) for at in piece])
            for lane, start in enumerate(starts):
                row, skipped = squares[lane % len(piece)], lane - lane % len(piece)
                store(start + piece[0], shuffle(row, row, range(skipped, skipped + len(piece))))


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
