"""The monoids of norms. Each reads its elements once, and overflows or underflows only if its result does."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

from numr.contract import DType, real_dtype
from numr.scalar import functions
from numr.scalar.approximation import like
from numr.scalar.elements import Element, Number, parts_of
from numr.scalar.exponential import exp2, scale_any
from numr.scalar.floats import FORMATS, at_least, at_most, is_finite, power_of_two, two_product, two_sum
from numr.scalar.folds import Monoid
from numr.scalar.language import Value, Values, constant, fma, rint, select, sqrt
from numr.scalar.logarithm import extended_log2
from numr.scalar.monoids import ROUNDED_RUN, Brief, define, unclamped


@cache
def of_sizes(element: DType, function: Callable[[Value, Value], Element], identity: float) -> Monoid:
    """Reduce the absolute values by an associative and commutative function."""
    return define(
        (element,),
        lambda: constant(real_dtype(element), identity),
        lambda x, _: functions.absolute(x),
        function,
        lambda state, _: unclamped(state),
    )


@cache
def euclidean(element: DType) -> Monoid:
    """Sum the squares at three scales, and keep the plain sum unless it overflowed or lost digits.

    Every element joins every sum, so the loop has no test.
    """
    real = real_dtype(element)
    form = FORMATS[real]
    shift, safe = 2.0 ** (3 * (form.bias + 1) // 4), form.least_normal * 2.0**form.precision

    def empty() -> tuple[Value, Value, Value]:
        # Here and in `absorb`, `safe` is far too small to count. It keeps the shrunk sum from being
        # subnormal, which many processors compute a hundred times more slowly.
        return constant(real, safe), constant(real, 0.0), constant(real, 0.0)

    def absorb(shrunk: Value, plain: Value, grown: Value, x: Number) -> Values:
        for part in parts_of(x):
            small, large = fma(part, 1 / shift, safe), part * shift
            shrunk, plain, grown = fma(small, small, shrunk), fma(part, part, plain), fma(large, large, grown)
        return shrunk, plain, grown

    def finish(shrunk: Value, plain: Value, grown: Value, _: Value) -> tuple[Element, Value]:
        overflowed, underflowed = plain == math.inf, plain < safe
        total = select(overflowed, shrunk, select(underflowed, grown, plain))
        return unclamped(
            sqrt(total) * select(overflowed, shift, select(underflowed, 1 / shift, like(total, 1.0)))
        )

    return define(
        (element,),
        empty,
        lambda x, _: absorb(*empty(), x),
        lambda *both: tuple(map(functions.add, both[:3], both[3:])),
        finish,
        run=Brief(ROUNDED_RUN, empty, absorb, lambda *brief: brief[:3]),
    )


@cache
def power_norm(element: DType) -> Monoid:
    """Find `sum(abs(x) ** p) ** (1 / p)`, where a finite `p != 0` is the second element and the parameter.

    The state `(k, s)` stands for `s 2**k`. The whole float `k` has room for any power.
    """
    real = real_dtype(element)
    return define(
        (element, real),
        lambda: (constant(real, -math.inf), constant(real, 0.0)),
        lambda x, p, _: _power(functions.absolute(x), p),
        _add_scaled,
        lambda k, s, _, p: unclamped(_root(k, s, p)),
        parameters=(real,),
    )


def _power(size: Value, p: Value) -> Values:
    logarithm, low, octaves = extended_log2(size)
    product, lost = two_product(p, logarithm)
    k, fraction = _exponential(product, fma(p, low, lost))
    return select(is_finite(octaves), k, p * octaves), select(is_finite(octaves), fraction, 1.0)


def _add_scaled(j: Value, a: Value, k: Value, b: Value) -> Values:
    top = select((j > k) | (j != j), j, k)
    negligible = -float(FORMATS[top.dtype].bias // 2)
    first, second = (power_of_two(select(x < top, at_least(x - top, negligible), 0.0)) for x in (j, k))
    return top, a * first + b * second


def _root(k: Value, s: Value, p: Value) -> Value:
    logarithm, low, _ = extended_log2(s)
    total, lost = two_sum(k, logarithm)
    ratio = select(is_finite(k), total, k) / p
    whole, fraction = _exponential(ratio, (fma(-ratio, p, total) + (lost + low)) / p)
    return scale_any(fraction, whole, ratio)


def _exponential(high: Value, low: Value) -> Values:
    """Return the whole float `k` and the `s` near 1 with `s 2**k = 2 ** (high + low)`."""
    k = rint(high)
    return k, exp2(at_most(at_least((high - k) + low, -1.0), 1.0))
