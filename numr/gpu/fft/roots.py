"""Roots of unity in 64-bit fixed point, which gives either precision its last bit and needs no float64."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from numr.scalar import coefficients

#: A cosine or a sine has this many bits after the point, and an angle has 64.
POINT = 62
#: At an eighth of a turn, Taylor's series is past 64 bits from this power on.
_POWERS = 20


def angle_step(order: int) -> int:
    """Return a quarter turn over `order`, with 128 bits after the point."""
    return (1 << 128 + coefficients.TWO_OVER_PI_BITS) // (coefficients.TWO_OVER_PI * order)


def cosine_and_sine(angle: Any, whole: Callable[[int], Any], times: Callable[[Any, Any], Any]) -> Any:
    """The angle is from 0 to π/4. `whole` makes a 64-bit word, and `times` is a product's upper word."""
    square = times(angle, angle)

    def tail(first: int) -> Any:
        total = whole(0)
        for power in reversed(range(first, _POWERS, 2)):
            total = times(square, whole((1 << 64) // math.factorial(power)) - total)
        return total

    return (1 << POINT) - (tail(2) >> 64 - POINT), angle - times(angle, tail(3)) >> 64 - POINT


def root(power: int, order: int) -> complex:
    """Return `exp(-2πi power / order)`."""
    quarters = (8 * power + order) // (2 * order)
    rest = 4 * power - quarters * order
    cosine, sine = cosine_and_sine(abs(rest) * angle_step(order) >> 64, int, lambda a, b: a * b >> 64)
    return complex(cosine, sine if rest < 0 else -sine) / (1 << POINT) * (1, -1j, -1, 1j)[quarters % 4]
