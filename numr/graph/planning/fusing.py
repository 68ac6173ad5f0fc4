"""Joining maps to each other, and to the reductions that read them."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from numr.contract import DType, bool_, integer_dtype
from numr.graph.planning.forms import Mapped, Reduced, Viewed
from numr.graph.planning.program import Program, Task
from numr.scalar import Expression, record
from numr.scalar.elements import Element, from_parts
from numr.scalar.expression import machine_parts
from numr.scalar.language import bitcast, constant
from numr.scalar.replay import replay

#: The most arrays that any backend's kernel is given. Metal binds 30 buffers.
MOST_MAPPED, MOST_REDUCED = 24, 7
#: A GPU's launch has room for the strides of so many axes in all.
_MOST_STRIDES = 320
#: A longer kernel takes too long to compile. A reduction has its expression several times over.
LONGEST_MAP, _LONGEST_REDUCTION, LONGEST_EPILOGUE = 1200, 300, 150
#: The work that a kernel may repeat along a broadcast, unless it has so few elements that a launch is more.
_MOST_REPEATED, _FEW_ELEMENTS = 8, 256
_COSTS = {"constant": 0, "bitcast": 0, "divide": 10, "sqrt": 10, "quotient": 10}
#: What logic costs is hidden, since it has registers and ports of its own.
_USUAL_COSTS = _COSTS | {"bit_and": 0, "bit_or": 0, "bit_not": 0, "divide": 25, "sqrt": 35}
_ROUNDS = {"named": 1, "loop": 8}


@lru_cache(maxsize=1024)
def length_of(expression: Expression) -> int:
    return sum(_COSTS.get(step.operation, 1) for step in expression.body.all_steps())


@lru_cache(maxsize=1024)
def usual_cost(expression: Expression) -> int:
    """Leave out the branches, which are rarely taken. A loop is taken to go round a few times."""
    return sum(
        _USUAL_COSTS.get(step.operation, 1)
        + _ROUNDS.get(step.operation, 0) * len(step.body.all_steps() if step.body else ())
        for step in expression.body.steps
    )


def room_for(ndim: int, most: int = MOST_MAPPED) -> int:
    """Return how many arrays a kernel of so many axes may be given."""
    return min(most, _MOST_STRIDES // (ndim + 1))


def _expression_of(task: Task) -> Expression:
    assert isinstance(task.form, Mapped | Reduced)
    return task.form.expression


def joined(
    program: Program, maps: Sequence[Task], inputs: Sequence[int], outputs: Sequence[int]
) -> Expression:
    """Return the expression that runs these maps in turn. A number that is not an input is built in."""

    def function(*elements: Element) -> tuple[Element, ...]:
        known: dict[int, Any] = dict(zip(inputs, elements, strict=True))

        def element(x: int) -> Element:
            return known[x] if x in known else literal(program.specs[x].dtype, program.numbers[x])

        # A map that is recomputed for two others may meet its twin here.
        done: dict[Any, tuple[Element, ...]] = {}
        for task in maps:
            key = _expression_of(task), *(id(known[x]) if x in known else (x,) for x in task.inputs)
            if key not in done:
                done[key] = replay(_expression_of(task), *map(element, task.inputs))
            known.update(zip(task.outputs, done[key], strict=True))
        return tuple(map(element, outputs))

    return record(function, *program.dtypes_of(inputs))


def literal(dtype: DType, bits: bytes) -> Element:
    if dtype is bool_:
        return constant(bool_, any(bits))
    part = machine_parts(dtype)[0]
    raw = integer_dtype(part.bits, signed=False)
    return from_parts(
        dtype, [bitcast(constant(raw, x), part) for x in np.frombuffer(bits, raw.storage).tolist()]
    )


def operands_within(program: Program, values: Sequence[int], room: int) -> list[int]:
    """Leave out numbers only if there is no room for them, so that one kernel serves for any values."""
    numbers = [x for x in values if x in program.numbers]
    built_in = set(numbers[::-1][: max(len(values) - max(room, 1), 0)])
    return [x for x in values if x not in built_in]


class _Kernel:
    """A map or a reduction, and the maps that are put off until it runs."""

    def __init__(self, program: Program, last: Task, place: int, results: list[int]) -> None:
        self._program, self._last, self.place = program, last, place
        self._is_map, self._maps = isinstance(last.form, Mapped), list[Task]()
        self.elements = last.inputs[: len(_expression_of(last).inputs)]
        self.shape = program.shape_of(last.outputs if self._is_map else self.elements)
        self._results, self._arrays = results if self._is_map else [], self._only_arrays(self.elements)
        self._room = room_for(len(self.shape), MOST_MAPPED if self._is_map else MOST_REDUCED)
        self._length, self._repeated = length_of(_expression_of(last)), 0

    def _only_arrays(self, values: Sequence[int]) -> set[int]:
        """A number in a kernel may be folded, which on some GPUs keeps a subnormal from being flushed."""
        return {x for x in values if self._program.is_exact or x not in self._program.numbers}

    def take(self, task: Task, results: list[int]) -> bool:
        """Run this earlier map too, and write these of its results, if that is sound and worthwhile."""
        specs, cost = self._program.specs, length_of(_expression_of(task))
        shape = specs[task.outputs[0]].shape
        arrays = self._arrays.difference(task.outputs) | self._only_arrays(task.inputs)
        is_repeated = shape != self.shape and np.prod(self.shape) > _FEW_ELEMENTS
        if (
            (results and not (self._is_map and shape == self.shape))
            or len(arrays) + len(self._results) + len(results) > self._room
            or self._length + cost > (LONGEST_MAP if self._is_map else _LONGEST_REDUCTION)
            or (is_repeated and self._repeated + cost > _MOST_REPEATED)
        ):
            return False
        # A reduction has no shape but that of its operands.
        if not self._is_map and self._program.shape_of(task.inputs) != shape:
            return False
        self._maps.append(task)
        self._arrays, self._results = arrays, results + self._results
        self._length, self._repeated = self._length + cost, self._repeated + cost * bool(is_repeated)
        return True

    def task(self) -> Task:
        program, last = self._program, self._last
        if not self._maps:
            return last
        maps = self._maps[::-1]
        names = tuple(name for task in (*maps, last) for name in task.names)
        results = self._results or [
            program.fresh(x) for x in self.elements[:1] * len(_expression_of(last).outputs)
        ]
        maps.append(last if self._is_map else last._replace(inputs=self.elements, outputs=tuple(results)))
        made = {x for task in maps for x in task.outputs}
        read = dict.fromkeys(x for task in maps for x in task.inputs if x not in made)
        inputs = operands_within(program, list(read), self._room - len(self._results))
        if not self._is_map:  # its first operand decides which way it walks
            largest = max(inputs, key=lambda x: program.specs[x].size)
            inputs.sort(key=lambda x: x != largest)
        expression = joined(program, maps, inputs, results)
        if isinstance(last.form, Reduced):
            form = dataclasses.replace(last.form, expression=expression)
            return last._replace(names=names, form=form, inputs=(*inputs, *last.inputs[len(self.elements) :]))
        return Task(names, Mapped(expression), tuple(inputs), tuple(results))


def fuse_maps(program: Program) -> None:
    """Work backward, and put each map off until the first kernel that reads it, or one just before that.

    Whatever else reads it comes later still, so the order stays sound.
    """
    end = len(program.tasks)
    # For each value, the places where it is read, and the kernel there if that could compute it instead.
    readers: defaultdict[int, dict[int, _Kernel | None]] = defaultdict(dict)
    readers.update({x: {end: None} for x in program.outputs})
    # The nearest map of each shape and device, with only maps and views before it.
    neighbours: dict[Any, _Kernel] = {}
    placed: list[_Kernel | Task] = []
    for at, task in reversed(list(enumerate(program.tasks))):
        kernel, fusible = None, len(task.inputs)
        if isinstance(task.form, Mapped):
            spec = program.specs[task.outputs[0]]
            kernel = _host(task, readers, neighbours.get(domain := (spec.shape, spec.device.name)))
            if kernel is None:
                kernel = neighbours[domain] = _Kernel(
                    program, task, at, [x for x in task.outputs if readers[x]]
                )
                placed.append(kernel)
        else:
            if isinstance(task.form, Reduced) and not program.is_exact:  # its order follows the strides
                kernel = _Kernel(program, task, at, [])
                fusible = len(kernel.elements)
            if not isinstance(task.form, Viewed):
                neighbours.clear()
            placed.append(kernel or task)
        for x in task.inputs[fusible:]:
            readers[x][at] = None
        for x in task.inputs[:fusible]:
            readers[x].setdefault(kernel.place if kernel else at, kernel)
    program.tasks = [x.task() if isinstance(x, _Kernel) else x for x in reversed(placed)]


def _host(
    task: Task, readers: dict[int, dict[int, _Kernel | None]], neighbour: _Kernel | None
) -> _Kernel | None:
    """Return the kernel that has taken the map, if any has."""
    first = min(place for x in task.outputs for place in readers[x])
    there = [readers[x][first] for x in task.outputs if first in readers[x]]
    reader = there[0] if all(there) else None
    for kernel in (reader, neighbour if neighbour and neighbour.place < first else None):
        if kernel and kernel.take(task, [x for x in task.outputs if readers[x].keys() - {kernel.place}]):
            return kernel
    return None
