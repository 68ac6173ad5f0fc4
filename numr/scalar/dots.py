"""The exact sum of products of 64-bit integers, in three uint64 limbs of two's complement, lowest first."""

from __future__ import annotations

from functools import cache

from numr.contract import DType, int64, uint64
from numr.scalar import wide
from numr.scalar.folds import Monoid
from numr.scalar.language import Value, Values, branch, constant, convert, select
from numr.scalar.monoids import EXACT_RUN, define

_HALF = (1 << 32) - 1


@cache
def exact_dot(a: DType, b: DType, result: DType) -> Monoid:
    """Add the products of two integer elements exactly, then clamp once."""

    def finish(low: Value, middle: Value, high: Value, _: Value) -> Values:
        limit = select(_is_negative(high), 1 << 63, constant(uint64, (1 << 63) - 1))
        fits = high == wide.extend(convert(middle, int64), 2)[1]
        return wide.clamp_limbs((low, select(fits, middle, limit)), result)

    return define(
        (a, b),
        lambda: (constant(uint64, 0),) * 3,
        lambda x, y, _: _multiply(x, y),
        lambda *both: _add(both[:3], both[3:]),
        finish,
        run=EXACT_RUN,
    )


def _multiply(x: Value, y: Value) -> Values:
    (a, a_signs), (b, b_signs) = wide.extend(x, 2), wide.extend(y, 2)

    def in_general() -> Values:
        (a_low, a_high), (b_low, b_high) = ((part & _HALF, part >> 32) for part in (a, b))
        first = a_high * b_low + ((a_low * b_low) >> 32)
        second = a_low * b_high + (first & _HALF)
        # Read without its sign, a negative factor is too great by 2**64.
        middle = a_high * b_high + (first >> 32) + (second >> 32) - (a_signs & b) - (b_signs & a)
        return middle, select((a == 0) | (b == 0), 0, a_signs ^ b_signs)

    signs = wide.extend(convert(a * b, int64), 2)[1]
    is_large = ((a ^ a_signs) | (b ^ b_signs)) >= 1 << 31
    return a * b, *branch(is_large, in_general, (signs, signs))


def _add(a: Values, b: Values) -> Values:
    low, middle = wide.add(a[:2], b[:2])
    carries = select(low < a[0], middle <= a[1], middle < a[1])
    return low, middle, a[2] + b[2] + convert(carries, uint64)


def _is_negative(limb: Value) -> Value:
    return convert(limb, int64) < 0
