"""Division that leaves a remainder. Integer division never traps, and nothing warns."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple, Unpack

import numpy as np

from numr import ops
from numr.contract import DType, as_dtype, integer_range, is_integer, promote
from numr.core.array import Array, ArrayLike
from numr.core.derivative import FLAT, NO_FLOAT_RESULTS
from numr.core.device import Device
from numr.core.spec import spec_of
from numr.core.tracing import Traced
from numr.ops.chain import times
from numr.ops.conversion import asarray
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, Options, Out, binary, elementwise, several, variadic
from numr.ops.operands import from_number
from numr.ops.signatures import Signature, promoted, twice
from numr.ops.ufuncs import ufunc
from numr.scalar import fixed_division, functions, integers
from numr.scalar.language import Value

#: By width: under this many elements, passing the constants of a fixed divisor costs more than dividing does.
_LEAST_FOR_FIXED = {8: 4096, 16: 4096, 32: 4096, 64: 512}

_REAL = promoted("iuf", bools_as_int8=True)


FLOOR_DIVIDE = elementwise(functions.floor_divide, _REAL, derivative=FLAT)


@ufunc(FLOOR_DIVIDE)
def floor_divide(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 // x2`. An integer divided by zero is 0, with no warning.

    >>> floor_divide([7, -7, 7], [2, 2, 0])
    Array([ 3, -4,  0])
    """
    return _divide(FLOOR_DIVIDE, x1, x2, out, options)


REMAINDER = elementwise(
    functions.remainder, _REAL, derivative=slopes(lambda g: g, lambda g, a, b: times(g, -(a // b)))
)


@ufunc(REMAINDER)
def remainder(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 % x2`, which has the sign of `x2`. An integer modulo zero is 0, with no warning.

    >>> remainder([7, -7, 7], [3, 3, 0])
    Array([1, 2, 0])
    """
    return _divide(REMAINDER, x1, x2, out, options)


mod = remainder


TRUNC_DIVIDE = elementwise(functions.trunc_divide, _REAL, derivative=FLAT)


@ufunc(TRUNC_DIVIDE)
def trunc_divide(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 / x2` rounded toward zero. An integer divided by zero is 0.

    >>> trunc_divide([7, -7, 7], [2, 2, 0])
    Array([ 3, -3,  0])
    """
    return _divide(TRUNC_DIVIDE, x1, x2, out, options)


FMOD = elementwise(
    functions.fmod, _REAL, derivative=slopes(lambda g: g, lambda g, a, b, y: times(g, ops.rint((y - a) / b)))
)


@ufunc(FMOD)
def fmod(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return the remainder that has the sign of `x1`. An integer modulo zero is 0, with no warning.

    >>> fmod([7, -7, 7], [3, 3, 0])
    Array([ 1, -1,  0])
    """
    return _divide(FMOD, x1, x2, out, options)


DIVMOD = elementwise(
    functions.divmod,
    twice(_REAL),
    results=2,
    derivative=slopes(lambda g: g[1], lambda g, y: None if g[1] is None else times(g[1], -ops.floor(y[0]))),
)


@ufunc(DIVMOD)
def divmod(
    x1: ArrayLike,
    x2: ArrayLike,
    out1: Out = None,
    out2: Out = None,
    /,
    *,
    out: Out = None,
    **options: Unpack[Options],
) -> tuple[Array, ...]:
    """Return `x1 // x2` and `x1 % x2`, from one division.

    >>> divmod([7, -7], 2)
    (Array([ 3, -4]), Array([1, 1]))
    """
    fixed = _as_fixed(DIVMOD, x1, x2, options)
    op, values = (DIVMOD, (x1, x2)) if fixed is None else (fixed.op, (x1, *fixed.constants))
    return several(op, values, (out1, out2), out, options)


class _Fixed(NamedTuple):
    """An operation that multiplies instead of dividing, and its operands after the dividend."""

    op: Elementwise
    constants: tuple[Array, ...]


def _divide(op: Elementwise, x1: ArrayLike, x2: ArrayLike, out: Out, options: Options) -> Array:
    fixed = _as_fixed(op, x1, x2, options)
    if fixed is None:
        return binary(op, x1, x2, out, options)
    return variadic(fixed.op, (x1, *fixed.constants), out, options)


def _as_fixed(op: Elementwise, x1: ArrayLike, x2: ArrayLike, options: Options) -> _Fixed | None:
    """Return the quicker way to divide, if many integers share one divisor."""
    if not isinstance(x1, Array) or "dtype" in options or "casting" in options:
        return None
    spec = x1._spec
    dtype = spec.dtype
    if dtype.kind not in "iu" or spec.size < _LEAST_FOR_FIXED[dtype.bits]:
        return None
    if type(x2) is not int:
        x2 = asarray(x2) if isinstance(x2, np.integer) else x2
        # Reading a divisor from another device would stall it.
        is_readable = (
            isinstance(x2, Array) and not isinstance(x2, Traced) and x2.device == spec.device == "cpu"
        )
        if not isinstance(x2, Array) or not is_readable or x2.ndim:
            return None
        dtype = promote(dtype, x2.dtype)
        if not is_integer(dtype):
            return None
        x2 = int(x2)
    return _with_divisor(op, dtype.name, spec.device.name, x2)


@lru_cache(256)
def _with_divisor(op: Elementwise, dtype_name: str, device: str, divisor: int) -> _Fixed | None:
    dtype = as_dtype(dtype_name)
    least, greatest = integer_range(dtype)
    if not least <= divisor <= greatest:
        return None
    unsigned = spec_of((), fixed_division.constants_dtype(dtype), Device(device))
    constants = [from_number(divisor, unsigned.replace((), dtype))]
    if abs(divisor) < 2:
        return _Fixed(_multiplying(op, dtype, None), tuple(constants))
    constants += [from_number(x, unsigned) for x in fixed_division.multiplier_and_shift(divisor, dtype)]
    quotient: Callable[..., Value]
    if op is TRUNC_DIVIDE or op is FMOD:
        quotient = fixed_division.toward_zero
    else:
        quotient = fixed_division.floor_by_positive if divisor > 0 else fixed_division.floor_by_negative
    return _Fixed(_multiplying(op, dtype, quotient), tuple(constants))


@cache
def _multiplying(op: Elementwise, dtype: DType, quotient: Callable[..., Value] | None) -> Elementwise:
    """Return `op` for a divisor with constants; or, with no `quotient`, for -1, 0 and 1, which multiply."""

    def function(x: Value, divisor: Value, *constants: Value) -> Value | tuple[Value, Value]:
        whole = quotient(x, divisor, *constants) if quotient else x * divisor
        rest = x - whole * divisor if quotient else x * 0
        return (whole, rest) if op is DIVMOD else rest if op is REMAINDER or op is FMOD else whole

    def typing(_default_float: DType, _dividend: DType, *constants: DType) -> Signature:
        return Signature((dtype, *constants), dtype, (dtype,) * (op.results - 1))

    return elementwise(function, typing, op.name, results=op.results, derivative=NO_FLOAT_RESULTS)


GCD = elementwise(integers.gcd, promoted("iu"), derivative=NO_FLOAT_RESULTS)


@ufunc(GCD)
def gcd(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return the greatest common divisor of the magnitudes.

    >>> gcd([12, -9, 0], 6)
    Array([6, 3, 6])
    """
    return binary(GCD, x1, x2, out, options)


LCM = elementwise(integers.lcm, promoted("iu"), derivative=NO_FLOAT_RESULTS)


@ufunc(LCM)
def lcm(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return the least common multiple of the magnitudes, which wraps if it does not fit.

    >>> lcm([4, -9, 0], 6)
    Array([12, 18,  0])
    """
    return binary(LCM, x1, x2, out, options)
