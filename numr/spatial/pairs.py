"""The two sets of points of one call, and the operation that takes a fold over all their pairs."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from numr import linalg, ops
from numr.contract import DType
from numr.core.apply import apply
from numr.core.array import Array, wrap
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import NO_FLOAT_RESULTS, Call, Gradient, derivative, reads_all
from numr.core.op import Op
from numr.core.spec import Spec
from numr.core.tracing import Traced
from numr.ops.gradients import slopes
from numr.ops.mapping import elementwise
from numr.ops.mixing import kept_number
from numr.ops.reductions.arguments import casts
from numr.ops.signatures import floating, predicate
from numr.scalar.floats import is_finite
from numr.scalar.language import Value, select
from numr.spatial.condensed import first_in_rows
from numr.spatial.derivatives import fold_gradients
from numr.spatial.folds import least_trusted, metric_monoid

#: Differences of points are made by pieces of this size, which stay in the cache.
ELEMENTS_AT_ONCE = 1 << 17
#: A reduction does not look for Ctrl-C, so a long one is cut into slabs of this many terms.
_TERMS_AT_ONCE = 1 << 27
#: Fewer points than this leave the lanes of a tile nearly empty.
_FEW_POINTS = 5
#: Long points are reduced where they lie if `a` has one, or both sides have few, as packing would not pay.
_LONG_POINT, _VERY_LONG_POINT, _FEWEST_REDUCED = 64, 256, 1 << 14


class Pairs(NamedTuple):
    """Each point of `a` with each of `b`, or if `is_condensed`, with each later one of the same set."""

    name: str
    a: Array
    b: Array
    is_condensed: bool

    @property
    def shape(self) -> tuple[int, ...]:
        rows = len(self.a)
        return (rows * (rows - 1) // 2,) if self.is_condensed else (rows, len(self.b))

    def map(self, function: Callable[[Array], Array]) -> Pairs:
        a = function(self.a)
        return Pairs(self.name, a, a if self.b is self.a else function(self.b), self.is_condensed)

    def together(self) -> Array:
        return self.a if self.is_condensed else ops.concatenate([self.a, self.b])

    def levelled(self) -> Pairs:
        """Scale each coordinate by a power of two, so that its greatest size is near 1."""
        exponents = ops.frexp(ops.max(abs(self.together()), 0))[1]
        return self.map(lambda x: ops.ldexp(x, -exponents))

    def fold(self, name: str, weights: Array | None = None, p: float = 2) -> Array:
        exponent = kept_number(p, self.a._spec)
        weights = exponent if weights is None else weights
        return apply(DISTANCES, (name, self.is_condensed), self.a, self.b, weights, exponent)

    def redo(self, result: Array, places: Array, measure: Callable[[Array, Array], Array]) -> None:
        """Replace the results at these row-major places. `measure` pairs the rows of two matrices."""
        flat, step = result.reshape(-1), max(1, ELEMENTS_AT_ONCE // self.a.shape[1])
        for start in range(0, len(places), step):
            some = places[start : start + step]
            flat[some] = measure(*self._at(some))

    def _at(self, places: Array) -> tuple[Array, Array]:
        if self.is_condensed:
            firsts = first_in_rows(len(self.a), self.a.device)
            rows = ops.searchsorted(firsts, places, "right") - 1
            columns = places - firsts[rows] + rows + 1
        else:
            rows, columns = ops.divmod(places, len(self.b))
        return self.a[rows], self.b[columns]


def are_moderate(variances: Array, real: DType) -> bool:
    """Return whether neither these nor their inverses come near to overflow or underflow. Traced ones may."""
    least = least_trusted(real)
    return not isinstance(variances, Traced) and all(least < x < 1 / least for x in variances.tolist())


def out_of_range(x: Array, least: float) -> Array:
    """Return the row-major places of the elements that are below `least`, or not finite."""
    return ops.flatnonzero(apply(_IS_OUT_OF_RANGE, None, x, kept_number(least, x._spec)))


_IS_OUT_OF_RANGE = elementwise(
    lambda x, least: ~((x >= least) & (x < math.inf)), predicate, "cdist", derivative=NO_FLOAT_RESULTS
)

#: The fold's name, and whether the result is condensed.
_Options = tuple[str, bool]


def _prepare_reduction(backend: Backend, name: str, inputs: Specs, outputs: Specs) -> Launch:
    monoid = metric_monoid(name, inputs[2].ndim > 0, inputs[0].dtype)
    return backend.reduce(monoid, casts(monoid.elements, monoid.elements), (2,), inputs, outputs)


@derivative(reads_all)
def _reduction_derivative(g: Array, call: Call) -> list[Gradient]:
    a, b, weights, p, _ = call.operands
    for_a, *rest = fold_gradients(call.options, g, call.result, (a[:, 0], b, weights, p), call.needs)
    return [None if for_a is None else for_a[:, None], *rest, None, None]


_REDUCTION = Op(
    "cdist",
    lambda _, a, b, *__: a.replace((a.shape[0], b.shape[0])),
    _prepare_reduction,
    derivative=_reduction_derivative,
)


def _is_turned(options: _Options, rows: int, columns: int) -> bool:
    """The lanes of a tile run along the second set, so that should not be the one with few points."""
    return columns < _FEW_POINTS and rows > 4 * _FEW_POINTS and not options[1]


def _composed(options: _Options, a: Array, b: Array, weights: Array, p: Array) -> Array:
    name, is_condensed = options
    if _is_turned(options, len(a), len(b)):
        return ops.ascontiguousarray(apply(DISTANCES, options, b, a, weights, p).T)
    rows, slabs = max(1, _TERMS_AT_ONCE // max(1, b.size)), []
    for top in range(0, max(1, len(a)), rows):
        others = b[top + 1 :] if is_condensed else b
        slab = apply(_REDUCTION, name, a[top : top + rows, None], others, weights, p, p)
        slabs.append(slab[ops.triu(ops.ones(slab.shape, bool, device=a.device))] if is_condensed else slab)
    result = slabs[0] if len(slabs) == 1 else ops.concatenate(slabs)
    _redo_out_of_range(options, a, b, weights, p, result)
    return result


def _scaled_gap(a: Value, b: Value, scale: Value) -> Value:
    """A difference that overflows may fit once it is scaled."""
    return select(is_finite(a - b), (a - b) * scale, (a * 0.5 - b * 0.5) * scale * 2.0)


_SCALED_GAP = elementwise(
    _scaled_gap,
    floating,
    "cdist",
    derivative=slopes(lambda g, c: g * c, lambda g, c: -g * c, lambda g, a, b: g * (a - b)),
)


def _redo_out_of_range(
    options: _Options, a: Array, b: Array, weights: Array, p: Array, result: Array
) -> None:
    """Where a root's sum of powers may have overflowed or underflowed, take a norm, which scales them."""
    if not options[0].startswith(("euclidean", "minkowski")) or not a.size or (power := float(p)) < 1:
        return
    heaviest = max(1.0, float(ops.max(weights))) if weights.ndim else 1.0
    doubted = out_of_range(result, (least_trusted(a.dtype) * heaviest) ** (1 / power))
    if not doubted.size:
        return
    scales = weights ** (1 / power) if weights.ndim else kept_number(1, p._spec)
    Pairs("cdist", a, b, options[1]).redo(
        result,
        doubted,
        lambda u, v: linalg.vector_norm(apply(_SCALED_GAP, None, u, v, scales), axis=1, ord=power),
    )


def _rule(options: _Options, a: Spec, b: Spec, *_: Spec) -> Spec:
    rows = a.shape[0]
    return a.replace((rows * (rows - 1) // 2,) if options[1] else (rows, b.shape[0]))


def _is_thin(a: Spec, b: Spec) -> bool:
    (rows, depth), most = a.shape, max(a.shape[0], b.shape[0])
    if rows == 1 and b.size >= _FEWEST_REDUCED:
        return depth >= _LONG_POINT
    return depth > _VERY_LONG_POINT and most <= _FEW_POINTS


def _prepare(backend: Backend, options: _Options, inputs: Specs, outputs: Specs) -> Launch | None:
    override, (a, b, weights, _) = getattr(backend, "distances", None), inputs
    if override is None or not (a.size and outputs[0].size):
        return None
    if _is_thin(a, b) or _is_turned(options, a.shape[0], b.shape[0]):
        return None
    unscaled = override(metric_monoid(options[0], weights.ndim > 0, a.dtype), inputs, outputs)
    # A general power picks 0 or infinity without the arithmetic that a processor would report.
    is_unreported = options[0] == "minkowski"

    def launch(*storage: Any) -> int:
        if unscaled(*storage) or is_unreported:
            _redo_out_of_range(options, *map(wrap, storage, inputs + outputs))
        return 0

    return launch


@derivative(reads_all)
def _derivative(g: Array, call: Call) -> list[Gradient]:
    name, is_condensed = call.options
    if not is_condensed:
        return [*fold_gradients(name, g, call.result, call.operands, call.needs), None]
    if not g.size:
        return [None] * 4
    # A symmetric matrix has each pair twice, so its rows give a point's whole gradient.
    needs = call.needs[0], False, call.needs[2]
    for_points, _, twice = fold_gradients(name, g, call.result, call.operands, needs)
    return [for_points, None, None if twice is None else twice * 0.5, None]


#: `a, b, weights, p`, all of one float dtype. The weights are a vector, or 0-d if there are none.
DISTANCES = Op("cdist", _rule, _prepare, composed=_composed, derivative=_derivative)
