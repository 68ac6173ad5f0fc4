"""One contiguous line, folded into a grid: transform its columns, twist, and transform its rows.

Both sweeps put neighbouring columns in the lanes and work on a panel that fits the cache, so the
line crosses memory twice however long it is. The panels are the threads' tasks.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.fft.kinds import COMPLEX, FROM_REAL
from numr.cpu.fft.layout import Plan, Sweep, group_start, panel_extent
from numr.cpu.fft.passes import close_pairs, combine, open_cells, open_pairs, transform_cells
from numr.cpu.fft.split import (
    cell_size,
    lane_order,
    load_cell,
    load_pairs,
    prefetch_cell,
    store_cell,
    store_pairs,
)
from numr.cpu.fft.stopping import stopped
from numr.cpu.fft.tuning import BYTES_BETWEEN_INTERRUPTS, ROWS_AHEAD
from numr.cpu.fft.twist import twist, twist_from_real, twist_to_real
from numr.cpu.jit import Pointer, inline, kernel, loop, record, staged, when
from numr.cpu.simd import lanes_of, size_of
from numr.cpu.threads.pool import parallel_for


@record
class Line:
    """One transform of contiguous data, and its working memory. `sign` is -1 for an inverse."""

    source: Pointer
    target: Pointer
    scale: float
    sign: int
    middle: Pointer
    panels: Pointer


@staged
def panels_of(plan: Plan, line: Line, seat: int) -> tuple[Pointer, Pointer]:
    """Return a thread's panel, and another in which to gather what the first pass reads."""
    cells = line.panels + 2 * seat * plan.panel_size
    return cells, cells + plan.panel_size


@inline
def run_sweep(sweep: Sweep, threads: int, run_panel: Any, plan: Plan, line: Line) -> None:
    """Share a sweep's panels between the threads.

    An overlapping group may round the shared columns differently, so it follows its neighbour in one task.
    A long sweep looks for Ctrl-C: a line of that size is never a task itself.
    """
    tasks = stretch = sweep.panels - (sweep.groups - sweep.whole_groups)
    grid_bytes = plan.middle_size * size_of(plan.memory)
    if grid_bytes > BYTES_BETWEEN_INTERRUPTS:
        stretch = max(threads, tasks * BYTES_BETWEEN_INTERRUPTS // grid_bytes)
    for first in range(0, tasks, stretch):
        if grid_bytes > BYTES_BETWEEN_INTERRUPTS and stopped():
            return
        count = min(stretch, tasks - first)
        parallel_for(count, threads, _run_task, run_panel, first, tasks, sweep.panels, plan, line)


@kernel
def _run_task(
    task: int, seat: int, run_panel: Any, first: int, tasks: int, panels: int, plan: Plan, line: Line
) -> None:
    own = first + task
    for panel in range(own, own + 1 if own + 1 < tasks else panels):
        run_panel(panel, seat, plan, line)


@inline
def transform_grid(plan: Plan, line: Line, threads: int) -> None:
    run_sweep(plan.first, threads, _first_sweep, plan, line)
    run_sweep(plan.second, threads, _second_sweep, plan, line)


@kernel
def _first_sweep(panel: int, seat: int, plan: Plan, line: Line) -> None:
    sweep, second = plan.first, plan.second
    if plan.kind == COMPLEX:
        sweep_complex(panel, seat, plan, line)
        return
    schedule = sweep.schedule
    cells, gathered = panels_of(plan, line, seat)
    first, groups = panel_extent(sweep, panel)
    start = group_start(sweep, first)
    if plan.kind == FROM_REAL:
        open_pairs(schedule, line.source + start, sweep.columns, 1, cells, groups)
        for group in range(groups):
            combine(schedule, cells + group * schedule.pitch, schedule.passes)
            twist_from_real(sweep, first + group, cells + group * schedule.pitch, second, line.middle)
    else:
        _load_half_spectrum(plan, line.source, start, line.sign, gathered, groups)
        for group in range(groups):
            own = gathered + group * schedule.pitch
            _drop_imaginary_ends(plan, first + group, own)
            transform_cells(schedule, own, cells)
            twist_to_real(sweep, first + group, cells, second, line.middle)


@kernel
def sweep_complex(panel: int, seat: int, plan: Plan, line: Line) -> None:
    """Run a panel of the first sweep of a complex line."""
    sweep, schedule = plan.first, plan.first.schedule
    cells, _ = panels_of(plan, line, seat)
    first, groups = panel_extent(sweep, panel)
    open_pairs(
        schedule, line.source + 2 * group_start(sweep, first), 2 * sweep.columns, line.sign, cells, groups
    )
    for group in range(groups):
        combine(schedule, cells + group * schedule.pitch, schedule.passes)
        twist(sweep, first + group, cells + group * schedule.pitch, plan.second, line.middle)


@kernel
def _second_sweep(panel: int, seat: int, plan: Plan, line: Line) -> None:
    sweep, schedule = plan.second, plan.second.schedule
    cells, _ = panels_of(plan, line, seat)
    first, groups = panel_extent(sweep, panel)
    start = group_start(sweep, first)
    passes = schedule.passes if plan.kind == FROM_REAL else schedule.passes - 1
    for group in range(groups):
        open_cells(schedule, line.middle + (first + group) * schedule.pitch, cells + group * schedule.pitch)
        combine(schedule, cells + group * schedule.pitch, passes)
    if plan.kind == COMPLEX:
        close_pairs(
            schedule, cells, groups, line.target + 2 * start, 2 * sweep.columns, line.scale, line.sign
        )
    elif plan.kind == FROM_REAL:
        _store_half_spectrum(plan, cells, groups, line.target, start, line.scale / 2, line.sign)
    else:
        close_pairs(schedule, cells, groups, line.target + start, sweep.columns, line.scale, 1)


def _mirror_of(plan: Plan, spectrum: Pointer, frequency: int) -> Pointer:
    """Return where the negatives of a vector of consecutive frequencies are kept, in reverse."""
    return spectrum + 2 * (plan.length - frequency - (lanes_of(spectrum) - 1))


@staged
def _store_half_spectrum(
    plan: Plan, cells: Pointer, groups: int, target: Pointer, start: int, scale: float, sign: int
) -> None:
    """Write the upper rows, which lie beyond half the spectrum, as the conjugates of their mirrors."""
    rows, pitch, step = plan.second.schedule.length, plan.second.schedule.pitch, plan.first.schedule.length
    lower, size, mirror = (rows + 1) >> 1, cell_size(cells), _mirror_of(plan, target, start)
    with loop(lower, rows) as row, loop(0, groups) as group:
        value = load_cell(cells + group * pitch, row).scaled(scale, -scale * sign)
        prefetch_cell(mirror - (2 * (row + ROWS_AHEAD) * step + group * size))
        store_pairs(mirror - (2 * row * step + group * size), value, lane_order(cells)[::-1])
    with loop(0, lower) as row, loop(0, groups) as group:
        value = load_cell(cells + group * pitch, row).scaled(scale, scale * sign)
        prefetch_cell(target + 2 * (start + (row + ROWS_AHEAD) * step) + group * size)
        store_pairs(target + 2 * (start + row * step) + group * size, value)


@staged
def _load_half_spectrum(
    plan: Plan, source: Pointer, start: int, sign: int, cells: Pointer, groups: int
) -> None:
    """Read the whole spectrum, conjugated for an inverse, so that its forward transform is the signal."""
    rows, pitch, step = plan.first.schedule.length, plan.first.schedule.pitch, plan.second.schedule.length
    lower, size, mirror = (rows + 1) >> 1, cell_size(cells), _mirror_of(plan, source, start)
    with loop(0, lower) as row, loop(0, groups) as group:
        store_cell(
            cells + group * pitch,
            row,
            load_pairs(source + 2 * (start + row * step) + group * size).signed(sign),
        )
    with loop(lower, rows) as row, loop(0, groups) as group:
        value = load_pairs(mirror - (2 * row * step + group * size), lane_order(cells)[::-1])
        store_cell(cells + group * pitch, row, value.signed(-sign))


@staged
def _drop_imaginary_ends(plan: Plan, group: int, cells: Pointer) -> None:
    """Ignore the imaginary parts at frequency 0 and at half the length, which no real signal has."""
    sweep: Sweep = plan.first
    rows, lanes = sweep.schedule.length, lanes_of(cells)
    halfway = cells + (rows >> 1) * cell_size(cells) + lanes
    with when(group == 0):
        cells[lanes] = 0
        with when(rows & 1 == 0):
            halfway[0] = 0
    with when((group == sweep.groups - 1) & (rows & 1 == 1) & (plan.length & 1 == 0)):
        halfway[lanes - 1] = 0
