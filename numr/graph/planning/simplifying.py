"""Removing work that is dead, repeated or constant, and adding the copies that keep results apart."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable

from numr.core.array import Array
from numr.graph.interpreter import run_node
from numr.graph.planning.forms import Filling, Mapped, Viewed, Written
from numr.graph.planning.program import Program, Task, bytes_of
from numr.graph.planning.writes import is_place
from numr.ops.casting import cast_expression
from numr.ops.views import BROADCAST, RESHAPE


def remove_dead(program: Program) -> None:
    needed, kept = set(program.outputs), []
    for task in reversed(program.tasks):
        if not needed.isdisjoint(task.outputs) or task.may_report:
            needed.update(task.inputs)
            kept.append(task)
    program.tasks = kept[::-1]
    program.constants = {number: x for number, x in program.constants.items() if number in needed}


def remove_repeats(program: Program) -> None:
    """Fold constants too, and drop what only copies a value that is row-major already."""
    firsts: dict[Hashable, int] = {}
    same = _equal_numbers(program, program.constants, firsts)
    seen: dict[Hashable, Task] = {}
    filled: set[int] = set()
    makers: dict[int, Task] = {}
    kept = []
    for recorded in program.tasks:
        task = recorded._replace(inputs=tuple(same.get(x, x) for x in recorded.inputs))
        if _fold(program, task):
            same.update(_equal_numbers(program, task.outputs, firsts))
            continue
        if _changes_nothing(program, task, makers) or (
            task.inputs[0] in filled and (is_copy(program, task) or _puts_back(program, task, makers))
        ):
            same[task.outputs[0]] = task.inputs[0]
        elif (first := seen.setdefault(_key(task), task)) is not task:
            same.update(zip(task.outputs, first.outputs, strict=True))
        else:
            kept.append(task)
            makers.update(dict.fromkeys(task.outputs, task))
            filled.update(task.outputs if isinstance(task.form, Filling) else ())
    program.tasks, program.outputs = kept, [same.get(x, x) for x in program.outputs]


def remove_copies(program: Program) -> None:
    """Drop the copies of what other passes have made row-major."""
    filled, same, kept = program.memories()[1], dict[int, int](), []
    for recorded in program.tasks:
        task = recorded._replace(inputs=tuple(same.get(x, x) for x in recorded.inputs))
        if task.inputs[0] in filled and is_copy(program, task):
            same[task.outputs[0]] = task.inputs[0]
        else:
            kept.append(task)
    program.tasks, program.outputs = kept, [same.get(x, x) for x in program.outputs]


def _key(task: Task) -> Hashable:
    assert task.node
    op, options = task.node[:2]
    return op, repr(options) if isinstance(task.form, Viewed) else options, task.inputs  # slices have no hash


def _equal_numbers(program: Program, constants: Iterable[int], firsts: dict[Hashable, int]) -> dict[int, int]:
    """Return, for each 0-d constant, the first that has its type and its bits."""
    same = {}
    for number in constants:
        x = program.constants[number]
        if not x.shape and can_read(x):
            bits = program.numbers[number] = x.tobytes()
            weak_kind = getattr(program.specs[number], "kind", None)
            same[number] = firsts.setdefault((x.dtype.name, x.device.name, weak_kind, bits), number)
    return same


def can_read(constant: Array) -> bool:
    """A device that is capturing cannot be read."""
    return not getattr(getattr(constant.device._unwrapped, "runtime", None), "is_recording", False)


def shrink_constants(program: Program) -> None:
    """Give maps one number in place of a constant that only repeats it."""
    elements = {}
    for value, x in list(program.constants.items()):
        if x.shape and x.size and _bytes_held(x) == x.itemsize:
            elements[value] = number = program.fresh(value, ())
            program.constants[number] = x[(*[0] * x.ndim, ...)]
    same = _equal_numbers(program, program.constants, {})
    program.repeated = {value: same.get(number, number) for value, number in elements.items()}
    for at, task in enumerate(program.tasks):
        if isinstance(task.form, Mapped):
            program.tasks[at] = task._replace(inputs=tuple(program.repeated.get(x, x) for x in task.inputs))


def _fold(program: Program, task: Task) -> bool:
    """Run the task now, if it reads only constants and makes nothing larger than they are."""
    if not all(x in program.constants for x in task.inputs) or task.may_report:
        return False
    operands = [program.constants[x] for x in task.inputs]
    made = sum(map(bytes_of, program.specs_of(task.outputs)))
    if made > sum(map(_bytes_held, operands)) and not isinstance(task.form, Viewed):
        return False
    assert task.node
    program.constants.update(zip(task.outputs, run_node(task.node, operands), strict=True))
    return True


def _bytes_held(x: Array) -> int:
    return x.itemsize * math.prod(length for length, stride in zip(x.shape, x.strides, strict=True) if stride)


def is_copy(program: Program, task: Task) -> bool:
    if not isinstance(task.form, Mapped) or (len(task.inputs), len(task.outputs)) != (1, 1):
        return False
    body = task.form.expression.body
    return body.results == body.parameters and program.are_alike(task.inputs[0], task.outputs[0])


def _changes_nothing(program: Program, task: Task, makers: dict[int, Task]) -> bool:
    """Return whether it is a view in the same shape, or a copy of one element of an input."""
    source = task.inputs[0]
    if isinstance(task.form, Viewed):
        return task.form.view in (BROADCAST, RESHAPE) and program.are_alike(source, task.outputs[0])
    if program.specs[source].shape or not is_copy(program, task):
        return False
    while source in makers and isinstance(makers[source].form, Viewed):
        (source,) = makers[source].inputs
    return source in program.inputs


def _puts_back(program: Program, task: Task, makers: dict[int, Task]) -> bool:
    """Python ends `y[1:] += x` by assigning the view to itself."""
    if not isinstance(task.form, Written):
        return False
    base, value = task.inputs
    if value in makers and is_copy(program, makers[value]):
        (value,) = makers[value].inputs
    return is_place(program, value, base, task.form.steps, makers)


def _copy(program: Program, source: int) -> Task:
    dtype = program.specs[source].dtype
    return Task(("copy",), Mapped(cast_expression(dtype, dtype)), (source,), (program.fresh(source),))


def separate_outputs(program: Program) -> None:
    """Give each output the whole of some memory that the call makes, and that no other output has."""
    (bases, filled), makers, claimed = program.memories(), program.makers(), set()
    for at, x in enumerate(program.outputs):
        base = bases.get(x, x)
        if base in makers and base not in claimed and (x == base or x in filled):
            claimed.add(base)
        else:
            program.tasks.append(copy := _copy(program, x))
            program.outputs[at] = copy.outputs[0]


def separate_writes(program: Program) -> None:
    """Copy a value that is written into its own array, or else the whole array would have to be copied."""
    bases, tasks = program.memories()[0], []
    for task in program.tasks:
        if isinstance(task.form, Written):
            base, value = task.inputs
            if bases.get(value, value) == bases.get(base, base):
                tasks.append(copy := _copy(program, value))
                task = task._replace(inputs=(base, *copy.outputs))
        tasks.append(task)
    program.tasks = tasks


def save_overwritten(program: Program) -> None:
    """Copy the small views that outlive a write to their array, or else the write would copy all of that.

    The gradient of a recurrence reads an old row of every version.
    """
    bases, end = program.memories()[0], len(program.tasks)
    last_reads = {x: at for at, task in enumerate(program.tasks) for x in task.inputs}
    last_reads.update(dict.fromkeys(program.outputs, end))
    views: defaultdict[int, list[int]] = defaultdict(list)
    saved, tasks = dict[int, int](), list[Task]()
    for at, task in enumerate(program.tasks):
        if isinstance(task.form, Viewed):
            views[bases[task.outputs[0]]] += task.outputs
        elif isinstance(task.form, Written) and last_reads[base := task.inputs[0]] == at:
            later = [x for x in views.pop(base, ()) if last_reads.get(x, at) > at]
            if 2 * sum(map(bytes_of, program.specs_of(later))) <= bytes_of(program.specs[base]):
                tasks += (copies := [_copy(program, x) for x in later])
                saved.update((copy.inputs[0], copy.outputs[0]) for copy in copies)
        tasks.append(task._replace(inputs=tuple(saved.get(x, x) for x in task.inputs)))
    program.tasks = tasks
