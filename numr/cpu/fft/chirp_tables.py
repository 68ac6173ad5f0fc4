"""The part of a plan that only Bluestein's method has: the chirp, and the spectrum of its conjugate."""

from __future__ import annotations

from typing import Any

from numba import types

from numr.cpu.fft.abreast import clear_vectors
from numr.cpu.fft.chirp import input_count, output_count, transform_filter
from numr.cpu.fft.grid import Line
from numr.cpu.fft.layout import Plan, Sweep, as_words, group_start
from numr.cpu.fft.roots import write_root_pairs
from numr.cpu.fft.split import lane_order, load_cell
from numr.cpu.jit import Pointer, Variable, inline, loop, staged
from numr.cpu.simd import cast, fma, lanes_of, load, multiply_add, select, splat, stack_array, store
from numr.cpu.threads.workspace import Workspace


@inline
def write_chirp(plan: Plan, work: Workspace) -> int:
    """Complete the plan, and return a status."""
    chirp, taps, total = plan.roots, plan.filter, plan.first.schedule.length * plan.first.columns
    middle, work = work.take(chirp, plan.middle_size)
    panels, work = work.take(chirp, 2 * plan.panel_size)
    if work.is_short:
        return work.request
    _write_chirp(chirp, plan.length)
    inputs, outputs = input_count(plan.kind, plan.length), output_count(plan.kind, plan.length)
    clear_vectors(taps, 0, plan.middle_size // lanes_of(taps))
    for lag in range(outputs):
        taps[2 * lag], taps[2 * lag + 1] = chirp[2 * lag], -chirp[2 * lag + 1]
    for lag in range(1, inputs):
        taps[2 * (total - lag)], taps[2 * (total - lag) + 1] = chirp[2 * lag], -chirp[2 * lag + 1]
    transform_filter(plan, Line(taps, taps, 1.0, 1, middle, panels))
    _normalize(plan.second, plan.filter, inputs + outputs - 1)
    return 0


@inline
def _write_chirp(chirp: Pointer, length: int) -> None:
    """Write exp(-πi k² / n), and enough beyond the length for a vector to start anywhere within it."""
    lanes = lanes_of(chirp)
    squares, square = stack_array(as_words(chirp), lanes_of(chirp)), 0
    for first in range(0, length + lanes, lanes):
        for lane in range(lanes):
            squares[lane] = square
            square += 2 * (first + lane) + 1
            while square >= 2 * length:
                square -= 2 * length
        write_root_pairs(chirp + 2 * first, squares, 2 * length)


@inline
def _normalize(sweep: Sweep, spectrum: Pointer, taps: int) -> None:
    """Divide the filter by the padded length, so that a convolution overflows only if its result does.

    Rounded butterfly constants give every transform the same gain, and a convolution has it thrice.
    By Parseval's theorem the filter's squared terms should average `taps`, which measures that gain.
    """
    rows, pitch, lanes = sweep.schedule.length, sweep.schedule.pitch, lanes_of(spectrum)
    excess, lost = 0.0, 0.0
    for group in range(sweep.groups):
        overlap = group * lanes - group_start(sweep, group)
        excess, lost = _add(excess, lost, _excess(spectrum + group * pitch, rows, overlap, float(taps)))
    total = float(rows * sweep.columns)
    factor = 1 / total
    # What rounding took from the factor, and the gain, are both too small to add to it.
    correction = (fma(-factor, total, 1.0) - 1.5 * excess / taps / total) * factor
    for group in range(sweep.groups):
        _multiply(spectrum + group * pitch, 2 * rows * lanes, factor, correction)


@staged
def _add(total: Any, lost: Any, term: Any) -> tuple[Any, Any]:
    """A step of Kahan's sum: the answer is of the size of one rounding error."""
    term = term + lost
    return total + term, term - ((total + term) - total)


@staged
def _excess(cells: Pointer, rows: int, overlap: int, mean: float) -> Any:
    """Return by how much the squares exceed `mean` in all, leaving out the first `overlap` columns."""
    total, lost = (Variable(cast(splat(0, cells), types.float64)) for _ in range(2))
    with loop(0, rows) as row:
        cell = load_cell(cells, row)
        real, imag = cast(cell.real, types.float64), cast(cell.imag, types.float64)
        total.value, lost.value = _add(total.value, lost.value, real * real + imag * imag - mean)
    sums = total.value
    return sum(select(overlap <= column, sums[lane], 0.0) for lane, column in enumerate(lane_order(cells)))


@staged
def _multiply(reals: Pointer, count: int, factor: float, correction: float) -> None:
    with loop(0, count, lanes_of(reals)) as at:
        wide = cast(load(reals + at), types.float64)
        store(reals + at, cast(multiply_add(wide, factor, wide * correction), reals))
