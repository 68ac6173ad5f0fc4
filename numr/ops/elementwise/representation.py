"""The sign, exponent and neighbours of floats, each in its own format however narrow."""

from __future__ import annotations

from functools import cache
from typing import Unpack

import numpy as np

from numr import ops
from numr.contract import DType, Promotable, bool_, int32, is_inexact, promote, real_dtype, uint8
from numr.core.array import Array, ArrayLike
from numr.core.derivative import FLAT, NO_FLOAT_RESULTS
from numr.ops.chain import times
from numr.ops.conversion import as_operand
from numr.ops.elementwise.logic import ISFINITE, ISNAN, ISNEGINF, ISPOSINF
from numr.ops.gradients import slopes
from numr.ops.mapping import COPY, Elementwise, Options, Out, binary, elementwise, several, unary, variadic
from numr.ops.signatures import Signature, floating, real_predicate
from numr.ops.ufuncs import ufunc
from numr.scalar import floats, representation

SIGNBIT = elementwise(representation.signbit, real_predicate, derivative=NO_FLOAT_RESULTS)


@ufunc(SIGNBIT)
def signbit(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return whether the sign bit is set, as it is in -0.0.

    >>> signbit([-0.0, 0.0, -3])
    Array([ True, False,  True])
    """
    return unary(SIGNBIT, x, out, options)


def _through_copysign(g: Array, a: Array, b: Array) -> Array:
    return times(g, ops.sign(a) * copysign(1, b))


COPYSIGN: Elementwise = elementwise(floats.copysign, floating, derivative=slopes(_through_copysign, None))


@ufunc(COPYSIGN)
def copysign(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return the magnitude of `x1` with the sign of `x2`.

    >>> copysign([1, -2], [-0.0, 5])
    Array([-1.,  2.])
    """
    return binary(COPYSIGN, x1, x2, out, options)


NEXTAFTER = elementwise(
    representation.nextafter, floating, keeps_narrow=True, derivative=slopes(lambda g: g, None)
)


@ufunc(NEXTAFTER)
def nextafter(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return the float next to `x1` in the direction of `x2`.

    >>> nextafter([1.0, 0.0], [2, -1]).tolist()
    [1.0000000000000002, -5e-324]
    """
    return binary(NEXTAFTER, x1, x2, out, options)


SPACING = elementwise(representation.spacing, floating, keeps_narrow=True, derivative=FLAT)


@ufunc(SPACING)
def spacing(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return the step from `x` to the next float away from zero, or NaN if there is none.

    It is negative for a negative `x` in every dtype; NumPy's float16 steps upward instead.

    >>> spacing([1.0, -1e16]).tolist()
    [2.220446049250313e-16, -2.0]
    """
    return unary(SPACING, x, out, options)


def _with_shift(default_float: DType, x: Promotable, shift: Promotable) -> Signature | None:
    single, whole = floating(default_float, x), promote(shift)
    if single is None or is_inexact(whole):
        return None
    return Signature((single.result, uint8 if whole is bool_ else whole), single.result)


LDEXP: Elementwise = elementwise(
    representation.ldexp, _with_shift, derivative=slopes(lambda g, b: binary(LDEXP, g, b), None)
)


@ufunc(LDEXP)
def ldexp(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 * 2 ** x2`, rounded once, for integers `x2`.

    >>> ldexp([0.75, 1], [2, -1])
    Array([3. , 0.5])
    """
    return binary(LDEXP, x1, x2, out, options)


def _with_exponent(default_float: DType, x: Promotable) -> Signature | None:
    single = floating(default_float, x)
    return single and single._replace(further=(int32,))


FREXP = elementwise(
    representation.frexp,
    _with_exponent,
    results=2,
    derivative=slopes(lambda g, y: binary(LDEXP, g[0], -y[1])),
)


@ufunc(FREXP)
def frexp(
    x: ArrayLike, out1: Out = None, out2: Out = None, /, *, out: Out = None, **options: Unpack[Options]
) -> tuple[Array, ...]:
    """Return `m` and `k` with `x = m * 2 ** k` and `0.5 <= |m| < 1`; or `x` and 0, for 0, inf and NaN.

    >>> frexp([3.0, 0.0])
    (Array([0.75, 0.  ]), Array([2, 0], dtype=int32))
    """
    return several(FREXP, (x,), (out1, out2), out, options)


def _with_replacements(_default_float: DType, x: DType, *replacements: Promotable) -> Signature | None:
    return None if promote(*replacements).kind == "c" else Signature((x, *[real_dtype(x)] * 3), x)


def _where_parts(test: Elementwise, g: Array, x: Array, unit: complex) -> Array:
    """Return the parts of `g` where those of `x` pass a test. The imaginary one is added in this unit."""
    real = ops.where(unary(test, x.real), g.real, 0)
    return real + unit * ops.where(unary(test, x.imag), g.imag, 0) if x.dtype.kind == "c" else real


NAN_TO_NUM: Elementwise = elementwise(
    representation.nan_to_num,
    _with_replacements,
    derivative=slopes(
        lambda g, x: _where_parts(ISFINITE, g, x, 1j),
        lambda g, x: _where_parts(ISNAN, g, x, 1),
        lambda g, x: _where_parts(ISPOSINF, g, x, 1),
        lambda g, x: _where_parts(ISNEGINF, g, x, 1),
        holomorphic=False,
    ),
)


@cache
def _finite_range(dtype: DType) -> tuple[float, float]:
    greatest = representation.greatest_float(real_dtype(dtype))
    return -greatest, greatest


def nan_to_num(
    x: ArrayLike,
    copy: bool | None = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
) -> Array:
    """Replace NaN and the infinities, by default with 0 and the extreme finite numbers.

    The parts of a complex number are replaced separately. Unless `copy`, `x` itself is changed.

    >>> nan_to_num([float("nan"), float("inf"), 2], posinf=99)
    Array([ 0., 99.,  2.])
    """
    array = as_operand(x)
    in_place = not copy and array._is_mutable
    if not is_inexact(array.dtype):
        return array if in_place else unary(COPY, array)
    least, greatest = _finite_range(array.dtype)
    values = array, nan, greatest if posinf is None else posinf, least if neginf is None else neginf
    if not in_place:
        return variadic(NAN_TO_NUM, values)
    return as_operand(variadic(NAN_TO_NUM, values, x if isinstance(x, np.ndarray) else array))
