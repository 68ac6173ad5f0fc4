"""Sums of exponentials. The greatest argument is taken out first, so that nothing overflows."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from numr import ops
from numr.contract import DType, compute_dtype, float32, float64
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike, Axes
from numr.core.derivative import FLAT, Call, Derivative, Gradient, reads_all
from numr.core.tracing import Traced
from numr.ops.chain import times
from numr.ops.conversion import as_operand
from numr.ops.gradients import slopes
from numr.ops.mapping import binary, elementwise, ternary, unary
from numr.ops.meeting import met
from numr.ops.operands import operands_of
from numr.ops.reductions.arguments import as_axes, reduced_axes
from numr.ops.reductions.reducing import Reduction, reduce_by, reduction, with_kept_axes
from numr.ops.signatures import floating
from numr.scalar.exponential import exp
from numr.scalar.language import Value, select
from numr.scalar.special import logistic

__all__ = ["log_softmax", "logsumexp", "softmax"]

_COMPUTED = frozenset({float32, float64})


def _grown(g: Array, y: Array) -> Array:
    return times(g, y)


def _shrunk(g: Array, y: Array) -> Array:
    return times(g, -y)


EXP_OF_DIFFERENCE = elementwise(
    logistic.exp_of_difference, floating, "softmax", derivative=slopes(_grown, _shrunk)
)
LESS_BOTH = elementwise(
    logistic.less_both, floating, "log_softmax", derivative=slopes(lambda g: g, lambda g: -g, lambda g: -g)
)
UNLESS_WEIGHTLESS = elementwise(
    logistic.unless_weightless,
    floating,
    "logsumexp",
    derivative=slopes(lambda g, b: ops.where(b == 0, 0, g), None),
)


def _share(x: Value, peak: Value, logarithm: Value) -> Value:
    """Return a term over the sum. The peak is taken out alone, or a large one would round the rest away."""
    return select(x == -math.inf, 0.0, exp(select(x == peak, 0.0, x - peak) - logarithm))


_SHARE = elementwise(_share, floating, "logsumexp_share", derivative=slopes(_grown, _shrunk, _shrunk))
#: No result depends on the peak, but for its rounding.
_CONSTANT = elementwise(lambda x: x, floating, "stop_gradient", derivative=FLAT)


def _through_logarithm(answer: str, g: Array, call: Call) -> list[Gradient]:
    x, peak, *weighing = call.operands
    g, shares = with_kept_axes(g, call), ternary(_SHARE, x, peak, with_kept_axes(call.result, call))
    by_peak = -g if call.needs[1] else None
    if not weighing:
        return [times(g, shares), by_peak]
    if answer == "log of size":
        g = g * with_kept_axes(apply(_SUMS["sign", True], call.options, *call.operands), call)
    by_weight = times(g, shares)
    return [times(by_weight, weighing[0]) if call.needs[0] else None, by_peak, by_weight, None]


def _summing(answer: str, *, weighted: bool) -> Reduction:
    return reduction(
        "logsumexp",
        lambda request: request.filtered(
            logistic.exponential_sum(request.source, weighted=weighted, answer=answer)
        ),
        derivative=FLAT if answer == "sign" else Derivative(partial(_through_logarithm, answer), reads_all),
    )


_SUMS = {
    (answer, weighted): _summing(answer, weighted=weighted)
    for answer in ("log", "log of size", "sign")
    for weighted in (False, True)
}


def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Any:
    """Return `log(sum(b * exp(a)))` over `axis`. A term whose weight `b` is zero is left out.

    A negative sum gives NaN, unless `return_sign` asks for the logarithm of its size, and its sign.

    >>> logsumexp([[1000, 1000], [0, 0]], axis=1)
    Array([1.00069315e+03, 6.93147181e-01])
    """
    weights: tuple[Array, ...] = ()
    counted: ArrayLike = True
    if b is None:
        x, dtype = _computable("logsumexp", as_operand(a))
        peak = _peak("logsumexp", x, axis)
    else:
        a, b = met((a, b), operands_of(UNLESS_WEIGHTLESS, None, (a, b)))
        x, dtype = _computable("logsumexp", a, b)
        weights = (ops.astype(b, x.dtype, copy=False),)
        present = binary(UNLESS_WEIGHTLESS, x, *weights)
        peak = _peak("logsumexp", present, axis)
        if isinstance(present, Traced):
            # A term that is left out must still be seen, since it is the slope by its weight.
            present, counted = ops.broadcast_to(x, present.shape), weights[0] != 0
        x = present

    def summed(answer: str) -> Array:
        op = _SUMS[answer, b is not None]
        return reduce_by(op, x, axis, None, keepdims, where=counted, others=(peak, *weights))

    logarithm = summed("log of size" if return_sign else "log")
    result = _rounded(logarithm + peak.reshape(logarithm.shape), dtype)
    return (result, _rounded(summed("sign"), dtype)) if return_sign else result


def softmax(x: ArrayLike, axis: Axes = None) -> Array:
    """Return `exp(x)` divided by its sum over `axis`, which is by default every axis.

    >>> softmax([[1000, 1000], [0, 1]], axis=1)
    Array([[0.5       , 0.5       ],
           [0.26894142, 0.73105858]])
    """
    x, dtype = _computable("softmax", as_operand(x))
    terms = binary(EXP_OF_DIFFERENCE, x, _peak("softmax", x, axis))
    return _rounded(terms / ops.sum(terms, axis, keepdims=True), dtype)


def log_softmax(x: ArrayLike, axis: Axes = None) -> Array:
    """Return the logarithm of `softmax(x, axis)`, accurately where that is tiny or near 1.

    >>> log_softmax([0, -1000])
    Array([    0., -1000.])
    """
    x, dtype = _computable("log_softmax", as_operand(x))
    peak = _peak("log_softmax", x, axis)
    logarithm = reduce_by(_SUMS["log", False], x, axis, None, True, others=(peak,))
    return _rounded(ternary(LESS_BOTH, x, peak, logarithm), dtype)


def _computable(name: str, x: Array, *others: Array) -> tuple[Array, DType]:
    """Return `x` in the dtype to compute in, and the dtype of the result."""
    if x.dtype in _COMPUTED and not others:
        return x, x.dtype
    signature = floating(x._spec.default_float, x.dtype, *(other.dtype for other in others))
    if signature is None:
        raise TypeError(f"{name} is not defined for complex numbers; take the real part first")
    return _rounded(x, compute_dtype(signature.result)), signature.result


def _peak(name: str, x: Array, axis: Axes) -> Array:
    if axis is not None:
        reduced_axes(name, as_axes(name, axis), x.shape)  # so that an error has the caller's name
    peak = ops.max(x, axis, keepdims=True) if x.size else ops.max(x, axis, keepdims=True, initial=-math.inf)
    return unary(_CONSTANT, peak) if isinstance(peak, Traced) else peak


def _rounded(x: Array, dtype: DType) -> Array:
    return x if x.dtype is dtype else ops.astype(x, dtype)
