"""The frame of every routine that puts one matrix in each lane.

A routine is a staged body, `body(group, *options, *inputs, *outputs)`. It reads the inputs into lanes,
computes, says which lanes failed, and writes the outputs. No lane may depend on another: a branch
may only skip work that would change no bit.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numr.contract import DType, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, Variable, loop, when
from numr.cpu.lanes.matrices import Lanes, lesser, span, span_down
from numr.cpu.lanes.moving import WIDEST_SPAN, Layout, gather_rows, gather_strided, scatter_rows
from numr.cpu.lanes.numbers import choose, from_parts, greater
from numr.cpu.lanes.runs import SHORTEST_RUN, for_each_run, locate, product_of
from numr.cpu.simd import (
    any_lane,
    as_pointer,
    as_reals,
    cast,
    holds_complex,
    lanes_of,
    select,
    size_of,
    splat,
)

#: How many matrices a body may read or take.
_MOST_MATRICES = 10


@dataclass(frozen=True)
class Stack:
    """An operand, and the shape of each matrix in it. A vector is a column, and a number is 1 x 1."""

    tensor: Tensor
    rows: Any
    columns: Any
    #: Where an input's matrices begin.
    offsets: Pointer | None = None


def _stack(tensor: Tensor, start: Any, offsets: Pointer | None = None) -> Stack:
    """Return the stack whose matrices have the axes from `start` on."""
    second = lesser(start + 1, tensor.ndim)
    return Stack(
        tensor,
        product_of(tensor.shape, start, second),
        product_of(tensor.shape, second, tensor.ndim),
        offsets,
    )


def _first_matrix_axis(tensor: Tensor) -> Any:
    return greater(tensor.ndim - 2, 0)


class Group:
    """The matrices in hand. Spare lanes of the last group repeat its last matrix."""

    def __init__(
        self, memory: Pointer, lanes: int, place: tuple[Any, Any, Any], lenient: Any, status: Variable
    ) -> None:
        self.lanes = lanes
        self._free, self._taken = memory, 0
        self._first, self._within_run, self._count = place
        self._lenient, self._status = lenient, status
        self._failed: Any = None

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
        is_plain = ((rows == 1) | (row_stride == columns * matrix.parts)) & (
            (columns == 1) | (column_stride == matrix.parts)
        )
        with when(is_plain):
            gather_rows(matrix.data, source, offsets, matrix.size * matrix.parts, self.lanes)
        with when(~is_plain):
            layout = Layout(rows, columns, matrix.parts, row_stride, column_stride)
            gather_strided(matrix.data, source, offsets, layout, self.lanes)
        return matrix

    def report(self, failed: Any, detail: Any, details: Any) -> None:
        """Give the lanes of the mask `failed` the status `1 + matrix * details + detail`, or NaN if lenient.

        Call it once, before any `write`. `detail` is a vector of whole numbers, which may be held as reals.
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
        target = as_reals(stack.tensor.data + self._first * size)
        scatter_rows(target, matrix.data, size * matrix.parts, self._count, self.lanes)

    def write_integers(self, stack: Stack, matrix: Lanes) -> None:
        """As `write`, for an integer output that is held as reals."""
        size = stack.rows * stack.columns
        for lane in span(0, self._count):
            for index in span(0, size):
                stack.tensor.data[(self._first + lane) * size + index] = matrix.at(index)[lane]


def lanes_entry(
    body: Callable[..., None],
    inputs: Sequence[DType],
    outputs: Sequence[DType],
    options: int = 0,
    registers: int = 1,
) -> Entry:
    """Return the entry that `lanes_launch` calls, whose body takes that many integer `options`.

    With two `registers` to a vector, twice as many matrices hide the latency of a chain of divisions.
    """

    def drive(scratch: Tensor, tuning: Tensor, work: Any, axes: Any, lenient: Any, *rest: Any) -> Any:
        settings, sources, targets = rest[:options], rest[options : -len(outputs)], rest[-len(outputs) :]
        largest = Variable(1)
        for tensor, start in [*((x, _first_matrix_axis(x)) for x in sources), *((x, axes) for x in targets)]:
            largest.value = greater(largest.value, product_of(tensor.shape, start, tensor.ndim))
        lanes = min(registers * lanes_of(as_reals(sources[0].data)), SHORTEST_RUN)
        # A transposition may overrun by one square.
        room = ((_MOST_MATRICES + WIDEST_SPAN) * largest.value + lanes) * (lanes * size_of(sources[0].data))
        count = product_of(targets[0].shape, 0, axes)

        def run(
            first: Any,
            count: Any,
            memory: Pointer,
            axes: Any,
            lenient: Any,
            settings: Any,
            sources: Any,
            targets: Any,
        ) -> Any:
            stacks = [
                *(
                    _stack(x, _first_matrix_axis(x), locate(x, targets[0].shape, axes, first, count))
                    for x in sources
                ),
                *(_stack(x, axes) for x in targets),
            ]
            status, reals = Variable(0), as_pointer(memory, as_reals(sources[0].data))
            with loop(0, count, lanes) as start:
                place = first + start, start, lesser(count - start, lanes)
                body(Group(reals, lanes, place, lenient, status), *settings, *stacks)
            return status.value

        return for_each_run(
            scratch, tuning, count, work, room, run, axes, lenient, settings, sources, targets
        )

    return Entry(drive, Scratch, int64, *[int] * (3 + options), *inputs, *outputs)
