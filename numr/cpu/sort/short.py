"""Short lines, one in each lane. An element's rank is the count of those that must come before it.

That takes quadratic time, but has no shuffle and no branch on a key, and it is stable.
"""

from __future__ import annotations

from typing import Any

from numba import types

from numr.cpu.jit import Entry, Pointer, Tensor, Variable, inline, kernel, loop, staged
from numr.cpu.simd import LEVEL, as_bytes, as_pointer, load, select, splat, stack_array, store
from numr.cpu.sort.keys import each_size, read_keys
from numr.cpu.sort.lines import Panel, Request, count_lines, entry, place_lines, read_request
from numr.cpu.sort.tuning import LONG, PIECE, SHORT_POSITIONS_PER_LANE
from numr.cpu.threads.pool import parallel_for, thread_count
from numr.cpu.threads.workspace import ceil_div, interrupted

_LANES = LEVEL.vector_bytes // 8
_ABREAST = 4 * _LANES
_CELLS = _ABREAST * SHORT_POSITIONS_PER_LANE * max(4, _LANES)


def rank_lines(gives_positions: bool) -> Entry:
    return entry(_rank_positions if gives_positions else _rank_values)


@kernel
def _rank_values(scratch: Tensor, tuning: Tensor, words: Tensor, source: Tensor, target: Tensor) -> None:
    _rank_all(read_request(tuning, words, source, target), _write_values)


@kernel
def _rank_positions(scratch: Tensor, tuning: Tensor, words: Tensor, source: Tensor, target: Tensor) -> None:
    _rank_all(read_request(tuning, words, source, target), _write_positions)


@inline
def _rank_all(request: Request, write: Any) -> None:
    lines, threads = count_lines(request), thread_count()
    run = _ABREAST * ceil_div(request.tuning[PIECE], _ABREAST * request.length)
    stretch = run * threads * (request.tuning[LONG] // request.tuning[PIECE])
    for first in range(0, lines, stretch):
        if first > 0 and interrupted():
            break
        stop = min(lines, first + stretch)
        parallel_for(ceil_div(stop - first, run), threads, _rank_run, request, write, first, stop, run)


@kernel
def _rank_run(index: int, seat: int, request: Request, write: Any, first: int, stop: int, run: int) -> None:
    items, keys, ranks = stack_array(run, _CELLS), stack_array(run, _CELLS), stack_array(run, _CELLS)
    start, length = first + index * run, request.length
    for line in range(start, min(start + run, stop), _ABREAST):
        count = min(_ABREAST, stop - line)
        source = place_lines(request.source, request.axis, line, count, stack_array(run, _ABREAST))
        target = place_lines(request.target, request.axis, line, count, stack_array(run, _ABREAST))
        _read_items(request, source, count, items)
        read_keys(request.order, as_bytes(items), keys, length * _ABREAST)
        _count_ranks(keys, length, ranks)
        write(request, target, count, items, ranks)


@staged
def _read_items(request: Request, source: Panel, count: int, items: Pointer) -> None:
    for kind in each_size(request.order.size):
        with loop(0, request.length) as at, loop(0, count) as line:
            item = as_pointer(source.data + at * source.stride + source.offsets[line], kind)[0]
            as_pointer(items, kind)[at * _ABREAST + line] = item


@staged
def _count_ranks(keys: Pointer, length: int, ranks: Pointer) -> None:
    groups = range(0, _ABREAST, _LANES)
    with loop(0, length) as at:
        mine = [load(keys + at * _ABREAST + group) for group in groups]
        counts = [Variable(splat(at, keys)) for _ in groups]
        with loop(0, at) as earlier:
            for group, key, count in zip(groups, mine, counts, strict=True):
                overtaken = load(keys + earlier * _ABREAST + group) > key
                count.value = select(overtaken, count.value - 1, count.value)
        with loop(at + 1, length) as later:
            for group, key, count in zip(groups, mine, counts, strict=True):
                overtakes = load(keys + later * _ABREAST + group) < key
                count.value = select(overtakes, count.value + 1, count.value)
        for group, count in zip(groups, counts, strict=True):
            store(ranks + at * _ABREAST + group, count.value)


def _scatter(request: Request, target: Panel, count: Any, ranks: Pointer, kind: Any, item: Any) -> None:
    with loop(0, request.length) as at, loop(0, count) as line:
        place = target.data + target.offsets[line] + ranks[at * _ABREAST + line] * target.stride
        as_pointer(place, kind)[0] = item(at, line)


@staged
def _write_values(request: Request, target: Panel, count: int, items: Pointer, ranks: Pointer) -> None:
    for kind in each_size(request.order.size):
        cells = as_pointer(items, kind)
        _scatter(request, target, count, ranks, kind, lambda at, line, x=cells: x[at * _ABREAST + line])


@staged
def _write_positions(request: Request, target: Panel, count: int, items: Pointer, ranks: Pointer) -> None:
    _scatter(request, target, count, ranks, types.int64, lambda at, line: at)
