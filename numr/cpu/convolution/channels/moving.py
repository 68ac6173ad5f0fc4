"""Reading a plan, and moving its pieces between the arrays and a band or a block of sums."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

from llvmlite import ir

from numr.cpu.convolution.channels.records import PIECE_WORDS, Block, Outline, Plan
from numr.cpu.index.packing import count_bits, each_set_bit, spread_bits
from numr.cpu.jit import Pointer, inline, loop, shared, staged, when
from numr.cpu.jit.emitter import I32, builder, call_symbol, llvm_type, type_suffix
from numr.cpu.jit.types import VectorType
from numr.cpu.jit.values import Value
from numr.cpu.simd import LEVEL, lanes_of, load, prefetch, shuffle, splat, store
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, interrupted, round_up

#: Multiply-adds that are worth one more thread, and that each does between looks for Ctrl-C.
THREAD_WORK, _SIGNAL_WORK = 400_000, 2_000_000_000
#: Threads finish nearly together if each has so many tasks.
_TASKS_EACH = 3
_ROWS_AHEAD = 2
#: Without masked moves a piece goes lane by lane, so whole ones take a branch of their own.
_HAS_MASKS = LEVEL.name in ("avx512", "avx2")


def fields_at(kind: Any, table: Pointer, index: Any = 0) -> Any:
    """Return one of the records whose fields are these words. For staged code."""
    count = len(dataclasses.fields(kind))
    return kind(*(table[index * count + at] for at in range(count)))


@staged
def plan_of(words: Pointer) -> Any:
    return fields_at(Plan, words)


@staged
def _block_at(words: Pointer, table: int, index: int) -> Any:
    block = fields_at(Block, words + table, index)
    return block, fields_at(Outline, words + block.outline)


@inline
def count_blocks(words: Pointer) -> int:
    plan = plan_of(words)
    return ceil_div(plan.images, plan.block_images) * plan.image_blocks


@inline
def find_block(words: Pointer, index: int) -> Any:
    """Return its first image, the `Block` and its `Outline`."""
    plan = plan_of(words)
    image = index // plan.image_blocks * plan.block_images
    table = plan.blocks if image + plan.block_images < plan.images else plan.last_blocks
    block, outline = _block_at(words, table, index % plan.image_blocks)
    return image, block, outline


@inline
def cut_for_threads(count: int, multiple: int, tasks: int, threads: int) -> int:
    """Return how many of these a task should take. They index results, so no sum's order changes."""
    cuts = ceil_div(_TASKS_EACH * threads, tasks) if threads > 1 else 1
    return round_up(ceil_div(count, cuts), multiple)


@inline
def run_tasks(count: int, threads: int, work: int, task: Any, job: Any) -> None:
    """Run `task(index, seat, job, first)`, where the two numbers add up to the task's, until Ctrl-C."""
    step = threads * max(1, _SIGNAL_WORK // max(1, work // count))
    for first in range(0, count, step):
        if first > 0 and interrupted():
            break
        parallel_for(min(step, count - first), threads, task, job, first)


def load_lanes(pointer: Pointer, bits: Any, lanes: int) -> Any:
    """Read only the lanes whose bits are set. The others are zero."""
    kind = VectorType(pointer.type.element, lanes)
    zero = ir.Constant(llvm_type(kind), None)
    name = f"llvm.masked.load.{type_suffix(zero.type)}.p0"
    return Value(kind, call_symbol(name, zero.type, pointer.ir, I32(1), spread_bits(bits, lanes).ir, zero))


def store_lanes(pointer: Pointer, vector: Any, bits: Any) -> None:
    name = f"llvm.masked.store.{type_suffix(vector.ir.type)}.p0"
    call_symbol(name, ir.VoidType(), vector.ir, pointer.ir, I32(1), spread_bits(bits, vector.type.lanes).ir)


def _either(bits: Any, lanes: int, whole: Any, part: Any) -> None:
    if _HAS_MASKS:
        return part()
    with builder().if_else((bits == (1 << lanes) - 1).ir) as arms:
        for arm, move in zip(arms, (whole, part), strict=True):
            with arm:
                move()
    return None


def _take(into: Pointer, source: Pointer, bits: Any, step: int) -> None:
    lanes = lanes_of(into)

    def keep(vector: Any) -> None:
        store(into, shuffle(vector, vector, range(0, step * lanes, step)))

    wide = step * lanes
    _either(bits, wide, lambda: keep(load(source, wide)), lambda: keep(load_lanes(source, bits, wide)))


def _give(target: Pointer, sums: Pointer, bits: Any, step: int, phase_stride: Any) -> None:
    lanes = lanes_of(target)
    order = [phase * lanes + lane for lane in range(lanes) for phase in range(step)]
    woven = shuffle(load(sums), load(sums + (step - 1) * phase_stride), order)
    _either(bits, step * lanes, lambda: store(target, woven), lambda: store_lanes(target, woven, bits))


def _take_apart(into: Pointer, source: Pointer, bits: Any, step: Any) -> None:
    store(into, splat(0, into))
    each_set_bit(bits, count_bits(bits), lambda _, lane: into.__setitem__(lane, source[lane * step]))


def _give_apart(target: Pointer, sums: Pointer, bits: Any, step: Any) -> None:
    each_set_bit(bits, count_bits(bits), lambda _, lane: target.__setitem__(lane * step, sums[lane]))


@contextlib.contextmanager
def _each_piece(rows: Any, lanes: Any, array: Any, pieces: Pointer, count: Any) -> Iterator[Any]:
    """Give each piece's two places and its bits. `lanes` and `array` are each a start and a row's stride."""
    with loop(0, rows) as row, loop(0, count * PIECE_WORDS, PIECE_WORDS) as at:
        start = array[0] + row * array[1] + pieces[at + 1]
        prefetch(start + _ROWS_AHEAD * array[1], 2)
        yield lanes[0] + row * lanes[1] + pieces[at], start, pieces[at + 2]


@shared
def fill_band(band: Pointer, source: Pointer, channels: int, words: Pointer, pieces: int, count: int) -> None:
    """A piece may write zeros over the start of the next, so their order matters."""
    _fill(band, source, channels, plan_of(words), words + pieces, count)


@staged
def _fill(band: Pointer, source: Pointer, channels: int, plan: Any, pieces: Pointer, count: int) -> None:
    walk = channels, (band, plan.band_stride), (source, plan.source_pixels), pieces, count
    for step in (1, 2):
        with when(plan.source_step == step), _each_piece(*walk) as (place, start, bits):
            _take(place, start, bits, step)
    with when(plan.source_step > 2), _each_piece(*walk) as (place, start, bits):
        _take_apart(place, start, bits, plan.source_step)


@staged
def drain_sums(target: Pointer, sums: Pointer, filters: int, words: Pointer, own: Any, outline: Any) -> None:
    """Copy the lanes that stand for pixels into the result, weaving its phases."""
    plan, pieces = plan_of(words), words + outline.target_pieces
    walk = filters, (sums, own.sums_stride), (target, plan.target_pixels), pieces, outline.target_count
    for step in (1, 2):
        with when(plan.target_step == step), _each_piece(*walk) as (place, start, bits):
            _give(start, place, bits, step, own.phase_stride)
    with when(plan.target_step > 2), _each_piece(*walk) as (place, start, bits):
        _give_apart(start, place, bits, plan.target_step)
