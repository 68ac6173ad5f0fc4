"""The angle of a number, and changes of unit."""

from __future__ import annotations

from numr.core.array import Array, ArrayLike
from numr.ops.elementary.signatures import real_result
from numr.ops.mapping import elementwise, unary
from numr.scalar import elementary

ANGLE = elementwise(elementary.angle, real_result)
ANGLE_IN_DEGREES = elementwise(elementary.angle_in_degrees, real_result, "angle")


def angle(z: ArrayLike, deg: bool = False) -> Array:
    """Return the argument of a complex number, from -π to π, or in degrees if `deg` is true.

    >>> angle([1j, -1, 1 - 1j], deg=True)
    Array([ 90., 180., -45.])
    """
    return unary(ANGLE_IN_DEGREES if deg else ANGLE, z)
