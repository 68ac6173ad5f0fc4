"""Sums of an element-wise function's values, which are never stored.

The gradients of distances, of polynomials and of products over semirings have far more terms than elements.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

from numr import ops
from numr.contract import DType, bool_
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import FLAT, RESULT, Call, Derivative, Gradient
from numr.core.op import Op
from numr.core.shapes import Shape, broadcast_together
from numr.core.spec import Spec
from numr.ops.gradients import conjugated, fitted
from numr.ops.mapped import Elementwise
from numr.ops.signatures import Signature
from numr.scalar import Expression, functions, monoids, record
from numr.scalar.casts import cast, truth
from numr.scalar.elements import where
from numr.scalar.language import constant

#: The function, and the shape of the sums.
_Options: TypeAlias = tuple[Elementwise, Shape]


def weighted_sum(term: Elementwise, shape: Shape, weights: Array, *operands: Array) -> Array:
    """Return `weights * term(*operands)`, summed to `shape`. A weight of zero hides even a NaN.

    `shape` has every axis, and 1 for those that are summed. The weights have the terms' dtype, a wide one.
    """
    return apply(WEIGHTED_SUM, (term, shape), weights, *operands)


@cache
def _weighted_terms(term: Elementwise, signature: Signature, *dtypes: DType) -> Expression:
    def weighted(weight: Any, *elements: Any) -> Any:
        product = functions.multiply(weight, term.evaluate(signature, *elements)[0])  # type: ignore[arg-type]
        return where(truth(weight), product, cast(constant(bool_, False), dtypes[0]))

    return record(weighted, *dtypes)


def _prepare(backend: Backend, options: _Options, inputs: Specs, outputs: Specs) -> Launch:
    (term, shape), dtype = options, inputs[0].dtype
    whole = broadcast_together(term.name, [x.shape for x in inputs])
    axes = tuple(axis for axis, length in enumerate(whole) if shape[axis] != length)
    terms = _weighted_terms(term, term.signature(None, inputs[1:]), *(x.dtype for x in inputs))
    return backend.reduce(monoids.float_sum(dtype, dtype), terms, axes, inputs, outputs)


def _composed(options: _Options, weights: Array, *operands: Array) -> Array:
    terms = ops.where(weights == 0, 0, weights * apply(options[0], None, *operands))
    return fitted(terms, _rule(options, weights._spec))


def _rule(options: _Options, weights: Spec, *_: Spec) -> Spec:
    return weights.replace(options[1])


def _reads(options: _Options, needs: Sequence[bool]) -> Sequence[int]:
    return range(0 if any(needs[1:]) and options[0].derivative is not FLAT else 1, len(needs))


def _derivative(g: Array, call: Call) -> list[Gradient]:
    """Only a second derivative, which reaches the function's operands, stores the terms."""
    term, (weights, *operands), needs = call.options[0], call.operands, call.needs[1:]
    found: list[Gradient] = [None] * len(call.needs)
    if call.needs[0]:
        shape = (1,) * (g.ndim - weights.ndim) + weights.shape
        found[0] = conjugated(weighted_sum(term, shape, conjugated(g), *operands))
    if any(needs) and term.derivative is not FLAT:
        values = apply(term, None, *operands) if RESULT in term.derivative.reads(None, needs) else None
        inner = Call(term, None, tuple(operands), values, needs, call.inputs[1:])
        found[1:] = term.derivative.rule(g * conjugated(weights), inner)
    return found


WEIGHTED_SUM = Op(
    "weighted_sum", _rule, _prepare, composed=_composed, derivative=Derivative(_derivative, _reads)
)
