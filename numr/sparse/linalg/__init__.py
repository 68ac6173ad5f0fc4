"""Orderings, factorisations and solvers for sparse matrices."""

from numr.sparse.linalg.triangular import spsolve_triangular

__all__ = [
    "spsolve_triangular",
]
