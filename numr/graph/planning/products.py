"""Making a product in the layout in which it is read, and finishing its sums by the map that reads it."""

from __future__ import annotations

from numr.graph.planning.forms import Mapped, Multiplied, Viewed
from numr.graph.planning.fusing import LONGEST_EPILOGUE, joined, length_of, operands_within
from numr.graph.planning.program import Program, Task
from numr.ops.views import TRANSPOSE

_MOST_EXTRAS = 4
#: A thinner product has routes of its own, which take no epilogue.
_LEAST_SIDE = 16


def turn_products(program: Program) -> None:
    """Turn `(a @ b).T`, which is the gradient of a transposed weight, into `b.T @ a.T`."""
    makers, readers = program.makers(), program.readers()
    turned: dict[int, Task] = {}
    for task in program.tasks:
        if isinstance(task.form, Viewed) and task.form.view is TRANSPOSE:
            (value,), ndim = task.inputs, len(task.form.options)
            is_alone = readers[value] == 1 and value in makers
            if is_alone and task.form.options == _swapping(ndim) and _is_plain(program, makers[value]):
                turned[value] = task
    tasks, passed = list[Task](), {task.outputs for task in turned.values()}
    for task in program.tasks:
        if view := turned.get(task.outputs[0]):
            factors = [_transposed(program, x, tasks) for x in task.inputs[::-1]]
            tasks.append(Task(task.names, task.form, tuple(factors), view.outputs))
        elif task.outputs not in passed:
            tasks.append(task)
    program.tasks = tasks


def _swapping(ndim: int) -> tuple[int, ...]:
    return (*range(ndim - 2), ndim - 1, ndim - 2)


def _transposed(program: Program, value: int, tasks: list[Task]) -> int:
    """Return the value with its matrices transposed, after adding a task for that."""
    shape = program.specs[value].shape
    axes = _swapping(len(shape))
    result = program.fresh(value, tuple(shape[axis] for axis in axes))
    tasks.append(Task((TRANSPOSE.name,), Viewed(TRANSPOSE, axes), (value,), (result,)))
    return result


def _is_of_floats(program: Program, task: Task) -> bool:
    """Return whether it is a product of matrices whose result has the real dtype of its sums."""
    if not isinstance(task.form, Multiplied):
        return False
    dtype, semiring, _ = task.form.contraction
    are_matrices = all(x.ndim > 1 and x.size for x in program.specs_of(task.inputs[:2]))
    is_usual = semiring == "plus_times" and dtype.kind == "f"
    return is_usual and are_matrices and program.specs[task.outputs[0]].dtype is dtype


def _is_plain(program: Program, task: Task) -> bool:
    return _is_of_floats(program, task) and len(task.inputs) == 2


def fuse_epilogues(program: Program) -> None:
    """Put off a product until the one map that reads it, which then finishes its sums."""
    makers, readers, absorbed = program.makers(), program.readers(), set[int]()
    for at, task in enumerate(program.tasks):
        if not isinstance(task.form, Mapped) or len(task.outputs) > 1:
            continue
        sums = (x for x in task.inputs if readers[x] == 1 and program.are_alike(x, task.outputs[0]))
        total = next((x for x in sums if x in makers and _takes_epilogue(program, makers[x])), None)
        if total is not None and (fused := _finished(program, makers[total], task)):
            program.tasks[at] = fused
            absorbed.add(total)
    program.tasks = [task for task in program.tasks if task.outputs[0] not in absorbed]


def _takes_epilogue(program: Program, task: Task) -> bool:
    return _is_of_floats(program, task) and min(program.specs[task.outputs[0]].shape[-2:]) >= _LEAST_SIDE


def _finished(program: Program, product: Task, last: Task) -> Task | None:
    assert isinstance(product.form, Multiplied)
    assert isinstance(last.form, Mapped)
    contraction, (total,), maps = product.form.contraction, product.outputs, [last]
    length = length_of(last.form.expression)
    if contraction.epilogue:
        total, length = program.fresh(total), length + length_of(contraction.epilogue)
        maps.insert(0, Task((), Mapped(contraction.epilogue), (total, *product.inputs[2:]), product.outputs))
    operands = dict.fromkeys(x for task in maps for x in task.inputs if x not in (total, *product.outputs))
    extras = operands_within(program, list(operands), _MOST_EXTRAS)
    if len(extras) > _MOST_EXTRAS or length > LONGEST_EPILOGUE:
        return None
    form = Multiplied(contraction._replace(epilogue=joined(program, maps, (total, *extras), last.outputs)))
    return Task(product.names + last.names, form, (*product.inputs[:2], *extras), last.outputs)
