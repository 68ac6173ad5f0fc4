"""The matrix exponential."""

from __future__ import annotations

import math

import numr.ops as ops
from numr.contract import real_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.derivative import Call, Derivative, Gradient, derivative, reads_operands
from numr.core.errors import LinAlgError
from numr.core.op import Op
from numr.core.spec import Spec
from numr.core.tracing import Traced
from numr.linalg.gradients import adjoint, composed_op, padded
from numr.linalg.operands import as_floating, check_square, override
from numr.linalg.triangles import of_blocks
from numr.scalar.matrix_exponential import (
    HARMLESS_OCTAVES,
    LEAST_OCTAVES,
    LONGEST,
    POWERS,
    SAFE_OCTAVES,
    growth_beyond_longest,
)

__all__ = ["expm"]

_MATRIX_AXES = (-2, -1)
#: What a norm that has underflowed is taken to be.
_LEAST_NORM = 2.0**-126
_MOST_BALANCING_STEPS = 2000


class _UnbalancedError(Exception):
    """A driver's halvings would lose some elements. The composed form balances the matrix first."""


def _rule(name: str, a: Spec) -> Spec:
    check_square(name, a)
    return a


def _composed(name: str, a: Array) -> Array:
    """The method of `cpu/dense/functions/exponential.py`. It reads how many squarings the stack needs."""
    if a.size == 0:
        return a.copy()
    is_finite = ops.all(ops.isfinite(a), axis=_MATRIX_AXES, keepdims=True)
    a = ops.where(is_finite, a, 0)
    rest, halvings = _polynomial(a)
    loses = _loses_elements(a, halvings)
    if not ops.any(loses):
        return ops.where(is_finite, _square(rest, a, halvings), math.nan)
    octaves = _balancing_octaves(name, ops.where(loses, a, 0))
    a = _shifted(a, -octaves)
    rest, halvings = _polynomial(a)
    return ops.where(is_finite, _shifted(_square(rest, a, halvings), octaves), math.nan)


def _loses_elements(a: Array, halvings: Array) -> Array:
    precision = halvings.dtype.itemsize
    least = ops.min(ops.where(a == 0, math.inf, abs(a)), axis=_MATRIX_AXES, keepdims=True)
    return (halvings > HARMLESS_OCTAVES[precision]) & (ops.log2(least) < halvings + LEAST_OCTAVES[precision])


def _balancing_octaves(name: str, a: Array) -> Array:
    """Return log2 of dᵢ / dⱼ, for the D that gives each row of D⁻¹ A D about the size of its column.

    Both count as no smaller than their diagonal element, nor than a harmless size, so that a triangular
    matrix settles too. All rows move at once, so each goes half of the way.
    """
    sizes = ops.log2(ops.maximum(abs(a.real), abs(a.imag)))
    floor, shifts = HARMLESS_OCTAVES[sizes.dtype.itemsize], ops.zeros_like(sizes[..., :1])
    for _ in range(_MOST_BALANCING_STEPS):
        balanced = ops.maximum(sizes - (shifts - shifts.mT), floor)
        excess = ops.max(balanced, axis=-1, keepdims=True) - ops.max(balanced, axis=-2, keepdims=True).mT
        is_settled = ops.max(abs(excess), axis=-2, keepdims=True) <= 1
        if ops.all(is_settled):
            return ops.round(shifts) - ops.round(shifts).mT
        shifts += ops.where(is_settled, 0, excess / 4)
    raise LinAlgError(f"{name}: the elements differ too much in size to be balanced. Rescale the unknowns.")


def _shifted(a: Array, octaves: Array) -> Array:
    """Multiply by powers of two, in three steps, since the powers themselves may be out of range."""
    most = ops.finfo(a.dtype).maxexp - 2
    for _ in range(3):
        step = ops.clip(octaves, -most, most)
        a, octaves = a * ops.exp2(step), octaves - step
    return a


def _polynomial(a: Array) -> tuple[Array, Array]:
    """Return exp(A / 2ˢ) - I, and s."""
    precision = real_dtype(a.dtype).itemsize
    largest = ops.max(ops.maximum(abs(a.real), abs(a.imag)), axis=_MATRIX_AXES, keepdims=True)
    early = _whole_above(_octaves(largest) + (math.log2(2 * a.shape[-1]) - SAFE_OCTAVES[precision]))
    first = a * ops.exp2(-early)
    second = first @ first
    third = second @ first
    powers = [first, second, third, third @ third]
    norms = [ops.max(ops.sum(abs(x), axis=-1, keepdims=True), axis=-2, keepdims=True) for x in powers]
    growth = growth_beyond_longest([*map(_octaves, norms)], ops.maximum)
    late = _whole_above(growth - math.log2(LONGEST.reach[precision]))
    powers = [x * ops.exp2(-power * late) for x, power in zip(powers, POWERS, strict=True)]
    p, q, r, s, rest = (_combination(row, powers) for row in LONGEST.rows)
    w = p @ q
    return rest + LONGEST.k * w + (w + r) @ (w + s), early + late


def _octaves(size: Array) -> Array:
    return ops.log2(ops.maximum(size, _LEAST_NORM))


def _whole_above(x: Array) -> Array:
    return ops.ceil(ops.maximum(x, 0))


def _combination(coefficients: tuple[float, ...], matrices: list[Array]) -> Array:
    *rest, last = (c * x for c, x in zip(coefficients, matrices, strict=True) if c != 0)
    return sum(reversed(rest), last)


def _square(rest: Array, a: Array, times: Array) -> Array:
    """Return I + `rest`, squared so many times. It is kept as D + `rest`, with `ones` for D's diagonal."""
    places = ops.arange(a.shape[-1], device=a.device)
    above = places - places[:, None]
    is_upper, is_lower = (
        ops.all((a == 0) | side, axis=_MATRIX_AXES, keepdims=True) for side in (above >= 0, above <= 0)
    )
    is_triangle, is_diagonal = is_upper | is_lower, above == 0
    is_known = (is_triangle & (abs(above) <= 1)) | (is_upper & (above < 0)) | (is_lower & (above > 0))
    has_triangle = bool(ops.any(is_triangle))
    ones = ops.where(is_triangle, 0, ops.ones((a.shape[-1], 1), times.dtype, device=a.device))
    for done in range(int(ops.max(times)) + 1):
        if done > 0:
            moved = ops.where(_diagonal(rest).real < -0.5, ones, 0)
            rest, ones = ops.where(is_diagonal, rest + moved, rest), ones - moved
            rest = ops.where(times >= done, rest * (ones + ones.mT) + rest @ rest, rest)
        if has_triangle:
            scaled = a * ops.exp2(ops.minimum(done - times, 0))
            rest = ops.where(is_known, _closed_form(scaled, is_diagonal), rest)
    return ops.where(is_diagonal, rest + ones, rest)


def _diagonal(a: Array) -> Array:
    return ops.diagonal(a, axis1=-2, axis2=-1)[..., None]


def _closed_form(a: Array, is_diagonal: Array) -> Array:
    """Return what is the exponential of a triangular matrix, on and next to its diagonal."""
    own = _diagonal(a)
    is_greater = own.real >= own.mT.real
    high, gap = ops.where(is_greater, own, own.mT), ops.where(is_greater, own.mT - own, own - own.mT)
    slope = ops.where(gap == 0, 1, ops.expm1(gap) / ops.where(gap == 0, 1, gap))
    half = ops.exp(high * 0.5)
    return ops.where(is_diagonal, ops.exp(own), ops.where(a == 0, 0, a * slope * half * half))


def _failed(status: int, name: str, inputs: Specs) -> None:
    raise _UnbalancedError


def _in_blocks(a: Array, direction: Array) -> Array:
    return of_blocks(a, direction, ops.zeros_like(a), a)


def _frechet_in_blocks(name: str, a: Array, direction: Array) -> Array:
    """It is a corner of the exponential of [A E; 0 A]. E is scaled, so that it adds no squarings."""
    order, parts = a.shape[-1], ops.maximum(abs(direction.real), abs(direction.imag))
    largest = ops.max(parts, axis=_MATRIX_AXES, keepdims=True, initial=0)
    octaves = ops.where(largest == 0, 0, ops.ceil(ops.log2(largest) + math.log2(order + 1)))
    whole = _exponential(name, _in_blocks(a, _shifted(direction, -octaves)))
    return _shifted(whole[..., :order, order:], octaves)


def _frechet(name: str, a: Array, direction: Array) -> Array:
    try:
        return apply(_FRECHET_DRIVER, name, a, direction)
    except _UnbalancedError:
        pass
    return _frechet_in_blocks(name, a, direction)


@derivative(reads_operands)
def _frechet_derivative(g: Array, call: Call) -> list[Gradient]:
    (a, direction), order = call.operands, g.shape[-1]
    g_direction = apply(_FRECHET, call.options, adjoint(a), g) if call.needs[1] else None
    if not call.needs[0]:
        return [None, g_direction]
    corner = padded(padded(g, order, 0).mT, 0, order).mT
    whole = apply(_FRECHET, call.options, adjoint(_in_blocks(a, direction)), corner)
    return [whole[..., :order, :order] + whole[..., order:, order:], g_direction]


def _exponential(name: str, a: Array) -> Array:
    try:
        return apply(EXPM, name, a)
    except _UnbalancedError:
        pass
    return _composed(name, a)


#: `a, direction`: the derivative of the exponential.
_FRECHET: Op = composed_op("expm_frechet", lambda _, a, direction: a, _frechet, _frechet_derivative)
_FRECHET_DRIVER = Op(
    "expm_frechet", _FRECHET.rule, override("expm_frechet"), _failed, _frechet_in_blocks, _frechet_derivative
)
_DERIVATIVE = Derivative(
    lambda g, call: [apply(_FRECHET, call.options, adjoint(call.operands[0]), g)], reads_operands
)
EXPM = Op("expm", _rule, override("expm"), _failed, _composed, _DERIVATIVE)
#: A trace sees the first try and the second as one operation.
_EITHER_WAY = composed_op("expm", _rule, _exponential, _DERIVATIVE)


def expm(A: ArrayLike) -> Array:
    """Return the exponential of a matrix, by scaling and squaring.

    That of a triangular matrix is exact to rounding on and next to the diagonal. A matrix that holds NaN
    or infinity gives NaN.

    >>> expm([[0.0, 2.0], [0.0, 0.0]])
    Array([[1., 2.],
           [0., 1.]])
    """
    a = as_floating(A)
    return apply(_EITHER_WAY, "expm", a) if isinstance(a, Traced) else _exponential("expm", a)
