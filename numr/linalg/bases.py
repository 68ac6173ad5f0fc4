"""Gradients through eigenvectors and singular vectors.

Two vectors turn into each other at a rate that is divided by the gap between their values. Where the gap is
within rounding, the result is NaN unless the gradients show that such a turn does not matter. The phase of a
complex vector is held still, so a function that depends on it gets NaN too.
"""

from __future__ import annotations

import math
from typing import Any

import numr.ops as ops
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Specs
from numr.core.derivative import RESULT, Call, Gradient, derivative, reads_all
from numr.core.spec import Spec
from numr.linalg.gradients import adjoint, composed_op, on_diagonal, or_zeros
from numr.ops.gradients import conjugated

#: Values that differ by no more than so many epsilons of the greatest count as equal.
_TIED_EPSILONS = 16


@derivative(lambda *_: (1, 2, RESULT))
def _quotient_derivative(g: Array, call: Call) -> list[Gradient]:
    """The mask was chosen for one numerator. Forward mode has another, which must earn it again."""
    _, gaps, is_idle = call.operands
    slope = _over(g, gaps, is_idle & (g == 0))
    return [slope, -slope * conjugated(call.result) if call.needs[1] else None, None]


_QUOTIENT = composed_op(
    "divide_by_gaps",
    lambda _, x, *others: x,
    lambda _, x, gaps, is_idle: ops.where(is_idle, 0, x / gaps),
    _quotient_derivative,
)


def _over(x: Array, gaps: Array, is_idle: Array) -> Array:
    """Return `x / gaps`, or zero where it `is_idle`."""
    return apply(_QUOTIENT, None, x, gaps, is_idle)


def _rounding(values: Array) -> Array:
    """Return the least gap that counts, as a matrix of one element."""
    greatest = ops.max(abs(values), -1, keepdims=True, initial=0)
    return greatest[..., None] * (_TIED_EPSILONS * ops.finfo(values.dtype).eps)


def _with_ties(gaps: Array, least: Array) -> tuple[Array, Array]:
    """Return the gaps with NaN for each tie, and where those are."""
    is_tied = abs(gaps) <= least
    return ops.where(is_tied, math.nan, gaps), is_tied


def _sizes(g: Array) -> Array:
    """Return the size of each column, as a row."""
    return ops.max(abs(g), -2, keepdims=True, initial=0)


def _negligible(sizes: Array) -> Array:
    return sizes * math.sqrt(ops.finfo(sizes.dtype).eps)


def _is_idle(turn: Array, sizes: Array, g_values: Array | None) -> Array:
    """Return the pairs of vectors that the function does not tell apart, even once their values part.

    One that uses the values too, as V f(Λ) Vᴴ does, may need a slope of f that no gradient here holds.
    """
    if g_values is None:
        return abs(turn) <= _negligible(sizes + sizes.mT)
    is_unused = (sizes == 0) & (g_values[..., None, :] == 0)
    return is_unused & is_unused.mT


def _rates(turn: Array, values: Array, is_idle: Array, least: Array) -> Array:
    gaps, is_tied = _with_ties(values[..., None, :] - values[..., None], least)
    is_own = on_diagonal(turn)
    return _over(ops.where(is_own, 0, turn), ops.where(is_own, 1, gaps), is_tied & is_idle)


def _spoilt_by(dependence: Array, sizes: Array) -> Array:
    """Return NaN for each matrix whose function depends on an arbitrary choice, and zero for the others.

    A gradient that has cancelled to rounding errors points anywhere, so a small one is not judged.
    """
    allowed = _negligible(1 + ops.max(sizes, -1, keepdims=True, initial=0))
    is_spoilt = ops.any(abs(dependence) > allowed, (-2, -1), keepdims=True)
    return ops.where(is_spoilt, math.nan, ops.zeros_like(allowed))


def _phase_dependence(turn: Array) -> Array:
    return ops.diagonal(turn, 0, -2, -1)[..., None]


def _with_diagonal(middle: Array, g_values: Array | None) -> Array:
    return middle if g_values is None else middle + ops.where(on_diagonal(middle), g_values[..., None], 0)


def eigen_gradient(
    values: Array, vectors: Array, g_values: Array | None, g_vectors: Array | None, checks_phase: bool = True
) -> Array:
    """Return B, for which B Vᴴ is the Hermitian matrix's gradient within the span of the vectors V."""
    if g_vectors is None:
        return vectors * or_zeros(g_values, values)[..., None, :]
    turn, sizes = adjoint(vectors) @ g_vectors, _sizes(g_vectors)
    turn = (turn - adjoint(turn)) / 2
    middle = _rates(turn, values, _is_idle(turn, sizes, g_values), _rounding(values))
    if checks_phase and turn.dtype.kind == "c":
        middle = middle + _spoilt_by(_phase_dependence(turn), sizes)
    return vectors @ _with_diagonal(middle, g_values)


def singular_gradient(
    u: Array, values: Array, v: Array, g_u: Array | None, g_values: Array | None, g_v: Array | None
) -> Array:
    """Return the gradient of U S Vᴴ, which has no fewer rows than columns. U is reduced or full."""
    count = values.shape[-1]
    u, rest = u[..., :count], u[..., count:]
    if g_u is None and g_v is None:
        return (u * or_zeros(g_values, values)[..., None, :]) @ adjoint(v)
    g_own = or_zeros(None if g_u is None else g_u[..., :count], u)
    g_v, least = or_zeros(g_v, v), _rounding(values)
    along, right, sizes = adjoint(u) @ g_own, adjoint(v) @ g_v, _sizes(g_own) + _sizes(g_v)
    left, right = (along - adjoint(along)) / 2, (right - adjoint(right)) / 2
    together, apart, sums = left + right, left - right, values[..., None, :] + values[..., None]
    middle = _rates(together, values, _is_idle(together, sizes, g_values), least)
    if u.dtype.kind == "c":
        middle = middle + _spoilt_by(_phase_dependence(together), sizes)
    else:
        apart, sums = ops.where(on_diagonal(sums), 0, apart), ops.where(on_diagonal(sums), math.inf, sums)
    middle = middle + _over(apart, sums, (sums <= least) & _is_idle(apart, sizes, g_values))
    found = u @ _with_diagonal(middle, g_values)
    if g_u is not None and u.shape[-2] > count:
        found = found + _out_of_span(u, rest, values, g_u, along, g_values)
    return found @ adjoint(v)


def _out_of_span(
    u: Array, rest: Array, values: Array, g: Array, along: Array, g_values: Array | None
) -> Array:
    """The left vectors also turn into the `rest`, whose singular values are all zero."""
    count, row, sizes = values.shape[-1], values[..., None, :], _sizes(g)
    outside = g[..., :count] - u @ along
    if rest.shape[-1]:
        g_rest = g[..., count:]
        within = adjoint(rest) @ g_rest
        outside = outside - rest @ (adjoint(g_rest) @ u) + _spoilt_by(within - adjoint(within), sizes)
    if g_values is None:
        is_idle = _sizes(outside) <= _negligible(sizes[..., :count])
    else:
        is_idle = (_sizes(outside) == 0) & (g_values[..., None, :] == 0)
    return _over(outside, row, (row <= _rounding(values)) & is_idle)


def _resolved(
    ranks: range, a: Array, own: Array, picked: Array, x: Array, values: Array, basis: Array
) -> Array:
    others = [ops.concatenate([y[..., : ranks.start], y[..., ranks.stop :]], -1) for y in (values, basis)]
    gaps, _ = _with_ties(own[..., None, :] - others[0][..., None], _rounding(values))
    weights = adjoint(others[1]) @ x
    return others[1] @ ops.where(weights == 0, 0, weights / gaps)


@derivative(reads_all)
def _resolvent_derivative(g: Array, call: Call) -> list[Gradient]:
    (a, own, picked, x, values, basis), y = call.operands, call.result
    z = apply(_RESOLVENT, call.options, a, own, picked, g, values, basis)
    if not any(call.needs[:3]):
        return [None, None, None, z, None, None]
    g_picked = -(z @ (adjoint(x) @ picked) + y @ (adjoint(g) @ picked))
    return [z @ adjoint(y), -ops.sum(conjugated(y) * z, -2), g_picked, z, None, None]


#: `a, own, picked, x, values, basis`: the Y with Y Λ - A Y = X outside the span of the picked eigenvectors.
_RESOLVENT = composed_op("resolvent", lambda _, *operands: operands[3], _resolved, _resolvent_derivative)


def _picked_rule(options: tuple[range, bool], a: Spec, values: Spec, basis: Spec) -> Specs:
    count = len(options[0])
    return values.replace((*values.shape[:-1], count)), basis.replace((*basis.shape[:-1], count))


def _picked(options: tuple[range, bool], a: Array, *pairs: Array) -> tuple[Array, ...]:
    return tuple(x[..., options[0].start : options[0].stop].copy() for x in pairs)


@derivative(reads_all)
def _picked_derivative(g: Any, call: Call) -> list[Gradient]:
    (ranks, checks_phase), (a, values, basis), (own, picked) = call.options, call.operands, call.result
    found = eigen_gradient(own, picked, g[0], g[1], checks_phase)
    if g[1] is not None and len(ranks) < a.shape[-1]:
        found = found + apply(_RESOLVENT, ranks, a, own, picked, g[1], values, basis)
    return [found @ adjoint(picked), None, None]


_PICKED = composed_op("pick_eigenpairs", _picked_rule, _picked, _picked_derivative)


def picked_pairs(
    a: Array, values: Array, basis: Array, ranks: range, checks_phase: bool = True
) -> tuple[Array, Array]:
    """Return some of a Hermitian matrix's eigenpairs, given all of them as constants.

    Ties among the others do no harm to a derivative of any order.
    """
    return apply(_PICKED, (ranks, checks_phase), a, values, basis)
