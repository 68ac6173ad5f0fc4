"""What the derivatives of reductions share, and those of sums, means and extremes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

from numr import ops
from numr.contract import DType, complex_dtype, compute_dtype, real_dtype
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import NO_FLOAT_RESULTS, Call, Derivative, Gradient, derivative, reads_all
from numr.ops.chain import fused
from numr.ops.mapping import Elementwise, elementwise
from numr.ops.mixing import kept_number
from numr.ops.reductions.arguments import count_terms, reduced_axes
from numr.ops.reductions.reducing import Options, with_kept_axes
from numr.ops.signatures import predicate
from numr.ops.weighted_sums import weighted_sum
from numr.scalar import functions
from numr.scalar.casts import truth
from numr.scalar.elements import Element, Number, where
from numr.scalar.monoids import filled

_IS_SAME = elementwise(functions.equal_or_nan, predicate, "equal", derivative=NO_FLOAT_RESULTS)


def worked(x: Array, result: DType) -> Array:
    """Return an array as it enters the arithmetic that gives a result of this dtype."""
    return (x if result.kind == "c" else x.real).astype(compute_dtype(result), copy=False)


def worked_whole(x: Array, result: DType) -> Array:
    """As `worked`, but a complex array keeps both parts, and a real one stays real."""
    real = real_dtype(compute_dtype(result))
    return x.astype(complex_dtype(real) if x.dtype.kind == "c" else real, copy=False)


class Terms:
    """The elements that a reduction took. Whatever is found for each result keeps the reduced axes."""

    def __init__(self, call: Call, skips_nan: bool = False, mask_at: int = 1) -> None:
        self._call, self.shape = call, call.inputs[0].shape
        self.axes = reduced_axes(call.op.name, call.options[0], self.shape)
        #: None, if all were taken.
        self.kept: Array | None = call.operands[mask_at] if call.options[3] else None
        if skips_nan:
            numbers = ops.equal(call.operands[0], call.operands[0])
            self.kept = numbers if self.kept is None else self.kept & numbers

    def lifted(self, x: Array) -> Array:
        """Return the result or its gradient, ready to meet the elements."""
        return worked(with_kept_axes(x, self._call), x.dtype)

    def only(self, x: Array, otherwise: Array | float = 0) -> Array:
        return x if self.kept is None else ops.where(self.kept, x, otherwise)

    def total(self, x: Array) -> Array:
        return ops.sum(ops.broadcast_to(x, self.shape), self.axes, keepdims=True)

    def total_of(self, term: Elementwise, x: Array, *others: Array) -> Array:
        """Return the total of a function of the elements that were taken, without storing its values."""
        weights = kept_number(1, x._spec) if self.kept is None else self.kept.astype(x.dtype)
        shape = tuple(1 if at in self.axes else length for at, length in enumerate(self.shape))
        return weighted_sum(term, shape, weights, x, *others)

    def count(self, dtype: DType) -> Array:
        real = real_dtype(compute_dtype(dtype))
        if self.kept is not None:
            return self.total(self.kept).astype(real)
        return ops.asarray(count_terms(self.axes, self.shape), real, device=self._call.inputs[0].device)


def reads_what_filters(skips_nan: bool, options: Options, mask_at: int = 1) -> Sequence[int]:
    return [0] * skips_nan + [mask_at] * options[3]


@cache
def of_sum(skips_nan: bool) -> Derivative:
    def rule(g: Array, call: Call) -> list[Gradient]:
        *_, masked, has_initial = call.options
        spread = Terms(call, skips_nan).only(with_kept_axes(g, call)) if call.needs[0] else None
        return [spread, *[None] * masked, *[g] * has_initial]

    return Derivative(rule, lambda options, _: reads_what_filters(skips_nan, options))


@cache
def of_mean(skips_nan: bool, has_origin: bool = False) -> Derivative:
    """A mean may be that of the distances from a second operand."""

    def rule(g: Array, call: Call) -> list[Gradient]:
        terms = Terms(call, skips_nan, 1 + has_origin)
        share = terms.only(terms.lifted(g) / ops.maximum(terms.count(g.dtype), 1))
        found: list[Gradient] = [share]
        if has_origin:
            found.append(-terms.total(share) if call.needs[1] else None)
        return [*found, *[None] * call.options[3]]

    return Derivative(rule, lambda options, _: reads_what_filters(skips_nan, options, 1 + has_origin))


def share_of_each(g: Array, wins: Array, axes: tuple[int, ...]) -> Array:
    """Divide each gradient among the elements that tie for its extreme. It keeps the reduced axes."""
    return g / ops.maximum(ops.count_nonzero(wins, axes, keepdims=True), 1).astype(g.dtype)


@cache
def of_extreme(skips_nan: bool) -> Derivative:
    """Ties share equally, and `initial` is one of them. Unless they are skipped, so do NaNs."""

    def rule(g: Array, call: Call) -> list[Gradient]:
        *_, masked, has_initial = call.options
        terms, best = Terms(call), with_kept_axes(call.result, call)

        def wins(x: Array) -> Array:
            x = (x if g.dtype.kind == "c" else x.real).astype(g.dtype, copy=False)
            return ops.equal(x, best) if skips_nan else apply(_IS_SAME, None, x, best)

        winners = [terms.only(wins(call.operands[0]), False), *map(wins, call.operands[1 + masked :])]
        count = ops.count_nonzero(winners[0], terms.axes, keepdims=True)
        count = count + winners[1] if has_initial else count
        share = terms.lifted(g) / ops.maximum(count, 1).astype(compute_dtype(g.dtype))
        found: list[Gradient] = [ops.where(winners[0], share, 0) if call.needs[0] else None, *[None] * masked]
        if has_initial:
            found.append(ops.where(winners[1], share, 0) if call.needs[-1] else None)
        return found

    return Derivative(rule, reads_all)


def _spread_slope(is_top: Number, gain: Number, is_bottom: Number, loss: Number) -> Element:
    zero = filled(gain.dtype, 0.0)
    shares: Any = where(truth(is_top), gain, zero), where(truth(is_bottom), loss, zero)
    return functions.subtract(*shares)


_SPREAD_SLOPE = fused("ptp_slope", _spread_slope, lambda a, b, c, d: ops.where(a, b, 0) - ops.where(c, d, 0))


@derivative(lambda *_: [0])
def of_spread(g: Array, call: Call) -> list[Gradient]:
    terms, (x,), operands = Terms(call), call.operands, list[Array]()
    ends = [extreme(x, terms.axes, keepdims=True) for extreme in (ops.max, ops.min)]
    for wins in [apply(_IS_SAME, None, x, end) for end in ends]:  # so a plan finds both in one pass
        operands += [wins, share_of_each(terms.lifted(g), wins, terms.axes)]
    return [apply(_SPREAD_SLOPE, None, *operands)]
