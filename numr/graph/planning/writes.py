"""Letting a map write straight into part of an array, as `y[1:] += x` does outside a graph."""

from __future__ import annotations

from numr.core.layout import may_overlap_itself
from numr.core.spec import Spec
from numr.gpu.views import View as Layout
from numr.graph import layouts
from numr.graph.planning.forms import Mapped, Viewed, Written
from numr.graph.planning.fusing import joined
from numr.graph.planning.program import Program, Task
from numr.ops.functional import Place, Steps
from numr.ops.views import SLICE


def part_of(base: Spec, steps: Steps) -> tuple[Layout, Spec]:
    layout, part = layouts.row_major(base), base
    for view, options in steps:
        layout, part = layouts.viewed(view, options, layout, part)
    return layout, part


def fuse_writes(program: Program) -> None:
    """Only the map just before a write is taken, since to put off another might keep old values alive."""
    makers, readers, bases = program.makers(), program.readers(), program.memories()[0]
    last = None
    for at, task in enumerate(program.tasks):
        is_next = isinstance(task.form, Written) and last and last.outputs == task.inputs[1:]
        if is_next and last and isinstance(last.form, Mapped) and readers[last.outputs[0]] == 1:
            program.tasks[at] = _fused(program, last, task, makers, bases) or task
        if not isinstance(task.form, Viewed):
            last = task


def _fused(
    program: Program, source: Task, write: Task, makers: dict[int, Task], bases: dict[int, int]
) -> Task | None:
    assert isinstance(write.form, Written)
    (base, value), steps = write.inputs, write.form.steps
    layout, part = part_of(program.specs[base], steps)
    if (part.shape, part.dtype) != (program.specs[value].shape, program.specs[value].dtype):
        return None
    operands = list(dict.fromkeys(source.inputs))
    own = [x for x in operands if bases.get(x, x) == bases.get(base, base)]
    # Each element may be read only where it is written.
    is_safe = not own or (len(own) == 1 and is_place(program, own[0], base, steps, makers))
    if not is_safe or may_overlap_itself(layout.shape, layout.strides, layout.itemsize):
        return None
    others = [x for x in operands if x not in own]
    form = Written(steps, joined(program, [source], [*own, *others], [value]), reads_place=bool(own))
    return Task(source.names + write.names, form, (base, *others), write.outputs)


def is_place(program: Program, value: int, base: int, steps: Steps, makers: dict[int, Task]) -> bool:
    """Return whether the value is just that view of the base."""
    taken: Steps = ()
    while value != base and (maker := makers.get(value)) and isinstance(maker.form, Viewed):
        taken, (value,) = ((maker.form.view, maker.form.options), *taken), maker.inputs
    if value != base or any(view is not SLICE for view, _ in (*taken, *steps)):
        return value == base and Place(taken) == Place(steps)
    ours, theirs = (part_of(program.specs[base], x)[0] for x in (taken, steps))
    return (ours.address, ours.shape, ours.strides) == (theirs.address, theirs.shape, theirs.strides)
