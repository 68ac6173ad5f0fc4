"""A patch's mean and variance, nearly always in one pass, and the formulas that use them. Staged code."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from numr.cpu.jit import Pointer, Variable, loop, when
from numr.cpu.normalizing.patches import Patch, Spot
from numr.cpu.simd import Vector, multiply_add, select, sqrt

#: A second pass starts within rounding of the mean, and a third at the very value of a constant patch.
_MOST_PASSES = 3


class Moments(NamedTuple):
    """The mean is `origin + offset`, which is never rounded to one number: a large one would lose digits."""

    origin: Any
    offset: Any
    variance: Any
    #: `1 / sqrt(variance + eps)`
    factor: Any

    def standardized(self, x: Vector) -> Any:
        return multiply_add(x - self.origin, self.factor, -self.offset * self.factor)


def factor_of(patch: Patch, variance: Vector, eps: Any) -> Any:
    return 1.0 / sqrt(variance + patch.number(eps))


def survey(
    patch: Patch,
    x: Pointer,
    eps: Any,
    look_ahead: Callable[[Spot], None],
    *,
    origin: Any = None,
    is_centred: bool = True,
    weighing: Callable[[Spot], Vector] | None = None,
) -> tuple[Moments, Any, Any]:
    """Return the moments, the sum of what `weighing` gives, and that of its products with standardized x.

    Distances are taken from an origin, at first zero. Their squares cancel only if the mean proves to be
    over a deviation away, and then the pass is made again from there.
    """
    zero = patch.number(0.0)
    centre, is_rough = Variable(zero if origin is None else origin), Variable(True)
    offset, variance, total, product = (Variable(zero) for _ in range(4))

    def terms(spot: Spot, sums: list[Any]) -> list[Any]:
        look_ahead(spot)
        gap = spot.only(spot.load(x) - centre.value)
        found = [sums[0] + gap, multiply_add(gap, gap, sums[1])]
        if weighing:
            weight = weighing(spot)
            found += sums[2] + weight, multiply_add(weight, gap, sums[3])
        return found

    with loop(0, _MOST_PASSES if is_centred else 1), when(is_rough.value):
        centre.value += select(abs(offset.value) < math.inf, offset.value, 0.0)
        gaps, squares, *others = patch.sums(4 if weighing else 2, terms)
        offset.value = patch.mean(gaps) if is_centred else zero
        excess = offset.value * offset.value
        variance.value = patch.mean(squares) - excess
        is_rough.value = patch.anywhere(~(excess <= variance.value) | (squares == math.inf))
        if weighing:
            total.value, product.value = others
    spread = select(variance.value < 0.0, 0.0, variance.value)
    moments = Moments(centre.value, offset.value, spread, factor_of(patch, spread, eps))
    along = multiply_add(-moments.offset, total.value, product.value) if is_centred else product.value
    return moments, total.value, along * moments.factor
