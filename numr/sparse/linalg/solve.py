"""Solving a sparse system once, by the method that suits it."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from numr import ops
from numr.contract import DType, linalg_dtype, real_dtype
from numr.core.array import Array
from numr.core.backend import HostArray
from numr.cpu.sparse.cholesky.launch import Hermitian
from numr.cpu.sparse.lu import launch
from numr.cpu.sparse.lu.refinement import solve_and_refine
from numr.cpu.sparse.lu.strategy import AUTOMATIC, SMALL_ORDER, Analysis, Choices
from numr.cpu.sparse.symbolic.analysis import Graph
from numr.ops.conversion import as_operand
from numr.ops.host import HOST_OPERATIONS
from numr.sparse.base import sparray
from numr.sparse.compressed import csc_array
from numr.sparse.linalg.cholesky import try_cholesky
from numr.sparse.linalg.factorisation import Factorisation, SolveKernel, from_host
from numr.sparse.linalg.lu import warn_if_inaccurate
from numr.sparse.linalg.lu_options import choices_from
from numr.sparse.linalg.square import Square, as_square, factor, on_host
from numr.sparse.linalg.traced_factors import TracedFactors, is_traced
from numr.sparse.linalg.triangular import spsolve_triangular
from numr.sparse.operands import as_sparse, canonical, issparse
from numr.sparse.structure.records import index_dtype

_NAME = "spsolve"
HOST_OPERATIONS.append(_NAME)

#: A backward error of this many epsilons after refinement calls for stricter pivoting.
_POOR_ERROR = 32.0
#: A sparse right-hand side is made dense by pieces of about this many elements, or of the fewest columns.
_PIECE_ELEMENTS, _FEWEST_COLUMNS = 1 << 19, 16
#: For the matrix, and for its adjoint.
_Kernels = tuple[SolveKernel, SolveKernel]


class _Solver(Factorisation):
    """Refines each solution, and factors again with plain partial pivoting if that is not enough."""

    _name = _NAME

    def __init__(self, a: Square, choices: Choices) -> None:
        super().__init__((a.order, a.order), a.dtype, a.device)
        self._a, self._analysis, self._is_strict = a, Analysis(a.pattern, choices), False
        may_be_definite = choices.ordering == AUTOMATIC and a.survey.nonzero_diagonal == a.order > SMALL_ORDER
        self._kernels = (self._by_cholesky() if may_be_definite else None) or self._by_lu()

    def _by_cholesky(self) -> _Kernels | None:
        found = try_cholesky(Hermitian(Graph(*self._a.pattern), self._a.values, self._dtype, False))
        if found is None:
            return None
        return (lambda b, x: np.copyto(x, found.solve(from_host(b))._storage),) * 2

    def _by_lu(self) -> _Kernels:
        factors = factor(_NAME, self._a, self._analysis, self._is_strict)[0]
        return partial(launch.solve, factors, False, False), partial(launch.solve, factors, True, True)

    def solve(self, b: Array) -> Array:
        return self._solve(b, self._solve_with_care, *self._shape)

    def _solve_adjoint(self, b: Array) -> Array:
        return self._solve(b, partial(self._solve_with_care, is_adjoint=True), *self._shape)

    def _refine(self, b: HostArray, x: HostArray, is_adjoint: bool) -> float:
        a, flags = self._a, (is_adjoint, is_adjoint)
        return solve_and_refine(self._kernels[is_adjoint], a.pattern, a.values, b, x, flags, by_elements=True)

    def _solve_with_care(self, b: HostArray, x: HostArray, is_adjoint: bool = False) -> None:
        error = self._refine(b, x, is_adjoint)
        if error > _POOR_ERROR and not self._is_strict:
            self._is_strict = True
            self._kernels, other = self._by_lu(), x.copy()
            if (again := self._refine(b, other, is_adjoint)) < error:
                x[...], error = other, again
        warn_if_inaccurate(_NAME, error)


class _Triangle(NamedTuple):
    matrix: sparray
    lower: bool

    def solve(self, b: Array) -> Array:
        return spsolve_triangular(self.matrix, b, self.lower)

    def _solve_adjoint(self, b: Array) -> Array:
        return spsolve_triangular(self.matrix.conj(copy=False).T, b, not self.lower)


def _solver_of(matrix: sparray, dtype: DType, choices: Choices) -> _Triangle | _Solver:
    square = on_host(_NAME, matrix, dtype)
    if choices.ordering == AUTOMATIC and _is_triangle(square):
        return _Triangle(matrix, square.survey.above == 0)
    return _Solver(square, choices)


def spsolve(A: object, b: object, permc_spec: str | None = None, use_umfpack: bool = True) -> Any:
    """Solve `A @ x = b` for a square `A`, to a backward error near the precision of the two dtypes.

    A triangular matrix needs only substitution. A Hermitian one with a positive diagonal tries `cholesky`,
    and any other takes `splu`, as all do if `permc_spec` is given. The solution is refined by its residual.

    As in SciPy, a `b` of one column gives a vector, and a sparse `b` of more gives a sparse array. Unlike
    SciPy, a singular matrix is a `SingularMatrixError`. `use_umfpack` has no effect.

    >>> from numr.sparse import csr_array
    >>> spsolve(csr_array([[0.0, 2.0], [4.0, 1.0]]), [4.0, 6.0])
    Array([1., 2.])
    """
    choices, matrix = choices_from(_NAME, permc_spec, None, None), as_square(_NAME, A)
    values, order = matrix._entries.data, matrix._shape[0]
    right = _right_side(b, values, order)
    dtype = _factor_dtype(values, right.dtype)
    if is_traced(values) or is_traced(right):
        solve: Any = TracedFactors(_NAME, matrix, lambda a: _solver_of(a, dtype, choices), dtype).solve
    else:
        solve = _solver_of(matrix, dtype, choices).solve
    if isinstance(right, Array):
        return solve(right)
    solution = _solve_by_pieces(solve, canonical(_NAME, right, "csc"))
    return canonical(_NAME, solution, "csr") if matrix.format == "csr" else solution


def _right_side(b: Any, values: Array, order: int) -> Array | sparray:
    right = as_sparse(_NAME, b) if issparse(b) else as_operand(b, values)
    shape = right.shape
    if not 1 <= len(shape) <= 2 or shape[0] != order:
        raise ValueError(f"{_NAME}: needs b of shape ({order},) or ({order}, k), not {shape}")
    if len(shape) == 2 and shape[1] != 1:
        return right
    dense = right if isinstance(right, Array) else right.toarray()
    return dense if len(shape) == 1 else dense.reshape(order)


def _factor_dtype(values: Array, of_b: DType) -> DType:
    """Return the precision of the solution. A real matrix stays real."""
    if values.dtype is of_b and of_b.kind in "fc" and of_b.bits >= 32:
        return of_b
    dtype = linalg_dtype(values.dtype, of_b, default_float=values._spec.default_float)
    return dtype if values.dtype.kind == "c" else real_dtype(dtype)


def _is_triangle(a: Square) -> bool:
    """One with a zero on its diagonal is left to LU, which words the error."""
    return a.survey.nonzero_diagonal == a.order > 0 and a.survey.above in (0, len(a.values) - a.order)


def _solve_by_pieces(solve: Any, b: csc_array) -> csc_array:
    (order, columns), pieces = b.shape, []
    step = max(_PIECE_ELEMENTS // max(order, 1), _FEWEST_COLUMNS)
    for first in range(0, max(columns, 1), step):
        starts = b.indptr[first : first + step + 1]
        entries = slice(int(starts[0]), int(starts[-1]))
        piece = csc_array((b.data[entries], b.indices[entries], starts - starts[0]), (order, len(starts) - 1))
        pieces.append(csc_array(solve(piece.toarray())))
    index = index_dtype(columns, sum(piece.nnz for piece in pieces))
    lengths = ops.concatenate([pieces[0].indptr[:1], *(ops.diff(piece.indptr) for piece in pieces)])
    data, rows = (ops.concatenate([getattr(piece, name) for piece in pieces]) for name in ("data", "indices"))
    return csc_array((data, rows.astype(index, copy=False), ops.cumsum(lengths, dtype=index)), b.shape)
