"""Sparse LU, as an object that solves again and again."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from numr import ops
from numr.core.array import Array, ArrayLike
from numr.core.backend import HostArray
from numr.core.errors import warn
from numr.cpu.sparse.lu import launch
from numr.cpu.sparse.lu.launch import SCALE, Factors, Pattern
from numr.cpu.sparse.lu.layout import TABLE_COLUMNS
from numr.cpu.sparse.lu.refinement import solve_and_refine
from numr.cpu.sparse.lu.strategy import ORDERINGS, Analysis, Choices
from numr.cpu.sparse.symbolic.analysis import NUMBER, POSITION, copy_of
from numr.ops.host import HOST_OPERATIONS
from numr.sparse.base import sparray
from numr.sparse.compressed import csc_array
from numr.sparse.linalg.factorisation import Factorisation, Stored, from_host, public_result
from numr.sparse.linalg.lu_options import choices_from
from numr.sparse.linalg.square import USE_QR, Square, as_square, factor, factor_dtype, on_host
from numr.sparse.linalg.traced_factors import TracedFactors, is_traced, traced_solution
from numr.sparse.operands import canonical
from numr.sparse.structure.records import index_dtype

HOST_OPERATIONS.append("splu")

_TRANSPOSITIONS = {"N": (False, False), "T": (True, False), "H": (True, True)}
#: Factors that grew more than this keep the matrix, and check each solution against it.
_HARMLESS_GROWTH = 8.0
#: A backward error of this many epsilons is worth a warning.
_ALARMING_ERROR = 1000.0


@public_result
class SuperLU(Factorisation):
    """The factors `Pr @ A @ Pc == L @ U` that `splu` returns, under SciPy's name for them.

    Element `A[i, j]` is element `[perm_r[i], perm_c[j]]` of `L @ U`.

    >>> from numr.sparse import csc_array
    >>> lu = splu(csc_array([[0.0, 2.0], [4.0, 1.0]]))
    >>> (lu.L @ lu.U).toarray()[lu.perm_r][:, lu.perm_c]
    Array([[0., 2.],
           [4., 1.]])
    """

    _name = "splu"
    _pickle_version = 1

    def __init__(self, a: Square, analysis: Analysis) -> None:
        super().__init__((a.order, a.order), a.dtype, a.device)
        self._analysis = analysis
        self._factors, growth = factor(self._name, a, analysis)
        is_harmless = growth <= _HARMLESS_GROWTH
        self._matrix = None if is_harmless else copy_of(a.values, a.values.dtype)

    def solve(self, rhs: ArrayLike, trans: str = "N") -> Array:
        """Solve `A @ x = rhs` for a vector or a matrix. With `trans` "T" it is `A.T`, and "H" conjugates too.

        If the pivots let the elements grow, the solution is refined by its residual.

        >>> from numr.sparse import csc_array
        >>> splu(csc_array([[0.0, 2.0], [4.0, 1.0]])).solve([8.0, 4.0], trans="T")
        Array([1., 2.])
        """
        if is_traced(rhs):
            return traced_solution(self, rhs, trans)
        flags = _TRANSPOSITIONS.get(trans.upper()) if isinstance(trans, str) else None
        if flags is None:
            raise ValueError(f"splu: trans must be 'N', 'T' or 'H', not {trans!r}")
        kernel: Callable[[HostArray, HostArray], None] = partial(launch.solve, self._factors, *flags)
        if self._matrix is not None:
            kernel = partial(self._solve_with_care, kernel, self._matrix, flags)
        return self._solve(rhs, kernel, *self._shape)

    def _solve_adjoint(self, b: Array) -> Array:
        return self.solve(b, "H")

    def _solve_with_care(self, plain: Any, a: HostArray, flags: Any, b: HostArray, x: HostArray) -> None:
        warn_if_inaccurate(self._name, solve_and_refine(plain, self._analysis.pattern, a, b, x, flags))

    def refactor(self, a: object) -> SuperLU:
        """Return the factors of a matrix with the same stored entries, without ordering them again.

        The pivots are chosen afresh, so the result is just what `splu` would return.

        >>> from numr.sparse import csc_array
        >>> lu = splu(csc_array([[1.0, 2.0], [0.0, 1.0]]))
        >>> lu.refactor(csc_array([[2.0, 2.0], [0.0, 4.0]])).solve([4.0, 4.0])
        Array([1., 1.])
        """
        matrix = as_square(self._name, a)
        if is_traced(matrix):
            return TracedFactors(self._name, matrix, self.refactor)  # type: ignore[return-value]
        square = on_host(self._name, matrix, factor_dtype(matrix))
        self._check_same_pattern(matrix.shape, *zip(self._analysis.pattern, square.pattern, strict=True))
        return SuperLU(square, self._analysis)

    @property
    def nnz(self) -> int:
        """The entries of L and U as they are stored, which is with some zeros, and with both diagonals."""
        return launch.count_entries(self._factors) + self._shape[0]

    @property
    def L(self) -> csc_array:
        """The lower triangle, with ones on its diagonal."""
        return self._triangle(False)

    @property
    def U(self) -> csc_array:
        """The upper triangle."""
        return self._triangle(True)

    @property
    def perm_r(self) -> Array:
        """Where each row of the matrix goes."""
        return from_host(self._factors.places[: self._shape[0]].copy(), self._device)

    @property
    def perm_c(self) -> Array:
        """Where each column of the matrix goes."""
        return from_host(self._factors.places[self._shape[0] :].copy(), self._device)

    def _triangle(self, is_upper: bool) -> csc_array:
        data, rows, indptr = (from_host(x, self._device) for x in launch.triangle(self._factors, is_upper))
        index = index_dtype(len(data))
        parts = data, rows.astype(index, copy=False), indptr.astype(index, copy=False)
        return canonical(self._name, csc_array(parts, shape=self._shape), "csc")

    def _fields(self) -> dict[str, Any]:
        (ordering, threshold, is_equilibrated), factors = self._analysis.choices, self._factors
        size = self._shape[0]
        return {
            "ordering": ordering,
            "threshold": -1.0 if threshold is None else threshold,
            "is_equilibrated": is_equilibrated,
            "indptr": self._analysis.pattern.indptr,
            "rows": self._analysis.pattern.indices,
            "matrix": factors.values[:0] if self._matrix is None else self._matrix,
            "upper_by_rows": factors.upper_by_rows,
            "table": factors.table.reshape(-1),
            "indices": factors.indices,
            "values": factors.values,
            "perm_r": factors.places[:size],
            "perm_c": factors.places[size:],
            "scales": factors.scales,
        }

    def _restore(self, stored: Stored) -> None:
        size, dtype = self._shape[0], self._dtype.storage
        stored.require(size == self._shape[1], "shape")
        ordering, threshold = stored.scalar("ordering", str), stored.scalar("threshold", float)
        stored.require(ordering in ORDERINGS, "ordering")
        stored.require(threshold == -1 or 0 <= threshold <= 1, "threshold")
        choices = Choices(
            ordering, None if threshold < 0 else threshold, stored.scalar("is_equilibrated", bool)
        )
        indptr = stored.starts("indptr", size + 1)
        self._analysis = Analysis(Pattern(indptr, stored.numbers("rows", size, indptr.item(-1))), choices)
        matrix, table = stored.vector("matrix", dtype), stored.vector("table", POSITION)
        stored.require(len(matrix) in (0, indptr[-1]), "matrix")
        stored.require(len(table) % TABLE_COLUMNS == 0, "table")
        self._matrix = matrix if len(matrix) else None
        self._factors = Factors(
            stored.scalar("upper_by_rows", bool),
            table.reshape(-1, TABLE_COLUMNS),
            stored.vector("indices", NUMBER),
            stored.vector("values", dtype),
            np.concatenate([stored.permutation(name, size) for name in ("perm_r", "perm_c")]),
            stored.vector("scales", SCALE, 2 * size),
        )
        stored.require(launch.count_entries(self._factors) >= 0, "table")
        stored.require(ops.all(from_host(self._factors.scales) > 0), "scales")


def warn_if_inaccurate(name: str, epsilons: float) -> None:
    if epsilons == np.inf:
        warn(
            f"{name}: the solution overflowed. Unless it is truly so large, the elimination was unstable. "
            f"{USE_QR}",
            RuntimeWarning,
        )
    elif epsilons > _ALARMING_ERROR:
        warn(
            f"{name}: the elimination was unstable, and the backward error is still {epsilons:.1e} times the "
            f"precision after refinement. {USE_QR}",
            RuntimeWarning,
        )


def splu(
    A: object,
    permc_spec: str | None = None,
    diag_pivot_thresh: float | None = None,
    relax: int | None = None,
    panel_size: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> SuperLU:
    """Return the LU factors of a square matrix in any format.

    `permc_spec` is "NATURAL", "COLAMD" or "MMD_ATA" (both are COLAMD here), or "MMD_AT_PLUS_A" (AMD); by
    default the matrix decides. A diagonal element is the pivot if, after equilibration, it is at least
    `diag_pivot_thresh` times the greatest in its column. Of SuperLU's `options`, `Equil`, `ColPerm`,
    `DiagPivotThresh` and `SymmetricMode` take effect; the others, `relax` and `panel_size` do not.

    A zero pivot is a `SingularMatrixError` that is also a RuntimeError.

    >>> from numr.sparse import csc_array
    >>> splu(csc_array([[0.0, 2.0], [4.0, 1.0]])).solve([4.0, 6.0])
    Array([1., 2.])
    """
    choices, matrix = choices_from("splu", permc_spec, diag_pivot_thresh, options), as_square("splu", A)
    if is_traced(matrix):
        return TracedFactors("splu", matrix, partial(_factored, choices))  # type: ignore[return-value]
    return _factored(choices, matrix)


def _factored(choices: Choices, matrix: sparray) -> SuperLU:
    square = on_host("splu", matrix, factor_dtype(matrix))
    return SuperLU(square, Analysis(square.pattern, choices))


def factorized(A: object) -> Callable[[ArrayLike], Array]:
    """Factor a square matrix, and return the function that solves with it: `splu(A).solve`.

    >>> from numr.sparse import csc_array
    >>> factorized(csc_array([[0.0, 2.0], [4.0, 1.0]]))([4.0, 6.0])
    Array([1., 2.])
    """
    return splu(A).solve
