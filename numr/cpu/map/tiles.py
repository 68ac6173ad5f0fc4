"""Tiles: the two-dimensional pieces of operands that an expression's loop runs over.

The loop reads and writes only whole vectors of consecutive elements. A tile that lies otherwise is
copied through a buffer that stays in cache, so there is one loop, and every layout gets the same bits.
A plain copy of such a tile needs no loop.
"""

from __future__ import annotations

from typing import Any

from numr.contract import float32, float64, integer_dtype, uint8
from numr.cpu.jit import Const, Pointer, inline, loop, record, shared, staged, when
from numr.cpu.jit.emitter import I64, call_symbol
from numr.cpu.jit.values import as_value
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    LEVEL,
    load,
    pointer_at,
    prefetch,
    select,
    shuffle,
    skip_bytes,
    store,
    transpose,
)

#: All the buffers of one thread. With the operands that stream past them, they should fit its L1 or L2.
BUFFER_BYTES = 32 * 1024
#: Work is worth another thread when it takes as long as copying this many bytes.
BYTES_PER_THREAD = 384 * 1024

#: A cursor tells the loop where a tile is: its address, and the bytes between columns and between rows.
#: The rest is the operand's buffer, and the address and shape of the tile that the buffer holds.
ADDRESS, COLUMN_STEP, ROW_STEP, BUFFER, HELD, HELD_ROWS, HELD_COLUMNS, CURSOR_WORDS = range(8)

_SHORT_ROW = 8
_UNROLL = 4
#: Short pieces of far-apart lines defeat the processor's own prefetching.
_LINES_AHEAD, _ITEMS_AHEAD = 16, 64
_VECTOR_BYTES = 32


@record
class Tile:
    address: int
    itemsize: int
    rows: int
    columns: int
    row_stride: int
    column_stride: int


@inline
def point(cursor: Pointer, address: int, column_step: int, row_step: int) -> None:
    cursor[ADDRESS], cursor[COLUMN_STEP], cursor[ROW_STEP] = address, column_step, row_step


@inline
def give_buffer(cursor: Pointer, address: int) -> None:
    cursor[BUFFER], cursor[HELD] = address, 0


@shared
def pack(cursor: Pointer, tile: Tile, pitch: int, lanes: int) -> None:
    """Point the cursor at a copy of an input tile, with `pitch` elements from one row to the next.

    What is broadcast is copied once: a value that fills a row becomes one vector, which the loop rereads.
    """
    rows, columns, size = tile.rows, tile.columns, tile.itemsize
    rows_are_whole_vectors = pitch & (lanes - 1) == 0
    repeats_down = tile.row_stride == 0 and (rows_are_whole_vectors or tile.column_stride == 0)
    repeats_across = tile.column_stride == 0 and (rows_are_whole_vectors or tile.row_stride == 0)
    if repeats_down:
        rows = min(rows, 1)
    if repeats_across:
        columns = pitch = lanes
    point(cursor, cursor[BUFFER], 0 if repeats_across else size, 0 if repeats_down else pitch * size)
    if cursor[HELD] == tile.address and cursor[HELD_ROWS] == rows and cursor[HELD_COLUMNS] == columns:
        return
    cursor[HELD], cursor[HELD_ROWS], cursor[HELD_COLUMNS] = tile.address, rows, columns
    # Spare lanes are zeroed: left-overs on the stack could be subnormal, and slow.
    padded = (rows * pitch + lanes - 1) & -lanes
    spare = 0 if pitch > columns else rows * columns
    if spare < padded:
        zero_bytes(cursor[BUFFER] + spare * size, (padded - spare) * size)
    source = Tile(tile.address, size, rows, columns, tile.row_stride, tile.column_stride)
    copy_tile(source, cursor[BUFFER], pitch * size, size)


@shared
def copy_tile(source: Tile, target: int, row_stride: int, column_stride: int) -> None:
    """Copy a tile to one of the same shape at `target`, which has the given strides."""
    size = source.itemsize
    lines, length = source.rows, source.columns
    line_steps, steps = (source.row_stride, row_stride), (source.column_stride, column_stride)
    downward = abs(line_steps[0]) + abs(line_steps[1]) < abs(steps[0]) + abs(steps[1])
    is_narrow = min(lines, length) < _SHORT_ROW
    if lines > length if is_narrow else downward or (line_steps[0] == size and steps[0] != size):
        lines, length, line_steps, steps = length, lines, steps, line_steps
    if not is_narrow and steps[0] == size and line_steps[1] == size and (size == 8 or size == 4):
        if size == 8:
            _transpose(source.address, line_steps[0], target, steps[1], lines, length, 8)
        else:
            _transpose(source.address, line_steps[0], target, steps[1], lines, length, 4)
        return
    for line in range(lines):
        start, end = source.address + line * line_steps[0], target + line * line_steps[1]
        if steps[0] == size and steps[1] == size:
            _copy_bytes(end, start, length * size)
        elif size == 8:
            _copy_line(start, end, steps, length, 8)
        elif size == 4:
            _copy_line(start, end, steps, length, 4)
        elif size == 16:
            _copy_line(start, end, steps, length, 16)
        elif size == 2:
            _copy_line(start, end, steps, length, 2)
        else:
            _copy_line(start, end, steps, length, 1)


@staged
def _transpose(
    source: int, source_step: int, target: int, target_step: int, lines: int, length: int, size: Const
) -> None:
    """Turn squares of elements in registers. The last square each way overlaps the one before."""
    item, side = float64 if size == 8 else float32, min(LEVEL.vector_bytes // size, _SHORT_ROW)
    with loop(0, lines, side) as next_line, loop(0, length, side) as next_index:
        line = select(next_line < lines - side, next_line, lines - side)
        index = select(next_index < length - side, next_index, length - side)
        start, end = source + line * source_step + index * size, target + index * target_step + line * size
        square = [pointer_at(start + at * source_step, item) for at in range(side)]
        for pointer in square:
            prefetch(skip_bytes(pointer, _LINES_AHEAD * source_step), 2)
        for at, column in enumerate(transpose([load(pointer, side) for pointer in square])):
            place = pointer_at(end + at * target_step, item)
            prefetch(skip_bytes(place, 2 * CACHE_LINE_BYTES))
            store(place, column)


@staged
def _copy_line(source: int, target: int, steps: Any, length: int, size: Const) -> None:
    def copy(index: Any) -> None:
        item = load(pointer_at(source + index * steps[0], uint8), size)
        store(pointer_at(target + index * steps[1], uint8), item)

    lanes, item = max(_VECTOR_BYTES // size, 2), integer_dtype(8 * min(size, 8), signed=False)
    words, unrolled = max(size // 8, 1), length & -max(lanes, _UNROLL)
    is_reversal = (steps[0] == -size) & (steps[1] == size)
    with when(is_reversal), loop(0, unrolled, lanes) as index:
        items = load(pointer_at(source - (index + lanes - 1) * size, item), lanes * words)
        order = [words * lane + word for lane in reversed(range(lanes)) for word in range(words)]
        store(pointer_at(target + index * size, item), shuffle(items, items, order))
    with when(~is_reversal), loop(0, unrolled, _UNROLL) as index:
        for offset in range(0, _UNROLL, 2):
            prefetch(pointer_at(source + (index + offset + _ITEMS_AHEAD) * steps[0], uint8))
        for offset in range(_UNROLL):
            copy(index + offset)
    with loop(unrolled, length) as index:
        copy(index)


@staged
def _copy_bytes(target: int, source: int, count: int) -> None:
    call_symbol("memcpy", I64, *(as_value(word).ir for word in (target, source, count)))


@staged
def zero_bytes(target: int, count: int) -> None:
    call_symbol("memset", I64, *(as_value(word).ir for word in (target, 0, count)))
