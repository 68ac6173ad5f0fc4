"""Each metric as a fold over the coordinates of two points, and the operation that takes it over all pairs.

Every term comes from a difference of coordinates, never from their products, so nothing cancels.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache, partial, reduce
from typing import Any, NamedTuple

from numr import ops
from numr.contract import DType
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.op import Op
from numr.core.spec import Spec
from numr.ops.reductions.arguments import casts
from numr.scalar.exponential import power
from numr.scalar.floats import at_least, at_most, from_bits, to_bits
from numr.scalar.folds import Monoid
from numr.scalar.language import Value, Values, constant, convert, fma, select, sqrt
from numr.scalar.monoids import ROUNDED_RUN, Brief, define, unclamped

#: Whole powers up to this are taken by multiplying.
MOST_MULTIPLIED = 6
#: A reduction does not look for Ctrl-C, so a long one is cut into slabs of this many terms.
_TERMS_AT_ONCE = 1 << 27
#: Long points are reduced where they lie if `a` has one, or both sides so few, as packing would not pay.
_FEW_POINTS, _LONG_POINT, _VERY_LONG_POINT = 6, 64, 256

#: The weight is None if there is none.
_Weight = Value | None


class _Fold(NamedTuple):
    #: `(*state, a, b, weight, p)`: the state with one more coordinate. It starts as zeros.
    absorb: Callable[..., Any]
    #: `(*state, the number of coordinates or None if they are weighted, p)`
    finish: Callable[..., Value] = lambda total, *_: total
    size: int = 1
    combine: Callable[[Value, Value], Value] = operator.add


def _plus(total: Value, term: Value, weight: _Weight) -> Value:
    return total + term if weight is None else fma(weight, term, total)


def _powers(exponent: int, total: Value, a: Value, b: Value, weight: _Weight, _: Value) -> Value:
    gap = abs(a - b) if exponent % 2 else a - b
    factors = [gap] * (exponent - 1) + ([] if weight is None else [weight])
    return fma(reduce(operator.mul, factors), gap, total) if factors else total + gap


def _root(total: Value, _: Any, p: Value) -> Value:
    return power(total, 1.0 / p)


def _one_less_cosine(squares: Value, *_: Any) -> Value:
    """Halve the squared distance of unit vectors. Those that differ only by their rounding are one."""
    rounding = 8 * float(ops.finfo(squares.dtype).eps)
    return select(squares < rounding**2, 0.0, at_most(squares * 0.5, 2.0))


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
    "hamming": _Fold(_mismatches, lambda total, count, _: total if count is None else total / count),
    "jaccard": _Fold(_overlap, lambda one, both, *_: select(one == 0.0, one, one / (one + both)), 2),
    "canberra": _Fold(_canberra),
    "braycurtis": _Fold(
        lambda gaps, sums, a, b, w, _: (_plus(gaps, abs(a - b), w), _plus(sums, abs(a + b), w)),
        lambda gaps, sums, *_: gaps / sums,
        2,
    ),
}


@cache
def _monoid(name: str, is_weighted: bool, real: DType) -> Monoid:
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


#: The fold's name, and whether the result is condensed.
_Options = tuple[str, bool]


def _prepare_reduction(backend: Backend, name: str, inputs: Specs, outputs: Specs) -> Launch:
    monoid = _monoid(name, inputs[2].ndim > 0, inputs[0].dtype)
    return backend.reduce(monoid, casts(monoid.elements, monoid.elements), (2,), inputs, outputs)


_REDUCTION = Op("cdist", lambda _, a, b, *__: a.replace((a.shape[0], b.shape[0])), _prepare_reduction)


def _composed(options: _Options, a: Array, b: Array, weights: Array, p: Array) -> Array:
    name, is_condensed = options
    rows, slabs = max(1, _TERMS_AT_ONCE // max(1, b.size)), []
    for top in range(0, max(1, len(a)), rows):
        others = b[top + 1 :] if is_condensed else b
        slab = apply(_REDUCTION, name, a[top : top + rows, None], others, weights, p, p)
        slabs.append(slab[ops.triu(ops.ones(slab.shape, bool, device=a.device))] if is_condensed else slab)
    return slabs[0] if len(slabs) == 1 else ops.concatenate(slabs)


def _rule(options: _Options, a: Spec, b: Spec, *_: Spec) -> Spec:
    rows = a.shape[0]
    return a.replace((rows * (rows - 1) // 2,) if options[1] else (rows, b.shape[0]))


def _prepare(backend: Backend, options: _Options, inputs: Specs, outputs: Specs) -> Launch | None:
    override, (a, b, weights, _) = getattr(backend, "distances", None), inputs
    (rows, depth), most = a.shape, max(a.shape[0], b.shape[0])
    is_thin = depth >= _LONG_POINT if rows == 1 else depth > _VERY_LONG_POINT and most < _FEW_POINTS
    if override is None or is_thin or not (a.size and outputs[0].size):
        return None
    return override(_monoid(options[0], weights.ndim > 0, a.dtype), inputs, outputs)


#: `a, b, weights, p`, all of one float dtype. The weights are a vector, or 0-d if there are none.
DISTANCES = Op("cdist", _rule, _prepare, composed=_composed)
