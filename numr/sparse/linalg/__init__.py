"""Orderings, factorisations and solvers for sparse matrices."""

from numr.sparse.linalg.cholesky import SparseCholesky, cholesky
from numr.sparse.linalg.incomplete_cholesky import IncompleteCholesky, ichol
from numr.sparse.linalg.incomplete_lu import IncompleteLU, spilu
from numr.sparse.linalg.lu import SuperLU, factorized, splu
from numr.sparse.linalg.matrix_operators import aslinearoperator
from numr.sparse.linalg.norms import norm
from numr.sparse.linalg.operators import LinearOperator
from numr.sparse.linalg.orderings import amd, colamd
from numr.sparse.linalg.qr import SparseQR, qr
from numr.sparse.linalg.solve import spsolve
from numr.sparse.linalg.triangular import spsolve_triangular

__all__ = [
    "IncompleteCholesky",
    "IncompleteLU",
    "LinearOperator",
    "SparseCholesky",
    "SparseQR",
    "SuperLU",
    "amd",
    "aslinearoperator",
    "cholesky",
    "colamd",
    "factorized",
    "ichol",
    "norm",
    "qr",
    "spilu",
    "splu",
    "spsolve",
    "spsolve_triangular",
]
