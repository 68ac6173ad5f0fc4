"""The angle of a number, and changes of unit."""

from __future__ import annotations

from typing import Unpack

from numr import ops
from numr.contract import DType, Promotable, real_dtype
from numr.core.array import Array, ArrayLike
from numr.ops.chain import over, times
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, Options, elementwise, unary
from numr.ops.signatures import Signature, floating, inexact
from numr.ops.ufuncs import ufunc
from numr.scalar import elementary

DEG2RAD: Elementwise = elementwise(
    elementary.deg2rad, floating, derivative=slopes(lambda g: unary(DEG2RAD, g))
)


@ufunc(DEG2RAD)
def deg2rad(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Convert degrees to radians.

    >>> deg2rad([180])
    Array([3.14159265])
    """
    return unary(DEG2RAD, x, out, options)


RAD2DEG: Elementwise = elementwise(
    elementary.rad2deg, floating, derivative=slopes(lambda g: unary(RAD2DEG, g))
)


@ufunc(RAD2DEG)
def rad2deg(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Convert radians to degrees.

    >>> rad2deg([1])
    Array([57.29577951])
    """
    return unary(RAD2DEG, x, out, options)


def _real_result(default_float: DType, operand: Promotable) -> Signature:
    signature = inexact(default_float, operand)
    return Signature(signature.operands, real_dtype(signature.result))


def _through_angle(g: Array, x: Array) -> Array | None:
    return over(times(g, ops.sign(x) * 1j), abs(x)) if x.dtype.kind == "c" else None


ANGLE = elementwise(elementary.angle, _real_result, derivative=slopes(_through_angle, holomorphic=False))
ANGLE_IN_DEGREES = elementwise(
    elementary.angle_in_degrees,
    _real_result,
    "angle",
    derivative=slopes(lambda g, x: _through_angle(unary(RAD2DEG, g), x), holomorphic=False),
)


def angle(z: ArrayLike, deg: bool = False) -> Array:
    """Return the argument of a complex number, from -π to π, or in degrees if `deg` is true.

    >>> angle([1j, -1, 1 - 1j], deg=True)
    Array([ 90., 180., -45.])
    """
    return unary(ANGLE_IN_DEGREES if deg else ANGLE, z)


radians = deg2rad
degrees = rad2deg
