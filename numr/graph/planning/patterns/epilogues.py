"""The maps after a convolution or a batch norm become its last stage, so its own result is never stored."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from numr import ops
from numr.contract import compute_dtype
from numr.core.array import Array
from numr.core.shapes import Shape
from numr.graph.planning import fusing
from numr.graph.planning.forms import Launched, Mapped, Viewed
from numr.graph.planning.patterns.digits import Selection, in_order, rearranges, regrouped, reshaped, selected
from numr.graph.planning.patterns.rewriting import Rewriter, op_of, options_of
from numr.graph.planning.program import Program, Task
from numr.graph.planning.simplifying import is_copy
from numr.ops.casting import cast_expression
from numr.ops.manipulation.windows import WINDOWS
from numr.ops.normalizing import BATCH_NORM_TRAINING
from numr.ops.windows.convolution import CONVOLVE_IMAGES, CONVOLVE_TRANSPOSED

#: Enough for a bias, a batch norm's three and a residual.
_MOST_EXTRAS = 5


class _Link(NamedTuple):
    """A view or a map that alone reads the link before it."""

    task: Task
    #: Its operand that comes from the convolution.
    source: int
    #: Where its elements lie in the convolution's result.
    selection: Selection


def _can_finish(program: Program, task: Task | None, value: int) -> bool:
    is_map = task is not None and isinstance(task.form, Mapped) and len(task.outputs) == 1
    return bool(task and is_map and program.are_alike(value, task.outputs[0]))


def _length(tasks: Sequence[Task]) -> int:
    return sum(fusing.length_of(x.form.expression) for x in tasks if isinstance(x.form, Mapped))


def finish_convolutions(program: Program) -> None:
    """The maps may see the result through reshapes and transposes. Their other operands are turned back."""
    convolutions = [
        task
        for task in program.tasks
        if op_of(task) in (CONVOLVE_IMAGES, CONVOLVE_TRANSPOSED) and isinstance(task.form, Launched)
    ]
    if not convolutions:
        return
    rewriter, replaced = Rewriter(program), dict[tuple[int, ...], list[Task]]()
    for task in reversed(convolutions):
        if chain := _worthwhile(program, _chain(rewriter, task, replaced)):
            replaced.update((x.outputs, []) for x in (task, *(link.task for link in chain)))
            replaced[chain[-1].task.outputs] = _finished(rewriter, task, chain)
    rewriter.replace(lambda _, task: replaced.get(task.outputs))


def _chain(rewriter: Rewriter, convolution: Task, taken: dict[tuple[int, ...], list[Task]]) -> list[_Link]:
    program, chain, (value,) = rewriter.program, list[_Link](), convolution.outputs
    selection: Selection | None = Selection.whole(program.specs[value].shape)
    extras, size = len(convolution.inputs) - 2, program.specs[value].size
    while selection and (task := rewriter.only_reader(value)) and task.outputs not in taken:
        if isinstance(task.form, Viewed):
            keeps_all = task.form.view is not WINDOWS and program.specs[task.outputs[0]].size == size
            selection = selection.after(task) if keeps_all and rearranges(program, task) else None
        else:
            extras += len({*task.inputs} - {value, *program.numbers})
            is_short = _length([task, *(x.task for x in chain)]) <= fusing.LONGEST_EPILOGUE
            selection = selection if _can_finish(program, task, value) and is_short else None
        if selection is None or extras > _MOST_EXTRAS:
            break
        chain.append(_Link(task, value, selection))
        (value,) = task.outputs
    return chain


def _worthwhile(program: Program, chain: list[_Link]) -> list[_Link]:
    """Cut the chain where it last computes, or comes back to the convolution's own order."""
    for end in range(len(chain), 0, -1):
        task, _, selection = chain[end - 1]
        is_map = isinstance(task.form, Mapped)
        returns = selection.is_in_order() and (
            is_map or (end > 1 and not chain[end - 2].selection.is_in_order())
        )
        if returns or (is_map and not is_copy(program, task)):
            return chain[:end]
    return []


def _finished(rewriter: Rewriter, convolution: Task, chain: list[_Link]) -> list[Task]:
    program, options, (own,) = rewriter.program, options_of(convolution), convolution.outputs
    operands, extras, shape = convolution.inputs[:2], convolution.inputs[2:], program.specs[own].shape
    dtype = program.specs[operands[0]].dtype
    sums = program.fresh(own, dtype=compute_dtype(dtype))
    first = options.epilogue or cast_expression(compute_dtype(dtype), dtype)
    maps, tasks = [Task((), Mapped(first), (sums, *extras), (own,))], list[Task]()
    for task, source, selection in chain:
        if isinstance(task.form, Mapped) and not is_copy(program, task):
            turned = {source: maps[-1].outputs[0]}
            for x in dict.fromkeys(x for x in task.inputs if x != source and program.specs[x].shape):
                views, (turned[x],) = rewriter.recorded(partial(_turned_back, selection, shape), [x])
                tasks += views
            maps.append(task._replace(inputs=tuple(turned.get(x, x) for x in task.inputs)))
    made = {sums, *(x.outputs[0] for x in maps)}
    read = dict.fromkeys(x for task in maps for x in task.inputs if x not in made)
    extras = tuple(fusing.operands_within(program, list(read), _MOST_EXTRAS))
    if maps[1:]:
        options = options._replace(epilogue=fusing.joined(program, maps, (sums, *extras), maps[-1].outputs))
    last, _, selection = chain[-1]
    is_direct = selection.is_in_order() and program.are_alike(own, last.outputs[0])
    result = last.outputs if is_direct else (program.fresh(own),)
    names = convolution.names + tuple(name for task in maps for name in task.names)
    tasks.append(
        rewriter.task(op_of(convolution), options, (*operands, *extras), result)._replace(names=names)
    )
    if is_direct:
        return tasks
    arranged = partial(_arranged, selection, program.specs[last.outputs[0]].shape)
    return tasks + rewriter.recorded(arranged, result, last.outputs)[0]


def _arranged(selection: Selection, shape: Shape, y: Array) -> Array:
    return (
        y.reshape(shape) if selection.is_in_order() else reshaped(selected(y, selection.digits).copy(), shape)
    )


def _turned_back(selection: Selection, shape: Shape, x: Array) -> Array:
    """Return an operand that broadcasts to the selection, as one that broadcasts to its source's shape."""
    digits, own = selection.digits, (1,) * (len(selection.axes) - x.ndim) + x.shape
    given = [
        digit.length if n > 1 else 1 for n, axis in zip(own, selection.axes, strict=True) for digit in axis
    ]
    varying = {digit.axis for digit, n in zip(digits, given, strict=True) if n > 1}
    lengths = [digit.length if digit.axis in varying else 1 for digit in digits]
    if lengths != given:
        x = ops.broadcast_to(x.reshape(given), lengths)
    order = in_order(digits, range(len(digits)))
    kept = [at for at in range(len(digits)) if lengths[at] > 1]
    groups = [[at for at in order if at in kept and digits[at].axis == axis] for axis in range(len(shape))]
    while len(groups) > x.ndim and not groups[0]:
        del groups[0]
    return regrouped(x, kept, groups, dict(enumerate(lengths)))


def finish_batch_norms(program: Program) -> None:
    """The kernel takes a map of the result alone, such as an activation."""
    norms = [x for x in program.tasks if op_of(x) is BATCH_NORM_TRAINING]
    if not norms:
        return
    rewriter, replaced = Rewriter(program), dict[tuple[int, ...], list[Task]]()
    for norm in norms:
        result, *statistics = norm.outputs
        task = rewriter.only_reader(result)
        if not (task and _can_finish(program, task, result) and _length([task]) <= fusing.LONGEST_EPILOGUE):
            continue
        if {*task.inputs} - {*program.numbers} == {result}:
            options = options_of(norm)._replace(
                epilogue=fusing.joined(program, [task], [result], task.outputs)
            )
            fused = rewriter.task(op_of(norm), options, norm.inputs, (*task.outputs, *statistics))
            replaced.update({norm.outputs: [fused._replace(names=norm.names + task.names)], task.outputs: []})
    rewriter.replace(lambda _, task: replaced.get(task.outputs))
