"""Tiles that are a block of short records, such as points or pixels, seen with a field in each row.

Copying those an element at a time would cost several times what reducing or scanning them does.
"""

from __future__ import annotations

from typing import Any

from numr.contract import integer_dtype
from numr.cpu.jit import Const, Pointer, inline, loop, shared, staged, when
from numr.cpu.map.tiles import BUFFER, HELD, Tile, copy_tile, pack, point
from numr.cpu.reduce.plan import LANES
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    load,
    pointer_at,
    prefetch,
    select,
    shuffle,
    skip_bytes,
    splat,
    store,
)

_MOST_FIELDS = 4
_ITEM_SIZES = (1, 2, 4, 8)
_AHEAD_BYTES = 2048


@inline
def pack_rows(cursor: Pointer, tile: Tile, lanes: int) -> None:
    """Point the cursor at a copy of an input tile, whose rows are padded to a multiple of `lanes`."""
    pitch = (tile.columns + lanes - 1) & -lanes
    if _is_records(tile):
        point(cursor, cursor[BUFFER], tile.itemsize, pitch * tile.itemsize)
        cursor[HELD] = 0
        _separate(tile, cursor[BUFFER], pitch * tile.itemsize)
    else:
        pack(cursor, tile, pitch, lanes)


@inline
def unpack_rows(buffer: int, row_stride: int, target: Tile) -> None:
    """Copy contiguous rows to an output tile."""
    if _is_records(target):
        _interleave(target, buffer, row_stride)
    else:
        source = Tile(buffer, target.itemsize, target.rows, target.columns, row_stride, target.itemsize)
        copy_tile(source, target.address, target.row_stride, target.column_stride)


@inline
def _is_records(tile: Tile) -> bool:
    size, fields = tile.itemsize, tile.rows
    is_block = tile.row_stride == size and tile.column_stride == fields * size
    return is_block and 2 <= fields <= _MOST_FIELDS and tile.columns >= LANES and size <= 8


@shared
def _separate(records: Tile, rows: int, row_stride: int) -> None:
    _for_each_vector(records, rows, row_stride, True)


@shared
def _interleave(records: Tile, rows: int, row_stride: int) -> None:
    _for_each_vector(records, rows, row_stride, False)


@staged
def _for_each_vector(records: Tile, rows: int, row_stride: int, separates: Const) -> None:
    """Move `LANES` records at a time. The last such group overlaps the one before."""
    for size in _ITEM_SIZES:
        for fields in range(2, _MOST_FIELDS + 1):
            item, last = integer_dtype(8 * size, signed=False), records.columns - LANES
            with when((records.itemsize == size) & (records.rows == fields)):
                lines = [pointer_at(rows + field * row_stride, item) for field in range(fields)]
                if separates:  # left-overs in the spare lanes could be subnormal, and slow
                    for line in lines:
                        store(line + ((records.columns - 1) & -LANES), splat(0, item, LANES))
                with loop(0, records.columns, LANES) as group:
                    first = select(group < last, group, last)
                    block = pointer_at(records.address, item) + first * fields
                    for offset in range(0, LANES * fields * size, CACHE_LINE_BYTES):
                        prefetch(skip_bytes(block, _AHEAD_BYTES + offset))
                    (_separate_one if separates else _interleave_one)(block, [x + first for x in lines])


def _separate_one(block: Any, lines: list[Any]) -> None:
    woven = load(block, LANES * len(lines))
    for field, line in enumerate(lines):
        store(line, shuffle(woven, woven, range(field, LANES * len(lines), len(lines))))


def _interleave_one(block: Any, lines: list[Any]) -> None:
    fields = [load(line, LANES) for line in lines]
    padded = fields + fields[:1] * (_MOST_FIELDS - len(fields))
    low, high = (shuffle(padded[at], padded[at + 1], range(2 * LANES)) for at in (0, 2))
    store(
        block,
        shuffle(low, high, [field * LANES + lane for lane in range(LANES) for field in range(len(fields))]),
    )
