"""From a tile of indices of any integer dtype to byte offsets. Buffers have room for a spare vector."""

from __future__ import annotations

from typing import Any

from numr.contract import INTEGERS, DType, int64, uint64
from numr.cpu.index.plan import CLIP, WRAP
from numr.cpu.jit import Pointer, Variable, loop, staged, when
from numr.cpu.simd import LEVEL, any_lane, cast, load, pointer_at, select, splat, store

LANES = max(4, LEVEL.vector_bytes // 8)
_GREATEST = 2**63 - 1


@staged
def widen(buffer: Pointer, code: int, address: int, steps: Any, lines: int, columns: int) -> None:
    """Copy a tile of the dtype `INTEGERS[code]` into int64s, and clear the rest of the last vector."""
    line_step, column_step = steps
    for at, dtype in enumerate(INTEGERS):
        with when(code == at), loop(0, lines) as line:
            source, target = address + line * line_step, buffer + line * columns
            whole = select(column_step == dtype.itemsize, columns & -LANES, 0)
            with loop(0, whole, LANES) as column:
                store(target + column, _signed(load(pointer_at(source, dtype) + column, LANES), dtype))
            with loop(whole, columns) as column:
                target[column] = _signed(pointer_at(source + column * column_step, dtype)[0], dtype)
    store(buffer + lines * columns, splat(0, buffer, LANES))


def _signed(index: Any, dtype: DType) -> Any:
    wide = cast(index, int64)
    return select(wide < 0, _GREATEST, wide) if dtype is uint64 else wide


@staged
def confine(buffer: Pointer, count: int, limit: int, mode: int) -> None:
    """Wrap or clip the indices into an axis that is not empty."""
    with when(mode == CLIP), loop(0, count, LANES) as at:
        index = load(buffer + at, LANES)
        store(buffer + at, select(index < 0, 0, select(index < limit, index, limit - 1)))
    with when(mode == WRAP), loop(0, count, LANES) as at:
        index = load(buffer + at, LANES)
        index = select(index < 0, index + limit, select(index < limit, index, index - limit))
        store(buffer + at, index)
        with when(any_lane((index < 0) | (index >= limit)), likely=False), loop(at, at + LANES) as lane:
            rest = buffer[lane] % limit
            buffer[lane] = select(rest < 0, rest + limit, rest)


@staged
def add_offsets(offsets: Pointer, buffer: Pointer, count: int, limit: int, stride: int) -> Any:
    """Add what each index is worth in bytes, and return whether all are in range."""
    outside = Variable(splat(0, buffer, LANES))
    with loop(0, count, LANES) as at:
        index = load(buffer + at, LANES)
        index = select(index < 0, index + limit, index)
        outside.value |= index | (limit - 1 - index)
        store(offsets + at, load(offsets + at, LANES) + index * stride)
    return ~any_lane(outside.value < 0)


@staged
def all_inside(indices: Pointer, count: int, limit: int) -> Any:
    """Return whether so many consecutive indices, a whole number of vectors, are in range."""
    outside = Variable(splat(0, indices, LANES))
    with loop(0, count, LANES) as at:
        index = load(indices + at, LANES)
        outside.value |= (index + limit) | (limit - 1 - index)
    return ~any_lane(outside.value < 0)
