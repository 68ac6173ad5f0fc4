"""One long line at a time, through a buffer that the Fourier transform works on in place."""

from __future__ import annotations

from numr.cpu.fft.cosines.access import LoopsAlong, Row
from numr.cpu.fft.cosines.formulas import Recipe, emit_entering, emit_leaving
from numr.cpu.fft.entry import transform_batch
from numr.cpu.fft.kinds import COMPLEX, FROM_REAL, TO_REAL
from numr.cpu.fft.layout import Plan, as_words
from numr.cpu.fft.lines import Batch, Lines, locate
from numr.cpu.fft.tuning import BYTES_PER_THREAD_IN_LINE
from numr.cpu.jit import Pointer, Tensor, inline, kernel, staged
from numr.cpu.simd import size_of
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Workspace


@inline
def line_bytes_needed(plan: Plan, work: Workspace) -> int:
    """Return the capacity that `transform_line` needs of a workspace with these threads."""
    buffer, short = _take_buffer(plan, Workspace(work.memory, -1, 0, work.threads))
    return -_transform_buffer(plan, buffer, short)


@kernel
def transform_line(recipe: Recipe, plan: Plan, batch: Batch, line: int, work: Workspace) -> None:
    source, target = batch.source, batch.target
    x = Row(source.array.data + locate(source.array, source.axis, line)[0], source.step)
    y = Row(target.array.data + locate(target.array, target.axis, line)[0], target.step)
    if source.count < recipe.length:
        for j in range(recipe.length):
            y.data[j * y.step] = x.data[j * x.step] if j < source.count else 0
        x = y
    buffer, work = _take_buffer(plan, work)
    parts = max(1, min(work.threads, recipe.length * size_of(buffer) // BYTES_PER_THREAD_IN_LINE))
    parallel_for(parts, parts, _enter_part, recipe, x, buffer, parts)
    _transform_buffer(plan, buffer, work)
    parallel_for(parts, parts, _leave_part, recipe, batch.scale, buffer, y, parts)


@inline
def _take_buffer(plan: Plan, work: Workspace) -> tuple[Pointer, Workspace]:
    return work.take(plan.memory, 2 * plan.length if plan.kind == COMPLEX else plan.length + 2)


@kernel
def _transform_buffer(plan: Plan, buffer: Pointer, work: Workspace) -> int:
    array = Tensor(buffer, 0, as_words(buffer), as_words(buffer))
    terms = Lines(array, 0, 2, plan.length if plan.kind == COMPLEX else plan.length // 2 + 1, 2)
    reals = Lines(array, 0, 1, plan.length, 1)
    source, target = reals if plan.kind == FROM_REAL else terms, reals if plan.kind == TO_REAL else terms
    return transform_batch(plan, Batch(source, target, 1, 1.0, -1 if plan.kind == TO_REAL else 1), work)


@kernel
def _enter_part(part: int, seat: int, recipe: Recipe, x: Row, buffer: Pointer, parts: int) -> None:
    _enter(recipe, x, buffer, part, parts)


@kernel
def _leave_part(
    part: int, seat: int, recipe: Recipe, scale: float, buffer: Pointer, y: Row, parts: int
) -> None:
    _leave(recipe, scale, buffer, y, part, parts)


@staged
def _enter(recipe: Recipe, x: Row, buffer: Pointer, part: int, parts: int) -> None:
    emit_entering(recipe, LoopsAlong(x, part, parts), x, Row(buffer, 1))


@staged
def _leave(recipe: Recipe, scale: float, buffer: Pointer, y: Row, part: int, parts: int) -> None:
    emit_leaving(recipe, LoopsAlong(y, part, parts), scale, Row(buffer, 1), y)
