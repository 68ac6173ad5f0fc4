"""Powers. A Python number as the exponent decides the dtype, and small whole ones become products."""

from __future__ import annotations

from functools import lru_cache, partial, reduce
from typing import Any, Unpack

import numpy as np

from numr import ops
from numr.contract import (
    DType,
    Promotable,
    as_dtype,
    compute_dtype,
    float64,
    integer_range,
    is_inexact,
    is_integer,
    power_operator_dtype,
    power_scalar_dtype,
    promote,
)
from numr.core.array import Array, ArrayLike
from numr.core.derivative import Derivative
from numr.core.tracing import Traced
from numr.ops.chain import in_one_pass, over, times
from numr.ops.conversion import as_operand
from numr.ops.elementwise.arithmetic import RECIPROCAL, SQUARE
from numr.ops.gradients import slopes
from numr.ops.mapping import (
    COPY,
    PYTHON_SCALARS,
    Elementwise,
    Options,
    Out,
    binary,
    elementwise,
    unary,
)
from numr.ops.meeting import met
from numr.ops.operands import first_array
from numr.ops.signatures import Signature, floating, promoted
from numr.ops.ufuncs import ufunc
from numr.scalar import functions, powers
from numr.scalar.language import constant


def _of_product(exponent: int) -> Derivative:
    def slope(x: Any) -> Any:
        factor: Any = constant(functions.real(x).dtype, exponent)
        return reduce(functions.multiply, [x] * (exponent - 1), factor)

    return slopes(in_one_pass("power", slope, lambda x: exponent * (exponent - 1) * x ** (exponent - 2)))


#: A base of zero has no slope by the exponent, not even where `0 ** 0` jumps.
_OF_POWER = slopes(
    lambda g, a, b: times(g, times(b, a ** (b - 1))),
    lambda g, a, y: times(g, times(y, ops.log(ops.where(a == 0, 1, a)))),
)

POWER = elementwise(functions.power, promoted(bools_as_int8=True), derivative=_OF_POWER)

_PRODUCTS: dict[float, Elementwise] = {
    1: COPY,
    2: SQUARE,
    3: elementwise(powers.cube, promoted(), "power", derivative=_of_product(3)),
    4: elementwise(powers.fourth_power, promoted(), "power", derivative=_of_product(4)),
    -1: RECIPROCAL,
}
_FLOAT_PRODUCTS: dict[float, Elementwise] = {
    **_PRODUCTS,
    **{
        n: elementwise(partial(powers.compensated_power, n), floating, "power", derivative=_of_product(n))
        for n in range(5, 17)
    },
    -2: elementwise(
        powers.inverse_square, floating, "power", derivative=slopes(lambda g, x, y: times(g, over(y, x) * -2))
    ),
}
_operator_dtype = lru_cache(256, typed=True)(power_operator_dtype)


@ufunc(POWER)
def power(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 ** x2`.

    Integers to the power of a negative Python integer give floats, where NumPy raises.

    >>> power([2, 4], 3), power([2, 4], -1)
    (Array([ 8, 64]), Array([0.5 , 0.25]))
    """
    if options.get("dtype") is None and (type(x2) is int or type(x2) is float):
        base = x1 if isinstance(x1, Array) else as_operand(x1, out)
        dtype = base._spec.dtype
        if dtype.kind != "f":
            dtype = _operator_dtype(dtype, x2, base._spec.default_float)
        return _scalar_power(POWER, base, x2, dtype, out, options)
    beside = first_array((x1, x2, out))
    if options.get("dtype") is None and PYTHON_SCALARS.isdisjoint((type(x1), type(x2))):
        x1, x2 = met((x1, x2), (as_operand(x1, beside), as_operand(x2, beside)))
    else:
        x1, x2 = (x if type(x) in PYTHON_SCALARS else as_operand(x, beside) for x in (x1, x2))
    _refuse_negative_powers_of_integers(x1, x2, options)
    return binary(POWER, x1, x2, out, options)


pow = power


def _with_wide_exponent(default_float: DType, base: Promotable, exponent: Promotable) -> Signature:
    """A narrow float may not hold the exponent: 17 would become 16, and a negative base lose its sign."""
    dtype = promote(base, exponent, default_float=default_float)
    return Signature((dtype, compute_dtype(dtype)), dtype)


POW_SCALAR = elementwise(functions.power, _with_wide_exponent, "pow_scalar", derivative=_OF_POWER)


def pow_scalar(x: ArrayLike, exponent: float, /, out: Out = None) -> Array:
    """Return `x` to the power of one real number. Integers keep their dtype if it is whole and not negative.

    >>> pow_scalar([2, 4], 2.0), pow_scalar([2, 4], -1)
    (Array([ 4, 16]), Array([0.5 , 0.25]))
    """
    number = exponent.item() if isinstance(exponent, np.generic) else exponent
    if not isinstance(number, int | float):
        raise TypeError(f"pow_scalar: the exponent must be a real number, not {exponent!r}; use power()")
    x = as_operand(x, out)
    dtype = power_scalar_dtype(x.dtype, number, x._spec.default_float)
    return _scalar_power(POW_SCALAR, x, number, dtype, out, {})


def _scalar_power(
    general: Elementwise, base: Array, exponent: float, dtype: DType, out: Out, options: Options
) -> Array:
    if dtype is not base._spec.dtype:
        options = {**options, "dtype": dtype}
    if product := (_FLOAT_PRODUCTS if dtype.kind == "f" else _PRODUCTS).get(exponent):
        return unary(product, base, out, options)
    if exponent == 0.5:
        return unary(ops.sqrt._op, base, out, options)
    if is_inexact(dtype):
        return binary(general, base, float(exponent), out, options)
    whole = int(exponent)
    if whole > integer_range(dtype)[1]:
        # Wrapped powers of odd numbers repeat with this period, and by then those of even ones are 0.
        period = 1 << (dtype.bits - 2)
        whole = period + whole % period
    return binary(general, base, whole, out, options)


def _refuse_negative_powers_of_integers(base: Any, exponent: Any, options: Options) -> None:
    kinds = [x._spec.dtype if isinstance(x, Array) else type(x) for x in (base, exponent)]
    if kinds[1] is not int and getattr(kinds[1], "kind", None) != "i":
        return
    wanted = options.get("dtype")
    if not is_integer(promote(*kinds) if wanted is None else as_dtype(wanted)) or isinstance(
        exponent, Traced
    ):
        return
    exponent = as_operand(exponent, base)
    if "where" in options:
        exponent = ops.where(options["where"], exponent, 0)
    if exponent.size > 0 and int(ops.min(exponent)) < 0:
        raise ValueError("power: integers cannot be raised to an array of negative powers; use floats")


def _in_double_precision(_default_float: DType, *operands: Promotable) -> Signature:
    dtype = promote(*operands, float64)
    return Signature((dtype, dtype), dtype)


FLOAT_POWER = elementwise(functions.power, _in_double_precision, "float_power", derivative=_OF_POWER)


@ufunc(FLOAT_POWER)
def float_power(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 ** x2` in float64 or complex128, whatever the operands are.

    >>> float_power([2, 4], [-1, 2])
    Array([ 0.5, 16. ])
    """
    return binary(FLOAT_POWER, x1, x2, out, options)
