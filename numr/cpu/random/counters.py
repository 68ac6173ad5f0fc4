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

_TASK_WORDS = 1 << 13
_TASKS_PER_THREAD = 2
#: Narrower vectors, which make a wide product from four, lose to the scalar multiplier.
_LEAST_PHILOX_BYTES = 64


def blocks_entry(name: str) -> Entry:
    """Return the entry point that takes the counter and key, and fills whole batches of words."""
    in_lanes = name != "Philox" or LEVEL.vector_bytes >= _LEAST_PHILOX_BYTES

    def fill(state: Any, target: Any, first: Any, end: Any) -> None:
        given = [pointer_at(state, uint64)[at] for at in range(BLOCK_WORDS + CIPHERS[name][1])]
        (_fill_in_lanes if in_lanes else _fill_by_scalars)(
            name, given, pointer_at(target, uint64), first, end
        )

    def enter(state: Tensor, words: Tensor) -> None:
        _share_out(native_function(fill, 4), state.data, words.data, words.shape[0])

    return Entry(enter, uint64, uint64)


def _fill_in_lanes(name: str, given: list[Any], words: Any, first: Any, end: Any) -> None:
    """Each lane makes a block. Two registers go at a time, so that two chains of latency overlap."""
    lanes = 2 * LEVEL.vector_bytes // uint64.itemsize
    assert BATCH_WORDS % (lanes * BLOCK_WORDS) == 0
    constants = [splat(word, uint64, lanes) for word in given]
    offsets = from_lanes([cast(as_value(lane), uint64) for lane in range(lanes)])
    order = [word * lanes + lane for lane in range(lanes) for word in range(BLOCK_WORDS)]
    with loop(first, end, lanes * BLOCK_WORDS) as start:
        a, b, c, d = on_vectors(block_expression(name), lanes)(offsets + cast(start >> 2, uint64), *constants)
        store(words + start, shuffle(shuffle(a, b, range(2 * lanes)), shuffle(c, d, range(2 * lanes)), order))


def _fill_by_scalars(_name: str, given: list[Any], words: Any, first: Any, end: Any) -> None:
    low, *upper = given[:BLOCK_WORDS]
    with loop(first, end, BLOCK_WORDS) as start:
        counter: Any = low + cast(start >> 2, uint64), *upper
        for at, word in enumerate(philox(counter, tuple(given[BLOCK_WORDS:]), times)):
            words[start + at] = word


@kernel
def _share_out(fill: int, state: Pointer, words: Pointer, count: int) -> None:
    tasks = ceil_div(count, _TASK_WORDS)
    threads = max(1, min(thread_count(), tasks // _TASKS_PER_THREAD))
    parallel_for(tasks, threads, _fill_task, fill, state, words, count)


@kernel
def _fill_task(task: int, _: int, fill: int, state: Pointer, words: Pointer, count: int) -> None:
    call_native(fill, state, words, task * _TASK_WORDS, min((task + 1) * _TASK_WORDS, count))
