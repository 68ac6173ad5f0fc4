"""LU, Cholesky and solves of small matrices, with a team of `size` threads to each and a row to a thread."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from numr.contract import DType, int32
from numr.cuda.jit import (
    Arguments,
    Matrix,
    Number,
    Pointer,
    Value,
    Variable,
    convert,
    fma,
    loop,
    select,
    when,
)
from numr.cuda.kernels.dense.pivots import (
    FAULTLESS,
    Election,
    Verdict,
    elimination_pivot,
    exchanged,
    fault_of,
    not_a_number,
    pivot_key,
    read_verdict,
)
from numr.cuda.kernels.dense.quotients import Denominator, Pivot
from numr.cuda.kernels.dense.substitution import Diagonal, solve_one_column, solve_own_column
from numr.cuda.kernels.dense.teams import Team, sliding, streamed

#: More of a row than this would spill on some GPUs.
_ROW_BYTES = 384


@dataclass
class _Parked:
    """Stands in for a `Variable`, in shared memory."""

    place: Pointer

    @property
    def value(self) -> Number:
        return self.place[0]

    @value.setter
    def value(self, new: Number) -> None:
        self.place[0] = new


def _own_row(team: Team, tile: Matrix) -> list[Variable | _Parked]:
    """The end of a long row stays in the tile. It has slid into registers before results need its room."""
    places = [tile.at(team.member, x) for x in range(team.size)]
    held = _ROW_BYTES // tile.start.dtype.itemsize
    return [*(Variable(x[0]) for x in places[:held]), *map(_Parked, places[held:])]


def _eliminate(team: Team, tile: Matrix, columns: Value) -> tuple[Value, Value]:
    """Overwrite a tile with its LU factors. Return where the member's row went, and its step's swap."""
    size, member = team.size, team.member
    election = Election(team, tile.start.dtype, size)
    row, position, swap = _own_row(team, tile), Variable(member), Variable(member)
    for step, width in sliding(size, columns):

        def offer(place: Pointer, width: int = width) -> None:
            place.store([x.value for x in row[:width]])

        head = row[0].value
        chosen, offered = election.hold(step, pivot_key(head, position.value >= step), position.value, offer)
        position.value = exchanged(position.value, step, chosen)
        swap.value = select(member == step, chosen, swap.value)
        upper, is_below = streamed(offered, width), position.value > step
        multiplier = select(is_below, elimination_pivot(next(upper)).divide(head), 0)
        tile[member, step] = select(is_below, multiplier, head)
        for at, x in enumerate(upper):
            row[at].value = fma(-multiplier, x, row[at + 1].value)
    _move_rows(team, tile, position.value)
    return position.value, swap.value


def _move_rows(team: Team, tile: Matrix, position: Value) -> None:
    count = min(team.size, 16)
    for first in loop(0, team.size, count):
        part = [tile[team.member, first + at] for at in range(count)]
        team.wait()
        for at, x in enumerate(part):
            tile[position, first + at] = x


def small_lu(given: Arguments, dtype: DType, size: int) -> None:
    a, factors, swaps = given.stack(dtype), given.stack(dtype), given.pointer(int32)
    count, (rows, columns, steps), team = given.integer(), given.integers(3, int32), Team(size)
    number, tile = team.task(count), team.tile(dtype)
    team.fetch(tile, a.matrix(number), lambda row: (row < rows) & (team.member < columns))
    _, swap = _eliminate(team, tile, columns)
    team.deliver(tile, factors.matrix(number), rows, columns, lambda x: x)
    with when(team.member < steps):
        swaps[number * steps + team.member] = swap


def factor_definite(team: Team, tile: Matrix, order: Value) -> None:
    """Overwrite a tile with its Cholesky factor. From the first bad pivot on, the diagonal is NaN."""
    size, member, dtype = team.size, team.member, tile.start.dtype
    columns, row = team.shared(dtype, 2 * size), _own_row(team, tile)
    for step, width in sliding(size, order):
        head, column = row[0].value, columns + (step & 1) * size
        column[member - step & size - 1] = head
        team.wait()
        below = streamed(column, width)
        square = next(below)
        is_good = (square.real > 0) & (square.real < float("inf"))
        root = Denominator.root_of(select(is_good, square.real, float("nan")))
        entry = root.divide(head)
        multiplier = root.divide(entry)
        tile[member, step] = select(
            member > step, entry, convert(select(member == step, root.value, 0), dtype)
        )
        for at, x in enumerate(below):
            row[at].value = fma(-multiplier, x.conj(), row[at + 1].value)


def _judged(
    team: Team, verdict: Verdict, pivot: Number, place: Value, number: Value, order: Value
) -> Callable[[Number], Number]:
    """Report the first bad pivot, and return what makes the results NaN if there is one."""
    fault = team.least(select(team.member < order, fault_of(pivot, place), FAULTLESS))
    verdict.report(fault, number, order, team.member == 0)
    return lambda x: select(fault == FAULTLESS, x, not_a_number(x.dtype))


def small_cholesky(given: Arguments, dtype: DType, size: int) -> None:
    a, factor, verdict = given.stack(dtype), given.stack(dtype), read_verdict(given)
    count, order, team = given.integer(), given.integer(int32), Team(size)
    number, tile = team.task(count), team.tile(dtype)
    team.fetch(tile, a.matrix(number), lambda row: (row < order) & (team.member <= row))
    factor_definite(team, tile, order)
    finish = _judged(team, verdict, tile[team.member, team.member], team.member, number, order)
    team.deliver(tile, factor.matrix(number), order, order, finish)


def small_solve(given: Arguments, dtype: DType, size: int, is_general: bool, is_single: bool) -> None:
    """Solve with a general matrix or a lower triangle. A team takes one right-hand side, or `size`."""
    a, b, x = (given.stack(dtype) for _ in range(3))
    verdict, (tasks, columns), team = read_verdict(given), given.integers(2), Team(size)
    order, is_unit, is_reversed = given.integers(3, int32)
    (number, part), member, tile = given.divisor().divmod(team.task(tasks)), team.member, team.tile(dtype)
    origins = team.shared(int32, size) if is_general else None
    if origins:
        team.fetch(tile, a.matrix(number), lambda row: (row < order) & (member < order))
        origins[_eliminate(team, tile, order)[0]] = member
        team.wait()
    else:
        team.fetch(tile, a.matrix(number), lambda row: (row < order) & (member + is_unit <= row))
    divisor = select((member < order) & (is_unit == 0), tile[member, member], 1)
    place = select(is_reversed == 0, member, order - 1 - member)
    finish, pivot = _judged(team, verdict, divisor, place, number, order), Pivot.of(divisor)
    first = 0 if is_single else part * size + member
    right, solution = (each.matrix(number).from_(0, first) for each in (b, x))
    if is_single:
        found = right.at(origins[member] if origins else member, 0).get(0, member < order)
        if is_general:
            found = solve_one_column(team, tile, None, found, order, True)
        found = solve_one_column(team, tile, pivot, found, order, not is_general)
        with when(member < order):
            solution[member, 0] = finish(found)
        return
    diagonal, column = Diagonal(team, dtype, pivot), team.shared(dtype, size * size) + member
    own = Matrix(column, size * dtype.itemsize, 0)
    team.wait()
    with when(first < columns):
        _fetch_column(own, right, origins, order, size)
        if is_general:
            solve_own_column(tile, None, own, order, size, True)
        solve_own_column(tile, diagonal, own, order, size, not is_general)
        for row in loop(0, order, unroll=4):
            solution[row, 0] = finish(own[row, 0])


def _fetch_column(own: Matrix, source: Matrix, origins: Pointer | None, order: Value, size: int) -> None:
    count = min(size, 8)
    for top in loop(0, order, count):
        rows = [top + at for at in range(count)]
        loaded = [source.at(origins[x] if origins else x, 0).get(0, x < order) for x in rows]
        for row, x in zip(rows, loaded, strict=True):
            own[row, 0] = x
