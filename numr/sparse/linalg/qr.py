"""Sparse QR, for least squares and for solutions of least norm."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from numr.contract import DType, linalg_dtype
from numr.core.array import Array, ArrayLike
from numr.core.backend import HostArray
from numr.core.device import Device
from numr.core.errors import LinAlgError, SingularMatrixError
from numr.cpu.sparse.orderings.launch import colamd_order
from numr.cpu.sparse.qr import launch
from numr.cpu.sparse.qr.launch import FactorArrays, Failure, PlanArrays
from numr.cpu.sparse.qr.table import LEAST_NORM, LEAST_SQUARES, TIMES_Q, TIMES_Q_ADJOINT
from numr.ops.conversion import CPU, as_operand
from numr.ops.host import HOST_OPERATIONS
from numr.sparse.compressed import csr_array
from numr.sparse.linalg.factorisation import Factorisation, Stored, from_host, public_result
from numr.sparse.linalg.orderings import host_pattern
from numr.sparse.linalg.traced_factors import TracedFactors, is_traced, traced_solution
from numr.sparse.operands import as_sparse

__all__ = ["SparseQR", "qr"]

_NAME = "sparse qr"
HOST_OPERATIONS.append(_NAME)
#: Stands for the default `rcond`, which `refactor` finds afresh for its matrix's dtype.
_BY_PRECISION = -1.0


class _Analysis(NamedTuple):
    """The pattern of the tall matrix by columns, and what follows from it."""

    indptr: HostArray
    indices: HostArray
    order: HostArray
    padding: tuple[int, float]
    plan: PlanArrays


class _Operand(NamedTuple):
    """A matrix by columns, or by rows if it is wide."""

    shape: tuple[int, int]
    dtype: DType
    device: Device
    indptr: HostArray
    indices: HostArray
    values: HostArray


@public_result
class SparseQR(Factorisation):
    """What `qr` returns: `A[:, perm] = Q @ R`, with `A.conj().T` in place of a wide `A`.

    Q is kept as Householder reflectors.
    """

    _name = _NAME
    _pickle_version = 1

    def __init__(self, a: _Operand, analysis: _Analysis, rcond: float) -> None:
        super().__init__(a.shape, a.dtype, a.device)
        self._analysis, self._rcond = analysis, rcond
        line = _line_name(a.shape)
        try:
            self._factors = launch.factor(analysis.plan, a.indptr, a.values, self._is_wide)
        except Failure as failure:
            raise LinAlgError(
                f"{_NAME}: {line} {failure.column} of the matrix holds NaN or infinity"
            ) from None
        except MemoryError as error:
            raise _too_full(analysis.plan, a.shape) from error
        if rcond == _BY_PRECISION:
            rcond = float(np.finfo(a.values.dtype).eps) * (8 + math.sqrt(max(a.shape)))
        try:
            launch.check_rank(analysis.plan, self._factors.r, rcond)
        except Failure as failure:
            how = f"to within rcond={rcond:.1e} of its length (a smaller rcond allows more)"
            raise _dependent(a.shape, failure.column, how) from None

    @property
    def _is_wide(self) -> bool:
        return self._shape[0] < self._shape[1]

    @property
    def nnz(self) -> int:
        """How many numbers are stored, for R and for the reflectors."""
        return len(self._factors.r) + len(self._factors.reflectors)

    @property
    def perm(self) -> Array:
        """The int32 order of the columns, or of the rows of a wide matrix."""
        return from_host(self._analysis.plan.order.copy(), self._device)

    @property
    def R(self) -> csr_array:
        """The square upper triangle, made afresh."""
        parts = (from_host(x, self._device) for x in launch.unpack_r(self._analysis.plan, self._factors))
        return csr_array(tuple(parts), shape=(min(self._shape),) * 2)

    def solve(self, b: ArrayLike) -> Array:
        """Return the `x` that minimises `norm(A @ x - b)` or, if `A` is wide, the shortest exact solution.

        `b` is a vector, or has a right-hand side in each column.
        """
        if is_traced(b):
            return traced_solution(self, b)
        return self._act(LEAST_NORM if self._is_wide else LEAST_SQUARES, b, *self._shape)

    def _solve_adjoint(self, b: Array) -> Array:
        return self._act(LEAST_SQUARES if self._is_wide else LEAST_NORM, b, self._shape[1], self._shape[0])

    def apply_q(self, x: ArrayLike) -> Array:
        """Return `Q @ x`. If `x` has only as many rows as R, Q is the thin factor; otherwise it is square.

        >>> factors = qr(csr_array([[3.0], [4.0]]))
        >>> factors.apply_q(factors.R.toarray()).round(12)
        Array([[3.],
               [4.]])
        """
        x = _checked("apply_q", x, *sorted(set(self._shape)))
        return self._act(TIMES_Q, x, len(x), max(self._shape))

    def apply_qh(self, x: ArrayLike) -> Array:
        """Return `Q.conj().T @ x` for the square Q. The rows beyond those of R hold the residual.

        >>> abs(qr(csr_array([[3.0], [4.0]])).apply_qh([4.0, -3.0])).round(12)
        Array([0., 5.])
        """
        rows = max(self._shape)
        return self._act(TIMES_Q_ADJOINT, _checked("apply_qh", x, rows), rows, rows)

    def refactor(self, a: object) -> SparseQR:
        """Return the factors of a matrix with the same stored entries, without analysing it again."""
        if is_traced(a):
            return TracedFactors(_NAME, a, self.refactor)  # type: ignore[return-value]
        operand, analysis = _operand(a), self._analysis
        self._check_same_pattern(
            operand.shape, (analysis.indptr, operand.indptr), (analysis.indices, operand.indices)
        )
        return SparseQR(operand, analysis, self._rcond)

    def _act(self, action: int, b: ArrayLike, rows: int, results: int) -> Array:
        return self._solve(
            b, partial(launch.solve, self._analysis.plan, self._factors, action), rows, results
        )

    def _fields(self) -> dict[str, Any]:
        indptr, indices, order, (free_zeros, zero_share), plan = self._analysis
        pattern = {"indptr": indptr, "indices": indices, "order": order, "perm": plan.order}
        options = {"free_zeros": free_zeros, "zero_share": zero_share, "rcond": self._rcond}
        return pattern | self._factors._asdict() | options

    def _restore(self, stored: Stored) -> None:
        """Planning again takes little longer than checking a stored plan would, and leaves less to trust."""
        size, rows = sorted(self._shape)
        indptr = stored.starts("indptr", size + 1)
        indices, order = stored.numbers("indices", rows, int(indptr[-1])), stored.permutation("order", size)
        padding = stored.scalar("free_zeros", int), stored.scalar("zero_share", float)
        stored.require(0 <= padding[0] < 2**31 and 0 <= padding[1] <= 1, "zero_share")
        try:
            plan = launch.make_plan(indptr, indices, rows, order, padding)
        except Failure:
            stored.require(False, "indices")
        stored.require(stored.permutation("perm", size).tobytes() == plan.order.tobytes(), "perm")
        dtype = self._dtype.storage
        self._analysis = _Analysis(indptr, indices, order, padding, plan)
        self._rcond = stored.scalar("rcond", float)
        stored.require(self._rcond == _BY_PRECISION or 0 <= self._rcond < 1, "rcond")
        self._factors = FactorArrays(
            stored.vector("r", dtype, plan.r_size),
            stored.vector("reflectors", dtype, plan.reflectors_size),
            stored.vector("scales", np.dtype(np.float64), size),
        )


def qr(A: object, *, rcond: float | None = None) -> SparseQR:
    """Return the QR factorisation of a sparse matrix of full rank, with its columns in COLAMD's order.

    A column that is within `rcond` times its length of a combination of the others is a SingularMatrixError.
    The default is `(8 + sqrt(max(A.shape))) * eps`, the size of the rounding errors. A wide matrix is
    factored by way of its adjoint, so there its rows must be independent.

    >>> a = csr_array([[1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
    >>> qr(a).solve([1.0, 0.0, 2.0]).round(12) + 0
    Array([0., 1.])
    >>> qr(a.T).solve([3.0, 3.0]).round(12)
    Array([1., 2., 1.])
    """
    if rcond is not None and not 0 <= (rcond := float(rcond)) < 1:
        raise ValueError(f"{_NAME}: rcond must be at least 0 and below 1, not {rcond}")
    if is_traced(A):
        return TracedFactors(_NAME, A, partial(qr, rcond=rcond))  # type: ignore[return-value]
    a = _operand(A)
    rows = max(a.shape)
    order = colamd_order(a.indptr, a.indices, rows)
    try:
        plan = launch.make_plan(a.indptr, a.indices, rows, order, launch.PADDING)
    except Failure as failure:
        raise _dependent(a.shape, failure.column, "whatever values the stored entries have") from None
    return SparseQR(
        a,
        _Analysis(a.indptr, a.indices, order, launch.PADDING, plan),
        _BY_PRECISION if rcond is None else rcond,
    )


def _operand(a: object) -> _Operand:
    given = as_sparse(_NAME, a)
    matrix, indptr, indices = host_pattern(_NAME, given, "csr" if given.shape[0] < given.shape[-1] else "csc")
    dtype = linalg_dtype(matrix.dtype, default_float=matrix.data._spec.default_float)
    values = matrix.data.to_device(CPU).astype(dtype, copy=False)._storage
    return _Operand((matrix.shape[0], matrix.shape[1]), dtype, matrix.device, indptr, indices, values)


def _checked(method: str, x: ArrayLike, *lengths: int) -> Array:
    x = as_operand(x)
    if not 1 <= x.ndim <= 2 or len(x) not in lengths:
        rows = " or ".join(map(str, lengths))
        raise ValueError(
            f"{_NAME}: {method} needs a vector or a matrix of {rows} rows, but the shape is {x.shape}"
        )
    return x


def _line_name(shape: tuple[int, int]) -> str:
    return "row" if shape[0] < shape[1] else "column"


def _too_full(plan: PlanArrays, shape: tuple[int, int]) -> MemoryError:
    line = _line_name(shape[::-1]) if shape[0] != shape[1] else "row"
    return MemoryError(
        f"{_NAME}: there is no room for {plan.r_size:,} entries of R and {plan.reflectors_size:,} of Q. "
        f"One {line} of k entries gives R at least k**2 / 2. If there are long {line}s, solve the augmented "
        "system with splu instead."
    )


def _dependent(shape: tuple[int, int], index: int, how: str) -> SingularMatrixError:
    line = _line_name(shape)
    return SingularMatrixError(
        f"{_NAME}: the matrix does not have full rank: {line} {index} is zero or a combination of the other "
        f"{line}s, {how}. Remove it, or regularise by appending a small multiple of the identity.",
        pivot=index,
    )
