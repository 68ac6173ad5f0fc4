"""The drivers of `qr`."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.dense.qr.factor import factor_qr, form_q, room_for
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import copy_in_parallel
from numr.cpu.gemm.matrix import padded_length, row_major
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Scratch, Tensor, kernel, shared


def qr(dtype: DType) -> Entry:
    return Entry(_qr, Scratch, int64, dtype, dtype, dtype)


def r_alone(dtype: DType) -> Entry:
    return Entry(_r_alone, Scratch, int64, dtype, dtype)


@kernel
def _qr(scratch: Tensor, tuning: Tensor, a: Tensor, q: Tensor, r: Tensor) -> int:
    return _drive(scratch, tuning, a, q, r, length_from_end(q, 1))


@kernel
def _r_alone(scratch: Tensor, tuning: Tensor, a: Tensor, r: Tensor) -> int:
    return _drive(scratch, tuning, a, r, r, 0)


@shared
def _drive(scratch: Tensor, tuning: Tensor, a: Tensor, q: Tensor, r: Tensor, q_columns: int) -> int:
    rows, columns = length_from_end(a, 2), length_from_end(a, 1)
    pivots, widest = min(rows, columns), max(columns, q_columns)
    batch = Batch(a.shape, a.ndim - 2, work_of(rows, columns + q_columns, pivots))
    if rows == 0 or widest == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    slots = batch.slots(team)
    rooms, space = space.take_each(a.data, room_for(a.data, rows, widest, pivots, team).size, slots)
    # The factorisation works in R or in Q, and needs a copy of its own only if neither is large enough.
    needs_copy = rows > columns and q_columns == 0
    copies, space = space.take_each(a.data, rows * padded_length(a.data, columns) * needs_copy, slots)
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _factor_one, (a, q, r, q_columns, (rooms, copies)))


@kernel
def _factor_one(
    batch: Batch,
    index: int,
    slot: int,
    team: Team,
    a: Tensor,
    q: Tensor,
    r: Tensor,
    q_columns: int,
    memory: Any,
) -> int:
    rooms, copies = memory
    source, upper = batch.matrix(a, index), batch.matrix(r, index)
    rows, columns = source.rows, source.columns
    unitary = batch.matrix(q, index).column_range(0, q_columns)
    room = room_for(rooms[slot], rows, max(columns, q_columns), min(rows, columns), team)
    if rows <= columns:
        working = upper
    else:
        working = unitary.column_range(0, columns) if q_columns else row_major(copies[slot], rows, columns)
    if columns > 0:
        copy_in_parallel(working, source, team)
        factor_qr(working, upper, unitary, room, team)
    if q_columns > 0 and not team.should_stop(0):
        form_q(unitary, room, team)
    return 0
