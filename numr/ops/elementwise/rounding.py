"""Rounding to whole numbers and to decimal places."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Unpack

from numr import ops
from numr.contract import (
    DType,
    Promotable,
    compute_dtype,
    float32,
    float64,
    integer_dtype,
    is_integer,
    real_dtype,
)
from numr.core.array import Array, ArrayLike
from numr.core.derivative import FLAT, NO_FLOAT_RESULTS
from numr.core.shapes import as_integer
from numr.ops.conversion import as_operand
from numr.ops.gradients import slopes
from numr.ops.mapping import COPY, Elementwise, Options, Out, binary, elementwise, several, unary, variadic
from numr.ops.signatures import Signature, floating, inexact, promoted, twice
from numr.ops.ufuncs import ufunc
from numr.scalar import fixed_division, rounding

FLOOR = elementwise(rounding.floor, promoted("biuf"), derivative=FLAT)


@ufunc(FLOOR)
def floor(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Round down to a whole number. Integers keep their dtype.

    >>> floor([-1.5, 1.5])
    Array([-2.,  1.])
    """
    return unary(FLOOR, x, out, options)


CEIL = elementwise(rounding.ceil, promoted("biuf"), derivative=FLAT)


@ufunc(CEIL)
def ceil(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Round up to a whole number. Integers keep their dtype.

    >>> ceil([-1.5, 1.5])
    Array([-1.,  2.])
    """
    return unary(CEIL, x, out, options)


TRUNC = elementwise(rounding.trunc, promoted("biuf"), derivative=FLAT)


@ufunc(TRUNC)
def trunc(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Round toward zero to a whole number. Integers keep their dtype.

    >>> trunc([-1.5, 1.5])
    Array([-1.,  1.])
    """
    return unary(TRUNC, x, out, options)


def fix(x: ArrayLike, out: Out = None) -> Array:
    """Round toward zero, as `trunc` does.

    >>> fix([-2.7, 2.7])
    Array([-2.,  2.])
    """
    return unary(TRUNC, x, out)


RINT: Elementwise = elementwise(rounding.rint, inexact, derivative=FLAT)


@ufunc(RINT)
def rint(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Round to the nearest whole number, ties to even, and return it as a float.

    >>> rint([0.5, 1.5, -2.6])
    Array([ 0.,  2., -3.])
    """
    return unary(RINT, x, out, options)


MODF = elementwise(rounding.modf, twice(floating), results=2, derivative=slopes(lambda g: g[0]))


@ufunc(MODF)
def modf(
    x: ArrayLike, out1: Out = None, out2: Out = None, /, *, out: Out = None, **options: Unpack[Options]
) -> tuple[Array, ...]:
    """Return the fractional part and the whole part, each with the sign of `x`.

    >>> modf([2.25, -0.5])
    (Array([ 0.25, -0.5 ]), Array([ 2., -0.]))
    """
    return several(MODF, (x,), (out1, out2), out, options)


def _with_unit(default_float: DType, x: Promotable, _unit: Promotable) -> Signature:
    """The unit is of the real type of the arithmetic: a narrow float may not hold it."""
    dtype = inexact(default_float, x).result
    return Signature((dtype, real_dtype(compute_dtype(dtype))), dtype)


def _with_divisor(_default_float: DType, x: DType, *_constants: Promotable) -> Signature:
    constants = fixed_division.constants_dtype(x)
    return Signature((x, integer_dtype(x.bits, signed=False), constants, constants), x)


_TO_FRACTION = elementwise(rounding.round_to_fraction, _with_unit, "round", derivative=FLAT)
_TO_MULTIPLE = elementwise(rounding.round_to_multiple, _with_unit, "round", derivative=FLAT)
_INTEGER = elementwise(rounding.round_integer, _with_divisor, "round", derivative=NO_FLOAT_RESULTS)
#: The greatest power of ten that each type of arithmetic holds.
_GREATEST_DECADE = {float32: 38, float64: 308}


def round(a: ArrayLike, decimals: int = 0, out: Out = None) -> Array:
    """Round to so many decimal places, ties to even. Negative ones count to the left of the point.

    Integers are rounded exactly, and wrap. A float that is too large to have such places is
    unchanged, where NumPy overflows.

    >>> round([0.125, 2.5, 1e308], 2).tolist(), round([15, 25, 2**62 + 2], -1).tolist()
    ([0.12, 2.5, 1e+308], [20, 20, 4611686018427387910])
    """
    a, decimals = as_operand(a, out), as_integer("round", "decimals", decimals)
    dtype, places = a.dtype, abs(decimals)
    if is_integer(dtype):
        if decimals >= 0:
            return unary(COPY, a, out)
        half = 10 ** min(places, dtype.bits) // 2
        if half >> dtype.bits:
            return ops.multiply(a, 0, out)
        constants = fixed_division.multiplier_and_shift(half, integer_dtype(dtype.bits, signed=False))
        return variadic(_INTEGER, (a, half, *constants), out)
    if decimals == 0:
        return unary(RINT, a, out)
    unit = _power_of_ten(places, dtype, a._spec.default_float)
    return binary(_TO_FRACTION if decimals > 0 else _TO_MULTIPLE, a, unit, out)


@lru_cache(256)
def _power_of_ten(places: int, dtype: DType, default_float: DType) -> float:
    arithmetic = _with_unit(default_float, dtype, float).operands[1]
    return float(10**places) if places <= _GREATEST_DECADE[arithmetic] else math.inf


around = round
