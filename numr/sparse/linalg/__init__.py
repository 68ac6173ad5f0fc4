"""Orderings, factorisations and solvers for sparse matrices."""

from numr.sparse.linalg.cholesky import SparseCholesky, cholesky
from numr.sparse.linalg.triangular import spsolve_triangular

__all__ = [
    "SparseCholesky",
    "cholesky",
    "spsolve_triangular",
]
