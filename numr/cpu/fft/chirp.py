"""Bluestein's method: any transform is a convolution with a chirp, which a grid of smooth length can do.

The inverse transform takes the forward one's two sweeps in reverse, so the filter is applied in the
middle while a group is in the cache. That makes three sweeps rather than four, on one grid.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.fft.grid import Line, panels_of, run_sweep, sweep_complex
from numr.cpu.fft.kinds import FROM_REAL, TO_REAL
from numr.cpu.fft.layout import Plan, group_start, panel_extent
from numr.cpu.fft.passes import transform_cells
from numr.cpu.fft.split import Split, lane_order, load_cell, load_pairs, part, store_cell, store_pairs, weave
from numr.cpu.fft.twist import twist, twist_back
from numr.cpu.jit import Pointer, inline, kernel, loop, staged, when
from numr.cpu.simd import lanes_of, load_first, select, splat, store_first


@staged
def input_count(kind: int, length: int) -> Any:
    """Return the elements that a transform reads. A real signal has only half a spectrum."""
    return select(kind == TO_REAL, (length >> 1) + 1, length)


@staged
def output_count(kind: int, length: int) -> Any:
    return select(kind == FROM_REAL, (length >> 1) + 1, length)


@inline
def transform_chirp(plan: Plan, line: Line, threads: int) -> None:
    """The line is complex at both ends, whatever the kind."""
    run_sweep(plan.first, threads, _first_sweep, plan, line)
    run_sweep(plan.second, threads, _second_sweep, plan, line)
    run_sweep(plan.first, threads, _third_sweep, plan, line)


@inline
def transform_filter(plan: Plan, line: Line) -> None:
    """Write the spectrum of `line.source`, which may lie where the spectrum will, into the plan."""
    run_sweep(plan.first, 1, sweep_complex, plan, line)
    run_sweep(plan.second, 1, _filter_sweep, plan, line)


@kernel
def _filter_sweep(panel: int, seat: int, plan: Plan, line: Line) -> None:
    schedule = plan.second.schedule
    first, groups = panel_extent(plan.second, panel)
    for group in range(first, first + groups):
        transform_cells(schedule, line.middle + group * schedule.pitch, plan.filter + group * schedule.pitch)


@kernel
def _first_sweep(panel: int, seat: int, plan: Plan, line: Line) -> None:
    sweep, schedule = plan.first, plan.first.schedule
    cells, gathered = panels_of(plan, line, seat)
    first, groups = panel_extent(sweep, panel)
    _load_chirped(plan, line, group_start(sweep, first), gathered, groups)
    for group in range(groups):
        transform_cells(schedule, gathered + group * schedule.pitch, cells)
        twist(sweep, first + group, cells, plan.second, line.middle)


@kernel
def _second_sweep(panel: int, seat: int, plan: Plan, line: Line) -> None:
    sweep, schedule = plan.second, plan.second.schedule
    spectrum, _ = panels_of(plan, line, seat)
    first, groups = panel_extent(sweep, panel)
    for group in range(first, first + groups):
        transform_cells(schedule, line.middle + group * schedule.pitch, spectrum)
        _apply_filter(spectrum, plan.filter + group * schedule.pitch, schedule.length)
        transform_cells(schedule, spectrum, line.middle + group * schedule.pitch)


@kernel
def _third_sweep(panel: int, seat: int, plan: Plan, line: Line) -> None:
    sweep, schedule = plan.first, plan.first.schedule
    cells, gathered = panels_of(plan, line, seat)
    first, groups = panel_extent(sweep, panel)
    for group in range(groups):
        twist_back(sweep, first + group, gathered, plan.second, line.middle)
        transform_cells(schedule, gathered, cells + group * schedule.pitch)
    _store_chirped(plan, line, group_start(sweep, first), cells, groups)


@staged
def _apply_filter(cells: Pointer, spectrum: Pointer, count: int) -> None:
    with loop(0, count) as row:
        store_cell(cells, row, (load_cell(cells, row) * load_cell(spectrum, row)).conj())


@staged
def _load_chirped(plan: Plan, line: Line, start: int, cells: Pointer, groups: int) -> None:
    """Read columns of the input times the chirp, padded with zeros."""
    rows, pitch, step = plan.first.schedule.length, plan.first.schedule.pitch, plan.first.columns
    count, lanes, chirp = input_count(plan.kind, plan.length), lanes_of(cells), plan.roots
    with loop(0, rows) as row, loop(0, groups) as group:
        at, own = start + row * step + group * lanes, cells + group * pitch
        source, left = line.source + 2 * at, 2 * (count - at)
        with when(left >= 2 * lanes):
            store_cell(own, row, load_pairs(source).signed(line.sign) * load_pairs(chirp + 2 * at))
        with when((left > 0) & (left < 2 * lanes), likely=False):
            value = part(
                load_first(source, left), load_first(source + lanes, left - lanes), lane_order(cells)
            )
            store_cell(own, row, value.signed(line.sign) * load_pairs(chirp + 2 * at))
        with when(left <= 0):
            store_cell(own, row, Split(splat(0, cells), splat(0, cells)))


@staged
def _store_chirped(plan: Plan, line: Line, start: int, cells: Pointer, groups: int) -> None:
    """Write columns of the convolution, which `cells` holds conjugated, times the chirp."""
    rows, pitch, step = plan.first.schedule.length, plan.first.schedule.pitch, plan.first.columns
    count, lanes, chirp = output_count(plan.kind, plan.length), lanes_of(cells), plan.roots
    with loop(0, rows) as row, loop(0, groups) as group:
        at = start + row * step + group * lanes
        target, left = line.target + 2 * at, 2 * (count - at)
        with when(left > 0):
            value = load_cell(cells + group * pitch, row).conj() * load_pairs(chirp + 2 * at)
            value = value.scaled(line.scale, line.scale * line.sign)
            with when(left >= 2 * lanes, likely=True):
                store_pairs(target, value)
            with when(left < 2 * lanes, likely=False):
                low, high = weave(value, lane_order(cells))
                store_first(target, low, left)
                store_first(target + lanes, high, left - lanes)
