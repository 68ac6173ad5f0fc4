"""Householder reduction to a real upper bidiagonal matrix (LAPACK's gebrd).

A large matrix is only read by each step, and takes a panel of steps' changes in one product. Once it fits
the cache, each step's pass also makes the change of the step before.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.qr.reflector import make_reflector
from numr.cpu.dense.sizes import BIDIAGONAL_CROSSOVER, BIDIAGONAL_PANEL
from numr.cpu.dense.svd.sweep import Pair, Sweep, group_of, lift_of, sweep_columns
from numr.cpu.gemm.copying import MOVE_WORK, clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SET, SUBTRACT
from numr.cpu.gemm.vector import multiply_vector
from numr.cpu.jit import Pointer, Variable, inline, kernel, loop, record, shared, staged
from numr.cpu.simd import cast, first_lanes, lanes_of, load, multiply_add, select, size_of, store
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up

#: Zero columns after the last, to fill a group.
SPARE_COLUMNS = 3
#: A pass is cut into parts by its shape alone, and each has a sum of its own.
_MOST_PARTS, _FEWEST_COLUMNS = 16, 64
#: If the lifted r is smaller, A rᴴ may have lost digits to underflow.
_LEAST_LIFTED = 2.0**-23


@record
class Bidiagonal:
    """A = Q B Kᵀ, where Q and K are products of reflectors, and B has `diagonal` and `upper` in float64.

    `a` is column-major, not wide, and aligned, with zeros to the end of its stride and in `SPARE_COLUMNS`.
    Q's reflectors end up in its columns, and K's, which spare the first coordinate, in its rows.
    """

    a: Matrix
    diagonal: Pointer
    upper: Pointer
    left_taus: Pointer
    right_taus: Pointer


@record
class _Room:
    #: A row for each u and x, and one more.
    lefts: Matrix
    #: A row for each y and v.
    rights: Matrix
    #: Two rows owed to the next column and to A rᴴ, and then the parts of A rᴴ, each followed by its y rᴴ.
    sums: Matrix
    #: As in `Sweep`.
    owed: Matrix
    weights: Pointer
    #: Two rows, with a factor for each of `lefts` or `rights`.
    factors: Matrix

    def pair(self, slot: int) -> Pair:
        lefts, rights = self.lefts, self.rights
        return Pair(lefts.at(slot, 0), lefts.at(slot + 1, 0), rights.at(slot, 0), rights.at(slot + 1, 0))


@kernel
def _carve(memory: Pointer, rows: int, columns: int, team: Team) -> Any:
    """Return the room, and its size in elements."""
    slots = 4 if _fits_cache(memory, rows, columns, team) else 2 * max(2, team.tuning[BIDIAGONAL_PANEL])
    height, width = round_up(rows, lanes_of(memory)), columns + lanes_of(memory) + SPARE_COLUMNS
    down, across = padded_length(memory, height + 1), padded_length(memory, width)
    tall_rows = slots + 3 + _parts(columns, team)
    tall = Matrix(memory, tall_rows, height, down, 1)
    wide = Matrix(memory + tall_rows * down, slots + 3, width, across, 1)
    factors = row_major(wide.at(wide.rows, 0), 2, slots)
    room = _Room(
        tall.row_range(0, slots + 1),
        wide.row_range(0, slots),
        tall.row_range(slots + 1, tall_rows),
        wide.row_range(slots, slots + 2),
        wide.at(slots + 2, 0),
        factors,
    )
    return room, tall_rows * down + wide.rows * across + 2 * factors.row_stride


@inline
def reduction_room(like: Pointer, rows: int, columns: int, team: Team) -> int:
    return _carve(like, rows, columns, team)[1]


@inline
def _fits_cache(like: Pointer, rows: int, columns: int, team: Team) -> bool:
    return rows * columns <= team.tuning[BIDIAGONAL_CROSSOVER] * team.tuning[
        BIDIAGONAL_CROSSOVER
    ] * 8 // size_of(like)


@inline
def _parts(columns: int, team: Team) -> int:
    parts, fewest = 1, min(_FEWEST_COLUMNS, team.tuning[BIDIAGONAL_CROSSOVER])
    while parts < _MOST_PARTS and 2 * parts * fewest <= columns:
        parts *= 2
    return parts


@shared
def bidiagonalise(form: Bidiagonal, memory: Pointer, team: Team) -> None:
    """Reduce `form.a`, whose largest element is about 1. `memory` is aligned, and holds `reduction_room`."""
    a = form.a
    room, size = _carve(memory, a.rows, a.columns, team)
    clear_matrix(Matrix(memory, 1, size, 0, 1))
    copy_matrix(room.lefts.block(0, 0, 1, a.rows), a.T.row_range(0, 1))
    slot, updating = 0, _fits_cache(memory, a.rows, a.columns, team)
    for step in range(a.columns):
        following = 2 - slot if updating else slot + 2
        _reflect(form, room, step, slot, following, updating, team)
        slot = following
        rest = a.corner(step + 1, step + 1)
        if not updating and slot == room.rights.rows:
            lefts = room.lefts.block(0, step + 1, slot, rest.rows)
            multiply(rest, SUBTRACT, lefts.T, room.rights.block(0, step + 1, slot, rest.columns), team)
            copy_matrix(room.lefts.row_range(0, 1), room.lefts.row_range(slot, slot + 1))
            slot, updating = 0, _fits_cache(memory, rest.rows, rest.columns, team)
            if updating:
                clear_matrix(room.rights)
                clear_matrix(room.owed)
                clear_matrix(room.sums)
        if team.should_stop(MOVE_WORK * rest.rows * rest.columns):
            return


@inline
def _reflect(
    form: Bidiagonal, room: _Room, step: int, slot: int, following: int, updating: bool, team: Team
) -> None:
    """Take one step, from the column that is in `slot`, and leave the next column in `following`."""
    a, pair, left = form.a, room.pair(slot), form.a.columns - step - 1
    tau, beta = make_reflector(pair.u + step, a.rows - step)
    form.left_taus[step], form.diagonal[step] = tau, beta.real
    parts = _parts(left, team)
    if left > 0:
        if not updating:
            _owe_rows(room, step, slot, left, team)
        sweep = Sweep(a, step, tau, pair, room.pair(2 - slot), room.owed, room.weights)
        threads = min(parts, team.threads_for(MOVE_WORK * (a.rows - step) * left))
        parallel_for(threads, threads, _sweep_parts, sweep, room.sums, parts, threads, updating)
        if not updating:
            _owe_columns(room, step, slot, left, team)
        tau, beta = make_reflector(pair.v + step + 1, left)
        # Such an r is far below the rounding of A, so its tail is dropped.
        if abs(beta.real) * lift_of(a.data) < _LEAST_LIFTED:
            tau = cast(0, tau)
        form.right_taus[step], form.upper[step] = tau, beta.real
        for column in range(step + 2, a.columns):
            a[step, column] = pair.v[column]
    divisor = cast(0.0 if tau == 0 or left == 0 else beta.real * lift_of(a.data), beta.real)
    _advance(a, step, pair, room.sums, parts, divisor, room.lefts.at(following, 0))
    pair.u[step] = 0  # this row of `a` now holds v, which the next pass must leave alone


@inline
def _owe_rows(room: _Room, step: int, slot: int, left: int, team: Team) -> None:
    """Find what the panel's earlier steps take from uᴴ A and from the first row."""
    lefts = room.lefts.corner(0, step)
    factors, width = room.factors.column_range(0, slot), round_up(left, lanes_of(lefts.data))
    u = lefts.row_range(slot, slot + 1)
    multiply_vector(factors.row_range(0, 1).T, SET, lefts.row_range(0, slot), u.H, team.alone(0))
    for at in range(slot):
        factors[1, at] = lefts[at, 0]
    rights = room.rights.block(0, step + 1, slot, width)
    multiply(room.owed.block(0, step + 1, 2, width), SET, factors, rights, team.alone(0))


@inline
def _owe_columns(room: _Room, step: int, slot: int, left: int, team: Team) -> None:
    """Find what the panel's earlier steps take from the next column and from A rᴴ."""
    rights, factors = room.rights.block(0, step + 1, slot, left), room.factors.column_range(0, slot)
    weights = Matrix(room.weights + (step + 1), left, 1, 1, 1)
    multiply_vector(factors.row_range(1, 2).T, SET, rights, weights, team.alone(0))
    for at in range(slot):
        factors[0, at] = rights[at, 0]
    lefts = room.lefts.row_range(0, slot).corner(0, step & -lanes_of(rights.data))
    owed = room.sums.block(0, step & -lanes_of(rights.data), 2, lefts.columns)
    multiply(owed, SET, factors, lefts, team.alone(0))


@kernel
def _sweep_parts(
    share: int, seat: int, sweep: Sweep, sums: Matrix, parts: int, shares: int, updating: bool
) -> None:
    """Odd steps go backwards, so that each pass starts on the columns that the cache still holds."""
    group, backwards = group_of(sums.data), sweep.step % 2 == 1
    groups = ceil_div(sweep.a.columns - sweep.step - 1, group)
    low, high = parts * share // shares, parts * (share + 1) // shares
    for turn in range(low, high):
        part = low + high - 1 - turn if backwards else turn
        start, stop = groups * part // parts, groups * (part + 1) // parts
        first = sweep.step + 1 + group * (max(start, stop - 1) if backwards else start)
        stride, total = -group if backwards else group, sums.at(2 + part, 0)
        if updating:
            total[sums.columns] = sweep_columns(sweep, first, stop - start, stride, total, True)
        else:
            total[sums.columns] = sweep_columns(sweep, first, stop - start, stride, total, False)


@staged
def _advance(a: Any, step: int, pair: Any, sums: Any, parts: int, divisor: Any, following: Pointer) -> None:
    """Keep u in `a`, and make x and the next column. A `divisor` of zero means no reflection from the right.

    That reflector's first column is rᴴ over its norm, so it turns the next column into A rᴴ over the norm,
    and x is the difference.
    """
    lanes = lanes_of(following)
    done = a.data + step * a.column_stride

    def over_parts(read: Any, start: Any) -> Any:
        total = Variable(start)
        with loop(2, 2 + parts) as part:
            total.value += read(sums.data + part * sums.row_stride)
        return total.value

    overlap = over_parts(lambda data: data[sums.columns], cast(0, following))
    head, reciprocal = pair.y[step + 1], 1 / divisor
    with loop(step & -lanes, a.rows, lanes) as row:
        u, is_above = load(pair.u + row), first_lanes(step + 1 - row, lanes)
        column = multiply_add(-head, u, load(done + a.column_stride + row) - load(sums.data + row))
        total = over_parts(lambda data: load(data + row), -load(sums.data + sums.row_stride + row))
        turned = select(divisor == 0, column, multiply_add(-overlap, u, total) * reciprocal)
        store(done + row, select(is_above, load(done + row), u))
        store(pair.x + row, select(is_above, 0, column - turned))
        store(following + row, select(is_above, 0, turned))
