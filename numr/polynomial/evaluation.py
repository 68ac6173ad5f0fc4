"""Horner's rule, with many coefficients to each pass over the points."""

from __future__ import annotations

from typing import Any

from numr import ops
from numr.contract import bool_, compute_dtype, inexact_dtype, promote, real_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Call, Gradient, derivative, reads_operands
from numr.core.op import Op
from numr.core.spec import Spec
from numr.ops.chain import times
from numr.ops.conversion import as_operand
from numr.ops.gradients import conjugated
from numr.ops.mapping import PYTHON_SCALARS, elementwise, from_number
from numr.ops.mixing import common_dtype
from numr.ops.signatures import promoted
from numr.ops.views import remembered
from numr.polynomial.powers import power_sums
from numr.scalar import functions
from numr.scalar.elements import Number

_STEPS_AT_ONCE = 8
#: The options of `POLYVAL` for points that may not be row-major, as those behind a traced array. Else None.
_ANY_LAYOUT = "any layout"


def polyval(x: ArrayLike, c: ArrayLike, tensor: bool = True) -> Array:
    """Return `c[0] + c[1] x + c[2] x**2 + ...`. Integer coefficients are taken as floats.

    Further axes of `c` hold several polynomials. With `tensor` each is evaluated at all of `x`, and those
    axes come first in the result; otherwise they broadcast against `x`.

    >>> polyval([0, 1, 2], [1, 2, 3])
    Array([ 1.,  6., 17.])
    """
    c = as_coefficients("polyval", as_operand(c, x))
    kind: Any = type(x)
    if kind in PYTHON_SCALARS:
        return evaluate(c[::-1], from_number(x, _weak_spec(c._spec, kind)))
    x = as_operand(x, c)
    if tensor and c.ndim > 1:
        c = c.reshape(c.shape + (1,) * x.ndim)
    return evaluate(c[::-1], x)


@remembered
def _weak_spec(c: Spec, kind: type) -> Spec:
    return c.replace((), promote(c.dtype, kind))


def as_coefficients(name: str, c: Array) -> Array:
    """Return floats, with at least one axis."""
    spec = c._spec
    if not spec.shape:
        c = c.reshape(1)
    elif not spec.shape[0]:
        raise ValueError(f"{name}: there must be at least one coefficient")
    return c if spec.dtype.kind in "fc" else c.astype(inexact_dtype(spec.dtype, spec.default_float))


def evaluate(c: Array, x: Array) -> Array:
    """The coefficients run down the first axis from the top power's, and each broadcasts against `x`."""
    result = work = x._spec.dtype
    if c._spec.dtype is not result or result.bits < 32:
        result = common_dtype(x._spec, c.dtype)
        work = compute_dtype(result)
        c, x = c.astype(work, copy=False), x.astype(work, copy=False)
    if len(c._spec.shape) == 1:
        values = apply(POLYVAL, None if _is_row_major(x) else _ANY_LAYOUT, c, x)
    else:
        values = _composed(None, c, x)
    return values if result is work else values.astype(result)


def _is_row_major(x: Array) -> bool:
    return not x._spec.shape or (type(x) is Array and x.flags.c_contiguous)


def _steps(x: Number, total: Number, *coefficients: Number) -> Number:
    for coefficient in coefficients:
        total = functions.fma(total, x, coefficient)
    return total


@derivative(reads_operands)
def _steps_derivative(g: Array, call: Call) -> list[Gradient]:
    x, *coefficients = call.operands
    degree = len(coefficients) - 1
    for_x = None
    if call.needs[0] and degree:
        slopes = (c * (degree - at) for at, c in enumerate(coefficients[:-1]))
        for_x = g * conjugated(apply(_STEPS, None, x, *slopes))
    ascending = [g]
    for _ in range(degree if any(call.needs[1:]) else 0):
        ascending.append(ascending[-1] * conjugated(x))
    return [for_x, *[None] * (degree + 1 - len(ascending)), *reversed(ascending)]


_STEPS = elementwise(_steps, promoted(), "polyval", derivative=_steps_derivative)


def _composed(layout: str | None, c: Array, x: Array) -> Array:
    if layout and _is_row_major(x):
        return apply(POLYVAL, None, c, x)
    total = c[0]
    for first in range(1, max(2, len(c)), _STEPS_AT_ONCE):
        total = apply(_STEPS, None, x, total, *c[first : first + _STEPS_AT_ONCE])
    return total


def _prepare(backend: Backend, layout: str | None, inputs: Specs, outputs: Specs) -> Launch | None:
    override = getattr(backend, "polyval", None)
    return override(inputs, outputs) if override and not layout and outputs[0].dtype is not bool_ else None


def _slopes(c: Array, x: Array) -> Array:
    """Return the derivative's values. The coefficients descend."""
    return evaluate(c[:-1] * ops.arange(len(c) - 1, 0, -1, dtype=real_dtype(c.dtype), device=c.device), x)


@derivative(lambda _, needs: (0, 1) if needs[1] else (1,))
def _derivative(g: Array, call: Call) -> list[Gradient]:
    (c, x), count = call.operands, call.inputs[0].shape[0]
    return [
        apply(_POWER_SUMS, count, g.reshape(-1), conjugated(x).reshape(-1)) if call.needs[0] else None,
        g * conjugated(_slopes(c, x)) if call.needs[1] and count > 1 else None,
    ]


POLYVAL = Op("polyval", lambda _, c, x: x.replace(), _prepare, composed=_composed, derivative=_derivative)


@derivative(reads_operands)
def _power_sums_derivative(g: Array, call: Call) -> list[Gradient]:
    weights, x = map(conjugated, call.operands)
    return [
        evaluate(g, x) if call.needs[0] else None,
        times(weights, _slopes(g, x)) if call.needs[1] and len(g) > 1 else None,
    ]


#: `weights, x`, two vectors: the sums of `weights * x**k`, for so many powers that descend to 0.
_POWER_SUMS = Op(
    "polyval",
    lambda count, weights, x: weights.replace((count,)),
    lambda *_: None,
    composed=power_sums,
    derivative=_power_sums_derivative,
)
