"""The quick way abreast for whole, contiguous, evenly spaced lines: the rows of a matrix.

The rows are transposed straight into their digit-reversed cells, so that one group of cells is all the
memory there is, and a real line's halves are joined on their way in or out. While the passes run, they
fetch the target. The hardware streams the source well enough by itself.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.fft.kinds import COMPLEX, FROM_REAL, TO_REAL
from numr.cpu.fft.layout import Plan, Schedule
from numr.cpu.fft.lines import Batch, Lines, locate
from numr.cpu.fft.passes import Stream, transform_in_place
from numr.cpu.fft.registers import strided_rows
from numr.cpu.fft.split import Split, broadcast, join_halves, load_cell, store_cell
from numr.cpu.fft.tuning import SECOND_CACHE_BYTES
from numr.cpu.jit import Pointer, inline, loop, staged
from numr.cpu.simd import lanes_of, load, select, size_of, splat, store, transpose


@inline
def are_rows(plan: Plan, batch: Batch) -> bool:
    source, target, cells = batch.source, batch.target, plan.first.schedule.length
    if source.step != source.parts or target.step != target.parts:
        return False
    reads, writes = source.count * source.parts, target.count * target.parts
    if plan.kind == COMPLEX:
        return reads == 2 * cells and reads >= lanes_of(plan.memory)
    is_whole = reads + writes == 4 * cells + 2 and min(reads, writes) == 2 * cells
    is_halved = 2 * cells == plan.length and (reads < writes) == (plan.kind == FROM_REAL)
    return is_whole and is_halved and cells + 2 >= lanes_of(plan.memory)


@inline
def transform_rows(plan: Plan, batch: Batch, line: int, end: int, cells: Pointer) -> int:
    """Transform the whole groups of evenly spaced lines that start at `line`, and return how many lines."""
    source, target, schedule, lanes = batch.source, batch.target, plan.first.schedule, lanes_of(cells)
    source_offset, source_run, source_gap = locate(source.array, source.axis, line)
    target_offset, target_run, target_gap = locate(target.array, target.axis, line)
    count = min(min(source_run, target_run), end - line) // lanes * lanes
    is_far = batch.lines * schedule.length * 4 * size_of(cells) > SECOND_CACHE_BYTES
    pace = _pace(schedule, target, target_gap) if is_far else 0
    for first in range(0, count, lanes):
        given = source.array.data + (source_offset + first * source_gap)
        wanted = target.array.data + (target_offset + first * target_gap)
        if plan.kind == TO_REAL:
            _read_halves(plan, given, source_gap, batch.sign, cells)
        else:
            _read(schedule, given, source_gap, batch.sign if plan.kind == COMPLEX else 1, cells)
        transform_in_place(schedule, cells, Stream(wanted, pace))
        if plan.kind == FROM_REAL:
            _write_halves(plan, cells, batch.scale / 2, batch.sign, wanted, target_gap)
        else:
            _write(
                schedule, cells, batch.scale, batch.sign if plan.kind == COMPLEX else -1, wanted, target_gap
            )
    return count


@inline
def _pace(schedule: Schedule, lines: Lines, gap: int) -> int:
    """Return the pace that covers a group of lines in the passes, or 0 if much lies between the lines."""
    if gap > 2 * lines.count * lines.parts:
        return 0
    return (
        gap * lanes_of(schedule.memory) * size_of(schedule.memory) // (schedule.length * schedule.passes) + 1
    )


def _load_tile(first: Pointer, gap: Any, sign: Any) -> list[Split]:
    """Return the cells of a vector's worth of each line."""
    lines = strided_rows(first, gap)
    parts = transpose([load(lines(lane)) for lane in range(lanes_of(first))])
    return [Split(real, imag * sign) for real, imag in zip(parts[::2], parts[1::2], strict=True)]


def _store_tile(first: Pointer, gap: Any, tile: list[Split], scale: Any, sign: Any) -> None:
    parts = [part for cell in tile for part in (cell.real * scale, cell.imag * (scale * sign))]
    lines = strided_rows(first, gap)
    for lane, vector in enumerate(transpose(parts)):
        store(lines(lane), vector)


def _tiles(count: Any, like: Pointer) -> Any:
    """Loop over the first cells of tiles. A last tile that would be short starts early instead."""
    width = lanes_of(like) // 2
    with loop(0, count, width) as whole:
        yield select(whole < count - width, whole, count - width), range(width)


@staged
def _read(schedule: Schedule, source: Pointer, gap: int, sign: int, cells: Pointer) -> None:
    places, signs = schedule.places, splat(sign, cells)
    for at, _ in _tiles(schedule.length, cells):
        for k, cell in enumerate(_load_tile(source + 2 * at, gap, signs)):
            store_cell(cells, places[at + k], cell)


@staged
def _read_halves(plan: Plan, source: Pointer, gap: int, sign: int, cells: Pointer) -> None:
    places, half, roots, signs = plan.first.schedule.places, plan.length >> 1, plan.roots, splat(sign, cells)
    for at, steps in _tiles((half >> 1) + 1, cells):
        lower = _load_tile(source + 2 * at, gap, signs)
        upper = _load_tile(source + 2 * (half - at - steps[-1]), gap, signs)[::-1]
        for side in (lower, upper):  # no real signal has imaginary parts at the ends
            side[0] = Split(side[0].real, select(at == 0, splat(0, cells), side[0].imag))
        for k in steps:
            own, mirror = join_halves(lower[k], upper[k], broadcast(roots, at + k))
            store_cell(cells, places[at + k], own)
            store_cell(cells, places[half - at - k], mirror)


@staged
def _write(schedule: Schedule, cells: Pointer, scale: float, sign: int, target: Pointer, gap: int) -> None:
    factors = splat(scale, cells), splat(sign, cells)
    for at, steps in _tiles(schedule.length, cells):
        _store_tile(target + 2 * at, gap, [load_cell(cells, at + k) for k in steps], *factors)


@staged
def _write_halves(plan: Plan, cells: Pointer, scale: float, sign: int, target: Pointer, gap: int) -> None:
    half, roots, factors = plan.length >> 1, plan.roots, (splat(scale, cells), splat(sign, cells))
    store_cell(cells, half, load_cell(cells))
    for at, steps in _tiles((half >> 1) + 1, cells):
        pairs = [
            join_halves(load_cell(cells, at + k), load_cell(cells, half - at - k), broadcast(roots, at + k))
            for k in steps
        ]
        _store_tile(target + 2 * at, gap, [own for own, _ in pairs], *factors)
        _store_tile(target + 2 * (half - at - steps[-1]), gap, [x for _, x in pairs[::-1]], *factors)
    with loop(0, lanes_of(cells)) as lane:
        target[lane * gap + 1] = target[lane * gap + 2 * half + 1] = 0
