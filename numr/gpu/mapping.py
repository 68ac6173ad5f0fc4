"""The launches of an element-wise expression."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from numr.core.shapes import Shape
from numr.gpu.runtime import Kernel, Runtime
from numr.gpu.views import VECTOR_BYTES, Strides, View, broadcast_strides
from numr.gpu.words import Axes, blocks_for
from numr.scalar.expression import Expression

THREADS, TILE = 256, 32
#: Below this a launch takes longer than any kernel, so one general kernel serves.
MANY_ELEMENTS = 1 << 16
GENERAL_AXES = 4
#: The most steps of an expression that a thread unrolls.
_MOST_STEPS = 400
#: The most inputs that are turned in shared memory.
_MOST_TURNED = 2


class _Plan(NamedTuple):
    kernel: Kernel
    blocks: int
    words: tuple[int, ...]
    #: The last elements of a single axis, that fill no vector.
    rest: Axes | None = None
    rest_start: int = 0


def map_views(runtime: Runtime, expression: Expression, views: Sequence[View]) -> int:
    layout = tuple([(x.shape, x.strides, x.address % VECTOR_BYTES == 0) for x in views])
    kernel, blocks, words, rest, start = _plan(runtime, expression, layout)
    kernel(blocks, *views, *words)
    if rest:
        pairs = zip(views, rest.strides, strict=True)
        map_views(runtime, expression, [x.restrided(rest.shape, step, start * step[0]) for x, step in pairs])
    return 0


@lru_cache(maxsize=4096)
def _plan(runtime: Runtime, expression: Expression, layout: tuple[tuple[Shape, Strides, bool], ...]) -> _Plan:
    shape = layout[-1][0]
    strides = tuple(broadcast_strides(own, steps, len(shape)) for own, steps, _ in layout)
    axes = Axes(shape, strides).in_memory_order(-1).merged()
    if axes.size < MANY_ELEMENTS:
        return _by_elements(runtime, expression, axes.padded(GENERAL_AXES), 1)
    copies = max(_MOST_STEPS // (len(expression.body.all_steps()) + 4 * len(layout)), 1)
    if copies >= 4 and (plan := _by_tiles(runtime, expression, axes)):
        return plan
    plan = _by_vectors(runtime, expression, axes, [is_aligned for *_, is_aligned in layout], copies)
    return plan or _by_elements(runtime, expression, axes, min(copies, 4))


def _by_elements(runtime: Runtime, expression: Expression, axes: Axes, rounds: int) -> _Plan:
    kernel = runtime.kernel("map", "map_runs", THREADS, expression, axes.ndim, rounds, 0, ())
    return _Plan(kernel, blocks_for(axes.size, THREADS * rounds), (axes.size, *axes.words()))


def _by_vectors(
    runtime: Runtime, expression: Expression, axes: Axes, aligned: Sequence[bool], copies: int
) -> _Plan | None:
    """Along the last axis, each operand must be constant, or contiguous and aligned."""
    sizes = [x.itemsize for x in (*expression.inputs, *expression.outputs)]
    moves = tuple(each[-1] != 0 for each in axes.strides)
    moving = [
        x for x, flag in zip(zip(sizes, axes.strides, aligned, strict=True), moves, strict=True) if flag
    ]
    if not all(moves[len(expression.inputs) :]):
        return None
    width = min(VECTOR_BYTES // max(size for size, *_ in moving), 1 << copies.bit_length() - 1)
    for size, (*outer, inner), is_aligned in moving:
        if inner != size or not is_aligned or any(stride % (width * size) for stride in outer):
            return None
    runs, left = divmod(axes.shape[-1], width)
    if left and axes.ndim > 1:
        return None
    rounds = 2 if copies >= 4 * width else 1
    walk = Axes((*axes.shape[:-1], runs), tuple((*each[:-1], each[-1] * width) for each in axes.strides))
    kernel = runtime.kernel("map", "map_runs", THREADS, expression, axes.ndim, rounds, width, moves)
    rest = Axes((left,), axes.strides) if left else None
    return _Plan(
        kernel, blocks_for(walk.size, THREADS * rounds), (walk.size, *walk.words()), rest, runs * width
    )


def _by_tiles(runtime: Runtime, expression: Expression, axes: Axes) -> _Plan | None:
    """An input that lies across the output is read along its own rows, and turned."""
    inputs, last = axes.strides[: len(expression.inputs)], axes.ndim - 1
    closest = [min(range(axes.ndim), key=lambda axis: abs(each[axis]) or math.inf) for each in inputs]
    closest = [axis if each[last] else last for axis, each in zip(closest, inputs, strict=True)]
    across = next((axis for axis in closest if axis != last), None)
    if across is None or min(axes.shape[across], axes.shape[last]) < TILE // 4:
        return None
    turned = tuple(at for at, axis in enumerate(closest) if axis == across)[:_MOST_TURNED]
    axes = axes.taken([*(axis for axis in range(last) if axis != across), across, last]).padded(3)
    *outer, rows, columns = axes.shape
    tiles = axes._replace(shape=(*outer, blocks_for(rows, TILE), blocks_for(columns, TILE)))
    kernel = runtime.kernel("map", "map_tiles", THREADS, expression, axes.ndim, TILE, turned)
    return _Plan(kernel, tiles.size, (rows, columns, *tiles.words()))
