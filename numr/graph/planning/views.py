"""Moving the views that stand between element-wise operations out of their way."""

from __future__ import annotations

import math
from functools import cache

from numr.contract import DType
from numr.core.shapes import Shape
from numr.graph.planning.forms import Mapped, Reduced, Viewed
from numr.graph.planning.program import Program, Task
from numr.ops.elementwise.parts import IMAG, REAL
from numr.ops.views import BROADCAST, RESHAPE, TRANSPOSE
from numr.scalar import Expression, record

#: Views, each of the one before, with the shape that each gives.
_Route = list[tuple[Viewed, Shape]]


def skip_broadcasts(program: Program) -> None:
    """A map broadcasts its operands itself."""
    sources: dict[int, int] = {}
    for at, task in enumerate(program.tasks):
        if isinstance(task.form, Viewed) and task.form.view is BROADCAST:
            sources[task.outputs[0]] = sources.get(task.inputs[0], task.inputs[0])
        elif isinstance(task.form, Mapped):
            program.tasks[at] = task._replace(inputs=tuple(sources.get(x, x) for x in task.inputs))


def part_as_map(program: Program, task: Task) -> Task:
    """Return the view of a real or an imaginary part as a map, and any other task as it is."""
    if isinstance(task.form, Viewed) and task.form.view in (REAL, IMAG):
        return task._replace(form=Mapped(_part(program.specs[task.inputs[0]].dtype, task.form.view.name)))
    return task


@cache
def _part(dtype: DType, name: str) -> Expression:
    return record(lambda x: getattr(x, name), dtype)


def move_views(program: Program) -> None:
    """Turn `view(f(x))` into `f(view(x))`, where `f` may then be fused with all that reads it."""
    _Mover(program).run()


class _Mover:
    """It works backward, so that a view passes through a whole chain."""

    def __init__(self, program: Program) -> None:
        self._program, self._makers, self._readers = program, program.makers(), program.readers()
        self._pending = list(program.tasks)
        #: The values whose strides matter.
        self._pinned = set(program.outputs)
        #: For the result of a map, the value that it is to give instead, and the views of each operand.
        self._moves: dict[int, tuple[int, dict[int, _Route]]] = {}
        self._passed: set[int] = set()

    def run(self) -> None:
        done = []
        while self._pending:
            task = self._pending.pop()
            if isinstance(task.form, Viewed):
                if task.outputs[0] in self._passed or self._move(task):
                    continue
                if task.outputs[0] not in self._pinned and self._only_map(task.inputs[0]):
                    task = part_as_map(self._program, task)
            elif task.outputs[0] in self._moves:
                task = self._moved(task)
            self._pinned.update(task.inputs[self._fusible_inputs(task) :])
            done.append(task)
        self._program.tasks = done[::-1]

    def _fusible_inputs(self, task: Task) -> int:
        if isinstance(task.form, Reduced) and not self._program.is_exact:
            return len(task.form.expression.inputs)
        return len(task.inputs) if isinstance(task.form, Mapped) else 0

    def _only_map(self, value: int) -> Task | None:
        """Return the map whose one result this is, if one task alone reads it."""
        maker = self._makers.get(value)
        is_alone = maker and self._readers[value] == 1 and len(maker.outputs) == 1
        return maker if maker and is_alone and isinstance(maker.form, Mapped) else None

    def _move(self, last: Task) -> bool:
        (result,), specs = last.outputs, self._program.specs
        if result in self._pinned or not specs[result].size:
            return False
        value, chain = result, list[Task]()
        while (maker := self._makers.get(value)) and _can_move(maker):
            if chain and self._readers[value] > 1:
                return False
            chain.append(maker)
            (value,) = maker.inputs
        if not chain or (source := self._only_map(value)) is None:
            return False
        routes = self._routes(source, chain[::-1])
        if routes is not None:
            self._moves[value] = result, routes
            self._passed.update(view.outputs[0] for view in chain)
        return routes is not None

    def _routes(self, source: Task, chain: list[Task]) -> dict[int, _Route] | None:
        specs = self._program.specs
        routes: dict[int, _Route] = {x: [] for x in source.inputs}
        large = sum(1 < specs[x].size == specs[source.outputs[0]].size for x in routes)
        for task in chain:
            assert isinstance(task.form, Viewed)
            if task.form.view is TRANSPOSE and large > 1:
                return None  # reading several arrays crosswise costs more than the kernel that is saved
            before, after = specs[task.inputs[0]].shape, specs[task.outputs[0]].shape
            for x, route in routes.items():
                more = _of_operand(task.form, route[-1][1] if route else specs[x].shape, before, after)
                if more is None:
                    return None
                route += more
        return routes

    def _moved(self, task: Task) -> Task:
        result, routes = self._moves[task.outputs[0]]
        viewed = {}
        for operand, route in routes.items():
            value = operand
            for form, shape in route:
                view = Task((form.view.name,), form, (value,), (self._program.fresh(value, shape),))
                (value,) = view.outputs
                self._makers[value], self._readers[value] = view, 1
                self._pending.append(view)
            viewed[operand] = value
        return task._replace(inputs=tuple(viewed[x] for x in task.inputs), outputs=(result,))


def _can_move(task: Task) -> bool:
    return isinstance(task.form, Viewed) and task.form.view in (RESHAPE, TRANSPOSE)


def _of_operand(form: Viewed, shape: Shape, before: Shape, after: Shape) -> _Route | None:
    """Return the views that do to an operand what this one does to the result, if there are any."""

    def reshaped(target: Shape) -> _Route:
        return [] if target == shape else [(Viewed(RESHAPE, target), target)]

    padded = (1,) * (len(before) - len(shape)) + shape
    if math.prod(shape) == 1:
        return reshaped(())
    if form.view is TRANSPOSE:
        return [*reshaped(padded), (form, tuple(padded[axis] for axis in form.options))]
    if padded == before:
        return reshaped(after)
    if [n for n in before if n != 1] != [n for n in after if n != 1]:
        return None
    lengths = iter(own for own, n in zip(padded, before, strict=True) if n != 1)
    return reshaped(tuple(1 if n == 1 else next(lengths) for n in after))
