"""A norm's two moments in one pass, and its last map where it can join its neighbours."""

from __future__ import annotations

from functools import cache, partial
from typing import Any

from numr import ops
from numr.contract import DType, complex_dtype, float32, float64
from numr.core.array import Array
from numr.graph.planning.forms import Composed, Mapped, Reduced, Viewed
from numr.graph.planning.patterns.rewriting import Rewriter, op_of, options_of
from numr.graph.planning.program import Program, Task
from numr.ops import likelihoods, normalizing
from numr.ops.elementwise.arithmetic import MULTIPLY, SQUARE, SUBTRACT
from numr.ops.linear import LINEAR
from numr.ops.reductions.statistics import MEAN, STD, VAR
from numr.ops.views import RESHAPE
from numr.scalar import Expression, record
from numr.scalar.elements import Complex, parts_of
from numr.scalar.folds import Monoid
from numr.scalar.language import constant, convert
from numr.scalar.monoids import Brief, define
from numr.scalar.replay import replay

_LAYERS = frozenset({*normalizing.OPERATIONS, *likelihoods.OPERATIONS, LINEAR})


def open_layers(program: Program) -> bool:
    """Replace a layer that has no kernel by its composed form, whose parts then fuse as any do."""
    return any(op_of(task) in _LAYERS for task in program.tasks) and Rewriter(program).replace(_opened)


def _opened(rewriter: Rewriter, task: Task) -> list[Task] | None:
    if op_of(task) not in _LAYERS or not isinstance(task.form, Composed):
        return None
    return rewriter.recorded(partial(op_of(task).composed, options_of(task)), task.inputs, task.outputs)[0]


def _axes_of_moment(program: Program, task: Task | None, *kinds: Any) -> tuple[int, ...] | None:
    """Return its axes, if it is one of these reductions of all the elements of a wide float."""
    if task is None or op_of(task) not in kinds or not isinstance(task.form, Reduced) or options_of(task)[3]:
        return None
    source, result = program.specs[task.inputs[0]], program.specs[task.outputs[0]]
    is_plain = source.size and source.dtype is result.dtype and source.dtype in (float32, float64)
    return tuple(sorted(task.form.axes)) if is_plain else None


def find_variances(program: Program) -> bool:
    """The mean of the squared distances from the mean is a variance, which need not wait for the mean."""
    return sum(op_of(task) is MEAN for task in program.tasks) > 1 and Rewriter(program).replace(_variance)


def _variance(rewriter: Rewriter, task: Task) -> list[Task] | None:
    program, makers = rewriter.program, rewriter.makers
    if (axes := _axes_of_moment(program, task, MEAN)) is None:
        return None
    squares = makers.get(task.inputs[0])
    if not squares or op_of(squares) not in (SQUARE, MULTIPLY) or len({*squares.inputs}) > 1:
        return None
    distances = makers.get(squares.inputs[0])
    if not distances or op_of(distances) is not SUBTRACT or options_of(distances) or options_of(squares):
        return None
    x, centre = distances.inputs
    mean, shape = makers.get(centre), program.specs[x].shape
    lined_up = tuple(1 if axis in axes else length for axis, length in enumerate(shape))
    padded = (1,) * (len(shape) - program.specs[centre].ndim) + program.specs[centre].shape
    if not mean or mean.inputs != (x,) or _axes_of_moment(program, mean, MEAN) != axes or padded != lined_up:
        return None

    def variance(x: Array) -> Array:
        return ops.var(x, axes, keepdims=options_of(task)[1])

    return rewriter.recorded(variance, [x], task.outputs)[0]


def pair_moments(program: Program) -> None:
    """Find a mean in the pass that finds the variance. The two are the parts of one complex result."""
    means: dict[Any, Task] = {}
    spreads: dict[Any, Task] = {}
    for task in program.tasks:
        for found, kinds in ((means, [MEAN]), (spreads, [VAR.own, STD.own])):
            axes = _axes_of_moment(program, task, *kinds)
            if axes is not None and all(x in program.constants for x in task.inputs[1:]):
                found.setdefault((task.inputs[0], axes), task)
    pairs = {
        x.outputs: (means[key], spreads[key])
        for key in means.keys() & spreads.keys()
        for x in (means[key], spreads[key])
    }
    tasks, done = [], set[tuple[int, ...]]()
    for task in program.tasks:
        if task.outputs not in pairs:
            tasks.append(task)
        elif task.outputs not in done:
            tasks += _paired(program, *pairs[task.outputs])
            done.update(x.outputs for x in pairs[task.outputs])
    program.tasks = tasks


def _paired(program: Program, mean: Task, spread: Task) -> list[Task]:
    assert isinstance(spread.form, Reduced)
    (wanted,), (result,) = mean.outputs, spread.outputs
    dtype = complex_dtype(program.specs[result].dtype)
    both, own = (
        program.fresh(result, dtype=dtype),
        wanted if program.are_alike(wanted, result) else program.fresh(result),
    )
    form = Reduced(_with_mean(spread.form.monoid), spread.form.expression, spread.form.axes)
    tasks = [
        spread._replace(names=mean.names + spread.names, form=form, outputs=(both,)),
        Task(("parts",), Mapped(_parts(dtype)), (both,), (own, result)),
    ]
    view = Viewed(RESHAPE, program.specs[wanted].shape)
    return tasks if own == wanted else [*tasks, Task((RESHAPE.name,), view, (own,), (wanted,))]


@cache
def _parts(dtype: DType) -> Expression:
    return record(parts_of, dtype)


@cache
def _with_mean(spread: Monoid) -> Monoid:
    """Put a plain sum first in the state. The variance's own mean is NaN where that should be infinite."""
    run, survey, count = spread.run, spread.run.survey, len(spread.state)
    assert survey

    def empty(identity: Expression) -> tuple[Any, ...]:
        return constant(spread.result, 0.0), *replay(identity)

    def carried(expression: Expression) -> Any:
        return lambda total, *rest: (total, *replay(expression, *rest))

    def combine(*both: Any) -> tuple[Any, ...]:
        return both[0] + both[count + 1], *replay(spread.combine, *both[1 : count + 1], *both[count + 2 :])

    def finish(total: Any, *rest: Any) -> tuple[Any, ...]:
        result, *flags = replay(spread.finish, *rest)
        return Complex(total / convert(rest[count], total.dtype), result), *flags

    return define(
        spread.elements,
        partial(empty, spread.identity),
        lambda x, position: (x, *replay(spread.lift, x, position)),
        combine,
        finish,
        run=Brief(
            run.length,
            partial(empty, run.identity),
            lambda total, *rest: (total + rest[-1], *replay(run.absorb, *rest)),
            carried(run.close),
            (carried(survey.absorb), carried(survey.close)),
        ),
        parameters=spread.parameters,
    )
