"""Products that finish each block of sums while it is still in the cache."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache, partial
from operator import attrgetter
from typing import Any

from numr import ops
from numr.contract import (
    DType,
    DTypeLike,
    as_dtype,
    bool_,
    compute_dtype,
    inexact_dtype,
    int8,
    is_integer,
    matmul_bias_dtype,
    matmul_output_dtype,
    promote,
    uint64,
)
from numr.core.array import Array, ArrayLike
from numr.core.derivative import RESULT, Call, Derivative, Gradient, reads_operands, reads_others
from numr.core.shapes import Shape
from numr.core.spec import Spec
from numr.core.tracing import TracedNumber
from numr.ops.conversion import as_operand
from numr.ops.meeting import as_pair
from numr.ops.multiplication.curvatures import curvature
from numr.ops.multiplication.matrices import Multiplier, multiplier
from numr.ops.operands import first_array
from numr.ops.product_derivatives import factor_gradients, fresh
from numr.ops.products import ProductOptions, product, product_shape
from numr.ops.views import remembered
from numr.scalar import functions, record, wide
from numr.scalar.activations import ACTIVATIONS
from numr.scalar.casts import cast, computable
from numr.scalar.contractions import LIMBS
from numr.scalar.language import Value, Values, select

_BACKWARD = "matmul_bias_activation_backward"
_spec_of = attrgetter("_spec")
_kept_multiplier = remembered(multiplier)


def matmul_bias(a: ArrayLike, b: ArrayLike, bias: ArrayLike) -> Array:
    """Return `a @ b + bias`, rounded or clamped once. An int8 product takes an int32 bias.

    >>> matmul_bias([[1.0, 2.0]], [[1.0, 0.0], [1.0, 1.0]], [10.0, 20.0])
    Array([[13., 22.]])
    """
    if not (type(a) is Array and type(b) is Array and type(bias) is Array):
        a, b, bias = _operands(a, b, bias)
    return _plan("matmul_bias", None, a._spec, b._spec, bias._spec)(a, b, bias)


def matmul_bias_residual(a: ArrayLike, b: ArrayLike, bias: ArrayLike, residual: ArrayLike) -> Array:
    """Return `a @ b + bias + residual`, rounded or clamped once.

    >>> matmul_bias_residual([[1.0, 2.0]], [[1.0], [1.0]], [10.0], [[0.5]])
    Array([[13.5]])
    """
    if not (type(a) is Array and type(b) is Array and type(bias) is Array and type(residual) is Array):
        a, b, bias, residual = _operands(a, b, bias, residual)
    plan = _plan("matmul_bias_residual", None, a._spec, b._spec, bias._spec, residual._spec)
    return plan(a, b, bias, residual)


def matmul_bias_activation(a: ArrayLike, b: ArrayLike, bias: ArrayLike, activation: str) -> Array:
    """Return "relu", "gelu", "gelu_tanh", "silu", "sigmoid" or "tanh" of `a @ b + bias`.

    "gelu" is `x Φ(x)`, and "gelu_tanh" its usual approximation. Only "relu" keeps integers whole.

    >>> matmul_bias_activation([[1.0, 2.0]], [[1.0, 0.0], [1.0, 1.0]], [1.0, -5.0], "relu")
    Array([[4., 0.]])
    """
    name = "matmul_bias_activation"
    if not (type(a) is Array and type(b) is Array and type(bias) is Array):
        a, b, bias = _operands(a, b, bias)
    return _plan(name, _checked(name, activation), a._spec, b._spec, bias._spec)(a, b, bias)


def matmul_bias_activation_backward(
    grad: ArrayLike, a: ArrayLike, b: ArrayLike, bias: ArrayLike, activation: str
) -> tuple[Array, Array, Array]:
    """Return the gradients for `a`, `b` and `bias`, given that for `matmul_bias_activation`'s result.

    The product is computed again, so nothing need be kept from the forward call.

    >>> matmul_bias_activation_backward([[1.0]], [[1.0, 2.0]], [[3.0], [4.0]], [0.0], "relu")
    (Array([[3., 4.]]), Array([[1.],
           [2.]]), Array([1.]))
    """
    activation = _checked(_BACKWARD, activation)
    a, b, bias, grad = _operands(a, b, bias, grad)
    slopes = _times_slopes(activation, a, b, bias, grad)
    work = slopes.dtype
    left, right = a if a.ndim > 1 else a[None], b if b.ndim > 1 else b[:, None]
    matrices = slopes.reshape(product_shape(_BACKWARD, left.shape, right.shape))
    for_a = _summed_to(left.shape, product(_BACKWARD, matrices, right.mT, work))
    if right.ndim == 2 and matrices.ndim > 2:  # one product sums over the stack too
        rows = math.prod(matrices.shape[:-1])
        left, matrices = left.reshape(rows, left.shape[-1]), matrices.reshape(rows, right.shape[-1])
    for_b = _summed_to(right.shape, product(_BACKWARD, left.mT, matrices, work))
    first, second, third = (
        total.reshape(x.shape).astype(x.dtype if x.dtype.kind == "f" else work, copy=False)
        for x, total in ((a, for_a), (b, for_b), (bias, _summed_to(bias.shape, slopes)))
    )
    return first, second, third


def scaled_matmul(
    a: ArrayLike, b: ArrayLike, scale_a: ArrayLike, scale_b: ArrayLike, out_dtype: DTypeLike | None = None
) -> Array:
    """Return `(scale_a * a) @ (b * scale_b)` of FP8 or other floats, rounded once to `out_dtype`.

    A scale is one number, or one for each row of `a` or each column of `b`. The sums are in float32 at least.

    >>> import numr as nr
    >>> x = nr.asarray([[2.0, 448.0]], "float8_e4m3fn")
    >>> scaled_matmul(x, x.T, 0.5, 0.25, out_dtype="float32")
    Array([[25088.5]], dtype=float32)
    """
    name, (a, b) = "scaled_matmul", as_pair(a, b)
    usual = matmul_output_dtype(a.dtype, b.dtype, a._spec.default_float)
    result = usual if out_dtype is None else as_dtype(out_dtype, a._spec.default_float)
    if {a.dtype.kind, b.dtype.kind, result.kind} != {"f"}:
        raise TypeError(f"{name}: takes and gives real floats, not {a.dtype} and {b.dtype} into {result}")
    if min(a.ndim, b.ndim) < 2:
        raise ValueError(f"{name}: the shapes {a.shape} and {b.shape} are not both those of matrices")
    work = compute_dtype(usual)
    for_rows, for_columns = (_beside(scale, work, a) for scale in (scale_a, scale_b))
    for_rows = for_rows[:, None] if for_rows.ndim == 1 else for_rows
    if for_rows.shape[-1:] > (1,) or for_columns.shape[-2:-1] > (1,):
        raise ValueError(
            f"{name}: a scale is one number, or one for each row of a or column of b; but the scales have "
            f"the shapes {for_rows.shape} and {for_columns.shape}, and the operands {a.shape} and {b.shape}"
        )
    options, operands = (
        _scaling(work, result, for_rows.dtype, for_columns.dtype),
        (a, b, for_rows, for_columns),
    )
    return _kept_multiplier(options, *map(_spec_of, operands))(*operands)


def _checked(name: str, activation: object) -> str:
    if not isinstance(activation, str) or activation not in ACTIVATIONS:
        raise ValueError(
            f"{name}: the activation must be one of {', '.join(ACTIVATIONS)}, not {activation!r}"
        )
    return activation


def _beside(value: ArrayLike, dtype: DType, operand: Array) -> Array:
    """A Python number is weak: it takes the product's dtype, if that is of its kind."""
    if type(value) in (bool, int, float, complex):
        weak = promote(dtype, type(value), default_float=operand._spec.default_float)
        return ops.asarray(value, weak, device=operand.device)
    if type(value) is TracedNumber:
        number = complex if value.dtype.kind == "c" else float
        return value.astype(promote(dtype, number, default_float=operand._spec.default_float))
    return as_operand(value, operand)


def _operands(a: ArrayLike, b: ArrayLike, *extras: ArrayLike) -> list[Array]:
    if (beside := first_array(extras)) is not None and not isinstance(b, Array):
        a = as_operand(a, beside)
    a, b = as_pair(a, b)
    dtype = matmul_output_dtype(a.dtype, b.dtype, a._spec.default_float)
    return [a, b, *(_beside(x, dtype, a) for x in extras)]


@remembered
def _plan(name: str, activation: str | None, *specs: Spec) -> Multiplier:
    return multiplier(_adding(name, activation, specs[0].default_float, *(x.dtype for x in specs)), *specs)


def _dtype_of(name: str, default_float: DType, a: DType, b: DType, bias: DType, *others: DType) -> DType:
    if a is b is int8 and name != "matmul_bias":
        raise TypeError(f"{name}: does not take int8 operands; use matmul_bias, or convert them to a float")
    dtype = promote(matmul_bias_dtype(a, b, bias, default_float), *others, default_float=default_float)
    if dtype is bool_ or (dtype.kind == "c" and "activation" in name):
        raise TypeError(f"{name}: is not defined for {dtype}; convert the operands to a real float")
    return dtype


@cache
def _adding(name: str, activation: str | None, default_float: DType, *dtypes: DType) -> ProductOptions:
    dtype = _dtype_of(name, default_float, *dtypes)

    def exact(*given: Value) -> Values:
        limbs = given[:LIMBS]
        for addend in given[LIMBS:]:
            limbs = wide.add(limbs, wide.extend(addend, LIMBS))
        if activation:
            limbs = tuple(select(limbs[-1] >> 63 != 0, 0, limb) for limb in limbs)
        return wide.clamp_limbs(limbs, dtype)

    if is_integer(dtype) and activation in (None, "relu"):
        return ProductOptions(name, dtype, epilogue=record(exact, *(uint64,) * LIMBS, *dtypes[2:]))
    dtype = inexact_dtype(dtype, default_float)

    def rounded(total: Any, *addends: Any) -> Any:
        for addend in addends:
            total = functions.add(total, computable(cast(addend, total.dtype)))
        return cast(ACTIVATIONS[activation].value(total) if activation else total, dtype)

    epilogue = record(rounded, compute_dtype(dtype), *dtypes[2:])
    return ProductOptions(name, dtype, epilogue=epilogue, derivative=_adding_derivative(activation, dtype))


def _adding_derivative(activation: str | None, dtype: DType) -> Derivative:
    """A wide result of "relu" shows its slope. For any other activation the product is computed again."""
    shows_slope = activation == "relu" and dtype is compute_dtype(dtype)

    def reads(_: Any, needs: Sequence[bool]) -> Sequence[int]:
        factors = reads_others(None, needs[:2])
        return [*factors, RESULT] if shows_slope else range(3) if activation else factors

    def rule(g: Array, call: Call) -> list[Gradient]:
        a, b, *addends = call.operands
        if shows_slope:
            g = ops.where(call.result <= 0, 0, g)
        elif activation:
            g = _times_slopes(activation, a, b, addends[0], g)
        return [*fresh(factor_gradients(g, a, b, call.needs)), *[g] * len(addends)]

    return Derivative(rule, reads)


def _times_slopes(activation: str, a: Array, b: Array, bias: Array, grad: Array) -> Array:
    """Return `grad` times the activation's slope at `a @ b + bias`."""
    options = _slopes(activation, a._spec.default_float, a.dtype, b.dtype, bias.dtype, grad.dtype)
    return _kept_multiplier(options, a._spec, b._spec, bias._spec, grad._spec)(a, b, bias, grad)


@cache
def _slopes(activation: str, default_float: DType, *dtypes: DType) -> ProductOptions:
    """The result stays in the dtype of the sums, so that the gradients are rounded only once."""
    work = compute_dtype(inexact_dtype(_dtype_of(_BACKWARD, default_float, *dtypes), default_float))

    def chained(total: Any, bias: Any, grad: Any) -> Any:
        return functions.multiply(
            ACTIVATIONS[activation].slope(total + cast(bias, work)), computable(cast(grad, work))
        )

    derivative = Derivative(partial(_slopes_derivative, activation), reads_operands)
    return ProductOptions(_BACKWARD, work, epilogue=record(chained, work, *dtypes[2:]), derivative=derivative)


def _slopes_derivative(activation: str, g: Array, call: Call) -> list[Gradient]:
    a, b, bias, grad = call.operands
    for_grad = _times_slopes(activation, a, b, bias, g) if call.needs[3] else None
    if activation == "relu" or not any(call.needs[:3]):
        return [None, None, None, for_grad]
    sums = product(_BACKWARD, a, b, g.dtype) + bias.astype(g.dtype, copy=False)
    g = g * (curvature(activation, sums) * grad.astype(g.dtype, copy=False))
    return [*fresh(factor_gradients(g, a, b, call.needs)), g, for_grad]


@cache
def _scaling(work: DType, result: DType, *scales: DType) -> ProductOptions:
    if any(dtype.kind == "c" for dtype in scales):
        raise TypeError(f"scaled_matmul: the scales must be real, not {scales[0]} and {scales[1]}")

    def scaled(total: Any, of_row: Any, of_column: Any) -> Any:
        return cast(total * cast(of_row, work) * cast(of_column, work), result)

    derivative = Derivative(partial(_scaling_derivative, work), reads_others)
    return ProductOptions(
        "scaled_matmul", result, epilogue=record(scaled, work, *scales), derivative=derivative
    )


def _scaling_derivative(work: DType, g: Array, call: Call) -> list[Gradient]:
    a, b, *scales = call.operands

    def times(x: Array, at: int) -> Array:
        return x * scales[at].astype(work, copy=False)

    found: list[Gradient] = [None] * 4
    g = g.astype(work, copy=False)
    if any(call.needs[:2]):
        found[:2] = fresh(factor_gradients(times(times(g, 0), 1), a, b, call.needs))
    if any(call.needs[2:]):
        unscaled = g * product("scaled_matmul", a, b, work)
        found[2:] = [times(unscaled, 1 - at) if call.needs[2 + at] else None for at in range(2)]
    return found


def _summed_to(shape: Shape, x: Array) -> Array:
    """Undo broadcasting."""
    padded = (1,) * (x.ndim - len(shape)) + shape
    axes = tuple(axis for axis, length in enumerate(padded) if length != x.shape[axis])
    return ops.sum(x, axis=axes, keepdims=True) if axes else x
