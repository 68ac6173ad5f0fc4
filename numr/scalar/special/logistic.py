"""The logistic function, its inverse, the terms of entropies, and sums of exponentials."""

from __future__ import annotations

import math
from functools import cache

from numr.contract import DType
from numr.scalar import functions
from numr.scalar.approximation import like
from numr.scalar.elements import Element, Number, where
from numr.scalar.exponential import exp
from numr.scalar.floats import two_sum
from numr.scalar.folds import Monoid
from numr.scalar.language import Value, Values, constant, select
from numr.scalar.logarithm import log, log_of_sum
from numr.scalar.monoids import define, filled, unclamped
from numr.scalar.special.pairs import exact_sum, exactly


def expit(x: Value) -> Value:
    small = exp(-abs(x))
    return select(x < 0.0, small, 1.0) / (1.0 + small)


def logit(p: Value) -> Value:
    """The odds are kept as a pair, since near 1 their rounding would be most of their logarithm."""
    odds = exactly(p) / exact_sum(-p, 1.0)
    return log_of_sum(odds.high, odds.low)


def entr(x: Value) -> Value:
    return select(x < 0.0, -math.inf, select(x == 0.0, 0.0, -x * log(x)))


def xlogy(x: Number, y: Number) -> Element:
    zero = filled(x.dtype, 0.0)
    vanishes = (functions.real(x) == 0.0) & (functions.imag(x) == 0.0) & ~functions.isnan(y)
    return where(vanishes, zero, functions.multiply(x, functions.log(y)))


def exp_of_difference(x: Value, peak: Value) -> Value:
    return exp(x - peak)


def less_both(x: Value, peak: Value, logarithm: Value) -> Value:
    return (x - peak) - logarithm


def unless_weightless(x: Value, weight: Value) -> Value:
    return select(weight == 0.0, -math.inf, x)


@cache
def exponential_sum(dtype: DType, *, weighted: bool, answer: str) -> Monoid:
    """Add `weight exp(x - peak)`, and answer with the "log" of the total, its "log of size", or its "sign".

    The terms at the peak are added apart, so that the others count even if they are lost beside them.
    """

    def lift(x: Value, peak: Value, *weight_and_position: Value) -> Values:
        weight = weight_and_position[0] if weighted else like(x, 1.0)
        is_peak, is_absent = x == peak, x == -math.inf
        term = select(is_peak, 0.0, weight * exp(x - peak))
        return select(is_peak & ~is_absent, weight, 0.0), term

    def finish(at_peak: Value, others: Value, _: Value) -> tuple[Element, Value]:
        total, low = two_sum(at_peak, others)
        if answer == "sign":
            return unclamped(functions.sign(total))
        if answer == "log of size":
            total, low = abs(total), select(total < 0.0, -low, low)
        return unclamped(log_of_sum(total, low))

    return define(
        (dtype,) * (2 + weighted),
        lambda: (constant(dtype, 0.0), constant(dtype, 0.0)),
        lift,
        lambda a, b, c, d: (a + c, b + d),
        finish,
    )
