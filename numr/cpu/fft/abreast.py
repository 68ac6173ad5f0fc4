"""Many lines at once, one in each lane. Lines never share a lane, so a NaN in one cannot reach another.

A real line of even length is a complex line of half the length, with a step to join the halves.
"""

from __future__ import annotations

from numr.cpu.fft.kinds import COMPLEX, FROM_REAL, TO_REAL
from numr.cpu.fft.layout import Plan, as_words
from numr.cpu.fft.lines import Batch, gather, locate, locate_lanes, scatter
from numr.cpu.fft.passes import close_pairs, combine, open_pairs, transform_cells
from numr.cpu.fft.rows import are_rows, transform_rows
from numr.cpu.fft.split import broadcast, cell_size, join_halves, load_cell, store_cell
from numr.cpu.fft.tuning import FAR_ROW_BYTES, MOST_COLUMN_PANEL_BYTES, SECOND_CACHE_BYTES
from numr.cpu.jit import Pointer, inline, kernel, loop, staged
from numr.cpu.simd import lanes_of, size_of, splat, stack_array, store
from numr.cpu.threads.workspace import ceil_div


@kernel
def transform_abreast(plan: Plan, batch: Batch, line: int, end: int, cells: Pointer) -> None:
    """Transform the lines from `line` to before `end`, with `work_size` reals at `cells`."""
    is_rows, width = are_rows(plan, batch), panel_width(plan, batch)
    while line < end:
        done = 0
        if is_rows:
            done = transform_rows(plan, batch, line, end, cells)
        elif plan.kind == COMPLEX:
            done = _transform_columns(plan, batch, line, min(end, line + width), cells)
        if done == 0:
            done = lanes_of(cells)
            _transform_group(plan, batch, line, end, cells)
        line += done


@inline
def panel_width(plan: Plan, batch: Batch) -> int:
    """Return how many lines to take at once. Columns that span more than the cache need long rows."""
    lanes, target = lanes_of(plan.memory), batch.target
    groups, cell_bytes = plan.first.panel_groups, 2 * lanes * size_of(plan.memory)
    if target.count * target.step * size_of(plan.memory) > SECOND_CACHE_BYTES and target.step > target.parts:
        fitting = MOST_COLUMN_PANEL_BYTES // (plan.first.schedule.length * cell_bytes)
        groups = max(groups, min(FAR_ROW_BYTES // cell_bytes, fitting))
    return lanes * max(1, min(groups, ceil_div(batch.lines, lanes)))


@inline
def _transform_columns(plan: Plan, batch: Batch, line: int, end: int, cells: Pointer) -> int:
    """Transform a panel of lines where they lie, if they are adjacent, and return how many lines."""
    source, target, schedule = batch.source, batch.target, plan.first.schedule
    source_offset, source_run, source_gap = locate(source.array, source.axis, line)
    target_offset, target_run, target_gap = locate(target.array, target.axis, line)
    groups = min(min(source_run, target_run), end - line) // lanes_of(cells)
    if groups == 0 or source_gap != 2 or target_gap != 2 or source.count < plan.length:
        return 0
    open_pairs(schedule, source.array.data + source_offset, source.step, batch.sign, cells, groups)
    for group in range(groups):
        combine(schedule, cells + group * schedule.pitch, schedule.passes - 1)
    close_pairs(
        schedule, cells, groups, target.array.data + target_offset, target.step, batch.scale, batch.sign
    )
    return groups * lanes_of(cells)


@inline
def _transform_group(plan: Plan, batch: Batch, line: int, end: int, cells: Pointer) -> None:
    source, target, gathered = batch.source, batch.target, cells + plan.panel_size
    offsets = stack_array(as_words(cells), lanes_of(cells))
    halved = plan.first.schedule.length < plan.length
    # A real line that is not halved needs a zero imaginary part after each element.
    spacing = 2 if plan.kind == FROM_REAL and not halved else 1
    wanted = 2 * plan.first.schedule.length + (2 if plan.kind == TO_REAL else 0)
    clear_vectors(gathered, source.count * source.parts if spacing == 1 else 0, wanted)
    adjacent = locate_lanes(source.array, source.axis, source.parts, line, end - 1, offsets)
    gather(source, offsets, adjacent, gathered, spacing)
    scale, sign = batch.scale, batch.sign
    if plan.kind == TO_REAL:
        prepare_spectrum(plan, gathered, halved, sign)
        sign = -1 if halved else 1
    elif plan.kind == COMPLEX and sign < 0:
        conjugate_cells(gathered, plan.length)
    transform_cells(plan.first.schedule, gathered, cells)
    if plan.kind == FROM_REAL:
        finish_spectrum(plan, cells, halved, target.count)
        scale = scale / 2 if halved else scale
    adjacent = locate_lanes(target.array, target.axis, target.parts, line, end - 1, offsets)
    scatter(cells, 2 if plan.kind == TO_REAL and not halved else 1, scale, sign, target, offsets, adjacent)


@inline
def prepare_spectrum(plan: Plan, cells: Pointer, halved: bool, sign: int) -> None:
    """Turn half a spectrum into what the forward transform takes to the real signal."""
    half = plan.length >> 1
    if sign < 0:
        conjugate_cells(cells, half + 1)
    clear_vectors(cells, 1, 2)
    if halved:
        clear_vectors(cells, 2 * half + 1, 2 * half + 2)
        _join_halves(cells, half, plan.roots)
    else:
        _mirror(cells, plan.length, plan.length)


@inline
def finish_spectrum(plan: Plan, cells: Pointer, halved: bool, count: int) -> None:
    half = plan.length >> 1
    if halved:
        _repeat_first(cells, half)
        _join_halves(cells, half, plan.roots)
        clear_vectors(cells, 2 * half + 1, 2 * half + 2)
    clear_vectors(cells, 1, 2)
    _mirror(cells, plan.length, count)


@staged
def _join_halves(cells: Pointer, half: int, roots: Pointer) -> None:
    with loop(0, (half >> 1) + 1) as k:
        own, mirror = join_halves(load_cell(cells, k), load_cell(cells, half - k), broadcast(roots, k))
        store_cell(cells, k, own)
        store_cell(cells, half - k, mirror)


@staged
def _repeat_first(cells: Pointer, index: int) -> None:
    store_cell(cells, index, load_cell(cells))


@staged
def _mirror(cells: Pointer, length: int, count: int) -> None:
    """Extend half a spectrum to `count` cells."""
    with loop((length >> 1) + 1, count) as k:
        store_cell(cells, k, load_cell(cells, length - k).conj())


@staged
def conjugate_cells(cells: Pointer, count: int) -> None:
    with loop(0, count) as k:
        store(cells + k * cell_size(cells) + lanes_of(cells), -load_cell(cells, k).imag)


@staged
def clear_vectors(vectors: Pointer, start: int, stop: int) -> None:
    with loop(start, stop) as index:
        store(vectors + index * lanes_of(vectors), splat(0, vectors))
