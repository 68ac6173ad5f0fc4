"""The driver of `solve_sylvester` and `solve_continuous_lyapunov`: Bartels and Stewart's method."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.dense.functions.spectrum import status_of
from numr.cpu.dense.functions.sylvester import solve_sylvester
from numr.cpu.dense.scaling import epsilon_of, largest_entry, safe_scale, scale_matrix
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.gemm.tile import SET
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel
from numr.cpu.threads.workspace import Slots
from numr.scalar.matrix_functions import NO_FAILURE, NOT_FINITE, NOT_UNIQUE, OVERFLOWS

#: A sum of eigenvalues is zero if it is within so many epsilons of the matrices.
_ROUNDINGS = 4


def sylvester(dtype: DType) -> Entry:
    return Entry(_sylvester, Scratch, int64, int, *[dtype] * 6)


@kernel
def _sylvester(
    scratch: Tensor,
    tuning: Tensor,
    adjoins: bool,
    s: Tensor,
    u: Tensor,
    t: Tensor,
    v: Tensor,
    q: Tensor,
    x: Tensor,
) -> int:
    rows, columns = length_from_end(x, 2), length_from_end(x, 1)
    batch = Batch(x.shape, x.ndim - 2, work_of(rows, columns, 3 * (rows + columns)))
    if rows == 0 or columns == 0 or batch.count == 0:
        return 0
    team, space = open_team(scratch, tuning, x.data, batch.work)
    size = rows * padded_length(x.data, rows) + (rows + columns) * padded_length(x.data, columns)
    rooms, space = space.take_each(x.data, size, batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _solve_one, (adjoins, (s, u, t, v, q, x), rooms))


@kernel
def _solve_one(
    batch: Batch, index: int, slot: int, team: Team, adjoins: bool, arrays: Any, rooms: Slots
) -> int:
    s, u, t, v, q, out = arrays
    form, vectors, x = batch.matrix(t, index), batch.matrix(v, index), batch.matrix(out, index)
    if adjoins:  # the adjoint of a Schur form is another, when read backwards
        form, vectors = form.conjugate.upside_down.T.upside_down, vectors.T.upside_down.T
    left = batch.matrix(s, index), batch.matrix(u, index)
    return status_of(
        _solve(left, (form, vectors), batch.matrix(q, index), x, rooms[slot], team), index, x, False
    )


@inline
def _solve(left: Any, right: Any, q: Matrix, x: Matrix, room: Pointer, team: Team) -> int:
    (s, u), (t, v) = left, right
    a = row_major(room, x.rows, x.rows)
    b = row_major(a.at(a.rows, 0), x.columns, x.columns)
    c = row_major(b.at(b.rows, 0), x.rows, x.columns)
    copy_matrix(a, s)
    copy_matrix(b, t)
    copy_matrix(c, q)
    size = 0.5 * largest_entry(a) + 0.5 * largest_entry(b)
    if not size + largest_entry(c) >= 0:
        return NOT_FINITE
    scale = safe_scale(size, room)
    if scale != 1:
        scale_matrix(a, scale)
        scale_matrix(b, scale)
        scale_matrix(c, scale)
    multiply(x, SET, u.H, c, team)
    multiply(c, SET, x, v, team)
    if not solve_sylvester(a, 1, b, c, size * scale * _ROUNDINGS * epsilon_of(room), team):
        return NOT_UNIQUE
    multiply(x, SET, u, c, team)
    multiply(c, SET, x, v.H, team)
    copy_matrix(x, c)
    return NO_FAILURE if largest_entry(x) >= 0 else OVERFLOWS
