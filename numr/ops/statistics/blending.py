"""A quantile from the values on its two sides."""

from __future__ import annotations

from functools import cache

from numr import ops
from numr.contract import DType
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Call, Gradient, derivative
from numr.core.op import Op
from numr.core.spec import Spec
from numr.scalar import Expression, record
from numr.scalar.casts import cast, computable
from numr.scalar.elements import Element, parts_of, where
from numr.scalar.floats import is_finite, is_nan
from numr.scalar.language import Value, select


def _between(a: Value, b: Value, t: Value) -> Value:
    """Step from the nearer end, so that the result is exact at both. An infinite end outweighs the other."""
    gap = b - a
    stepped = select(t < 0.5, a + gap * t, b - gap * (1.0 - t))
    weighed = select(t == 0.0, a, select(t == 1.0, b, a * (1.0 - t) + b * t))
    return select(is_finite(gap), stepped, weighed)


@cache
def _interpolation(source: DType, fraction: DType, result: DType, chooses: bool) -> Expression:
    def interpolate(lower: Element, upper: Element, t: Value, greatest: Element) -> Element:
        a, b = (parts_of(cast(x, fraction))[0] for x in (lower, upper))
        value = lower if chooses else cast(_between(a, b, t), result)
        return where(is_nan(parts_of(computable(greatest))[0]), cast(greatest, result), value)

    return record(interpolate, source, source, fraction, source)


def _rule(options: tuple[DType, bool], *inputs: Spec) -> Spec:
    return inputs[0].replace(inputs[0].shape, options[0])


def _prepare(backend: Backend, options: tuple[DType, bool], inputs: Specs, outputs: Specs) -> Launch:
    return backend.map(_interpolation(inputs[0].dtype, inputs[2].dtype, *options), inputs, outputs)


@derivative(lambda _, needs: range(0 if needs[2] else 2, 4))
def _blend_derivative(g: Array, call: Call) -> list[Gradient]:
    lower, upper, t, greatest = call.operands
    is_spoilt = ops.isnan(greatest)
    sound, spoilt = ops.where(is_spoilt, 0, g), ops.where(is_spoilt, g, 0)
    if call.options[1]:
        return [sound, None, None, spoilt]
    gap = ops.where(is_spoilt, 0, ops.subtract(upper, lower, dtype=t.dtype)) if call.needs[2] else None
    return [sound * (1 - t), sound * t, None if gap is None else sound * gap, spoilt]


#: `lower, upper, fraction, greatest`: a NaN in the last is the result. The options are the result's dtype,
#: and whether `lower` is simply chosen.
BLEND = Op("quantile", _rule, _prepare, derivative=_blend_derivative)
