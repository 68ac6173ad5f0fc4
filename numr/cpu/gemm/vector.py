"""Matrix times vector. Each element of the matrix is used once, so it is read where it lies."""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.copying import MOVE_WORK, clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.sizes import DOT_LENGTH, PACKED_BYTES
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import SET, SUBTRACT
from numr.cpu.jit import Const, Pointer, Variable, inline, kernel, loop, shared, staged, when
from numr.cpu.simd import (
    lanes_of,
    load,
    load_first,
    multiply_add,
    select,
    size_of,
    splat,
    store,
    store_first,
    sum_lanes,
)
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.primitives import fetch_add, static_word
from numr.cpu.threads.workspace import ceil_div, round_up

_BY_COLUMNS, _BY_ROWS, _BY_ROWS_UPWARD = range(3)

#: How many rows, or columns, are read side by side. Memory needs several streams to reach its speed.
#: They lie far apart, so that each runs on into the next row, and the prefetcher never starts afresh.
_ROWS_AT_ONCE, _COLUMNS_AT_ONCE = 6, 6
#: Going upward, a stream still descends for about this many bytes at a time.
_RUN_BYTES = 64 << 10
#: Columns are added up in groups of this many, and so are the groups, to keep rounding small.
_COLUMN_GROUP = 256
#: Between looks for Ctrl-C. It cuts the sums, so it must not depend on the threads.
_ROUND_COLUMNS = 1 << 24
_ELEMENT_WORK = MOVE_WORK // 2


@shared
def multiply_vector(y: Matrix, action: int, a: Matrix, x: Matrix, team: Team) -> None:
    """As `multiply`, where `x` and `y` have one column."""
    if a.conjugated or (a.column_stride != 1 and a.row_stride != 1):
        multiply(y, action, a, x, team)
        return
    if action == SET:
        clear_matrix(y)
    # Choose before splitting, so that the order of the sums does not depend on the split.
    route = _BY_ROWS if a.column_stride == 1 and (a.row_stride != 1 or a.columns >= a.rows) else _BY_COLUMNS
    # A matrix is often applied again and again. Starting where the last call ended finds rows in cache.
    is_large = work_of(a.rows, a.columns, size_of(a.data)) > team.tuning[PACKED_BYTES]
    if route == _BY_ROWS and is_large and fetch_add(static_word(), 1) % 2 == 1:
        route = _BY_ROWS_UPWARD
    if work_of(a.rows, a.columns, _ELEMENT_WORK) <= team.round_work and a.columns <= _ROUND_COLUMNS:
        _share_out(y, action == SUBTRACT, a, x, route, team)
        return
    for start in range(0, a.columns, _ROUND_COLUMNS):
        stop = min(start + _ROUND_COLUMNS, a.columns)
        rows = round_up(1 + team.round_work // (_ELEMENT_WORK * (stop - start)), _ROWS_AT_ONCE)
        for row in range(0, a.rows, rows):
            part = a.block(row, start, min(rows, a.rows - row), stop - start)
            terms = x.row_range(start, stop)
            if _share_out(y.row_range(row, row + part.rows), action == SUBTRACT, part, terms, route, team):
                return


@kernel
def _share_out(y: Matrix, negate: bool, a: Matrix, x: Matrix, route: int, team: Team) -> bool:
    """Do one round, and return whether Ctrl-C has been pressed."""
    work = work_of(a.rows, a.columns, _ELEMENT_WORK)
    threads = min(team.threads_for(work), ceil_div(a.rows, 2 * _ROWS_AT_ONCE))
    if threads <= 1:
        _add_product(y, negate, a, x, route, team)
    else:
        parallel_for(threads, threads, _add_part, y, negate, a, x, route, threads, team)
    return team.should_stop(work)


@kernel
def _add_part(
    part: int, seat: int, y: Matrix, negate: bool, a: Matrix, x: Matrix, route: int, parts: int, team: Team
) -> None:
    rows = round_up(ceil_div(a.rows, parts), 2 * _ROWS_AT_ONCE)
    start, stop = min(part * rows, a.rows), min((part + 1) * rows, a.rows)
    _add_product(y.row_range(start, stop), negate, a.row_range(start, stop), x, route, team.alone(seat))


@kernel
def _add_product(y: Matrix, negate: bool, a: Matrix, x: Matrix, route: int, team: Team) -> None:
    length = team.tuning[DOT_LENGTH]
    if route != _BY_COLUMNS:
        for start in range(0, a.columns, length):
            stop = min(start + length, a.columns)
            part, terms = a.column_range(start, stop), x.row_range(start, stop)
            _add_dots(y, negate, part, terms, team.b_buffer, route == _BY_ROWS_UPWARD)
    else:
        for start in range(0, a.rows, length):
            stop = min(start + length, a.rows)
            _add_columns(y.row_range(start, stop), negate, a.row_range(start, stop), x, team)


@inline
def _add_dots(y: Matrix, negate: bool, a: Matrix, x: Matrix, buffer: Pointer, is_upward: bool) -> None:
    factors = x.data
    if not x.T.has_plain_rows:
        factors = buffer
        copy_matrix(Matrix(buffer, 1, x.rows, 0, 1), x.T)
    apart = a.rows // _ROWS_AT_ONCE
    run = 1 + (_RUN_BYTES // (a.columns * size_of(a.data)) if is_upward else apart)
    for done in range(0, apart, run):
        count = min(run, apart - done)
        first = apart - done - count if is_upward else done
        for row in range(first, first + count):
            _add_dot_group(y, negate, a, factors, row, apart, _ROWS_AT_ONCE)
    for row in range(apart * _ROWS_AT_ONCE, a.rows):
        _add_dot_group(y, negate, a, factors, row, 0, 1)


@staged
def _add_dot_group(y: Any, negate: bool, a: Any, x: Pointer, first: int, apart: int, count: Const) -> None:
    lanes = lanes_of(x)
    rows = [a.data + (first + row * apart) * a.row_stride for row in range(count)]
    # Two sums for each row hide the latency of a lone row, and a row's bits must not depend on its group.
    sums = [[Variable(splat(0, x)) for _ in range(2)] for _ in rows]

    def step(column: Any, read: Any) -> None:
        for half in range(2):
            factor = read(x, column + half * lanes)
            for row, totals in zip(rows, sums, strict=True):
                term = read(row, column + half * lanes)
                totals[half].value = multiply_add(factor, term, totals[half].value)

    whole = a.columns & -(2 * lanes)
    with loop(0, whole, 2 * lanes) as column:
        step(column, lambda data, at: load(data + at))
    with when(whole < a.columns):
        step(whole, lambda data, at: load_first(data + at, a.columns - at))
    for row, (low, high) in enumerate(sums):
        total = sum_lanes(low.value + high.value)
        y[first + row * apart, 0] += select(negate, -total, total)


@inline
def _add_columns(y: Matrix, negate: bool, a: Matrix, x: Matrix, team: Team) -> None:
    if y.row_stride == 1 and a.columns <= _COLUMN_GROUP:
        _add_some_columns(y.data, negate, a, x)
        return
    group, groups = Matrix(team.b_buffer, a.rows, 1, 1, 0), Matrix(team.a_buffer, a.rows, 1, 1, 0)
    clear_matrix(group)
    clear_matrix(groups)
    for start in range(0, a.columns, _COLUMN_GROUP):
        stop = min(start + _COLUMN_GROUP, a.columns)
        _add_some_columns(group.data, negate, a.column_range(start, stop), x.row_range(start, stop))
        _empty_into(groups, group)
        if stop == a.columns or stop % (_COLUMN_GROUP * _COLUMN_GROUP) == 0:
            _empty_into(y, groups)


@inline
def _empty_into(total: Matrix, part: Matrix) -> None:
    for row in range(total.rows):
        total[row, 0] += part[row, 0]
        part[row, 0] = 0


@kernel
def _add_some_columns(y: Pointer, negate: bool, a: Matrix, x: Matrix) -> None:
    apart = a.columns // _COLUMNS_AT_ONCE
    for column in range(apart):
        _add_column_group(y, negate, a, x, column, apart, _COLUMNS_AT_ONCE)
    for column in range(apart * _COLUMNS_AT_ONCE, a.columns):
        _add_column_group(y, negate, a, x, column, 0, 1)


@staged
def _add_column_group(y: Pointer, negate: bool, a: Any, x: Any, first: int, apart: int, count: Const) -> None:
    places = [first + column * apart for column in range(count)]
    columns = [a.data + place * a.column_stride for place in places]
    factors = [select(negate, -x[place, 0], x[place, 0]) for place in places]

    def updated(read: Any) -> Any:
        total = read(y)
        for factor, column in zip(factors, columns, strict=True):
            total = multiply_add(factor, read(column), total)
        return total

    whole = a.rows & -lanes_of(y)
    with loop(0, whole, lanes_of(y)) as row:
        store(y + row, updated(lambda data: load(data + row)))
    with when(whole < a.rows):
        left = a.rows - whole
        store_first(y + whole, updated(lambda data: load_first(data + whole, left)), left)
