"""Applying the row exchanges of LU."""

from __future__ import annotations

from numr.contract import DType, int32
from numr.cuda.jit import (
    Arguments,
    Variable,
    barrier,
    block_index,
    block_size,
    convert,
    global_index,
    leave_if,
    loop,
    maximum,
    minimum,
    thread_index,
    when,
)
from numr.cuda.kernels.dense.pivots import (
    exchanged,
)


def move_rows(given: Arguments, dtype: DType, breadth: int, most_steps: int) -> None:
    """Make all of a panel's exchanges at once, in `breadth` columns to a block."""
    a, moves, columns, (steps, offset) = (
        given.stack(dtype),
        given.pointer(int32),
        given.integer(),
        given.integers(2, int32),
    )
    number, part = given.divisor().divmod(block_index())
    at, lines = part * breadth + thread_index() % breadth, block_size() // breadth
    column, moved = a.matrix(number).from_(offset, at), []
    for first in range(0, most_steps, lines):
        row = first + thread_index() // breadth
        pair, is_inside = moves + 2 * (number * steps + row), (row < steps) & (at < columns)
        origin, destination = pair.get(0, is_inside, row), pair.get(1, is_inside, row)
        for is_moved, source, target in (
            (origin != row, origin, row),
            (is_inside & (destination >= steps), row, destination),
        ):
            moved.append((is_moved, target, column.at(source, 0).get(0, is_moved)))
    barrier()
    for is_moved, target, x in moved:
        with when(is_moved):
            column[target, 0] = x


def trace_rows(given: Arguments) -> None:
    """Find where each row came from, by undoing the swaps. One that is out of range gives an odd status."""
    swaps, origins, status = given.stack(int32), given.pointer(int32), given.status()
    size, order, at = given.integer(), given.divisor(), global_index()
    leave_if(at >= size)
    number, row = order.divmod(at)
    own, rows, origin = swaps.matrix(number), convert(order.value, int32), Variable(convert(row, int32))
    for step in loop(rows - 1, -1, -1, unroll=16):
        origin.value = exchanged(origin.value, step, own[step, 0])
    with when((own[row, 0] < 0) | (own[row, 0] >= rows)):
        status.report_least(1 + 2 * number * rows)
    origins[at] = minimum(maximum(origin.value, 0), rows - 1)


def take_rows(given: Arguments, dtype: DType) -> None:
    source, target, origins = given.stack(dtype), given.pointer(dtype), given.pointer(int32)
    size, columns, rows, at = given.integer(), given.divisor(), given.divisor(), global_index()
    leave_if(at >= size)
    line, column = columns.divmod(at)
    target[at] = source.matrix(rows.divmod(line)[0])[origins[line], column]
