"""Computing elements where they are read, if that costs less than storing them.

This is how slices pass through maps, how a cheap map reaches several kernels, and how a chain of writes or a
join becomes one pass.
"""

from __future__ import annotations

from numr.core.shapes import Shape
from numr.graph.planning import regions, storing
from numr.graph.planning.addresses import Box, index_at, own_address, shape_at, sources_of, whole
from numr.graph.planning.forms import Mapped, Reduced, Viewed
from numr.graph.planning.formulas import Applied, Formula, Read, Recipe, TooLongError
from numr.graph.planning.program import Program, Task
from numr.graph.planning.uses import loop_of
from numr.ops.casting import cast_expression
from numr.ops.views import SLICE


def recompute(program: Program) -> None:
    if any(storing.is_large(program, x) for task in program.tasks for x in task.outputs):
        _Rewriter(program, storing.choose(program)).run()


class _Rewriter:
    """It works backward, so it knows of each value whether anything still reads it."""

    def __init__(self, program: Program, choice: storing.Choice) -> None:
        self._program, self._recipes = program, choice.recipes
        self._changing, self._shared = choice.changing, choice.shared
        self._views: dict[tuple[Read, Shape], Task] = {}

    def run(self) -> None:
        program, needed, done = self._program, set(self._program.outputs), list[Task]()
        for task in reversed(program.tasks):
            if not needed.isdisjoint(task.outputs) or task.may_report:
                tasks = self._rewritten(task) or [task]
                for x in (x for each in tasks for x in each.inputs):
                    needed.add(x)
                    self._recipes.pop(x, None)
                done += reversed(tasks)
        # A view that several kernels read is taken for the first.
        program.tasks = list({task.outputs: task for task in reversed(done)}.values())

    def _rewritten(self, task: Task) -> list[Task] | None:
        wanted = self._changing if isinstance(task.form, Mapped | Reduced) else self._recipes.keys()
        if isinstance(task.form, Viewed) or wanted.isdisjoint(task.inputs):
            return None
        try:
            shape, sources = loop_of(self._program, task)
            if not sources:
                return self._assembled(task)
            formula = Formula(self._program, self._recipes, whole(shape))
            places = [formula.of(x.value, x.address) for x in sources]
            if formula.boxes():
                return self._assembled(task)
        except TooLongError:
            return None
        tasks, values = self._tasks(formula, task.outputs[0])
        inputs = [values[at] for at in places]
        if isinstance(task.form, Reduced) and self._program.shape_of(inputs) != shape:
            return None
        return [*tasks, task._replace(inputs=(*inputs, *task.inputs[len(inputs) :]))]

    def _assembled(self, task: Task) -> list[Task] | None:
        """Return the tasks that fill an array whose formula may differ from place to place."""
        program, shape = self._program, self._program.specs[task.outputs[0]].shape
        if (sources := sources_of(program, task)) is None:
            return None
        root, formula = Recipe(task, sources), Formula(program, self._recipes, whole(shape))
        place = formula.following(root, own_address(shape))
        if formula.boxes():
            if found := regions.pieced(program, self._recipes, root, formula):
                return [found]
            # Each write is now a pass of its own, so what they share is better stored. If they save nothing
            # together, no shorter chain is tried either.
            is_hopeless = regions.saved_bytes(program, root, formula) <= 0
            for value in formula.followed.keys() & (formula.followed if is_hopeless else self._shared):
                self._recipes.pop(value, None)
            return None
        tasks, values = self._tasks(formula, task.outputs[0])
        copying = Mapped(cast_expression(formula.dtypes[place], formula.dtypes[place]))
        return [*tasks, Task(("copy",), copying, (values[place],), task.outputs)]

    def _tasks(self, formula: Formula, like: int) -> tuple[list[Task], list[int]]:
        """Return tasks for the terms of a formula that makes no choices, and the value of each term."""
        program, shape = self._program, tuple(map(len, formula.loop))
        tasks, values = list[Task](), list[int]()
        for term, dtype in zip(formula.terms, formula.dtypes, strict=True):
            if isinstance(term, Applied):
                operands = tuple(values[at] for at in term.operands)
                made = program.fresh(like, shape, dtype)
                tasks.append(Task(term.names, Mapped(term.expression), operands, (made,)))
            else:
                assert isinstance(term, Read)
                view = self._view(term, formula.loop)
                tasks += [view] if view else []
                made = view.outputs[0] if view else term.value
            values.append(made)
        return tasks, values

    def _view(self, read: Read, loop: Box) -> Task | None:
        """Return the task that takes what the loop reads, unless that is the value as it is."""
        own, lengths = self._program.specs[read.value].shape, shape_at(read.address, loop)
        if (1,) * (len(loop) - len(own)) + own == lengths:
            return None
        if (read, lengths) not in self._views:
            form, made = Viewed(SLICE, index_at(read.address, loop)), self._program.fresh(read.value, lengths)
            self._views[read, lengths] = Task((SLICE.name,), form, (read.value,), (made,))
        return self._views[read, lengths]
