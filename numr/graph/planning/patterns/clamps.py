"""A relu before a max-pool, and its slope after the pool's gradient, are done to the maxima instead."""

from __future__ import annotations

from numr.graph.planning.forms import Mapped
from numr.graph.planning.patterns.rewriting import Rewriter, op_of, options_of
from numr.graph.planning.program import Program, Task
from numr.ops.normalizing import BATCH_NORM_TRAINING
from numr.ops.windows.convolution import CONVOLVE_IMAGES, CONVOLVE_TRANSPOSED
from numr.ops.windows.pooling import MAX_POOL, MAX_POOL_GRADIENT

#: The names of `max(x, 0)`, of its slope, which takes `g` and the result, and of `max(x, c)`.
_RELU, _RELU_SLOPE, _MAXIMUM = ("relu",), ("relu_slope",), ("maximum",)
_WITH_EPILOGUES = CONVOLVE_IMAGES, CONVOLVE_TRANSPOSED, BATCH_NORM_TRAINING


def _unclamped(rewriter: Rewriter, clamp: Task | None, *names: tuple[str]) -> int | None:
    """Return the clamp's operand, unless the kernel that makes that could do the clamp for nothing."""
    program = rewriter.program
    if clamp is None or clamp.names not in names or options_of(clamp) is not None:
        return None
    arrays = [x for x in clamp.inputs if program.specs[x].shape]
    if len(arrays) != 1 or not program.are_alike(arrays[0], clamp.outputs[0]):
        return None
    maker = rewriter.makers.get(arrays[0])
    can_fuse = maker and (isinstance(maker.form, Mapped) or op_of(maker) in _WITH_EPILOGUES)
    return None if can_fuse and rewriter.only_reader(arrays[0]) else arrays[0]


def clamp_after_pooling(program: Program) -> bool:
    return any(op_of(task) is MAX_POOL for task in program.tasks) and Rewriter(program).replace(
        _clamped_later
    )


def _clamped_later(rewriter: Rewriter, pool: Task) -> list[Task] | None:
    if op_of(pool) is not MAX_POOL or not rewriter.only_reader(pool.inputs[0]):
        return None
    clamp = rewriter.makers.get(pool.inputs[0])
    if clamp is None or (source := _unclamped(rewriter, clamp, _RELU, _MAXIMUM)) is None:
        return None
    maxima = rewriter.program.fresh(pool.outputs[0])
    return [
        rewriter.task(MAX_POOL, options_of(pool), [source], [maxima]),
        rewriter.task(op_of(clamp), None, [maxima if x == source else x for x in clamp.inputs], pool.outputs),
    ]


def gate_before_spreading(program: Program) -> bool:
    """A gradient reaches only a window's winner, whose slope is that of the window's maximum."""
    return any(op_of(x) is MAX_POOL_GRADIENT for x in program.tasks) and Rewriter(program).replace(
        _gated_sooner
    )


def _gated_sooner(rewriter: Rewriter, slope: Task) -> list[Task] | None:
    program = rewriter.program
    is_slope = slope.names == _RELU_SLOPE and options_of(slope) is None
    spread = is_slope and rewriter.made_by(slope.inputs[0], [MAX_POOL_GRADIENT])
    if (
        not spread
        or spread.inputs[0] != slope.inputs[1]
        or not program.are_alike(slope.inputs[0], slope.outputs[0])
    ):
        return None
    (y, g), pooling, relu = spread.inputs, options_of(spread), rewriter.makers.get(spread.inputs[0])
    maxima, gated, source = program.fresh(g), program.fresh(g), _unclamped(rewriter, relu, _RELU)
    # The first task repeats the forward pass's, and is dropped. A relu moves only winners that get nothing.
    return [
        rewriter.task(MAX_POOL, pooling, [y], [maxima]),
        rewriter.task(op_of(slope), None, [g, maxima], [gated]),
        rewriter.task(MAX_POOL_GRADIENT, pooling, [y if source is None else source, gated], slope.outputs),
    ]
