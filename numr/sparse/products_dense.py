"""A sparse matrix times a dense operand, and what the other users of the sparse primitives share."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, NoReturn

from numr import ops
from numr.contract import DType, bool_, can_cast, compute_dtype, is_inexact, is_narrow_float, promote, uint8
from numr.core.apply import apply
from numr.core.array import Array, wrap
from numr.core.backend import Backend, Launch
from numr.core.derivative import Call, Gradient, derivative
from numr.core.launch import Deferred, Late, Specs
from numr.core.op import Op
from numr.core.primitives.sparse import Layout
from numr.core.spec import Spec
from numr.ops.conversion import CPU
from numr.ops.gradients import conjugated
from numr.ops.outputs import warn_of_clamping
from numr.ops.products import result_dtype
from numr.ops.views import remembered
from numr.scalar.folds import CLAMPED
from numr.sparse.stored import Stored
from numr.sparse.structure.assembly import line_numbers
from numr.sparse.structure.checking import last_pointer
from numr.sparse.structure.records import Lines

_DAMAGE = "the sparse matrix has an index or a pointer out of range"
#: The format in which the same arrays hold the transpose.
TRANSPOSED = {"csr": "csc", "csc": "csr", "coo": "coo"}
#: Sampling gathers about this many elements of each operand at a time.
_PIECE_ELEMENTS = 1 << 16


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


def _adjoint_times(options: tuple[Any, ...], data: Array, first: Array, second: Array, y: Array) -> Array:
    name, format, rows, columns, dtype = options
    turned = name, TRANSPOSED[format], columns, rows, dtype
    pattern = (second, first) if format == "coo" else (first, second)
    return apply(STRIDED_PRODUCT, turned, conjugated(data), *pattern, y)


def _product_reads(options: Any, needs: Sequence[bool]) -> list[int]:
    return [1, 2, *[3] * needs[0], *[0] * needs[3]]


@derivative(_product_reads)
def _product_derivative(g: Array, call: Call) -> list[Gradient]:
    (data, *pattern, x), options = call.operands, call.options
    return [
        apply(SAMPLED_PRODUCT, options, *pattern, g, x) if call.needs[0] else None,
        None,
        None,
        _adjoint_times(options, data, pattern[0], pattern[1], g) if call.needs[3] else None,
    ]


#: Its options are the public name, the fields of a `Layout`, and the output's dtype.
SPARSE_PRODUCT = Op(
    "sparse_product",
    _rule,
    lambda backend, options, inputs, outputs: backend.sparse_product(Layout(*options[1:4]), inputs, outputs),
    on_status=_on_status,
    derivative=_product_derivative,
)


def with_strided_values(op: Op) -> Op:
    """Return the operation for traced values and gradients, which need not be contiguous as `data` is."""

    def prepare(backend: Backend, options: Any, inputs: Specs, outputs: Specs) -> Launch:
        launch, spec = op.prepare(backend, options, inputs, outputs), inputs[0]
        assert launch is not None

        def run(data: Any, *others: Any) -> Any:
            is_contiguous = data.strides[0] == spec.dtype.itemsize
            return launch(data if is_contiguous else wrap(data, spec).copy()._storage, *others)

        return run

    return dataclasses.replace(op, prepare=prepare)


STRIDED_PRODUCT = with_strided_values(SPARSE_PRODUCT)


def coordinates(format: str, first: Array, second: Array) -> tuple[Array, Array, Array | None]:
    """Return each entry's row and column, and which are in use if there may be room beyond the last line."""
    if format == "coo":
        return first, second, None
    # Elsewhere, reading the last pointer would stop the device or the recording.
    if type(second) is Array and second.device is CPU and last_pointer(second) == len(first):
        lines, is_used = line_numbers(Lines(second, first, first, 0)), None
    else:
        numbers = ops.arange(len(first), dtype=second.dtype, device=second.device)
        lines, is_used = ops.searchsorted(second[1:], numbers, side="right"), numbers < second[-1]
    return (lines, first, is_used) if format == "csr" else (first, lines, is_used)


def _sampled(options: tuple[Any, ...], first: Array, second: Array, y: Array, x: Array) -> Array:
    if not (first.size and x.size and y.size):
        return ops.zeros(first.shape, y.dtype, device=y.device)
    (rows, columns, is_used), x = coordinates(options[1], first, second), conjugated(x)
    y, x = ops.ascontiguousarray(y), ops.ascontiguousarray(x)
    step = max(_PIECE_ELEMENTS * (1 if x.device is CPU else 256) // (x.size // len(x)), 1)

    def piece(at: int) -> Array:
        terms = ops.take(y, rows[at : at + step], 0, mode="clip")
        terms *= ops.take(x, columns[at : at + step], 0, mode="clip")
        return terms if terms.ndim == 1 else terms.sum(1)

    pieces = [piece(at) for at in range(0, len(first), step)]
    values = ops.concatenate(pieces) if len(pieces) > 1 else pieces[0]
    return values if is_used is None else ops.where(is_used, values, 0)


@derivative(lambda _, needs: [0, 1, *[3] * needs[2], *[2] * needs[3]])
def _sampled_derivative(g: Array, call: Call) -> list[Gradient]:
    first, second, y, x = call.operands
    return [
        None,
        None,
        apply(STRIDED_PRODUCT, call.options, g, first, second, x) if call.needs[2] else None,
        _adjoint_times(call.options, g, first, second, y) if call.needs[3] else None,
    ]


def _prepare_sampling(backend: Backend, options: Any, inputs: Specs, outputs: Specs) -> Launch | None:
    override, (first, _, y, x) = getattr(backend, "sampled_product", None), inputs
    if override is None or y.dtype is not x.dtype or not (first.size and x.size and y.size):
        return None
    return override(Layout(*options[1:4]), inputs, outputs)


#: `*pattern, y, x`: the elements of `y @ xᴴ` at the entries. It has the options of `SPARSE_PRODUCT`.
SAMPLED_PRODUCT = Op(
    "sampled_product",
    lambda _, first, second, y, x: y.replace(first.shape),
    _prepare_sampling,
    on_status=_on_status,
    composed=_sampled,
    derivative=_sampled_derivative,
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
    op = SPARSE_PRODUCT if type(data) is Array else STRIDED_PRODUCT
    try:
        product = apply(op, (name, format, rows, columns, stored), data, first, second, x)
    except DamagedError:
        explain_damage(name, a)
    return product if stored is result else product.astype(result)
