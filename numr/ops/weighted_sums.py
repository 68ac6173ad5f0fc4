"""Sums of an element-wise function's values, which are never stored.

The gradients of distances, of polynomials and of products over semirings have far more terms than elements.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeAlias

from numr import ops
from numr.contract import DType, bool_
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import COMPOSED, FLAT, RESULT, Call, Derivative, Gradient
from numr.core.op import Op
from numr.core.shapes import Shape, broadcast_together
from numr.core.spec import Spec
from numr.ops.gradients import conjugated, fitted
from numr.ops.mapped import Elementwise
from numr.ops.signatures import Signature
from numr.scalar import Expression, functions, monoids, record
from numr.scalar.casts import cast, truth
from numr.scalar.elements import where
from numr.scalar.language import Value, constant, fma, select

#: The function, and the shape of the sums.
_Options: TypeAlias = tuple[Elementwise, Shape]


def weighted_sum(term: Elementwise, shape: Shape, weights: Array, *operands: Array) -> Array:
    """Return `weights * term(*operands)`, summed to `shape`. A weight of zero hides even a NaN.

    `shape` has every axis, and 1 for those that are summed. The weights have the terms' dtype, a wide one.
    A term may also be a bool, which takes its weight or leaves it out. Its derivative is then `FLAT`.
    """
    op = _FORMED_SUM if term.derivative and term.derivative.form else WEIGHTED_SUM
    return apply(op, (term, shape), weights, *operands)


@cache
def _weighted_terms(term: Elementwise, signature: Signature, *dtypes: DType) -> Expression:
    def weighted(weight: Any, *elements: Any) -> Any:
        value: Any = term.evaluate(signature, *elements)[0]
        zero = cast(constant(bool_, False), dtypes[0])
        if value.dtype is bool_:
            return where(value, weight, zero)
        return where(truth(weight), functions.multiply(weight, value), zero)

    return record(weighted, *dtypes)


@cache
def _absorbing(term: Elementwise, signature: Signature, dtype: DType) -> Expression:
    def absorb(total: Value, weight: Value, *elements: Value) -> Value:
        value: Any = term.evaluate(signature, *elements)[0]
        return select(value, total + weight, total) if value.dtype is bool_ else fma(weight, value, total)

    return record(absorb, *[dtype] * (2 + len(signature.operands)))


def _prepare(backend: Backend, options: _Options, inputs: Specs, outputs: Specs) -> Launch:
    (term, shape), dtype = options, inputs[0].dtype
    whole = broadcast_together(term.name, [x.shape for x in inputs])
    axes = tuple(axis for axis, length in enumerate(whole) if shape[axis] != length)
    signature = term.signature(None, inputs[1:])

    @cache
    def reduction() -> Launch:
        terms = _weighted_terms(term, signature, *(x.dtype for x in inputs))
        return backend.reduce(monoids.float_sum(dtype, dtype), terms, axes, inputs, outputs)

    is_real = dtype.kind == "f" and all(x.dtype is dtype for x in inputs)
    is_pairwise = is_real and len(axes) == 1 and 0 <= len(whole) - 3 <= axes[0]
    override = getattr(backend, "pairwise_sum", None) if is_pairwise else None
    if tiled := override and override(_absorbing(term, signature, dtype), whole, axes[0], inputs, outputs):
        # Tiles do not look for zero weights, which matter only where a sum comes out as NaN.
        return lambda *storage: tiled(*storage) and reduction()(*storage)
    return reduction()


def _composed(options: _Options, weights: Array, *operands: Array) -> Array:
    values = apply(options[0], None, *operands)
    terms = (
        ops.where(values, weights, 0)
        if values.dtype is bool_
        else ops.where(weights == 0, 0, weights * values)
    )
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
        whole = broadcast_together(term.name, [x.shape for x in call.inputs])
        found[1:] = term.derivative.rule(ops.broadcast_to(g * conjugated(weights), whole), inner)
    return found


WEIGHTED_SUM = Op(
    "weighted_sum", _rule, _prepare, composed=_composed, derivative=Derivative(_derivative, _reads)
)
#: For a term that is differentiated through a form.
_FORMED_SUM = replace(WEIGHTED_SUM, derivative=COMPOSED)
