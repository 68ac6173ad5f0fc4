"""LU of a panel too tall for strips: a launch to each column, with many blocks."""

from __future__ import annotations

from numr.contract import DType, int32
from numr.cuda.jit import (
    Arguments,
    Matrix,
    Value,
    Variables,
    block_index,
    block_reduce,
    block_size,
    constant,
    convert,
    fma,
    leave_if,
    loop,
    minimum,
    thread_index,
    warp_barrier,
    when,
    wide,
)
from numr.cuda.kernels.dense.pivots import (
    FAULTLESS,
    better,
    elimination_pivot,
    key_dtype,
    pivot_key,
)
from numr.cuda.kernels.dense.relay import is_last

#: A thread asks for so many rows before it needs the first.
_ROWS_IN_FLIGHT = 4


def lu_column(given: Arguments, dtype: DType, width: int) -> None:
    """Eliminate under the last pivot, and look for the next. The last block then exchanges the whole rows."""
    a, (counters, swaps, places) = given.stack(dtype), given.pointers([int32] * 3)
    keys = given.pointer(key_dtype(dtype))
    (rows, columns, steps, step, stop, span, eliminates), parts = given.integers(7), given.divisor()
    (number, part), thread = parts.divmod(block_index()), thread_index()
    matrix, top = a.matrix(number), step + part * span
    best = _eliminate(matrix, step, stop, top, minimum(top + span, rows), eliminates != 0, width)
    leave_if(step == stop)
    key, place = block_reduce(best.values, better)
    with when(thread == 0):
        keys[block_index()], places[block_index()] = key, place
    leave_if(~is_last(counters + number, convert(parts.value, int32)))
    for at in loop(number * parts.value + thread, (number + 1) * parts.value, block_size()):
        best.values = better(best.values, [keys[at], places[at]])
    _, chosen = block_reduce(best.values, better)
    with when(thread == 0):
        swaps[number * steps + step] = chosen
    _exchange(matrix, step, chosen, columns)


def _eliminate(
    matrix: Matrix, step: Value, stop: Value, top: Value, bottom: Value, is_updated: Value, width: int
) -> Variables:
    """A row's `width` lanes take its columns from `step` to `stop`. Return the thread's best next pivot."""
    column, line, lines = step + thread_index() % width, thread_index() // width, block_size() // width
    pivot = elimination_pivot(matrix.at(step - 1, step - 1).get(0, is_updated))
    upper = matrix.at(step - 1, column).get(0, is_updated & (column < stop))
    best = Variables([constant(key_dtype(upper.dtype), 0), constant(int32, FAULTLESS)])
    for first in loop(top, bottom, _ROWS_IN_FLIGHT * lines):
        rows = [first + at * lines + line for at in range(_ROWS_IN_FLIGHT)]
        heads = [matrix.at(x, step - 1).get(0, is_updated & (x < bottom)) for x in rows]
        entries = [matrix.at(x, column).get(0, (column < stop) & (x < bottom)) for x in rows]
        warp_barrier()  # one lane overwrites the head that all have read
        for row, head, old in zip(rows, heads, entries, strict=True):
            multiplier, leads = pivot.divide(head), (column == step) & (row < bottom)
            entry = fma(-multiplier, upper, old)
            with when(is_updated & (column < stop) & (row < bottom)):
                matrix[row, column] = entry
            with when(is_updated & leads):
                matrix[row, step - 1] = multiplier
            best.values = better(best.values, [pivot_key(entry, leads), convert(row, int32)])
    return best


def _exchange(matrix: Matrix, a: Value, b: Value, columns: Value) -> None:
    for first in loop(wide(thread_index()), columns, 8 * block_size()):
        places = [first + at * block_size() for at in range(8)]
        pairs = [[matrix.at(row, x).get(0, x < columns) for row in (a, b)] for x in places]
        for at, (x, y) in zip(places, pairs, strict=True):
            with when(at < columns):
                matrix[a, at], matrix[b, at] = y, x
