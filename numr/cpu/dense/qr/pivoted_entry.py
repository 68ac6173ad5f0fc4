"""The driver of `qr` with pivoting, and of its raw form."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int32, int64
from numr.cpu.dense.qr.factor import adopt_reflectors, form_q, room_for
from numr.cpu.dense.qr.pivoted import factor_pivoted, pivoted_room
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import MOVE_WORK, clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Scratch, Tensor, inline, kernel


def pivoted(dtype: DType) -> Entry:
    """`a -> Qᵀ, Rᵀ, taus, order`. If Q has no columns, R has all of the rows and keeps the reflectors."""
    return Entry(_pivoted, Scratch, int64, int, dtype, dtype, dtype, dtype, int32)


@kernel
def _pivoted(
    scratch: Tensor,
    tuning: Tensor,
    pivoting: bool,
    a: Tensor,
    q: Tensor,
    r: Tensor,
    taus: Tensor,
    order: Tensor,
) -> int:
    rows, columns, q_columns = length_from_end(a, 2), length_from_end(a, 1), length_from_end(q, 2)
    pivots = min(rows, columns)
    batch = Batch(a.shape, a.ndim - 2, work_of(rows, columns + q_columns, pivots + MOVE_WORK))
    team, space = open_team(scratch, tuning, a.data, batch.work)
    forming = room_for(a.data, rows, q_columns, pivots, team).size if q_columns else 0
    size = max(pivoted_room(a.data, rows, columns, team), forming)
    rooms, space = space.take_each(a.data, size, batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _factor_one, (pivoting, a, (q, r, taus), order, rooms))


@kernel
def _factor_one(
    batch: Batch,
    index: int,
    slot: int,
    team: Team,
    pivoting: bool,
    a: Tensor,
    out: Any,
    order: Tensor,
    rooms: Any,
) -> int:
    source, taus = batch.matrix(a, index), batch.column(out[2], index)
    q, r = _transposed(batch.matrix(out[0], index)), _transposed(batch.matrix(out[1], index))
    works_in_r = r.rows == source.rows
    working = r if works_in_r else q
    copy_matrix(working, source)
    factor_pivoted(working, taus, batch.start(order, 1, index), pivoting, rooms[slot], team)
    if q.columns == 0 or team.should_stop(0):
        return 0
    if works_in_r:
        copy_matrix(q.column_range(0, taus.rows), r.column_range(0, taus.rows))
    else:
        copy_matrix(r, q.row_range(0, r.rows))
    for column in range(taus.rows):
        clear_matrix(r.block(column + 1, column, r.rows - column - 1, 1))
    room = room_for(rooms[slot], q.rows, q.columns, taus.rows, team)
    adopt_reflectors(q, taus, room, team)
    form_q(q, room, team)
    return 0


@inline
def _transposed(output: Matrix) -> Matrix:
    """An output is contiguous, whatever strides NumPy gives to an axis of one element."""
    return Matrix(output.data, output.columns, output.rows, 1, output.columns)
