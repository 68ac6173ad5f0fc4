"""Power series, for where a derivative's closed form cancels. The derivative of one is another."""

from __future__ import annotations

from functools import cache

from numr.core.array import Array
from numr.ops.chain import times
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, elementwise, unary
from numr.ops.signatures import inexact
from numr.scalar.approximation import like
from numr.scalar.elements import Number
from numr.scalar.functions import add, multiply, real

#: The constant term comes first.
Coefficients = tuple[float, ...]


def derived(coefficients: Coefficients) -> Coefficients:
    return tuple(power * c for power, c in enumerate(coefficients))[1:] or (0.0,)


def horner(coefficients: Coefficients, x: Number) -> Number:
    total: Number = like(real(x), coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = add(multiply(total, x), like(real(x), coefficient))
    return total


def power_series(coefficients: Coefficients, x: Array) -> Array:
    return unary(_operation(coefficients), x)


@cache
def _operation(coefficients: Coefficients) -> Elementwise:
    rule = slopes(lambda g, x: times(g, power_series(derived(coefficients), x)))
    return elementwise(lambda x: horner(coefficients, x), inexact, "power_series", derivative=rule)
