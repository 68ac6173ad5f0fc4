"""One line at a time. The grid and Bluestein want it contiguous and whole, so any other is copied."""

from __future__ import annotations

from numr.cpu.fft.chirp import input_count, output_count, transform_chirp
from numr.cpu.fft.grid import Line, transform_grid
from numr.cpu.fft.kinds import COMPLEX, FROM_REAL, TO_REAL
from numr.cpu.fft.layout import CHIRP, Plan
from numr.cpu.fft.lines import Batch, Lines, locate
from numr.cpu.fft.split import cell_size
from numr.cpu.jit import Pointer, inline, kernel, loop, staged, when
from numr.cpu.simd import select


@inline
def copy_size(plan: Plan, batch: Batch) -> int:
    """Return the reals in which to copy a line, or 0. The input is spent before any output is written."""
    if _is_usable(plan, batch.target) and (_reads_in_place(plan, batch.source) or _fits_target(plan)):
        return 0
    cell = cell_size(plan.memory)
    return ((plan.length + 2) * _parts_of_copy(plan) // cell + 1) * cell


@inline
def line_size(plan: Plan, batch: Batch, threads: int) -> int:
    """Return the reals that `transform_single` needs."""
    return copy_size(plan, batch) + plan.middle_size + 2 * threads * plan.panel_size


@kernel
def transform_single(plan: Plan, batch: Batch, number: int, memory: Pointer, threads: int) -> None:
    source, target, is_chirp = batch.source, batch.target, plan.route == CHIRP
    given = source.array.data + locate(source.array, source.axis, number)[0]
    wanted = target.array.data + locate(target.array, target.axis, number)[0]
    panels, scale = memory + copy_size(plan, batch), batch.scale
    result = wanted if _is_usable(plan, target) else memory
    if not _reads_in_place(plan, source):
        copy = result if _fits_target(plan) else memory
        _copy_in(source, given, copy, 2 if is_chirp else source.parts, input_count(plan.kind, plan.length))
        given = copy
        if is_chirp and plan.kind == TO_REAL:
            _halve_ends(memory, plan.length)
            scale *= 2
    line = Line(given, result, scale, batch.sign, panels + 2 * threads * plan.panel_size, panels)
    if is_chirp:
        transform_chirp(plan, line, threads)
    else:
        transform_grid(plan, line, threads)
    if not _is_usable(plan, target):
        _copy_out(
            memory, 2 if is_chirp else target.parts, output_count(plan.kind, plan.length), target, wanted
        )
    if plan.kind == FROM_REAL:
        _finish_spectrum(target, wanted, plan.length)


@staged
def _parts_of_copy(plan: Plan) -> int:
    is_real = (plan.kind == FROM_REAL) | (plan.kind == TO_REAL)
    return select(is_real & (plan.route != CHIRP), 1, 2)


@staged
def _fits_target(plan: Plan) -> bool:
    """Return whether the result has room for a copy of the input."""
    return (plan.kind == COMPLEX) | ((plan.kind == FROM_REAL) & (plan.route != CHIRP))


@staged
def _is_usable(plan: Plan, lines: Lines) -> bool:
    return (lines.step == lines.parts) & ((plan.route != CHIRP) | (lines.parts == 2))


@staged
def _reads_in_place(plan: Plan, source: Lines) -> bool:
    is_changed = (plan.route == CHIRP) & (plan.kind == TO_REAL)
    return _is_usable(plan, source) & (source.count == input_count(plan.kind, plan.length)) & ~is_changed


@staged
def _copy_in(lines: Lines, source: Pointer, target: Pointer, parts: int, count: int) -> None:
    """Copy a line as `count` elements of `parts` reals, with zeros for what it lacks."""
    with loop(0, lines.count) as index:
        element = source + index * lines.step
        target[index * parts + parts - 1] = select(lines.parts == 2, element[lines.parts - 1], 0)
        target[index * parts] = element[0]
    with loop(lines.count * parts, count * parts) as index:
        target[index] = 0


@staged
def _copy_out(source: Pointer, parts: int, count: int, lines: Lines, target: Pointer) -> None:
    with loop(0, count) as index:
        for which in (0, lines.parts - 1):
            target[index * lines.step + which] = source[index * parts + which]


@staged
def _halve_ends(spectrum: Pointer, length: int) -> None:
    """A real signal is twice the real part of half its spectrum's sum, but for the ends, which count once."""
    spectrum[0], spectrum[1] = spectrum[0] / 2, 0
    with when(length & 1 == 0):
        spectrum[length], spectrum[length + 1] = spectrum[length] / 2, 0


@staged
def _finish_spectrum(lines: Lines, spectrum: Pointer, length: int) -> None:
    """Make the ends exactly real, and mirror the rest if the whole spectrum is wanted."""
    spectrum[1] = 0
    with when(length & 1 == 0):
        spectrum[(length >> 1) * lines.step + 1] = 0
    with loop((length >> 1) + 1, lines.count) as k:
        own, mirror = spectrum + k * lines.step, spectrum + (length - k) * lines.step
        own[0], own[1] = mirror[0], -mirror[1]
