"""The frame of every routine that puts one matrix in each lane.

A routine is a staged body, `body(group, *options, *inputs, *outputs)`. It reads the inputs into lanes,
computes, says which lanes failed, and writes the outputs. No lane may depend on another: a branch
may only skip work that would change no bit.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import and_
from typing import Any, Literal, TypeAlias

from numr.contract import DType, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, Variable, loop, when
from numr.cpu.lanes.matrices import Lanes, lesser, span, span_down
from numr.cpu.lanes.moving import WIDEST_SPAN, Layout, gather_rows, gather_strided, is_row_major, scatter_rows
from numr.cpu.lanes.numbers import choose, from_parts, greater
from numr.cpu.lanes.runs import SHORTEST_RUN, Run, for_each_run, product_of
from numr.cpu.lanes.sizes import ALONE, MOST_REALS_ALONE
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    any_lane,
    as_pointer,
    as_reals,
    cast,
    from_lanes,
    holds_complex,
    lanes_of,
    prefetch,
    select,
    size_of,
    skip_bytes,
    splat,
    stack_array,
)

#: The rows and columns of each operand, nothing if they are known only at run time, or `ALONE`.
Shapes: TypeAlias = tuple[tuple[int, int], ...] | Literal["alone"]

#: How many matrices a body may read or take.
_MOST_MATRICES = 12


@dataclass(frozen=True)
class Stack:
    """An operand, and the shape of each matrix in it. A vector is a column, and a number is 1 x 1."""

    tensor: Tensor
    rows: Any
    columns: Any
    #: Where an input's matrices begin.
    offsets: Pointer | None = None


def _stack(tensor: Tensor, start: Any = None) -> Stack:
    """Return the stack whose matrices have the axes from `start` on, or else the last two."""
    start = _first_matrix_axis(tensor) if start is None else start
    second = lesser(start + 1, tensor.ndim)
    return Stack(
        tensor, product_of(tensor.shape, start, second), product_of(tensor.shape, second, tensor.ndim)
    )


def _first_matrix_axis(tensor: Tensor) -> Any:
    return greater(tensor.ndim - 2, 0)


@dataclass
class Group:
    """The matrices in hand. Spare lanes of the last group repeat its last matrix."""

    lanes: int
    _stacks: list[Stack]
    _free: Pointer
    #: The number of the first matrix, in the stack and in its run, and how many there are.
    _first: Any
    _within_run: Any
    _count: Any
    _lenient: Any
    _status: Variable
    _taken: int = 0
    _failed: Any = None

    def take(self, rows: Any, columns: Any, is_complex: bool = False) -> Lanes:
        """Return a matrix to work in, with no more elements than the largest of an operand."""
        self._taken += 1
        if self._taken > _MOST_MATRICES:
            raise TypeError(f"a body has room for only {_MOST_MATRICES} matrices")
        matrix = Lanes(self._free, rows, columns, is_complex, self.lanes)
        self._free = matrix.at((rows, 0))
        return matrix

    def read(self, stack: Stack) -> Lanes:
        """Return a copy of an input's matrices."""
        tensor, rows, columns = stack.tensor, stack.rows, stack.columns
        matrix = self.take(rows, columns, holds_complex(tensor.data))
        source, offsets = as_reals(tensor.data), stack.offsets + self._within_run
        row_stride, column_stride = (
            tensor.strides[axis] // size_of(source) for axis in (_first_matrix_axis(tensor), tensor.ndim - 1)
        )
        layout = Layout(rows, columns, matrix.parts, row_stride, column_stride)
        is_plain = is_row_major(layout)
        with when(is_plain):
            gather_rows(matrix.data, source, offsets, matrix.size * matrix.parts, self.lanes)
        with when(~is_plain):
            gather_strided(matrix.data, source, offsets, layout, self.lanes)
        return matrix

    def read_integers(self, stack: Stack) -> Lanes:
        """Return a copy of an input's columns of integers, as reals."""
        tensor, column = stack.tensor, self.take(stack.rows, 1)
        offsets = stack.offsets + self._within_run
        starts = [skip_bytes(tensor.data, offsets[x]) for x in range(self.lanes)]
        stride = tensor.strides[tensor.ndim - 2] // size_of(tensor.data)
        for row in span(0, stack.rows):
            column[row] = cast(from_lanes([start[row * stride] for start in starts]), column.data)
        return column

    def prefetch_row(self, row: Any) -> None:
        """Ask for a row's share of the next group, so that memory works while this one is computed."""
        for stack in self._stacks:
            data, share = stack.tensor.data, stack.columns * self.lanes
            if stack.offsets is None:
                following = data + (self._first + self.lanes) * (stack.rows * stack.columns)
            else:
                following = skip_bytes(data, stack.offsets[self._within_run + self.lanes])
            with loop(row * share, (row + 1) * share, CACHE_LINE_BYTES // size_of(data)) as at:
                prefetch(following + at)

    def report(self, failed: Any, detail: Any, details: Any) -> None:
        """Give the lanes of the mask `failed` the status `1 + matrix * details + detail`, or NaN if lenient.

        Call it once, before any `write`. `detail` is a vector of whole numbers, which may be held as reals.
        A lane where it is negative always gives NaN.
        """
        self._failed = failed
        with when(any_lane(failed) & (self._lenient == 0) & (self._status.value == 0), likely=False):
            marked = select(failed, detail, -1)
            for lane in span_down(0, self._count):
                with when(marked[lane] >= 0):
                    self._status.value = 1 + (self._first + lane) * details + cast(marked[lane], int64)

    def write(self, stack: Stack, matrix: Lanes) -> None:
        """Store an output from the first elements of `matrix`, whose failed lanes become NaN."""
        size = stack.rows * stack.columns
        if self._failed is not None:
            with when(any_lane(self._failed), likely=False):
                unknown = from_parts([splat(math.nan, matrix.data, self.lanes)] * matrix.parts)
                for index in span(0, size):
                    matrix[index] = choose(self._failed, unknown, matrix[index])
        self._scatter(as_reals(stack.tensor.data + self._first * size), matrix, size * matrix.parts)

    def _scatter(self, target: Pointer, matrix: Lanes, reals: Any) -> None:
        scatter_rows(target, matrix.data, reals, self._count, self.lanes)

    def write_integers(self, stack: Stack, matrix: Lanes) -> None:
        """As `write`, for an integer output that is held as reals."""
        size = stack.rows * stack.columns
        for lane in span(0, self._count):
            for index in span(0, size):
                stack.tensor.data[(self._first + lane) * size + index] = matrix.at(index)[lane]


class _Single(Group):
    """One matrix, in vectors of one lane, so that nothing is transposed."""

    def read(self, stack: Stack) -> Lanes:
        tensor, source = stack.tensor, as_reals(stack.tensor.data)
        matrix = self.take(stack.rows, stack.columns, holds_complex(tensor.data))
        row_stride, column_stride = tensor.strides[0], tensor.strides[tensor.ndim - 1]
        with loop(0, stack.rows) as row, loop(0, stack.columns) as column:
            element = skip_bytes(source, row * row_stride + column * column_stride)
            matrix[row, column] = from_parts([element[part] for part in range(matrix.parts)])
        return matrix

    def prefetch_row(self, row: Any) -> None:
        """No group follows."""

    def _scatter(self, target: Pointer, matrix: Lanes, reals: Any) -> None:
        with loop(0, reals) as at:
            target[at] = matrix.data[at]


def lanes_entry(
    body: Callable[..., None],
    inputs: Sequence[DType],
    outputs: Sequence[DType],
    options: int = 0,
    registers: int = 1,
    shapes: Shapes = (),
    usual: Sequence[Shapes] = (),
) -> Entry:
    """Return the entry that `lanes_launch` calls, whose body takes that many integer `options`.

    With two `registers` to a vector, twice as many matrices hide the latency of a chain of divisions.
    Given `shapes`, the entry serves only those, and the body's loops unroll. Given `ALONE`, it is the entry
    that `alone` calls, which takes no options, and has an unrolled copy of the body for each of the `usual`.
    """
    if shapes == ALONE:
        return Entry(partial(_run_alone, body, usual), int, *inputs, *outputs)

    def drive(scratch: Tensor, tuning: Tensor, work: Any, axes: Any, lenient: Any, *rest: Any) -> Any:
        settings, sources, targets = rest[:options], rest[options : -len(outputs)], rest[-len(outputs) :]
        lanes = min(registers * lanes_of(as_reals(sources[0].data)), SHORTEST_RUN)
        stacks = [*map(_stack, sources), *(_stack(target, axes) for target in targets)]
        largest = reduce(greater, (stack.rows * stack.columns for stack in stacks))
        room = (_MOST_MATRICES + WIDEST_SPAN) * lanes * size_of(sources[0].data) * largest
        count, task = product_of(targets[0].shape, 0, axes), partial(_run, body, lanes, shapes)
        return for_each_run(
            scratch, tuning, count, work, room, task, (axes, lenient, *settings), sources, targets
        )

    return Entry(drive, Scratch, int64, *[int] * (3 + options), *inputs, *outputs)


def _run_alone(body: Callable[..., None], usual: Sequence[Shapes], lenient: Any, *tensors: Tensor) -> Any:
    stacks, status = [_stack(tensor, 0) for tensor in tensors], Variable(0)

    def run(operands: list[Stack]) -> None:
        memory = stack_array(as_reals(tensors[0].data), _MOST_MATRICES * MOST_REALS_ALONE)
        body(_Single(1, operands, memory, 0, 0, 1, lenient, status), *operands)

    is_done = Variable(False)
    for shapes in usual:
        fixed = _with_shapes(stacks, shapes)
        fits = [(x.rows == y.rows) & (x.columns == y.columns) for x, y in zip(stacks, fixed, strict=True)]
        with when(reduce(and_, fits)):
            run(fixed)
            is_done.value = True
    with when(~is_done.value):
        run(stacks)
    return status.value


def _with_shapes(stacks: list[Stack], shapes: Any) -> list[Stack]:
    return [replace(x, rows=rows, columns=columns) for x, (rows, columns) in zip(stacks, shapes, strict=True)]


def _run(
    body: Callable[..., None], lanes: int, shapes: Shapes, run: Run, settings: Any, sources: Any, targets: Any
) -> Any:
    axes, lenient, *options = settings
    stacks = [replace(_stack(x), offsets=run.locate(x, targets[0].shape, axes)) for x in sources]
    stacks += [_stack(target, axes) for target in targets]
    if shapes:
        stacks = _with_shapes(stacks, shapes)
    status, memory = Variable(0), as_pointer(run.memory, as_reals(sources[0].data))
    with loop(0, run.count, lanes) as start:
        count = lesser(run.count - start, lanes)
        body(
            Group(lanes, stacks, memory, run.first + start, start, count, lenient, status), *options, *stacks
        )
    return status.value
