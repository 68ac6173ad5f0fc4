"""A few sparse columns, held with one column in each lane, and the earlier blocks' updates of them.

A row gets a slot when it is first touched. If it is a pivot's row, its block joins a queue, and blocks
leave the queue in their own order. So the arithmetic finds the pattern, and there is no graph search.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir

from numr.contract import int64
from numr.cpu.jit import Pointer, Variable, inline, kernel, loop, record, staged, when
from numr.cpu.jit.emitter import call_intrinsic
from numr.cpu.jit.values import Value
from numr.cpu.simd import cast, load, multiply_add, splat, store
from numr.cpu.sparse.lu.blocks import Block, Blocks
from numr.cpu.sparse.lu.layout import PANEL

ABSENT = -1
#: The words of a panel's `counts`.
SLOTS, QUEUED_WORDS = range(2)


@record
class Panel:
    #: PANEL elements for each slot.
    values: Pointer
    row_in: Pointer
    slot_of: Pointer
    #: The block that has each row as a pivot's, or ABSENT.
    block_of: Pointer
    #: The queue: a bit for each block, and a heap of the words of bits that are not zero.
    bits: Pointer
    heap: Pointer
    counts: Pointer


@staged
def row_of(panel: Any, row: Any) -> Any:
    """Return a row's elements, which are zeros if it is new."""
    slot = Variable(panel.slot_of[row])
    with when(slot.value == ABSENT, likely=False):
        slot.value = _add_row(panel, row)
    return panel.values + cast(slot.value, int64) * PANEL


@kernel
def _add_row(panel: Panel, row: int) -> int:
    slot, block = panel.counts[SLOTS], int(panel.block_of[row])
    panel.counts[SLOTS] = slot + 1
    panel.slot_of[row], panel.row_in[slot] = slot, row
    store(panel.values + slot * PANEL, splat(0, panel.values, PANEL))
    if block != ABSENT:
        word = block >> 6
        if panel.bits[word] == 0:
            _push(panel.heap, panel.counts[QUEUED_WORDS], word)
            panel.counts[QUEUED_WORDS] += 1
        panel.bits[word] |= 1 << (block & 63)
    return slot


@inline
def _push(heap: Pointer, at: int, word: int) -> None:
    while at > 0 and heap[(at - 1) >> 1] > word:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = word


@inline
def _pop(heap: Pointer, count: int) -> None:
    """Remove the least, which leaves `count`."""
    last, at = heap[count], 0
    while 2 * at + 1 < count:
        child = 2 * at + 1
        child += heap[child + 1] < heap[child]
        if heap[child] >= last:
            break
        heap[at], at = heap[child], child
    heap[at] = last


@staged
def _lowest_bit(bits: Any) -> Any:
    return Value(bits.type, call_intrinsic("cttz", bits.ir, ir.IntType(1)(1)))


@kernel
def apply_earlier(panel: Panel, blocks: Blocks, pivot_rows: Pointer) -> int:
    """Apply every block that reaches the panel, and return the multiply-adds."""
    work = 0
    while panel.counts[QUEUED_WORDS] > 0:
        word = int(panel.heap[0])
        # A block's bit is cleared afterwards, since touching its other pivots' rows sets it again.
        block = blocks[64 * word + _lowest_bit(panel.bits[word])]
        _apply_block(panel, block, pivot_rows + block.start)
        work += (block.lower.length + block.width) * block.width
        panel.bits[word] &= panel.bits[word] - 1
        if panel.bits[word] == 0:
            panel.counts[QUEUED_WORDS] -= 1
            _pop(panel.heap, panel.counts[QUEUED_WORDS])
    return work * PANEL


@staged
def _apply_block(panel: Any, block: Block, rows: Pointer) -> None:
    for width in range(1, PANEL + 1):
        with when(block.width == width):
            negated: list[Any] = []
            for at in range(width):
                own = row_of(panel, rows[at])
                total = load(own, PANEL)
                for earlier, solved in enumerate(negated):
                    total = multiply_add(block.square[earlier * width + at], solved, total)
                store(own, total)
                negated.append(-total)
            lower = block.lower
            with loop(0, lower.length) as at:
                own = row_of(panel, lower.places[at])
                total = load(own, PANEL)
                for column, solved in enumerate(negated):
                    total = multiply_add(lower.values[column * lower.stride + at], solved, total)
                store(own, total)
