"""Maxima and means of windows, or of the blocks that a reshape makes, become poolings."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from numr.core.apply import apply
from numr.core.array import Array
from numr.core.primitives.pooling import Pooling
from numr.core.shapes import Shape
from numr.graph.planning.forms import Reduced
from numr.graph.planning.patterns.digits import Digit, Selection, cut, reach, rearranges, run_of, selected
from numr.graph.planning.patterns.padding import without_padding
from numr.graph.planning.patterns.rewriting import Rewriter, op_of, options_of
from numr.graph.planning.program import Program, Task
from numr.ops.manipulation.windows import WINDOWS
from numr.ops.reductions.extremes import MAX
from numr.ops.reductions.statistics import MEAN
from numr.ops.views import RESHAPE, TRANSPOSE
from numr.ops.windows.pooling import AVERAGE_POOL, MAX_POOL

_POOLS = {MAX: MAX_POOL, MEAN: AVERAGE_POOL}
#: The kernels put the windows of a row in the lanes of a vector. With fewer, a reduction does as well.
_FEWEST_ACROSS = 3


class _Windows(NamedTuple):
    source: int
    result: Selection
    #: The digits that were reduced.
    taps: list[Digit]


def find_poolings(program: Program) -> bool:
    return any(op_of(task) in _POOLS for task in program.tasks) and Rewriter(program).replace(_pooling)


def _is_plain(program: Program, task: Task) -> bool:
    """Return whether it is a reduction of floats with no mask, no initial value and no other dtype."""
    source, result = program.specs[task.inputs[0]], program.specs[task.outputs[0]]
    return (
        len(task.inputs) == 1
        and source.dtype is result.dtype
        and source.dtype.kind == "f"
        and source.size > 0
    )


def _pooling(rewriter: Rewriter, task: Task) -> list[Task] | None:
    if op_of(task) not in _POOLS or not _is_plain(rewriter.program, task):
        return None
    for windows in _candidates(rewriter, task):
        padded = without_padding(rewriter, windows.source, -math.inf if op_of(task) is MAX else 0.0)
        for value, before in (
            *([padded] if padded else ()),
            (windows.source, (0,) * len(windows.result.starts)),
        ):
            if tasks := _rewritten(rewriter, task, windows, value, before):
                return tasks
    return None


def _candidates(rewriter: Rewriter, last: Task) -> Iterator[_Windows]:
    """Yield what the reduction does to each array that a view behind it cuts up, from the furthest."""
    program, chain = rewriter.program, [last]
    while maker := rewriter.makers.get(chain[0].inputs[0]):
        is_earlier_stage = rewriter.made_by(maker.outputs[0], [op_of(last)]) and _is_plain(program, maker)
        if not (is_earlier_stage or rearranges(program, maker)):
            break
        chain.insert(0, maker)
    for at, task in enumerate(chain):
        if op_of(task) in (WINDOWS, RESHAPE) and (windows := _followed(program, chain[at:])):
            yield windows
        if op_of(task) is TRANSPOSE:  # what comes later would have to be copied for the kernel
            return


def _followed(program: Program, chain: list[Task]) -> _Windows | None:
    (source,), taps = chain[0].inputs, list[Digit]()
    selection = Selection.whole(program.specs[source].shape)
    for task in chain:
        if isinstance(task.form, Reduced):
            reduced, keeps = task.form.axes, options_of(task)[1]
            taps += (x for axis in reduced for x in selection.axes[axis])
            axes = (
                () if at in reduced else x
                for at, x in enumerate(selection.axes)
                if keeps or at not in reduced
            )
            selection = selection._replace(axes=tuple(axes))
        elif (op_of(task) is WINDOWS and taps) or (following := selection.after(task)) is None:
            return None
        else:
            selection = following
    return _Windows(source, selection, taps)


class _Axis(NamedTuple):
    """How windows lie along an axis. The first four are as in a `Pooling`."""

    size: int
    stride: int
    padding: int
    dilation: int
    windows: int
    #: Of the array that is pooled.
    part: slice


_ONE_ROW = _Axis(1, 1, 0, 1, 1, slice(None))


def _axis(windows: _Windows, axis: int, length: int, before: int, is_pooled: bool) -> _Axis | None:
    """The array that is to be pooled has this length, and starts so far into the windows' source."""
    position, tap = run_of(windows.result.digits, axis), run_of(windows.taps, axis)
    if position is None or tap is None:
        return None
    start = windows.result.starts[axis] - before
    stop, padding = start + reach(position, tap), max(-start, 0)
    if not is_pooled:
        is_plain = tap.length == 1 and not padding and stop <= length
        return _ONE_ROW._replace(part=slice(start, stop, position.step)) if is_plain else None
    # A pooling pads both ends alike, so it may have windows too many unless the end is cut.
    has_more = length + padding - stop >= position.step
    if 2 * padding > tap.length or stop - length > padding or (padding and (has_more or tap.step > 1)):
        return None
    part = slice(max(start, 0), stop if has_more else length)
    return _Axis(tap.length, position.step, padding, tap.step, position.length, part)


def _is_quicker(down: _Axis, across: _Axis) -> bool:
    """A reduction does well on short rows that follow one another, and along any axis but the last."""
    are_rows = down.size == 1 and across.size == across.stride
    return across.size > 1 and across.windows >= _FEWEST_ACROSS and not are_rows


def _rewritten(
    rewriter: Rewriter, last: Task, windows: _Windows, value: int, before: Shape
) -> list[Task] | None:
    program, op = rewriter.program, _POOLS[op_of(last)]
    shape, result = program.specs[value].shape, program.specs[last.outputs[0]].shape
    found = (_axis(windows, at, length, before[at], at >= len(shape) - 2) for at, length in enumerate(shape))
    axes = [x for x in found if x]
    if not axes or len(axes) < len(shape):
        return None
    down, across = [_ONE_ROW, *axes][-2:]
    size, stride, padding, dilation = zip(down[:4], across[:4], strict=True)
    pooling = Pooling(size, stride, padding, dilation)
    if not _is_quicker(down, across) or (op is AVERAGE_POOL and max(pooling.dilation) > 1):
        return None

    def pool(x: Array) -> Array:
        x = cut(x, [axis.part for axis in axes])
        return selected(apply(op, pooling, x if x.ndim > 1 else x[None]), windows.result.digits).reshape(
            result
        )

    tasks, _ = rewriter.recorded(pool, [value], last.outputs)
    return tasks if all(_has_kernel(program, x) for x in tasks if op_of(x) is op) else None


def _has_kernel(program: Program, pool: Task) -> bool:
    """Without one, a pooling is the very reduction that it would replace."""
    inputs, outputs = program.specs_of(pool.inputs), program.specs_of(pool.outputs)
    return op_of(pool).prepare(inputs[0].device._unwrapped, options_of(pool), inputs, outputs) is not None
