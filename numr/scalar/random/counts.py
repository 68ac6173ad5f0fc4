"""Poisson, binomial and hypergeometric counts, by one sampler. Each is a limit of the next.

A small mean is inverted by search. A larger one takes Hörmann's transformed rejection (BTRS). There a
count is an exact integer near the mean plus a float offset, and the probabilities are written in that
offset, so nothing cancels however large the mean.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from decimal import Context, Decimal, localcontext
from functools import cache
from typing import NamedTuple

from numr.contract import DType, float32, int32, int64, uint64
from numr.scalar.approximation import like, unless
from numr.scalar.exponential import exp, expm1
from numr.scalar.floats import FORMATS, at_least, at_most, polynomial
from numr.scalar.language import (
    Value,
    Values,
    bitcast,
    constant,
    convert,
    floor,
    fma,
    lookup,
    loop,
    quotient,
    rint,
    select,
    sqrt,
)
from numr.scalar.logarithm import log1p
from numr.scalar.random import gammas
from numr.scalar.random.ciphers import full_product
from numr.scalar.random.variates import Supply, both_tails, fine_fraction, fraction, series_reach

#: A Poisson count of this mean is ten deviations short of the greatest int64.
GREATEST_MEAN = 2.0**63 - 10 * 2.0**31.5

_LEAST_REJECTED_MEAN = 10.0
_MOST_SEARCHED = 96
#: The narrowest hypergeometric distributions would poke through the binomial's hat, by up to 2.5%.
_HEADROOM = 1 / 32
#: Hundreds of deviations, for any count that fits int64.
_FARTHEST_OFFSET = 2.0**40
_STIRLING_SERIES = 1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188
_LEAST_STIRLING = 16


class Mean(NamedTuple):
    """A mean as one float, and exactly, as an integer plus a small float."""

    rounded: Value
    whole: Value
    rest: Value


def poisson(supply: Supply, lam: Value) -> Value:
    word, is_small, zero = supply.word(), lam < _LEAST_REJECTED_MEAN, like(lam, 0.0)

    def rejected() -> Value:
        mean = Mean(lam, convert(floor(lam), int64), lam - floor(lam))
        return _rejected(supply, ~is_small, mean, zero, lambda k, x: (k >= 0, _log_weight(lam, x + 1.0)))

    def searched() -> Value:
        return _searched(word, is_small, lam, -lam, lambda k: lam / (k + 1.0))

    return unless(~is_small, rejected, unless(is_small, searched, constant(int64, 0)))


def binomial(supply: Supply, n: Value, p: Value) -> Value:
    rarer = _rarer_count(supply, n, at_most(p, 1.0 - p))
    return select(p > 0.5, n - rarer, rarer)


def split(supply: Supply, n: Value, left: Value, right: Value) -> Value:
    """Return how many of `n` go left, given the weights of the two sides."""
    lesser = at_most(left, right)
    rarer = _rarer_count(supply, n, select(lesser > 0.0, lesser / (left + right), 0.0))
    return select(left > right, n - rarer, rarer)


def negative_binomial(supply: Supply, n: Value, p: Value) -> Value:
    lam = gammas.standard(supply, n).value() * (1.0 - p) / p
    greatest = 2.0**63 - 2.0**39  # the float32 below GREATEST_MEAN
    return poisson(supply, select(lam < greatest, lam, select(lam >= greatest, greatest, like(lam, 0.0))))


def _rarer_count(supply: Supply, n: Value, p: Value) -> Value:
    """Draw from the binomial distribution, for `p` up to a half."""
    word, trials = supply.word(), convert(convert(n, uint64), p.dtype)
    expected = trials * p
    is_small = expected < _LEAST_REJECTED_MEAN

    def searched() -> Value:
        odds, log_of_none = 1.0 / (1.0 - p), trials * log1p(-p)
        found = _searched(
            word, is_small, expected, log_of_none, lambda k: fma(-k, p, expected) * odds / (k + 1.0)
        )
        return at_most(found, n)

    def weigh(k: Value, excess: Value) -> Values:
        """But for a constant, the probability is that of Poisson counts of successes and of failures."""
        both = _log_weight(expected, excess + 1.0) + _log_weight(trials - expected, 1.0 - excess)
        return (k >= 0) & (k <= n), both

    def rejected() -> Value:
        scaled = p * 2.0**64
        whole, rest = full_product(convert(n, uint64), convert(floor(scaled), uint64))
        part = fma(trials, (scaled - floor(scaled)) * 2.0**-64, fine_fraction(rest, p.dtype))
        return _rejected(supply, ~is_small, Mean(expected, convert(whole, int64), part), p, weigh)

    return unless(~is_small, rejected, unless(is_small, searched, constant(int64, 0)))


def hypergeometric(supply: Supply, good: Value, bad: Value, sample: Value) -> Value:
    """Draw the least cell of the two-by-two table, from which the others follow."""
    total, marked = good + bad, at_most(good, bad)
    drawn = at_most(sample, total - sample)
    both = _least_cell(supply, marked, drawn, at_least(total, 1))
    in_sample = select(drawn == sample, both, marked - both)
    return select(marked == good, in_sample, sample - in_sample)


def _least_cell(supply: Supply, marked: Value, drawn: Value, total: Value) -> Value:
    """Return how many are both marked and drawn. Neither is over half the total, which fits int32."""
    real = supply.real

    def as_float(count: Value) -> Value:
        return convert(convert(count, int32), real)

    word, whole = supply.word(), quotient(marked * drawn, total)
    rest = as_float(marked * drawn - whole * total) / as_float(total)
    mean = Mean(as_float(whole) + rest, whole, rest)
    rows, columns, neither = map(as_float, (marked, drawn, total - marked - drawn))
    is_small = mean.rounded < _LEAST_REJECTED_MEAN

    def growth(k: Value) -> Value:
        return (rows - k) * (columns - k) / ((k + 1.0) * (neither + (k + 1.0)))

    def searched() -> Value:
        return _searched(word, is_small, mean.rounded, -log1p(_odds_of_some(is_small, growth, real)), growth)

    def weigh(k: Value, excess: Value) -> Values:
        """But for a constant, the probability is that of a Poisson count in each of the four cells."""
        rising = (_log_weight(x, excess + 1.0) for x in (mean.rounded, neither + mean.rounded))
        falling = (_log_weight(x - mean.rounded, 1.0 - excess) for x in (rows, columns))
        return (k >= 0) & (k <= at_most(marked, drawn)), sum((*rising, *falling), like(rest, -_HEADROOM))

    def rejected() -> Value:
        either = (rows + columns - mean.rounded) / as_float(total)
        return _rejected(supply, ~is_small, mean, either, weigh)

    return unless(~is_small, rejected, unless(is_small, searched, constant(int64, 0)))


def _odds_of_some(needed: Value, growth: Callable[[Value], Value], real: DType) -> Value:
    """Sum the probabilities from 1 up, over that of 0. Its logarithm by Stirling's formula would cancel."""

    def advance(count: Value, term: Value, total: Value) -> Values:
        return count + 1.0, term * growth(count), total + term

    def matters(_count: Value, term: Value, total: Value) -> Value:
        return total + term > total

    zero = constant(real, 0.0)
    return loop(matters, advance, (zero + 1.0, select(needed, growth(zero), 0.0), zero), _MOST_SEARCHED)[2]


def _searched(
    word: Value, needed: Value, mean: Value, log_of_none: Value, growth: Callable[[Value], Value]
) -> Value:
    """Count down the upper tail, whose digits survive when nearly every draw is 0.

    `growth(k)` is the probability of `k + 1` over that of `k`.
    """
    some = -expm1(log_of_none)
    negligible = some * 2.0 ** -(FORMATS[mean.dtype].precision + 2)

    def advance(count: Value, mass: Value, tail: Value) -> Values:
        """`mass` is the probability of `count + 1`. Rounding may leave some tail when no count is left."""
        following = mass * growth(count + 1.0)
        has_more = (following > negligible) | (count + 1.0 < mean)
        return count + 1.0, following, select(has_more, tail - mass, 0.0)

    zero = like(mean, 0.0)
    start = zero, exp(log_of_none) * growth(zero), select(needed, some - fine_fraction(word, mean.dtype), 0.0)
    count = loop(lambda _count, _mass, tail: tail > 0.0, advance, start, _MOST_SEARCHED)[0]
    return _whole(count)


def _rejected(
    supply: Supply, needed: Value, mean: Mean, p: Value, weigh: Callable[[Value, Value], Values]
) -> Value:
    """`weigh(count, count - mean)` says if the count can occur, and gives log(σ √2π probability)."""
    real = p.dtype
    deviation = sqrt(mean.rounded * (1.0 - p))
    slope = fma(deviation, 2.53, 1.15)
    flare = fma(slope, 0.0248, fma(p, 0.01, -0.0873))
    area = (2.83 + 5.1 / slope) * deviation

    def attempt(supply: Supply) -> Values:
        upper, outside = both_tails(supply.word(), real)
        inverse = 2.0 / outside
        reach = fma(flare * 2.0, inverse, slope) * fma(outside, -0.5, 0.5)
        offset, is_near = select(upper, reach, -reach), reach < _FARTHEST_OFFSET
        steps, excess = _steps(supply, select(is_near, offset, 0.0), mean.rest, deviation)
        is_possible, log_weight = weigh(mean.whole + steps, excess)
        height = fine_fraction(supply.word(), real) * area
        # Far out the exponential would take its slow path, to give what is as good as 0.
        limit = exp(at_least(log_weight, -80.0)) * fma(flare * inverse, inverse, slope)
        accepted = is_near & is_possible & (log_weight > -80.0) & (height <= limit)
        return accepted, mean.whole + steps

    return supply.until_accepted(needed, attempt, mean.whole)


def _steps(supply: Supply, offset: Value, rest: Value, deviation: Value) -> Values:
    """Round `offset + rest`. Return the integer, and its excess over `rest`."""
    coarse = floor(offset)
    fine = (offset - coarse) + rest
    if offset.dtype is float32:
        # A large float32 skips integers. This blur fills them in, and is lost in the variance's rounding.
        blur = (fraction(supply.word(), float32, 24) - 0.5) * deviation * 2.0**-11
        fine = fine + select(deviation > 2.0**10, blur, 0.0)
    fine = floor(fine + 0.5)
    return _whole(coarse) + _whole(fine), coarse + fine - rest


def _whole(x: Value) -> Value:
    """Convert a whole float of under 2**51 in size."""
    if x.dtype is float32:
        return convert(x, int64)
    aligner = 1.5 * 2.0**52  # AVX2 converts float64 to int64 one lane at a time
    return bitcast(x + aligner, int64) - bitcast(like(x, aligner), int64)


def _log_weight(mean: Value, excess: Value) -> Value:
    """Return the log of `√(2π mean)` times the Poisson probability of `mean + excess - 1`."""
    x, following = at_least(excess / mean, -0.999999), at_least(rint(mean + excess), 1.0)
    logarithm = log1p(x)
    deviance = select(
        abs(x) < series_reach(x),
        excess * x * polynomial(x, [(-1) ** k / (k * (k - 1)) for k in range(2, 8)]),
        fma(mean + excess, logarithm, -excess),
    )
    inverse = 1.0 / following

    def from_table() -> Value:
        return lookup(x.dtype, _stirling_errors(), _whole(at_most(following, _LEAST_STIRLING)) - 1)

    asymptotic = inverse * polynomial(inverse * inverse, _STIRLING_SERIES)
    return fma(logarithm, 0.5, -deviance) - unless(following < _LEAST_STIRLING, from_table, asymptotic)


@cache
def _stirling_errors() -> list[float]:
    """Return what Stirling's formula lacks of log Γ(y), from y = 1. Decimals are alike on every platform."""
    with localcontext(Context(prec=40)):
        return [
            float((math.factorial(y - 1) * (y / Decimal(math.tau)).sqrt() / y**y).ln() + y)
            for y in range(1, _LEAST_STIRLING)
        ]
