"""`matmul`, and the one operation behind every kind of matrix product."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from typing import Any

from numr.contract import (
    DType,
    DTypeLike,
    as_dtype,
    bool_,
    can_cast,
    compute_dtype,
    is_inexact,
    is_integer,
    matmul_output_dtype,
    promote,
    real_dtype,
)
from numr.core.apply import apply, apply_into
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.derivative import Derivative, no_derivative
from numr.core.op import Op
from numr.core.shapes import Shape, broadcast_together, broadcasts_to
from numr.core.spec import Spec
from numr.ops.mapping import as_target, written
from numr.ops.meeting import as_pair
from numr.ops.outputs import can_receive, deliver, dtype_of_out, warn_of_clamping
from numr.ops.product_derivatives import plain_derivative
from numr.ops.views import remembered
from numr.scalar.contractions import Contraction
from numr.scalar.expression import Expression

__all__ = ["matmul"]


@dataclass(frozen=True, eq=False, slots=True)
class ProductOptions:
    """Compared by identity, which is quickest, so whatever makes them must keep them."""

    #: The public function, for its errors.
    name: str
    #: Of the result; by default the contract's.
    dtype: DType | None = None
    #: Whether a clamp is an error.
    strict: bool = False
    semiring: str = "plus_times"
    #: See `Contraction`. Its extras follow the operands.
    epilogue: Expression | None = None
    #: Whoever gives a semiring or an epilogue of floats gives this too.
    derivative: Derivative | None = field(default=None, repr=False)


kept_options = cache(ProductOptions)
_MATMUL = ProductOptions("matmul")
_TAKE_DTYPE = ("matmul", "einsum", "vecdot", "matvec", "vecmat")


def product_shape(name: str, a: Shape, b: Shape, *extras: Shape) -> Shape:
    """Return the shape of `a @ b`, to which the extras must broadcast."""
    shapes = f"the shapes {a} and {b}"
    if not (a and b):
        raise ValueError(f"{name}: {shapes} do not both have an axis; use * to scale by a number")
    depth = b[-2] if len(b) > 1 else b[0]
    if a[-1] != depth:
        raise ValueError(f"{name}: {shapes} do not match: {a[-1]} columns against {depth} rows")
    batch = broadcast_together(name, (a[:-2], b[:-2]), shown=(a, b))
    result = (*batch, *a[-2:-1], *(b[-1:] if len(b) > 1 else ()))
    for extra in extras:
        if not broadcasts_to(extra, result):
            raise ValueError(
                f"{name}: {shapes} give {result}, which an operand of shape {extra} does not fit"
            )
    return result


def _rule(options: ProductOptions | None, a: Spec, b: Spec, *extras: Spec) -> Spec:
    name, dtype = (options or _MATMUL).name, (options or _MATMUL).dtype
    dtype = dtype or matmul_output_dtype(a.dtype, b.dtype, a.default_float)
    return a.replace(product_shape(name, a.shape, b.shape, *(x.shape for x in extras)), dtype)


def contraction_of(options: ProductOptions | None, result: DType) -> Contraction:
    semiring, epilogue = (options or _MATMUL).semiring, (options or _MATMUL).epilogue
    if result is bool_ and semiring == "plus_times":
        return Contraction(bool_, "or_and")
    # A float epilogue may round its sums to a dtype of its own.
    sums = epilogue.inputs[0] if epilogue and result.kind in "fc" else compute_dtype(result)
    return Contraction(sums, semiring, epilogue)


def report_clamp(name: str, dtype: DType, strict: bool) -> None:
    if strict:
        raise OverflowError(f"{name}: an intermediate result does not fit {dtype}; convert to a float first")
    warn_of_clamping(name, dtype, takes_dtype=name in _TAKE_DTYPE)


def _on_status(status: int, options: ProductOptions | None, inputs: Specs) -> None:
    options = options or _MATMUL
    report_clamp(options.name, _rule(options, *inputs).dtype, options.strict)


def _derivative_of(options: ProductOptions | None) -> Derivative:
    options = options or _MATMUL
    if options.derivative is None and (options.epilogue or options.semiring != "plus_times"):
        raise no_derivative(options.name)
    return options.derivative or plain_derivative


#: The options None are those of a bare `matmul`, and are the quickest to look up.
MATMUL = Op(
    "matmul",
    _rule,
    lambda backend, options, inputs, outputs: backend.gemm(
        contraction_of(options, outputs[0].dtype), inputs, outputs
    ),
    on_status=_on_status,
    derivative=Derivative(
        lambda g, call: _derivative_of(call.options).rule(g, call),
        lambda options, needs: _derivative_of(options).reads(options, needs),
    ),
)


def matmul(
    x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, *, dtype: DTypeLike | None = None
) -> Array:
    """Return the matrix product, `x1 @ x2`. Leading axes broadcast.

    Integers give the exact result, clamped once, and two int8 give int32. Narrow floats sum in float32.

    >>> matmul([[1.0, 2.0], [3.0, 4.0]], [1.0, 1.0])
    Array([3., 7.])
    """
    if type(x1) is Array and type(x2) is Array and out is None and dtype is None:
        return apply(MATMUL, None, x1, x2)
    if own := own_product(x1, x2):
        return deliver("matmul", own("matmul", x1, x2, dtype, out), out)
    a, b = as_pair(x1, x2)
    if dtype is None and out is None:
        return apply(MATMUL, None, a, b)
    return product("matmul", a, b, dtype, out)


matmul._op = MATMUL  # type: ignore[attr-defined]


def own_product(a: object, b: object) -> Any:
    """Return the `(name, a, b, dtype, out) -> result` of an operand that multiplies itself: a sparse one."""
    return getattr(a, "_own_product", None) or getattr(b, "_own_product", None)


def product(name: str, a: Array, b: Array, dtype: DTypeLike | None, out: Any = None) -> Array:
    """Return `a @ b`, converted once. It goes straight into an `out` that can take it as it is computed."""
    target = None if out is None else as_target(name, out)
    asked = None if dtype is None else as_dtype(dtype, a._spec.default_float)
    options, result = _plan(name, a._spec, b._spec, asked, None if target is None else target._spec.dtype)
    if target is None or target._spec is not result or not can_receive(target, a, b):
        return deliver(name, apply(MATMUL, options, a, b), out)
    apply_into(MATMUL, options, target, a, b)
    return written(out, target)


@remembered
def _plan(
    name: str, a: Spec, b: Spec, asked: DType | None, stored: DType | None
) -> tuple[ProductOptions, Spec]:
    options = kept_options(name, _result_dtype(name, (a, b), asked, stored, "same_kind"))
    return options, _rule(options, a, b)


def usual_dtype(operands: Specs) -> DType:
    """Return the dtype of a contraction of any number of operands. One alone is not multiplied."""
    default_float = operands[0].default_float
    common = promote(*(x.dtype for x in operands), default_float=default_float)
    if len(operands) > 1 and all(x.dtype is common for x in operands):
        return matmul_output_dtype(common, common, default_float)
    return common


def result_dtype(
    name: str, operands: Specs, dtype: DTypeLike | None, out: object, casting: str = "same_kind"
) -> DType:
    """Return the dtype that `dtype` names or `out` implies, and check that `casting` allows it."""
    asked = None if dtype is None else as_dtype(dtype, operands[0].default_float)
    return _result_dtype(
        name, operands, asked, None if out is None else dtype_of_out(name, bool_, out), casting
    )


@remembered
def _result_dtype(
    name: str, operands: Specs, asked: DType | None, stored: DType | None, casting: str
) -> DType:
    result = asked or usual_dtype(operands)
    if stored is not None:
        if is_integer(result) and is_integer(stored):  # storing must not wrap
            result = asked if asked and can_cast(asked, stored, "safe") else stored
        elif asked is None and result is not bool_ and is_inexact(stored):
            result = promote(result, real_dtype(stored), default_float=operands[0].default_float)
        if not can_cast(result, stored, casting):
            raise TypeError(
                f"{name}: a result in {result} cannot be stored as {stored} by the rule {casting!r}"
            )
    for x in operands:
        if not converts(x.dtype, result, casting):
            raise TypeError(
                f"{name}: the rule {casting!r} does not allow {x.dtype} to become {result}; use astype()"
            )
    return result


def converts(source: DType, result: DType, casting: str) -> bool:
    """Integers may answer in any integer dtype, since only their exact total is clamped to it."""
    return can_cast(source, result, casting) or (is_integer(source) and is_integer(result))
