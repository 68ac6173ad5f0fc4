"""The driver of `cho_update`: a rank-one change of a Cholesky factor, by one rotation for each column of L.

A downdate's hyperbolic rotations take the mixed form, in which the vector is changed by the new column
rather than the old, because the plain form is unstable.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.dense.triangular.pivots import give_up, is_finite
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import MOVE_WORK, clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, loop, staged
from numr.cpu.simd import (
    call_libm,
    cast,
    conj,
    lanes_of,
    load,
    modulus,
    multiply_add,
    quotient,
    select,
    sqrt,
    store,
)
from numr.cpu.threads.workspace import Slots

#: Rows are copied in bands, so that a transposed factor is copied in blocks and rotated while in the cache.
_BAND = 16


def cho_update(dtype: DType) -> Entry:
    return Entry(_cho_update, Scratch, int64, int, int, int, dtype, dtype, dtype)


@kernel
def _cho_update(
    scratch: Tensor,
    tuning: Tensor,
    lower: bool,
    downdate: bool,
    lenient: bool,
    c: Tensor,
    x: Tensor,
    out: Tensor,
) -> int:
    order = length_from_end(c, 1)
    batch = Batch(out.shape, out.ndim - 2, work_of(order, order, MOVE_WORK))
    if order == 0:
        return 0
    team, space = open_team(scratch, tuning, c.data, batch.work)
    vectors, space = space.take_each(c.data, order, batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _update_one, ((lower, downdate, lenient), (c, x, out), vectors))


@kernel
def _update_one(
    batch: Batch, index: int, slot: int, team: Team, options: Any, arrays: Any, vectors: Slots
) -> int:
    lower, downdate, lenient = options
    c, x, out = arrays
    old, new, given = batch.matrix(c, index), batch.matrix(out, index), batch.column(x, index)
    # The rows of an upper factor are the conjugates of the columns of L.
    old, given = (old.T, given) if lower else (old, given.conjugate)
    order, vector = new.rows, vectors[slot]
    copy_matrix(Matrix(vector, 1, order, 0, 1), given.T)
    for start in range(0, order, _BAND):
        stop = min(start + _BAND, order)
        copy_matrix(new.row_range(start, stop).corner(0, start), old.row_range(start, stop).corner(0, start))
        for row in range(start, stop):
            clear_matrix(new.block(row, 0, 1, row))
            if not _rotate(new.at(row, row), vector + row, order - row, downdate):
                return give_up(new, index, row, not lenient)
        if team.should_stop(work_of(_BAND, order, 2 * MOVE_WORK)):
            break
    return 0


@inline
def _rotate(line: Pointer, vector: Pointer, count: int, downdate: bool) -> bool:
    """Rotate the vector's first element into the pivot, and return whether that could be done."""
    pivot, first = line[0], vector[0]
    size, other = modulus(pivot), modulus(first)
    if downdate:
        ratio = sqrt((size - other) / size * (cast(1, size) + other / size))
        length, keep, take = size * ratio, cast(ratio, pivot), quotient(first, size)
    else:
        length = cast(call_libm("hypot", size, other), size)
        keep, take = quotient(pivot, length), quotient(first, length)
    if not is_finite(length) or (downdate and length == 0):
        return False
    if length == 0:  # nothing to rotate, as when a factor is built up from zero
        keep, own, added = cast(1, pivot), cast(1, pivot), cast(0, pivot)
        take = added
    else:
        own, added = quotient(conj(pivot), length), quotient(conj(-first if downdate else first), length)
    _mix(line, vector, count, (own, added, keep, -take), downdate)
    line[0] = length
    return True


@staged
def _mix(line: Pointer, vector: Pointer, count: int, weights: Any, uses_new: bool) -> None:
    own, added, keep, take = weights

    def mixed(old: Any, term: Any) -> tuple[Any, Any]:
        new = multiply_add(added, term, own * old)
        return new, multiply_add(take, select(uses_new, new, old), keep * term)

    # The odd elements go first, so that the vectors lie where the last rotation stored its own.
    odd = 1 + (count - 1) % lanes_of(line)
    with loop(1, odd) as at:
        line[at], vector[at] = mixed(line[at], vector[at])
    with loop(odd, count, lanes_of(line)) as at:
        new, term = mixed(load(line + at), load(vector + at))
        store(line + at, new)
        store(vector + at, term)
