"""Functions of a Hermitian matrix, from its eigenvectors, and the test for one."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64, real_dtype
from numr.cpu.dense.functions.scalars import as_complex, logarithm, power, square_root
from numr.cpu.dense.functions.spectrum import bare_rounding, rounding_of, status_of
from numr.cpu.dense.functions.squares import Squares, room_for_squares
from numr.cpu.dense.scaling import largest_entry
from numr.cpu.dense.schur.scalars import narrowed
from numr.cpu.dense.triangular.pivots import is_finite
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply, multiply_lower
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.gemm.tile import SET
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, loop, shared, staged
from numr.cpu.simd import conj, holds_complex, lanes_of, load_first, store_first
from numr.cpu.threads.workspace import Slots
from numr.scalar.matrix_functions import (
    GENERAL,
    HERMITIAN,
    LOGARITHM,
    NO_FAILURE,
    NOT_REAL,
    OVERFLOWS,
    POWER,
    REAL_VALUED,
    SIGN,
    SINGULAR,
)


def survey(dtype: DType) -> Entry:
    return Entry(_survey, dtype, int64)


def function_of_hermitian(dtype: DType) -> Entry:
    return Entry(_function_of_hermitian, Scratch, int64, int, float, int, real_dtype(dtype), dtype, dtype)


@kernel
def _function_of_hermitian(
    scratch: Tensor,
    tuning: Tensor,
    kind: int,
    exponent: Any,
    lenient: bool,
    w: Tensor,
    v: Tensor,
    out: Tensor,
) -> int:
    order = length_from_end(v, 1)
    batch = Batch(v.shape, v.ndim - 2, work_of(order, order, order))
    if order == 0 or batch.count == 0:
        return 0
    team, space = open_team(scratch, tuning, v.data, batch.work)
    rooms, space = space.take_each(v.data, room_for_squares(v.data, order, 1) + order, batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _evaluate, ((kind, exponent, lenient), (w, v, out), rooms))


@kernel
def _evaluate(
    batch: Batch, index: int, slot: int, team: Team, options: Any, arrays: Any, rooms: Slots
) -> int:
    (kind, exponent, lenient), (w, v, out) = options, arrays
    vectors, result = batch.matrix(v, index), batch.matrix(out, index)
    cause = from_eigenvectors(result, batch.column(w, index), vectors, kind, exponent, rooms[slot], team)
    return status_of(cause, index, result, lenient)


@shared
def from_eigenvectors(
    f: Matrix, w: Matrix, v: Matrix, kind: int, exponent: float, room: Pointer, team: Team
) -> int:
    """Set `f` to V f(w) Vᴴ, and return why that fails. `w` is a real column, which may lie in `f`."""
    scaled, values = Squares(room, f.rows)[0], Squares(room, f.rows)[1].data
    cause = _map_values(values, w, kind, exponent)
    if cause != NO_FAILURE:
        return cause
    copy_matrix(scaled, v)
    _scale_columns(scaled, values)
    if _are_real(values, f.rows):
        multiply_lower(f, SET, scaled, v.H, team)
        mirror(f)
    else:
        multiply(f, SET, scaled, v.H, team)
    return NO_FAILURE if largest_entry(f) >= 0 else OVERFLOWS


@inline
def _map_values(values: Pointer, w: Matrix, kind: int, exponent: float) -> int:
    negligible = rounding_of(values, w.rows) * largest_entry(w)
    if negligible != negligible:
        return OVERFLOWS
    is_root = kind == POWER and exponent > 0
    for at in range(w.rows):
        own = float(w[at, 0])
        if kind == SIGN:
            values[at] = 0 if abs(own) <= bare_rounding(negligible, w.rows) else 1 if own > 0 else -1
        elif is_root and -negligible <= own <= 0:
            values[at] = 0
        elif own == 0 or (own < 0 and not holds_complex(values)):
            return SINGULAR if own >= -negligible else NOT_REAL
        elif kind == LOGARITHM:
            values[at] = narrowed(logarithm(as_complex(own)), values)
        else:
            z = as_complex(own)
            values[at] = narrowed(square_root(z) if exponent == 0.5 else power(z, exponent), values)
    return NO_FAILURE


@inline
def _are_real(values: Pointer, count: int) -> bool:
    for at in range(count):
        if values[at].imag != 0:
            return False
    return True


@staged
def _scale_columns(a: Any, factors: Pointer) -> None:
    with loop(0, a.rows) as row, loop(0, a.columns, lanes_of(factors)) as column:
        count, place = a.columns - column, a.at(row, column)
        store_first(place, load_first(place, count) * load_first(factors + column, count), count)


@kernel
def mirror(a: Matrix) -> None:
    """Make it Hermitian, from its lower triangle."""
    for row in range(a.rows):
        a[row, row] = a[row, row].real
        for column in range(row + 1, a.rows):
            a[row, column] = conj(a[column, row])


@kernel
def _survey(a: Tensor, answer: Tensor) -> None:
    answer.data[0] = _structure_of(a)


@inline
def _structure_of(a: Tensor) -> int:
    batch, are_hermitian, are_real = Batch(a.shape, a.ndim - 2, 0), True, holds_complex(a.data)
    for index in range(batch.count):
        are_hermitian = are_hermitian and is_hermitian(batch.matrix(a, index))
        are_real = are_real and _is_real_and_finite(batch.matrix(a, index))
    return HERMITIAN if are_hermitian else REAL_VALUED if are_real else GENERAL


@kernel
def is_hermitian(a: Matrix) -> bool:
    for row in range(a.rows):
        for column in range(row + 1):
            if a.at(row, column)[0] != conj(a.at(column, row)[0]):
                return False
    return True


@inline
def _is_real_and_finite(a: Matrix) -> bool:
    for row in range(a.rows):
        for column in range(a.columns):
            if a[row, column].imag != 0 or not is_finite(a[row, column]):
                return False
    return True
