"""Selecting by a mask: count its true elements by blocks, then pack each block into its part of the output.

A block never writes beyond the part that its count gave it, even if the mask has changed since.
"""

from __future__ import annotations

from typing import Any

from numr.contract import float64, int64, uint8
from numr.cpu.index.packing import (
    GROUP,
    HAS_VECTOR_PACKING,
    count_bits,
    each_set_bit,
    mask_bits,
    pack,
    packing_lanes,
    spread_bits,
)
from numr.cpu.index.plan import WORD_OF_SIZE
from numr.cpu.jit import Entry, Pointer, Tensor, Variable, kernel, loop, record, shared, staged, when
from numr.cpu.map.axes import Axes, advance, simplify
from numr.cpu.map.loops import call_native, native_function
from numr.cpu.simd import (
    LEVEL,
    address_of,
    cast,
    from_lanes,
    load,
    pointer_at,
    select,
    shuffle,
    skip_bytes,
    stack_array,
    store,
)
from numr.cpu.threads.pool import parallel_for, thread_count
from numr.cpu.threads.workspace import ceil_div, round_up

#: An axis has an extent, and strides for the mask, the source and row-major order.
_MASK, _SOURCE, _ORDER, _WIDTH = 0, 1, 2, 4
_AXES_WORDS = 64 * _WIDTH
_LEAST_BLOCK = 16384
_COUNTED_PER_THREAD, _PACKED_PER_THREAD = 512 * 1024, 48 * 1024


def count() -> Entry:
    """`(starts, mask)`: note the true elements before each block and in all, and return the latter."""

    def count_line(mask: Any, step: Any, _: Any, __: Any, length: Any, ___: Any, room: Any) -> Any:
        found = Variable(0)
        with loop(0, length, GROUP) as at:
            found.value += count_bits(mask_bits(mask + at * step, step, _at_most(length - at, GROUP)))
        return found.value

    def enter(starts: Tensor, mask: Tensor) -> int:
        return run_blocks(Packing(native_function(count_line, 7), starts, 0, 0), mask, mask, False)

    return Entry(enter, int64, uint8)


def compress(size: int) -> Entry:
    """`(starts, mask, x, out)`: copy the selected items of `size` bytes. `x` has the mask's shape."""
    word = WORD_OF_SIZE[size]

    def items(source: Any, lanes: int) -> Any:
        return load(pointer_at(source, word), lanes * size // word.itemsize)

    def enter(starts: Tensor, mask: Tensor, x: Tensor, out: Tensor) -> None:
        line = native_function(_line_packer(items, size, size), 7)
        run_blocks(Packing(line, starts, address_of(out.data), size), mask, x, False)

    return Entry(enter, int64, uint8, uint8, uint8)


def expand(size: int) -> Entry:
    """`(starts, mask, x, values)`: the inverse of `compress`, which writes consecutive values into `x`."""
    word = WORD_OF_SIZE[size]

    def expand_line(mask: Any, mask_step: Any, x: Any, step: Any, length: Any, values: Any, room: Any) -> Any:
        found = Variable(0)
        with loop(0, length, GROUP) as at:
            bits = mask_bits(mask + at * mask_step, mask_step, _at_most(length - at, GROUP))
            first, wanted = values + found.value * size, _at_most(count_bits(bits), room - found.value)

            def move(rank: Any, bit: Any) -> None:
                item = load(pointer_at(first + rank * size, word), size // word.itemsize)
                store(pointer_at(x + (at + bit) * step, word), item)

            each_set_bit(bits, wanted, move)
            found.value += wanted
        return found.value

    def enter(starts: Tensor, mask: Tensor, x: Tensor, values: Tensor) -> None:
        line = native_function(expand_line, 7)
        run_blocks(Packing(line, starts, address_of(values.data), size, False), mask, x, False)

    return Entry(enter, int64, uint8, uint8, uint8)


def fill(size: int) -> Entry:
    """`(starts, mask, x, value)`: write one item of `size` bytes wherever the mask holds."""
    word = WORD_OF_SIZE[size]
    parts, lanes = size // word.itemsize, LEVEL.vector_bytes // size

    def fill_line(mask: Any, mask_step: Any, x: Any, step: Any, length: Any, value: Any, _: Any) -> None:
        item = load(pointer_at(value, word), parts)
        with loop(0, length, GROUP) as at:
            bits = mask_bits(mask + at * mask_step, mask_step, _at_most(length - at, GROUP))
            start, wanted = pointer_at(x + at * step, word), count_bits(bits)
            is_dense = (step == size) & (length - at >= GROUP) & (wanted > GROUP // lanes) & (parts == 1)
            with when(is_dense):
                for first in range(0, GROUP, lanes) if parts == 1 else ():
                    chosen, old = spread_bits(bits >> first, lanes), load(start + first, lanes)
                    store(start + first, select(chosen, shuffle(item, item, [0] * lanes), old))
            each_set_bit(
                bits, select(is_dense, 0, wanted), lambda _, bit: store(skip_bytes(start, bit * step), item)
            )

    def enter(starts: Tensor, mask: Tensor, x: Tensor, value: Tensor) -> None:
        run_blocks(Packing(native_function(fill_line, 7), starts, address_of(value.data), 0), mask, x, False)

    return Entry(enter, int64, uint8, uint8, uint8)


def positions() -> Entry:
    """`(starts, mask, out)`: write row-major positions to a 1-d output, or coordinates to a 2-d one."""

    def numbers(first: Any, lanes: int) -> Any:
        return from_lanes([cast(lane, int64) for lane in range(lanes)]) + first

    def enter(starts: Tensor, mask: Tensor, out: Tensor) -> None:
        length = out.shape[out.ndim - 1]
        last_row = out.data + select(out.ndim == 2, (mask.ndim - 1) * length, 0)
        line = native_function(_line_packer(numbers, 8, 1), 7)
        run_blocks(Packing(line, starts, address_of(last_row), 8), mask, mask, True)
        with when(out.ndim == 2):
            _unravel(out.data, length, mask)

    return Entry(enter, int64, uint8, int64)


def _at_most(value: Any, limit: Any) -> Any:
    return select(value < limit, value, limit)


def _line_packer(items: Any, size: int, dense_step: int) -> Any:
    """`items(source, lanes)` gives consecutive items, for a source that moves `dense_step` for each."""
    lanes = packing_lanes(size)
    is_vectorised = HAS_VECTOR_PACKING and size <= 8

    def put(target: Any, vector: Any) -> None:
        store(pointer_at(target, vector), vector)

    def pack_group(bits: Any, source: Any, target: Any) -> None:
        for first in range(0, GROUP, lanes):
            own = (bits >> first) & ((1 << lanes) - 1)
            put(target, pack(items(source + first * dense_step, lanes), own))
            target += count_bits(own) * size

    def pack_line(mask: Any, mask_step: Any, source: Any, step: Any, length: Any, out: Any, room: Any) -> Any:
        found = Variable(0)
        with loop(0, length, GROUP) as at:
            bits = mask_bits(mask + at * mask_step, mask_step, _at_most(length - at, GROUP))
            wanted, left = count_bits(bits), room - found.value
            start, target = source + at * step, out + found.value * size
            single = Variable(_at_most(wanted, left))
            found.value += single.value
            if is_vectorised:
                is_whole = (step == dense_step) & (length - at >= GROUP) & (wanted + lanes <= left)
                # Fewer elements than there are vectors are quicker one by one.
                with when(is_whole & (wanted > GROUP // lanes)):
                    pack_group(bits, start, target)
                    single.value = 0
            each_set_bit(
                bits, single.value, lambda rank, bit: put(target + rank * size, items(start + bit * step, 1))
            )
        return found.value

    return pack_line


@record
class Packing:
    #: `(mask, its step, source, its step, length, target, room)`: pack a line, and return its count.
    line: int
    starts: Tensor
    target: int
    #: The bytes of an item, or 0 where nothing is packed.
    size: int
    #: The target is an output, and not values to be read.
    is_output: bool = True


@shared
def run_blocks(packing: Packing, mask: Tensor, source: Tensor, numbers: bool) -> int:
    """Count or pack every block, and return the total. With `numbers`, the source is row-major order."""
    table, starts = stack_array(packing.starts.data, _AXES_WORDS), packing.starts.data
    count, size = 0, 1
    for axis in range(mask.ndim - 1, -1, -1):
        row = table + count * _WIDTH
        row[0], row[1 + _MASK], row[1 + _ORDER] = mask.shape[axis], mask.strides[axis], size
        row[1 + _SOURCE] = size if numbers else source.strides[axis]
        size *= row[0]
        count += row[0] != 1
    axes = Axes(table, _WIDTH, max(simplify(table, _WIDTH, count, _ORDER), 2))
    block = max(_LEAST_BLOCK, round_up(ceil_div(size, packing.starts.shape[0] - 1), GROUP))
    blocks = ceil_div(size, block)
    threads = min(
        thread_count(), size // (_PACKED_PER_THREAD if packing.target != 0 else _COUNTED_PER_THREAD)
    )
    origins = address_of(mask.data), 0 if numbers else address_of(source.data)
    parallel_for(blocks, threads, _run_block, packing, axes, origins, block, size)
    if packing.size == 0:
        starts[0] = 0
        for at in range(blocks):
            starts[at + 1] += starts[at]
    return starts[blocks]


@kernel
def _run_block(task: int, _: int, packing: Packing, axes: Axes, origins: Any, block: int, size: int) -> None:
    starts, places = packing.starts.data, stack_array(axes.table, 3)
    room = starts[task + 1] - starts[task] if packing.size > 0 else 0
    target = packing.target + starts[task] * packing.size
    steps, length = (axes.stride(0, _MASK), axes.stride(0, _SOURCE)), axes.extent(0)
    left, found = min(block, size - task * block), 0
    line, column = task * block // length, task * block % length
    while left > 0:
        places[_MASK], places[_SOURCE], places[_ORDER] = origins[0], origins[1], 0
        advance(places, axes, 1, line)
        for _line in range(line % axes.extent(1), axes.extent(1)):
            piece = min(left, length - column)
            mask, source = places[_MASK] + column * steps[0], places[_SOURCE] + column * steps[1]
            end = target + found * packing.size
            found += call_native(packing.line, mask, steps[0], source, steps[1], piece, end, room - found)
            left, line, column = left - piece, line + 1, 0
            if left == 0:
                break
            places[_MASK] += axes.stride(1, _MASK)
            places[_SOURCE] += axes.stride(1, _SOURCE)
    if packing.size == 0:
        starts[task + 1] = found
    elif packing.is_output:
        _clear(target + found * packing.size, (room - found) * packing.size)


@staged
def _clear(address: int, count: int) -> None:
    """What a changed mask leaves unwritten must not show old memory."""
    with loop(0, count) as at:
        pointer_at(address, uint8)[at] = 0


@staged
def _unravel(out: Pointer, length: int, mask: Tensor) -> None:
    """Turn the row-major positions in the last row of `out` into a row for each axis."""
    with loop(1, mask.ndim) as back:
        axis = mask.ndim - back
        row, extent = out + axis * length, mask.shape[axis]
        reciprocal = 1.0 / cast(extent, float64)
        with loop(0, length) as at:
            # Exact below 2**51, and several times quicker than dividing integers.
            position = row[at]
            quotient = cast((cast(position, float64) + 0.5) * reciprocal, int64)
            row[at - length], row[at] = quotient, position - quotient * extent
