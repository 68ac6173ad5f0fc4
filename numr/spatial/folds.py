"""Each metric as a fold over the coordinates of two points.

A small distance comes from differences of coordinates, never from their products, so nothing cancels.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import cache, partial, reduce
from typing import Any, NamedTuple

from numr.contract import DType
from numr.scalar.exponential import power
from numr.scalar.floats import FORMATS, at_least, at_most, from_bits, is_finite, split_exponent, to_bits
from numr.scalar.folds import Monoid
from numr.scalar.language import Value, Values, constant, convert, fma, select, sqrt
from numr.scalar.monoids import ROUNDED_RUN, Brief, define, unclamped

#: Whole powers up to this are taken by multiplying.
MOST_MULTIPLIED = 6

#: The weight is None if there is none.
_Weight = Value | None


class _Fold(NamedTuple):
    #: `(*state, a, b, weight, p)`: the state with one more coordinate. It starts as zeros.
    absorb: Callable[..., Any]
    #: `(*state, the number of coordinates or None if they are weighted, p)`
    finish: Callable[..., Value] = lambda total, *_: total
    size: int = 1
    combine: Callable[[Value, Value], Value] = operator.add


def least_trusted(real: DType) -> float:
    """Return the least sum that its terms' underflow cannot have spoilt."""
    return FORMATS[real].least_normal * 2.0 ** FORMATS[real].precision


def _plus(total: Value, term: Value, weight: _Weight) -> Value:
    return total + term if weight is None else fma(weight, term, total)


def _powers(exponent: int, total: Value, a: Value, b: Value, weight: _Weight, _: Value) -> Value:
    gap = abs(a - b) if exponent % 2 else a - b
    factors = [gap] * (exponent - 1) + ([] if weight is None else [weight])
    return fma(reduce(operator.mul, factors), gap, total) if factors else total + gap


def _root(total: Value, _: Any, p: Value) -> Value:
    """Make up for the rounding of `1 / p`, which the total's logarithm magnifies."""
    inverse = 1.0 / p
    lost = fma(-inverse, p, 1.0) * inverse * math.log(2)
    return power(total, inverse) * at_least(fma(lost, split_exponent(total)[1], 1.0), 0.5)


def _one_less_cosine(squares: Value, *_: Any) -> Value:
    """Halve the squared distance of unit vectors. Those that differ only by their rounding are one."""
    rounding = 8 * 2.0 ** -FORMATS[squares.dtype].fraction_bits
    return select(squares < rounding**2, 0.0, at_most(squares * 0.5, 2.0))


def _rough_cosine(product: Value, squares: Value, *_: Any) -> Value:
    """The first point is a unit vector. A second whose squares are out of range gives 0, to be doubted."""
    is_sound = (squares >= least_trusted(squares.dtype)) & (squares < math.inf)
    return select(is_sound, at_most(1.0 - product / sqrt(squares), 2.0), 0.0)


def _greater(a: Value, b: Value) -> Value:
    """The bits of sizes are in their order, with NaN above all."""
    return from_bits(at_least(to_bits(a), to_bits(b)))


def _greatest_gap(greatest: Value, a: Value, b: Value, weight: _Weight, _: Value) -> Value:
    return _greater(greatest, abs(a - b) if weight is None else select(weight > 0.0, abs(a - b), 0.0))


def _mismatches(total: Value, a: Value, b: Value, weight: _Weight, _: Value) -> Value:
    return select(a == b, total, total + (1.0 if weight is None else weight))


def _overlap(either: Value, both: Value, a: Value, b: Value, weight: _Weight, _: Value) -> Values:
    """The coordinates are 0 or 1."""
    gap = a - b
    return fma(gap if weight is None else gap * weight, gap, either), fma(
        a if weight is None else a * weight, b, both
    )


def _canberra(total: Value, a: Value, b: Value, weight: _Weight, _: Value) -> Value:
    scale = select(is_finite(abs(a) + abs(b)), constant(a.dtype, 1.0), 0.5)
    a, b = a * scale, b * scale
    size = abs(a) + abs(b)
    return _plus(total, abs(a - b) / select(size == 0.0, 1.0, size), weight)


_FOLDS = {
    "cityblock": _Fold(partial(_powers, 1)),
    "sqeuclidean": _Fold(partial(_powers, 2)),
    "euclidean": _Fold(partial(_powers, 2), lambda total, *_: sqrt(total)),
    **{f"minkowski {p}": _Fold(partial(_powers, p), _root) for p in range(3, MOST_MULTIPLIED + 1)},
    "minkowski": _Fold(lambda total, a, b, weight, p: _plus(total, power(abs(a - b), p), weight), _root),
    "chebyshev": _Fold(_greatest_gap, combine=_greater),
    "cosine": _Fold(partial(_powers, 2), _one_less_cosine),
    "rough cosine": _Fold(
        lambda dot, squares, a, b, *_: (fma(a, b, dot), fma(b, b, squares)), _rough_cosine, 2
    ),
    "hamming": _Fold(_mismatches, lambda total, count, _: total if count is None else total / count),
    "jaccard": _Fold(_overlap, lambda one, both, *_: select(one == 0.0, one, one / (one + both)), 2),
    "canberra": _Fold(_canberra),
    "braycurtis": _Fold(
        lambda gaps, sums, a, b, w, _: (_plus(gaps, abs(a - b), w), _plus(sums, abs(a + b), w)),
        lambda gaps, sums, *_: select(is_finite(gaps) & is_finite(sums), gaps / sums, math.nan),
        2,
    ),
}


@cache
def metric_monoid(name: str, is_weighted: bool, real: DType) -> Monoid:
    fold = _FOLDS[name]

    def zeros() -> Values:
        return (constant(real, 0.0),) * fold.size

    def absorb(*given: Value) -> Any:
        return fold.absorb(*given[:-2], given[-2] if is_weighted else None, given[-1])

    def finish(*given: Value) -> Any:
        return unclamped(
            fold.finish(*given[:-2], None if is_weighted else convert(given[-2], real), given[-1])
        )

    return define(
        (real,) * 4,
        zeros,
        lambda *given: absorb(*zeros(), *given[:-1]),
        lambda *both: tuple(map(fold.combine, both[: fold.size], both[fold.size :])),
        finish,
        run=Brief(ROUNDED_RUN, zeros, absorb, lambda *brief: brief[:-2]),
        parameters=(real,),
    )
