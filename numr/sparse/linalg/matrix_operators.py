"""Sparse and dense matrices as linear operators."""

from __future__ import annotations

from typing import Any

from numr import ops
from numr.core.apply import prepared
from numr.core.array import Array
from numr.core.spec import Spec
from numr.ops.conversion import as_operand
from numr.ops.products import MATMUL
from numr.sparse.linalg.operators import Applier, LinearOperator, refuse_traced
from numr.sparse.operands import as_matrix, issparse
from numr.sparse.products_dense import repeated_product

_NAME = "aslinearoperator"


class MatrixOperator(LinearOperator):
    """An operator whose entries are at hand, as `A`."""

    def __init__(self, matrix: Any) -> None:
        super().__init__(matrix.dtype, matrix.shape)
        self.A, self.device = matrix, matrix.device

    def _matvec(self, x: Array) -> Array:
        return self.A @ x

    def _rmatvec(self, x: Array) -> Array:
        return ops.conj(self.A.T @ ops.conj(x)) if self.dtype.kind == "c" else self.A.T @ x

    _matmat, _rmatmat = _matvec, _rmatvec

    def _adjoint(self) -> MatrixOperator:
        return MatrixOperator(self.A.T.conj() if self.dtype.kind == "c" else self.A.T)

    def _transpose(self) -> MatrixOperator:
        return MatrixOperator(self.A.T)

    def _applier(self, spec: Spec, adjoint: bool = False) -> Applier:
        refuse_traced(self.A if isinstance(self.A, Array) else self.A.data)
        matrix = self._adjoint().A if adjoint else self.A
        like = ops.empty(matrix.shape[1], spec.dtype, device=spec.device)
        return (_dense_applier if isinstance(matrix, Array) else _sparse_applier)(matrix, like)

    def __reduce__(self) -> tuple[Any, ...]:
        return aslinearoperator, (self.A,)


def _dense_applier(given: Array, like: Array) -> Applier:
    matrix = given.astype(like.dtype, copy=False)
    launch, entries = prepared(MATMUL, None, matrix, like), matrix._storage

    def write(x: Array, out: Array) -> None:
        launch(entries, x._storage, out._storage)

    return write


def _sparse_applier(given: Any, like: Array) -> Applier:
    """Rows multiply fastest, and repay a conversion within a few products."""
    matrix = given.tocsr()
    matrix._surveyed(_NAME)
    return repeated_product(_NAME, matrix, like._spec)


def aslinearoperator(A: Any) -> LinearOperator:
    """Return a sparse or dense matrix, or anything that has a `shape` and a `matvec`, as a `LinearOperator`.

    >>> aslinearoperator([[1.0, 2.0], [0.0, 3.0]]).T @ [1.0, 1.0]
    Array([1., 5.])
    """
    return as_operator(_NAME, A)


aslinearoperator.__module__ = "numr.sparse.linalg"


def as_operator(name: str, a: Any, beside: object = None) -> LinearOperator:
    """A dense matrix on the host goes to the device of `beside`."""
    if isinstance(a, LinearOperator):
        return a
    if issparse(a):
        return MatrixOperator(as_matrix(name, a))
    if hasattr(a, "matvec") and hasattr(a, "shape"):
        optional = {key: getattr(a, key, None) for key in ("rmatvec", "matmat", "rmatmat", "dtype")}
        return from_functions(a.shape, a.matvec, **optional)
    if callable(a) or a is None:
        raise TypeError(
            f"{name}: needs a matrix or a LinearOperator(shape, matvec), not a {type(a).__name__}"
        )
    matrix = as_operand(a, beside)
    if matrix.ndim > 2:
        raise ValueError(f"{name}: needs a matrix, but the shape is {matrix.shape}")
    return MatrixOperator(ops.atleast_2d(matrix))


#: The constructor of `LinearOperator` itself, whose arguments differ from those that a subclass passes on.
from_functions: Any = LinearOperator
