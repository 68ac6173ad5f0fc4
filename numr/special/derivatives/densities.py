"""The densities of the gamma and beta distributions, which are the slopes of the incomplete functions.

They are formed as the tails are, from deviances: sums of logarithms would cancel for large shapes.
"""

from __future__ import annotations

import math

from numr.core.array import Array
from numr.ops.chain import over, times
from numr.ops.gradients import slopes
from numr.ops.mapping import binary, elementwise, ternary
from numr.ops.signatures import floating
from numr.scalar.approximation import like
from numr.scalar.language import Value, select
from numr.scalar.special import pairs
from numr.scalar.special.pairs import exact_product, exact_sum, exactly, times_exp
from numr.scalar.special.tails import deviance, poisson_peak

SHAPE = "a shape parameter"


def _gamma_density(a: Value, x: Value) -> Value:
    inside = times_exp(a * poisson_peak(a), -(deviance(a, exact_sum(x, -a), exactly(x)) + pairs.log(x)))
    found = select((x == math.inf) | (a == math.inf) | (a == 0.0), 0.0, inside)
    return select((a >= 0.0) & (x >= 0.0), select(x == 0.0, _at_end(a, like(a, 1.0)), found), math.nan)


def _beta_density(a: Value, b: Value, x: Value) -> Value:
    total, rest = exact_sum(a, b), exact_sum(-x, 1.0)
    leading = exact_product(total.high, x)
    gap = exact_sum(leading.high, -a) + leading.low + exact_product(total.low, x)
    drop = deviance(a, gap, total, exactly(x)) + deviance(b, -gap, total, rest)
    front = a * poisson_peak(a) * (b / total.high) * (poisson_peak(b) / poisson_peak(total.high))
    inside = times_exp(front, -(drop + pairs.log(rest * x)))
    found = select(x == 0.0, _at_end(a, b), select(x == 1.0, _at_end(b, a), inside))
    return select((a > 0.0) & (b > 0.0) & (x >= 0.0) & (x <= 1.0), found, math.nan)


def _at_end(shape: Value, if_one: Value) -> Value:
    return select(shape < 1.0, math.inf, select(shape == 1.0, if_one, 0.0))


_GAMMA_DENSITY = elementwise(
    _gamma_density,
    floating,
    "gamma_density",
    derivative=slopes(SHAPE, lambda g, a, b, y: times(g, y * (over(a - 1, b) - 1))),
)
_BETA_DENSITY = elementwise(
    _beta_density,
    floating,
    "beta_density",
    derivative=slopes(
        SHAPE, SHAPE, lambda g, a, b, c, y: times(g, y * (over(a - 1, c) - over(b - 1, 1 - c)))
    ),
)


def gamma_density(a: Array, x: Array) -> Array:
    return binary(_GAMMA_DENSITY, a, x)


def beta_density(a: Array, b: Array, x: Array) -> Array:
    return ternary(_BETA_DENSITY, a, b, x)
