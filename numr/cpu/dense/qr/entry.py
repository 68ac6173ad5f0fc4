"""The drivers of `qr`."""

from __future__ import annotations

from numr.contract import DType, int64
from numr.cpu.dense.qr.factor import factor_qr, form_q, room_for, set_identity
from numr.cpu.dense.qr.tall import factor_tall, is_skinny, multiply_tall_q, tall_room
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import MOVE_WORK, copy_in_parallel
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, shared
from numr.cpu.threads.workspace import Slots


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
    batch = Batch(a.shape, a.ndim - 2, work_of(rows, columns + q_columns, min(rows, columns) + MOVE_WORK))
    if rows == 0 or columns + q_columns == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    rooms, space = space.take_each(
        a.data, _room_size(a.data, rows, columns, q_columns, team), batch.slots(team)
    )
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _factor_one, (a, q, r, q_columns, rooms))


@inline
def _goes_tall(like: Pointer, rows: int, columns: int, q_columns: int, team: Team) -> bool:
    """Otherwise the factorisation works by panels, in the memory of R or of Q."""
    return rows > columns if q_columns == 0 else q_columns == columns and is_skinny(like, rows, columns, team)


@inline
def _room_size(like: Pointer, rows: int, columns: int, q_columns: int, team: Team) -> int:
    if _goes_tall(like, rows, columns, q_columns, team):
        return tall_room(like, rows, columns, q_columns > 0, team) + columns * columns * (q_columns > 0)
    return room_for(like, rows, max(columns, q_columns), min(rows, columns), team).size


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
    rooms: Slots,
) -> int:
    source, upper, memory = batch.matrix(a, index), batch.matrix(r, index), rooms[slot]
    rows, columns = source.rows, source.columns
    unitary = batch.matrix(q, index).column_range(0, q_columns)
    if _goes_tall(memory, rows, columns, q_columns, team):
        factor_tall(source, upper, unitary, memory, team)
        if q_columns > 0:
            identity = Matrix(
                memory + tall_room(memory, rows, columns, True, team), columns, columns, columns, 1
            )
            set_identity(identity)
            multiply_tall_q(unitary, identity, memory, team)
        return 0
    room = room_for(memory, rows, max(columns, q_columns), min(rows, columns), team)
    working = upper if rows <= columns else unitary.column_range(0, columns)
    if columns > 0:
        copy_in_parallel(working, source, team)
        factor_qr(working, upper, unitary, room, team)
    if q_columns > 0 and not team.should_stop(0):
        form_q(unitary, room, team)
    return 0
