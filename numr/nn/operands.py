"""The arguments that the functions of networks share: arrays of real floats, and plain numbers."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, cast

from numr import ops
from numr.contract import DType, compute_dtype, float32, float64
from numr.core.array import Array, ArrayLike
from numr.core.op import enrolled
from numr.core.spec import Spec
from numr.core.tracing import TracedNumber
from numr.ops.chain import chain_multiply
from numr.ops.conversion import as_operand
from numr.ops.indexing.arguments import as_index_operand
from numr.ops.meeting import met
from numr.ops.operands import first_array
from numr.ops.signatures import floating
from numr.scalar.language import Value

#: The dtypes that are computed in.
WIDE = frozenset({float32, float64})


def as_floats(name: str, *values: ArrayLike | None) -> tuple[Sequence[Any], DType]:
    """Return the arrays in the dtype to compute in, with each None kept, and the dtype of the result."""
    dtype = values[0]._spec.dtype if isinstance(values[0], Array) else None
    for x in values:
        if x is not None and not (isinstance(x, Array) and x._spec.dtype is dtype):
            break
    else:
        if dtype in WIDE:
            return values, dtype
    if values[0] is None:
        raise TypeError(f"{name}: the input must be an array, not None")
    beside, given = first_array(values), [x for x in values if x is not None]
    arrays = met(given, [as_operand(x, beside) for x in given])
    signature = floating(arrays[0]._spec.default_float, *(x.dtype for x in arrays))
    if signature is None:
        raise TypeError(f"{name} is not defined for complex numbers; take the real part first")
    worked = iter([rounded(x, compute_dtype(signature.result)) for x in arrays])
    return [None if x is None else next(worked) for x in values], signature.result


def rounded(x: Array, dtype: DType) -> Array:
    return x if x._spec.dtype is dtype else x.astype(dtype)


def as_number(name: str, what: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    """Return a setting as a Python float."""
    if type(value) is not float:
        if isinstance(value, TracedNumber):
            raise TypeError(f"{name}: {what} must be a constant, not an argument of the traced function")
        if not isinstance(value, numbers.Real):
            raise TypeError(f"{name}: {what} must be a real number, not a {type(value).__name__}")
        value = float(value)
    if not least <= value <= most:
        raise ValueError(f"{name}: {what} must be from {least:g} to {most:g}, not {value}")
    return value


def as_labels(name: str, what: str, value: ArrayLike, beside: object) -> Array:
    labels = as_index_operand(value, beside)
    if labels._spec.dtype.kind not in "iu":
        raise TypeError(f"{name}: the {what} must be integers, not {labels.dtype}; convert with astype(int)")
    return labels


@enrolled
@lru_cache(maxsize=64)
def filled(spec: Spec, value: float) -> Array:
    """Return a shared constant, such as a weight that was not given."""
    return ops.full(spec.shape, value, spec.dtype, device=spec.device)


def real_product(a: Value, b: Value) -> Value:
    """Return `a * b` in the scalar language, and zero where either is zero."""
    return cast(Value, chain_multiply(a, b))
