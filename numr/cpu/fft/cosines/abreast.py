"""Many lines at once, one in each lane. Adjacent lines are read and written where they lie."""

from __future__ import annotations

from numr.cpu.fft.abreast import clear_vectors, conjugate_cells, finish_spectrum, prepare_spectrum
from numr.cpu.fft.cosines.access import LoopsAbreast, Row
from numr.cpu.fft.cosines.formulas import Recipe, emit_entering, emit_leaving
from numr.cpu.fft.kinds import COMPLEX, FROM_REAL, TO_REAL
from numr.cpu.fft.layout import Plan, as_words
from numr.cpu.fft.lines import Batch, gather, locate_lanes, scatter
from numr.cpu.fft.passes import transform_cells
from numr.cpu.fft.split import cell_size
from numr.cpu.jit import Pointer, inline, kernel, staged
from numr.cpu.simd import lanes_of, stack_array


@inline
def group_size(plan: Plan) -> int:
    """Return the reals that `transform_group` needs: twice the cells of a transform, and some spare."""
    return 2 * (plan.first.schedule.length + 2) * cell_size(plan.memory)


@kernel
def transform_group(recipe: Recipe, plan: Plan, batch: Batch, line: int, end: int, memory: Pointer) -> None:
    source, target, lanes = batch.source, batch.target, lanes_of(memory)
    before, after = memory, memory + group_size(plan) // 2
    offsets = stack_array(as_words(memory), lanes_of(memory))
    adjacent = locate_lanes(source.array, source.axis, 1, line, end - 1, offsets)
    x = Row(source.array.data + offsets[0], source.step)
    if not adjacent or source.count < recipe.length:
        gather(source, offsets, adjacent, after, 1)
        clear_vectors(after, source.count, recipe.length)
        x = Row(after, lanes)
    # A real line of odd length is transformed as a complex one, so its elements are a cell apart.
    halved = plan.first.schedule.length < plan.length
    real_step = lanes if halved or plan.kind == COMPLEX else 2 * lanes
    if plan.kind == FROM_REAL and not halved:
        clear_vectors(before, 0, 2 * plan.length)
    _enter(recipe, x, Row(before, lanes if plan.kind == TO_REAL else real_step))
    scale = batch.scale * _transform_lanes(plan, before, after, halved)
    adjacent = locate_lanes(target.array, target.axis, 1, line, end - 1, offsets)
    y = Row(target.array.data + offsets[0], target.step) if adjacent else Row(before, lanes)
    _leave(recipe, scale, Row(after, real_step if plan.kind == TO_REAL else lanes), y)
    if not adjacent:
        scatter(before, 1, 1.0, 1, target, offsets, False)


@inline
def _transform_lanes(plan: Plan, before: Pointer, after: Pointer, halved: bool) -> float:
    """Return the factor that the result still lacks."""
    if plan.kind == TO_REAL:
        prepare_spectrum(plan, before, halved, -1)
    transform_cells(plan.first.schedule, before, after)
    if plan.kind == TO_REAL and halved:
        conjugate_cells(after, plan.length >> 1)
    if plan.kind == FROM_REAL and halved:
        finish_spectrum(plan, after, halved, 0)
        return 0.5
    return 1.0


@staged
def _enter(recipe: Recipe, x: Row, inner: Row) -> None:
    emit_entering(recipe, LoopsAbreast(), x, inner)


@staged
def _leave(recipe: Recipe, scale: float, inner: Row, y: Row) -> None:
    emit_leaving(recipe, LoopsAbreast(), scale, inner, y)
