"""The words of a counter-based generator, in their order and on any number of threads."""

from __future__ import annotations

from typing import Any

from numr.contract import uint64
from numr.cpu.jit import Entry, Pointer, Tensor, kernel, loop
from numr.cpu.jit.values import as_value
from numr.cpu.map.loops import call_native, native_function, on_vectors
from numr.cpu.random.launch import BATCH_WORDS
from numr.cpu.random.wide import times
from numr.cpu.simd import LEVEL, cast, from_lanes, pointer_at, shuffle, splat, store
from numr.cpu.threads.pool import parallel_for, thread_count
from numr.cpu.threads.workspace import ceil_div
from numr.scalar.random.ciphers import BLOCK_WORDS, CIPHERS, block_expression, philox

_TASK_WORDS = 24 * BATCH_WORDS
_TASKS_PER_THREAD = 2
#: How many registers of blocks and how many scalar blocks go at a time, by the bytes in a register. A vector
#: makes a wide product from four narrow ones, so beside short vectors the scalar multiplier is worth using.
_PHILOX_TEAMS = {64: (4, 0), 32: (2, 4), 16: (0, 1)}


def blocks_entry(name: str) -> Entry:
    """Return the entry point that takes the counter and key, and fills whole batches of words."""
    registers, scalars = _PHILOX_TEAMS[LEVEL.vector_bytes] if name == "Philox" else (2, 0)
    lanes = registers * LEVEL.vector_bytes // uint64.itemsize
    assert BATCH_WORDS % ((lanes + scalars) * BLOCK_WORDS) == 0

    def fill(state: Any, target: Any, first: Any, end: Any) -> None:
        low, *upper = (pointer_at(state, uint64)[at] for at in range(BLOCK_WORDS))
        key = tuple(pointer_at(state, uint64)[BLOCK_WORDS + at] for at in range(CIPHERS[name][1]))
        with loop(first, end, (lanes + scalars) * BLOCK_WORDS) as start:
            words, counter = pointer_at(target, uint64) + start, low + cast(start >> 2, uint64)
            if lanes:
                store(words, _blocks_in_lanes(name, lanes, (counter, *upper, *key)))
            for block in range(lanes, lanes + scalars):
                for at, word in enumerate(philox((counter + block, *upper), key, times)):
                    words[BLOCK_WORDS * block + at] = word

    def enter(state: Tensor, words: Tensor) -> None:
        _share_out(native_function(fill, 4), state.data, words.data, words.shape[0])

    return Entry(enter, uint64, uint64)


def _blocks_in_lanes(name: str, lanes: int, state: tuple[Any, ...]) -> Any:
    """Make a block in each lane, and weave their words into order."""
    offsets = from_lanes([cast(as_value(lane), uint64) for lane in range(lanes)])
    a, b, c, d = on_vectors(block_expression(name), lanes)(offsets, *(splat(x, uint64, lanes) for x in state))
    order = [word * lanes + lane for lane in range(lanes) for word in range(BLOCK_WORDS)]
    return shuffle(shuffle(a, b, range(2 * lanes)), shuffle(c, d, range(2 * lanes)), order)


@kernel
def _share_out(fill: int, state: Pointer, words: Pointer, count: int) -> None:
    tasks = ceil_div(count, _TASK_WORDS)
    threads = max(1, min(thread_count(), tasks // _TASKS_PER_THREAD))
    parallel_for(tasks, threads, _fill_task, fill, state, words, count)


@kernel
def _fill_task(task: int, _: int, fill: int, state: Pointer, words: Pointer, count: int) -> None:
    call_native(fill, state, words, task * _TASK_WORDS, min((task + 1) * _TASK_WORDS, count))
