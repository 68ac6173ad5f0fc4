"""What the elementary functions share. Each is the cheapest form that its precondition allows."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from numr.scalar.floats import FORMATS, from_bits, polynomial, to_bits
from numr.scalar.language import Operand, Value, bits_of, branch, constant, fma

#: Up to this many terms, a chain of Horner's rule is short enough for the processor to overlap.
_SHORT_CHAIN = 7


def series(x: Value, coefficients: Sequence[float]) -> Value:
    """Evaluate a polynomial whose constant term comes first.

    A long one is taken two terms at a time, which halves the chain of dependent steps. Its
    leading terms still join one by one, because their rounding is what shows in the result.
    """
    if len(coefficients) <= _SHORT_CHAIN:
        return polynomial(x, coefficients)
    leading = 2 - len(coefficients) % 2
    pairs = [polynomial(x, coefficients[at : at + 2]) for at in range(leading, len(coefficients), 2)]
    total = pairs.pop()
    for pair in reversed(pairs):
        total = fma(total, x * x, pair)
    for coefficient in reversed(coefficients[:leading]):
        total = fma(total, x, coefficient)
    return total


def padded_square(x: Value) -> Value:
    """Return `x²`, plus an amount that is lost beside 1.

    Products with it then seldom underflow, which many processors do a hundred times more slowly.
    """
    return fma(x, x, 2.0 ** -(FORMATS[x.dtype].precision + 12))


def nearest_whole(x: Value, factor: float, offset: int = 0) -> tuple[Value, Value]:
    """Return the whole float `k` nearest a moderate `x * factor`, and bits that end in `k + offset`."""
    aligner = 1.5 * 2.0 ** FORMATS[x.dtype].fraction_bits + offset  # its last bit is worth 1
    aligned = fma(x, factor, aligner)
    return aligned - aligner, to_bits(aligned)


def nearest_octave(x: Value, factor: float, offset: int = 0) -> tuple[Value, Value]:
    """Return the whole float `k` nearest `x * factor`, and `2 ** (k + offset)` if that is normal."""
    form = FORMATS[x.dtype]
    k, bits = nearest_whole(x, factor, form.bias + offset)
    return k, from_bits(bits << form.fraction_bits)


def rough_quotient(power_of_two: float, x: Value) -> Value:
    """Return `power_of_two / x` within an eighth for `x > 0`, and exactly if `x` is a power of two."""
    return from_bits(bits_of(x.dtype, 1.0) + bits_of(x.dtype, power_of_two) - to_bits(x))


def ordered_sum(larger: Value, smaller: Operand) -> tuple[Value, Value]:
    """Return the rounded sum and exactly what it lost, where the first is zero or no less in size."""
    total = larger + smaller
    return total, (larger - total) + smaller


def ordered_fma(a: Value, b: Operand, larger: Operand) -> tuple[Value, Value]:
    """Return `a * b + larger` rounded, and what it lost, where the product is at most half of `larger`."""
    total = fma(a, b, larger)
    return total, fma(a, b, larger - total)


def outside(x: Value, least: float, limit: float = math.inf) -> Value:
    """Return whether `x` is NaN or not in [least, limit), for positive bounds, by one comparison."""
    first, end = bits_of(x.dtype, least), bits_of(x.dtype, limit)
    return to_bits(x) - first >= end - first


def unless(rare: Value, exception: Callable[[], Value], ordinary: Value) -> Value:
    """Return `ordinary`, or `exception()` where the condition holds."""
    return branch(rare, lambda: (exception(),), (ordinary,))[0]


def like(x: Value, number: float) -> Value:
    """Return a constant of the type of `x`."""
    return constant(x.dtype, number)
