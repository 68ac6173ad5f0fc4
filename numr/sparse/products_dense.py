"""A sparse matrix times a dense operand, and what the other users of the sparse primitives share."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, NoReturn

from numr.contract import DType, bool_, can_cast, compute_dtype, is_inexact, is_narrow_float, promote, uint8
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.launch import Deferred, Late, Specs
from numr.core.op import Op
from numr.core.primitives.sparse import Layout
from numr.core.spec import Spec
from numr.ops.outputs import warn_of_clamping
from numr.ops.products import result_dtype
from numr.ops.views import remembered
from numr.scalar.folds import CLAMPED
from numr.sparse.stored import Stored

_DAMAGE = "the sparse matrix has an index or a pointer out of range"


class DamagedError(ValueError):
    """A kernel met a bad index or pointer. `explain_damage` finds which."""


def explain_damage(name: str, *matrices: Stored) -> NoReturn:
    try:
        for matrix in matrices:
            matrix._surveyed(name)
    except ValueError as error:
        raise error from None
    raise RuntimeError(f"{name}: another thread changed the sparse array while it was read") from None


def check_vectors(data: Spec, first: Spec, second: Spec | None = None) -> None:
    if data.shape != first.shape or (second is not None and second.shape != first.shape):
        raise DamagedError("the arrays of a sparse matrix differ in length")


def report(name: str, status: int, dtype: DType) -> None:
    if status != CLAMPED:
        if isinstance(status, Late):  # the call has returned, so the matrix cannot be searched
            raise ValueError(f"{name}: {_DAMAGE}; its check_format() finds which")
        raise DamagedError(f"{name}: {_DAMAGE}")
    warn_of_clamping(name, dtype)


class Arithmetic(NamedTuple):
    """The dtypes of a product."""

    #: What the operands are converted to, if the kernel cannot read them as they are.
    common: DType
    #: What the kernel stores.
    stored: DType
    result: DType


@remembered
def arithmetic_of(name: str, a: Spec, b: Spec, dtype: DType | None) -> Arithmetic:
    result = result_dtype(name, (a, b), dtype, None)
    if is_inexact(result) or result is bool_:
        return Arithmetic(compute_dtype(result), compute_dtype(result), result)
    common = promote(a.dtype, b.dtype, default_float=a.default_float)
    if is_inexact(common):
        raise TypeError(f"{name}: no integer dtype holds both {a.dtype} and {b.dtype}; use astype()")
    return Arithmetic(uint8 if common is bool_ else common, result, result)


@cache
def is_read_as(stored: DType, common: DType) -> bool:
    """Return whether the kernels convert a matrix's values as they read them."""
    return not is_narrow_float(stored) and can_cast(stored, common, "safe")


def _rule(options: tuple[Any, ...], data: Spec, first: Spec, second: Spec, x: Spec) -> Spec:
    _, format, rows, _, dtype = options
    check_vectors(data, first, second if format == "coo" else None)
    return x.replace((rows, *x.shape[1:]), dtype)


def _on_status(status: int, options: tuple[Any, ...], inputs: Specs) -> None:
    report(options[0], status, options[-1])


#: Its options are the public name, the fields of a `Layout`, and the output's dtype.
SPARSE_PRODUCT = Op(
    "sparse_product",
    _rule,
    lambda backend, options, inputs, outputs: backend.sparse_product(Layout(*options[1:4]), inputs, outputs),
    on_status=_on_status,
)


def repeated_product(name: str, a: Stored, like: Spec) -> Callable[[Array, Array], None]:
    """Return what writes `a @ x` for a solver's floating vectors. The csr matrix must stay as it is."""
    indptr, indices, data, _ = a._entries
    if data.dtype.kind not in "fc" or not is_read_as(data.dtype, like.dtype):
        data = data.astype(like.dtype)
    backend, (rows, columns) = like.device._backend, a.shape
    prepare = getattr(backend, "repeated_sparse_product", backend.sparse_product)
    inputs = data._spec, indices._spec, indptr._spec, like.replace((columns,))
    launch = prepare(Layout("csr", rows, columns), inputs, (like.replace((rows,)),))
    values, places, starts = data._storage, indices._storage, indptr._storage

    def on_status(status: int) -> None:
        report(name, status, like.dtype)

    def write(x: Array, out: Array) -> None:
        if status := launch(values, places, starts, x._storage, out._storage):
            if not isinstance(status, Deferred):
                explain_damage(name, a)
            status.then(on_status)

    return write


def times_dense(
    name: str, a: Stored, x: Array, dtype: DType | None = None, transposes: bool = False
) -> Array:
    """Return `a @ x`, or `a.T @ x`. The shapes must fit, and a sparse vector counts as a row."""
    format, shape = a.format, a._shape
    rows, columns = shape if len(shape) == 2 else (1, *shape)
    if format == "coo":
        first, second, data, _, _ = a._entries
    else:
        second, first, data, _ = a._entries
    if transposes:
        rows, columns = columns, rows
        if format == "coo":
            first, second = second, first
        else:
            format = "csc" if format == "csr" else "csr"
    common, stored, result = arithmetic_of(name, data._spec, x._spec, dtype)
    if x._spec.dtype is not common:
        x = x.astype(common)
    if data._spec.dtype is not common and not is_read_as(data._spec.dtype, common):
        data = data.astype(common)
    try:
        product = apply(SPARSE_PRODUCT, (name, format, rows, columns, stored), data, first, second, x)
    except DamagedError:
        explain_damage(name, a)
    return product if stored is result else product.astype(result)
