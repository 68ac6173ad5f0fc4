"""The drivers of `det` and `slogdet`."""

from __future__ import annotations

import math
from typing import Any

from numr.contract import DType, complex128, float64, int64, real_dtype
from numr.cpu.dense.lu.room import Room, take_room
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Scratch, Tensor, inline, kernel, staged
from numr.cpu.simd import call_libm, cast, holds_complex, modulus, quotient, taxicab_modulus

#: A product is kept between 1 / _LARGE and _LARGE, by taking out powers of _STEP.
_LARGE, _STEP = 2.0**400, 2.0**700
_LOG_STEP = math.log(_STEP)
#: So many steps take any product beyond the range of a double.
_MOST_STEPS = 3


def det(dtype: DType) -> Entry:
    return Entry(_det, Scratch, int64, dtype, dtype)


def slogdet(dtype: DType) -> Entry:
    return Entry(_slogdet, Scratch, int64, dtype, dtype, real_dtype(dtype))


@kernel
def _det(scratch: Tensor, tuning: Tensor, a: Tensor, out: Tensor) -> int:
    return _run(scratch, tuning, a, store_value, out)


@kernel
def _slogdet(scratch: Tensor, tuning: Tensor, a: Tensor, sign: Tensor, logarithm: Tensor) -> int:
    return _run(scratch, tuning, a, store_logarithm, (sign, logarithm))


@inline
def _run(scratch: Tensor, tuning: Tensor, a: Tensor, finish: Any, outputs: Any) -> int:
    order = length_from_end(a, 1)
    batch = Batch(a.shape, a.ndim - 2, work_of(order, order, order) // 3)
    if batch.count == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    room, space = take_room(space, a.data, order, order, batch, team)
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _multiply_pivots, (a, room, finish, outputs))


@kernel
def _multiply_pivots(
    batch: Batch, index: int, slot: int, team: Team, a: Tensor, room: Room, finish: Any, outputs: Any
) -> int:
    factors, swaps = room.factor(slot, batch.matrix(a, index), team), room.swaps[slot]
    product, steps = pivot_product(factors, Matrix(swaps, room.order, 1, 1, 1))
    finish(outputs, index, product, steps)
    return 0


@inline
def pivot_product(factors: Matrix, swaps: Matrix) -> Any:
    """Return the determinant, as a double and the steps that were taken out of it."""
    product, steps = in_double(cast(1, factors.data)), 0
    for at in range(swaps.rows):
        pivot, steps = in_range(in_double(factors[at, at]), steps)
        product, steps = in_range(product * (pivot if swaps[at, 0] == at else -pivot), steps)
    return product, steps


@staged
def in_double(value: Any) -> Any:
    return cast(value, complex128 if holds_complex(value) else float64)


@inline
def in_range(value: Any, steps: int) -> Any:
    size = taxicab_modulus(value)
    if size > _LARGE:
        return value * (1 / _STEP), steps + 1
    if size < 1 / _LARGE:
        return value * _STEP, steps - 1
    return value, steps


@inline
def with_steps(product: Any, steps: int) -> Any:
    for _ in range(min(abs(steps), _MOST_STEPS)):
        product = quotient(product, 1 / _STEP if steps > 0 else _STEP)
    return product


@inline
def store_value(out: Tensor, index: int, product: Any, steps: int) -> None:
    out.data[index] = with_steps(product, steps) + 0.0  # a singular matrix gives no negative zero


@inline
def store_logarithm(outputs: Any, index: int, product: Any, steps: int) -> None:
    sign, logarithm = outputs
    size = modulus(product)
    if size == 0:
        sign.data[index] = 0
    elif size == math.inf and not holds_complex(sign.data):
        sign.data[index] = 1 if product.real > 0 else -1
    else:
        sign.data[index] = quotient(product, size)
    logarithm.data[index] = call_libm("log", size) + steps * _LOG_STEP
