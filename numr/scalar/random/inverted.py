"""The distributions that take one word for each draw."""

from __future__ import annotations

import math

from numr.scalar.approximation import unless
from numr.scalar.exponential import exp, expm1
from numr.scalar.language import Value, convert, floor, fma, select, sqrt
from numr.scalar.logarithm import log, log1p
from numr.scalar.random import variates
from numr.scalar.random.ciphers import full_product
from numr.scalar.trigonometric import tan


def uniform(unit: Value, low: Value, high: Value) -> Value:
    return low + (high - low) * unit


def normal(word: Value, loc: Value, scale: Value) -> Value:
    return fma(variates.normal(word, loc.dtype), scale, loc)


def lognormal(word: Value, mean: Value, sigma: Value) -> Value:
    return exp(normal(word, mean, sigma))


def exponential(word: Value, scale: Value) -> Value:
    return variates.exponential(word, scale.dtype) * scale


def laplace(word: Value, loc: Value, scale: Value) -> Value:
    upper, outside = variates.both_tails(word, loc.dtype)
    return fma(log(outside), select(upper, -scale, scale), loc)


def logistic(word: Value, loc: Value, scale: Value) -> Value:
    upper, outside = variates.both_tails(word, loc.dtype)
    return fma(log((2.0 - outside) / outside), select(upper, scale, -scale), loc)


def cauchy(word: Value, scale: Value) -> Value:
    upper, outside = variates.both_tails(word, scale.dtype)
    return select(upper, scale, -scale) / tan(outside * (math.pi / 2))


def gumbel(word: Value, loc: Value, scale: Value) -> Value:
    return fma(log(variates.exponential(word, loc.dtype)), -scale, loc)


def rayleigh(word: Value, scale: Value) -> Value:
    return sqrt(variates.exponential(word, scale.dtype) * 2.0) * scale


def weibull(word: Value, a: Value) -> Value:
    return select(a == 0.0, 0.0, exp(log(variates.exponential(word, a.dtype)) / a))


def pareto(word: Value, a: Value) -> Value:
    return expm1(variates.exponential(word, a.dtype) / a)


def power(word: Value, a: Value) -> Value:
    return exp(-variates.exponential(word, a.dtype) / a)


def triangular(word: Value, left: Value, mode: Value, right: Value) -> Value:
    below, above = (variates.fine_fraction(x, left.dtype) for x in (word, ~word))
    width = right - left
    rising, falling = (mode - left) / width, (right - mode) / width
    is_rising = below < rising
    reach = width * sqrt(select(is_rising, below * rising, above * falling))
    return select(is_rising, left + reach, right - reach)


def bernoulli(word: Value, p: Value) -> Value:
    return (variates.fine_fraction(word, p.dtype) < p) | (p == 1.0)


def geometric(word: Value, p: Value) -> Value:
    """The result is a whole float. Its cast to an integer saturates."""
    return floor(variates.exponential(word, p.dtype) / -log1p(-p)) + 1.0


def integers(word: Value, following: Value, low: Value, span: Value) -> Value:
    """Scale a fraction of 128 bits by `span`, in which 0 stands for 2**64.

    That is even to one part in 2**64. The lower word only ever decides a carry, so a hash of the next
    draw's word serves, and each draw uses up one word whatever its range.
    """
    whole, rest = full_product(word, span)

    def with_carry() -> Value:
        return whole + convert(full_product(variates.scrambled(following), span)[0] > ~rest, word.dtype)

    return low + select(span == 0, word, unless(span > ~rest, with_carry, whole))
