"""Taking two sums in one pass over what they both read."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

from numr.contract import DType, complex64, complex128, float32, float64
from numr.graph.planning import fusing, storing
from numr.graph.planning.forms import Mapped, Reduced, Viewed
from numr.graph.planning.program import Program, Task
from numr.scalar import Expression, monoids, record
from numr.scalar.elements import Complex, parts_of
from numr.scalar.folds import Monoid
from numr.scalar.replay import replay

#: A reduction has one result, so the two are the parts of a complex number.
_PAIRED = {float32: complex64, float64: complex128}
#: How many earlier sums each one looks at for a partner.
_MOST_WAITING = 8
#: With fewer terms in each sum, to part the results would cost what one pass saves.
_LEAST_TERMS = 16


def pair_sums(program: Program) -> None:
    """The earlier sum is put off until the later, and so is whatever needs it."""
    #: For each large value, the large memories that a chain of maps computes it from.
    origins: dict[int, frozenset[int]] = {}
    waiting: list[tuple[Task, frozenset[int]]] = []
    done: list[Task] = []
    for task in program.tasks:
        tasks = [task]
        if isinstance(task.form, Mapped | Viewed | Reduced):
            large = [x for x in task.inputs if storing.is_large(program, x)]
            read = frozenset[int]().union(*(origins.get(x, {x}) for x in large))
            if not isinstance(task.form, Reduced):
                origins.update(dict.fromkeys(task.outputs, read) if 0 < len(read) <= _MOST_WAITING else {})
            elif read and _is_float_sum(program, task):
                for other in waiting[::-1]:
                    if read & other[1] and (paired := _paired(program, done, other[0], task)):
                        waiting.remove(other)
                        tasks = paired
                        break
                else:
                    waiting = [*waiting[1 - _MOST_WAITING :], (task, read)]
        done += tasks
    program.tasks = done


def _is_float_sum(program: Program, task: Task) -> bool:
    assert isinstance(task.form, Reduced)
    dtype = program.specs[task.outputs[0]].dtype
    return dtype in _PAIRED and task.form.monoid in [
        monoids.float_sum(dtype, dtype, mean=mean) for mean in (False, True)
    ]


def _paired(program: Program, done: list[Task], first: Task, second: Task) -> list[Task] | None:
    """Return the tasks that do both sums and what needs the first, which are taken from those `done`."""
    assert isinstance(first.form, Reduced)
    assert isinstance(second.form, Reduced)
    inputs, (result,) = (*first.inputs, *second.inputs), first.outputs
    if (
        not program.are_alike(result, second.outputs[0])
        or first.form.axes != second.form.axes
        or program.shape_of(first.inputs) != program.shape_of(second.inputs)
        or math.prod(program.shape_of(first.inputs)) < _LEAST_TERMS * program.specs[result].size
        or len(inputs) > fusing.MOST_REDUCED
    ):
        return None
    start = next(at for at in reversed(range(len(done))) if done[at] is first)
    later, put_off, kept = {result}, list[Task](), list[Task]()
    for task in done[start + 1 :]:
        if later.isdisjoint(task.inputs):
            kept.append(task)
        elif task.may_report or any(storing.is_large(program, x) for x in task.inputs + task.outputs):
            return None
        else:
            later.update(task.outputs)
            put_off.append(task)
    if not later.isdisjoint(second.inputs):
        return None
    done[start:] = kept
    dtype = program.specs[result].dtype
    both = program.fresh(result, dtype=_PAIRED[dtype])
    monoid = _side_by_side(first.form.monoid, second.form.monoid)
    form = Reduced(monoid, _both(first.form.expression, second.form.expression), first.form.axes)
    parting = Task(("parts",), Mapped(_parts(_PAIRED[dtype])), (both,), first.outputs + second.outputs)
    return [Task(first.names + second.names, form, inputs, (both,)), parting, *put_off]


@cache
def _side_by_side(first: Monoid, second: Monoid) -> Monoid:
    def finish(a: Any, b: Any, count: Any) -> tuple[Any, ...]:
        (real, was_clamped), (imag, _) = replay(first.finish, a, count), replay(second.finish, b, count)
        return Complex(real, imag), was_clamped

    return monoids.define(
        (*first.elements, *second.elements),
        lambda: (*replay(first.identity), *replay(second.identity)),
        lambda a, b, _: (a, b),
        lambda a, b, c, d: (a + c, b + d),
        finish,
    )


def _both(first: Expression, second: Expression) -> Expression:
    count = len(first.inputs)
    return record(
        lambda *x: (*replay(first, *x[:count]), *replay(second, *x[count:])), *first.inputs, *second.inputs
    )


@cache
def _parts(dtype: DType) -> Expression:
    return record(parts_of, dtype)
