"""Solving with a sparse triangular matrix."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from numr import ops
from numr.contract import linalg_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import RESULT, Call, Gradient, derivative
from numr.core.errors import LinAlgError, SingularMatrixError
from numr.core.op import Op
from numr.core.primitives.sparse import BAD_PIVOT, Layout
from numr.core.spec import Spec
from numr.ops.conversion import as_operand
from numr.ops.gradients import conjugated
from numr.sparse.operands import as_sparse, canonical, issparse
from numr.sparse.products_dense import (
    SAMPLED_PRODUCT,
    TRANSPOSED,
    DamagedError,
    check_vectors,
    coordinates,
    explain_damage,
    is_read_as,
    report,
    with_strided_values,
)

_NAME = "spsolve_triangular"


def _rule(options: tuple[str, bool, bool], data: Spec, indices: Spec, indptr: Spec, b: Spec) -> Spec:
    check_vectors(data, indices)
    return b


def _prepare(backend: Backend, options: Any, inputs: Specs, outputs: Specs) -> Launch:
    (format, lower, unit_diagonal), order = options, outputs[0].shape[0]
    return backend.sparse_triangular_solve(
        Layout(format, order, order), lower, unit_diagonal, inputs, outputs
    )


def _on_status(status: int, options: Any, inputs: Specs) -> None:
    if status < BAD_PIVOT:
        report(_NAME, status, inputs[-1].dtype)
    pivot = status // BAD_PIVOT - 1
    raise SingularMatrixError(
        f"{_NAME}: the diagonal is zero or not finite in column {pivot}, so there is no unique solution. "
        "If a diagonal of ones is implied, pass unit_diagonal=True.",
        pivot=pivot,
    )


def _reads(options: Any, needs: Sequence[bool]) -> list[int]:
    return [0, 1, 2, *[RESULT] * needs[0]]


@derivative(_reads)
def _derivative(g: Array, call: Call) -> list[Gradient]:
    (format, lower, unit_diagonal), (data, *pattern, _) = call.options, call.operands
    y = apply(_STRIDED_SOLVE, (TRANSPOSED[format], not lower, unit_diagonal), conjugated(data), *pattern, g)
    if not call.needs[0]:
        return [None, None, None, y]
    values = apply(SAMPLED_PRODUCT, (_NAME, format, len(y), len(y), y.dtype), *pattern, -y, call.result)
    rows, columns, _ = coordinates(format, *pattern)
    depths = rows - columns if lower else columns - rows
    return [ops.where(depths >= int(unit_diagonal), values, 0), None, None, y]


#: Its options are the format, `lower` and `unit_diagonal`.
SPARSE_TRIANGULAR_SOLVE = Op(
    "sparse_triangular_solve", _rule, _prepare, on_status=_on_status, derivative=_derivative
)
_STRIDED_SOLVE = with_strided_values(SPARSE_TRIANGULAR_SOLVE)


def repeated_unit_solve(
    triangle: tuple[Array, Array, Array], lower: bool, like: Spec
) -> Callable[[Array, Array], None]:
    """Return what writes a solution with one of our own csr triangles, which has an implied diagonal of ones.

    Its `data`, `indices` and `indptr` are sound and stay as they are, so a solve can report nothing.
    """
    backend, order = like.device._backend, like.shape[0]
    prepare = getattr(backend, "repeated_sparse_triangular_solve", backend.sparse_triangular_solve)
    launch = prepare(Layout("csr", order, order), lower, True, (*(x._spec for x in triangle), like), (like,))
    data, indices, indptr = (x._storage for x in triangle)

    def write(b: Array, out: Array) -> None:
        launch(data, indices, indptr, b._storage, out._storage)

    return write


def spsolve_triangular(
    A: Any,
    b: ArrayLike,
    lower: bool = True,
    overwrite_A: bool = False,
    overwrite_b: bool = False,
    unit_diagonal: bool = False,
) -> Array:
    """Solve `A @ x = b` for a vector or a matrix `b`, by substitution.

    Only the `lower` triangle is used, or else the upper, and with `unit_diagonal` not its diagonal. Nothing
    is ever overwritten. A zero on the diagonal is a `SingularMatrixError`.

    >>> from numr.sparse import csr_array
    >>> spsolve_triangular(csr_array([[2.0, 0.0], [1.0, 4.0]]), [2.0, 9.0])
    Array([1., 2.])
    """
    a = as_sparse(_NAME, A)
    right = as_sparse(_NAME, b).toarray() if issparse(b) else as_operand(b, a.data)
    if a.ndim != 2 or a.shape[0] != a.shape[1]:
        raise LinAlgError(f"{_NAME}: the matrix must be square, but the shape is {a.shape}")
    order = a.shape[0]
    if not 0 < right.ndim <= 2 or right.shape[0] != order:
        raise ValueError(f"{_NAME}: needs b of shape ({order},) or ({order}, k), not {right.shape}")
    dtype = linalg_dtype(a.dtype, right.dtype, default_float=right._spec.default_float)
    if a.format == "coo" or a.dtype.kind not in "fc" or not is_read_as(a.dtype, dtype):
        a = canonical(_NAME, a, "csc" if a.format == "csc" else "csr", dtype)
    options, (indptr, indices, data, _) = (a.format, bool(lower), bool(unit_diagonal)), a._entries
    op = SPARSE_TRIANGULAR_SOLVE if type(data) is Array else _STRIDED_SOLVE
    try:
        return apply(op, options, data, indices, indptr, right.astype(dtype, copy=False))
    except DamagedError:
        explain_damage(_NAME, a)
