"""The method `at` of element-wise functions."""

from __future__ import annotations

from functools import cache
from typing import Any

from numr.contract import DType, is_integer, is_narrow_float
from numr.core.array import Array, ArrayLike
from numr.core.device import Device
from numr.ops.casting import warn_if_imaginary_is_lost
from numr.ops.checks import checked, refuse
from numr.ops.indexing.advanced import pick
from numr.ops.indexing.arguments import as_target
from numr.ops.indexing.operations import Commuting, joining, scatter
from numr.ops.indexing.totals import Total, accumulate, as_terms
from numr.ops.mapped import NO_KEYWORDS, Elementwise, signature_of
from numr.scalar import Expression

_ACCUMULATING: dict[str, Total] = {"add": "sum", "multiply": "prod"}
_EXTREMES: dict[str, Commuting] = {"maximum": "max", "minimum": "min"}


def at(op: Elementwise, a: Array, indices: Any, b: ArrayLike | None = None) -> None:
    """Replace each element of `a[indices]` by `op` of it and `b`, once for each time that it is named.

    The steps run in index order, and each result is cast to the dtype of `a`. But `add` and `multiply`
    give integers the exact result clamped once, and round narrow floats once.
    """
    name = f"{op.name}.at"
    a = as_target(name, a)
    picked = pick(name, a, indices if isinstance(indices, tuple) else (indices,))
    values = as_terms(False if b is None else b, a)
    target, source = a._spec.dtype, values._spec.dtype
    if how := _accumulation(op.name, target, source):
        accumulate(picked, values, how)
        return
    update, result = update_by(op, a._spec.device, target, source, b is None)
    if op.name == "power" and is_integer(result) and source.kind == "i" and values.size:
        problem = f"{name}: integers cannot be raised to negative powers; use floats"
        values = checked(values, values.min() < 0, refuse, problem)
    warn_if_imaginary_is_lost(name, result, target)
    scatter(picked, values, update, _EXTREMES.get(op.name))


@cache
def _accumulation(name: str, target: DType, source: DType) -> Total | None:
    """Return how the values are joined, if the contract asks for more than one step after another."""
    is_exact = is_integer(target) and source.kind in "biu"
    return _ACCUMULATING.get(name) if is_exact or (is_narrow_float(target) and source.kind != "c") else None


@cache
def update_by(
    op: Elementwise, device: Device, target: DType, source: DType, is_unary: bool
) -> tuple[Expression, DType]:
    """Return the update, and the dtype that its result is cast from."""
    count = 1 if is_unary else 2
    signature = signature_of(op, NO_KEYWORDS, device, *(target, source)[:count])

    def update(*elements: Any) -> Any:
        return op.evaluate(signature, *elements[:count])[0]

    return joining(update, target, source, op.name, op, is_unary), signature.result
