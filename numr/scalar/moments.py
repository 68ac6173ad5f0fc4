"""The monoids of variances and weighted means."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from numr.contract import DType, bool_, compute_dtype, is_integer, real_dtype, uint64
from numr.scalar import functions
from numr.scalar.casts import cast, truth
from numr.scalar.elements import Element, Number, parts_of
from numr.scalar.expression import machine_parts
from numr.scalar.floats import FORMATS, at_least
from numr.scalar.folds import Monoid
from numr.scalar.language import Value, Values, constant, convert, fma, rint, select, sqrt
from numr.scalar.monoids import ROUNDED_RUN, Brief, define, filled, unclamped

#: Floats are surveyed this much smaller, so that the sum of a run cannot overflow.
_HEADROOM = 2.0 * ROUNDED_RUN


class Answer(NamedTuple):
    """How a sum of squares becomes a result."""

    dtype: DType
    #: That of the one parameter: what the count is lowered by.
    correction: DType
    root: bool
    #: Without degrees of freedom the result is NaN, rather than a quotient by zero.
    nan_if_too_few: bool

    def of(self, squares: Value, count: Value, correction: Value) -> tuple[Element, Value, Value]:
        freedom = count - convert(correction, count.dtype)
        too_few = freedom <= 0
        quotient = squares / select(too_few, math.nan if self.nan_if_too_few else 0.0, freedom)
        return *unclamped(cast(sqrt(quotient) if self.root else quotient, self.dtype)), too_few


@cache
def variance(element: DType, real: DType, answer: Answer) -> Monoid:
    """Find the variance in the precision `real`, fetching memory once. A large mean costs no digits.

    The state is the count, the sum of squares about the mean, and for each part of an element the mean,
    as an origin of the element's type plus a small offset. A run is read twice: first for its origin.
    The squares are NaN if an element is not finite, and otherwise infinite if they overflowed.
    """
    origins = machine_parts(element)

    def empty() -> Values:
        zero = constant(real, 0.0)
        return zero, zero, *(x for part in origins for x in (constant(part, 0), zero))

    def lift(x: Element, _: Value) -> Values:
        zero = constant(real, 0.0)
        squares = sum((convert(part - part, real) for part in parts_of(x)), zero)
        return zero + 1.0, squares, *(value for part in parts_of(x) for value in (part, zero))

    return define(
        (element,),
        empty,
        lift,
        lambda *both: _pooled(both[: len(both) // 2], both[len(both) // 2 :]),
        lambda count, squares, *rest: answer.of(squares, count, rest[-1]),
        run=Brief(ROUNDED_RUN, empty, _absorb, _about_the_mean, (_survey, _centred)),
        parameters=(answer.correction,),
    )


def _survey(count: Value, squares: Value, *rest: Any) -> Values:
    """Keep one element, and a sum: of the floats, scaled down, or of the integers' distances from it."""
    *sums, x = rest
    following: list[Value] = []
    for sample, total, part in zip(sums[::2], sums[1::2], parts_of(x), strict=True):
        if is_integer(part.dtype):
            first = select(count == 0, part, sample)
            following += first, total + _difference(part, first, count.dtype)
        else:
            following += part, fma(part, 1 / _HEADROOM, total)
    return count + 1.0, squares, *following


def _centred(count: Value, squares: Value, *sums: Value) -> Values:
    """Start again, from an origin at the mean."""
    following: list[Value] = []
    for sample, total in zip(sums[::2], sums[1::2], strict=True):
        origin = _integer_origin if is_integer(sample.dtype) else _float_origin
        following += origin(sample, total / at_least(count, 1.0)), constant(count.dtype, 0.0)
    return count, squares, *following


def _integer_origin(sample: Value, offset: Value) -> Value:
    step = convert(rint(abs(offset)), uint64)
    return convert(convert(sample, uint64) + select(offset < 0, -step, step), sample.dtype)


def _float_origin(sample: Value, scaled_mean: Value) -> Value:
    """An element that is within rounding of the mean is better: equal ones then have no distance at all."""
    rounding = abs(scaled_mean) * (ROUNDED_RUN * 2.0 ** -FORMATS[sample.dtype].precision)
    return select(abs(fma(sample, -1 / _HEADROOM, scaled_mean)) < rounding, sample, scaled_mean * _HEADROOM)


def _absorb(count: Value, squares: Value, *rest: Any) -> Values:
    """Add an element to sums of the distances from the origin, and of their squares."""
    *sums, x = rest
    following: list[Value] = []
    for origin, total, part in zip(sums[::2], sums[1::2], parts_of(x), strict=True):
        distance = _difference(part, origin, count.dtype)
        squares = fma(distance, distance, squares)
        following += origin, total + distance
    return count, squares, *following


def _about_the_mean(count: Value, squares: Value, *rest: Value) -> Values:
    """Bits cancel only if the elements are a few ulps apart. Then the sums are exact, and so is this."""
    means: list[Value] = []
    lowered = squares
    for origin, total in zip(rest[:-2:2], rest[1:-2:2], strict=True):
        offset = total / at_least(count, 1.0)
        lowered = fma(fma(offset, count, -total), offset, fma(-total, offset, lowered))
        means += origin, offset
    return count, select(squares < math.inf, at_least(lowered, 0.0), squares), *means


def _pooled(a: Sequence[Value], b: Sequence[Value]) -> Values:
    """Pooling adds the squared distance between the two means, times `m n / (m + n)` for their counts."""
    count, between = a[0] + b[0], []
    means: list[Value] = []
    for at in range(2, len(a), 2):
        origin = select(a[0] == 0, b[at], a[at])
        gap = _difference(select(b[0] == 0, origin, b[at]), origin, count.dtype) + (b[at + 1] - a[at + 1])
        move = gap * b[0] / at_least(count, 1.0)
        between.append(gap * (a[0] * move))
        offset = a[at + 1] + move
        # Keep the origin at the mean, since the first elements may lie far from the others.
        means += (origin, offset) if is_integer(origin.dtype) else _moved(origin, offset)
    added = sum(between[1:], between[0])
    return count, a[1] + (b[1] + select(added < math.inf, added, math.inf)), *means


def _moved(origin: Value, offset: Value) -> Values:
    mean = origin + offset
    return mean, offset - (mean - origin)


def _difference(a: Value, b: Value, real: DType) -> Value:
    """Return `a - b`, rounded once even for integers that no float holds."""
    if not is_integer(a.dtype):
        return a - b
    signed = convert(a, uint64) - convert(b, uint64)
    size = convert(select(a < b, -signed, signed), real)
    return select(a < b, -size, size)


@cache
def variance_about(element: DType, answer: Answer) -> Monoid:
    """Find the mean squared distance from a second element."""
    real = real_dtype(element)

    def lift(x: Number, centre: Number, _: Value) -> Values:
        first, *others = (part * part for part in parts_of(functions.subtract(x, centre)))
        return constant(real, 1.0), sum(others, first)

    return define(
        (element, element),
        lambda: (constant(real, 0.0), constant(real, 0.0)),
        lift,
        lambda m, a, n, b: (m + n, a + b),
        lambda count, squares, _, correction: answer.of(squares, count, correction),
        parameters=(answer.correction,),
    )


@cache
def weighted_mean(result: DType) -> Monoid:
    """Average the first element, with the second for its weight. Weights that sum to zero are too few."""
    work = compute_dtype(result)

    def finish(total: Number, weight: Number, _: Value) -> tuple[Element, ...]:
        return cast(functions.divide(total, weight), result), constant(bool_, False), ~truth(weight)

    return define(
        (work, work),
        lambda: (filled(work, 0.0), filled(work, 0.0)),
        lambda x, weight, _: (functions.multiply(x, weight), weight),
        lambda *both: (functions.add(*both[::2]), functions.add(*both[1::2])),
        finish,
    )
