"""`matmul`, and the one operation behind every kind of matrix product."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from numr.contract import (
    DType,
    DTypeLike,
    as_dtype,
    bool_,
    can_cast,
    compute_dtype,
    is_integer,
    matmul_output_dtype,
)
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Specs
from numr.core.op import Op
from numr.core.shapes import Shape, broadcast_together, broadcasts_to
from numr.core.spec import Spec
from numr.ops.conversion import as_operand
from numr.ops.outputs import deliver, dtype_of_out, warn_of_clamping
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


kept_options = cache(ProductOptions)
_MATMUL = ProductOptions("matmul")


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


def _report_clamp(status: int, options: ProductOptions | None, inputs: Specs) -> None:
    options, dtype = options or _MATMUL, _rule(options, *inputs).dtype
    if options.strict:
        raise OverflowError(
            f"{options.name}: an intermediate result does not fit {dtype}; convert to a float first"
        )
    takes_dtype = options.semiring == "plus_times" and options.epilogue is None
    warn_of_clamping(options.name, dtype, takes_dtype=takes_dtype)


#: The options None are those of a bare `matmul`, and are the quickest to look up.
MATMUL = Op(
    "matmul",
    _rule,
    lambda backend, options, inputs, outputs: backend.gemm(
        contraction_of(options, outputs[0].dtype), inputs, outputs
    ),
    on_status=_report_clamp,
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
    a, b = as_operand(x1, x2), as_operand(x2, x1)
    if dtype is None and out is None:
        return apply(MATMUL, None, a, b)
    usual = matmul_output_dtype(a.dtype, b.dtype, a._spec.default_float)
    dtype = usual if dtype is None else asked_dtype("matmul", dtype, a, b)
    if out is not None and is_integer(stored := dtype_of_out("matmul", dtype, out)) and is_integer(dtype):
        dtype = stored  # storing would wrap
    return deliver("matmul", product("matmul", a, b, dtype), out)


matmul._op = MATMUL  # type: ignore[attr-defined]


def asked_dtype(name: str, dtype: DTypeLike, *operands: Array) -> DType:
    """Return the `dtype=` of a product, which may be narrower than its operands but not of a lesser kind."""
    asked = as_dtype(dtype, operands[0]._spec.default_float)
    for x in operands:
        if not (can_cast(x.dtype, asked, "same_kind") or {x.dtype.kind, asked.kind} == {"i", "u"}):
            raise TypeError(f"{name}: a product of {x.dtype} cannot be taken in {asked}; use astype() first")
    return asked


def product(name: str, a: Array, b: Array, dtype: DType, *, strict: bool = False) -> Array:
    """Return `a @ b`, converted once to `dtype`. A clamp warns, or if `strict` raises OverflowError."""
    return apply(MATMUL, kept_options(name, dtype, strict), a, b)
