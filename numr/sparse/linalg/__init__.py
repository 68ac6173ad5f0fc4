"""Orderings, factorisations and solvers for sparse matrices."""

from numr.sparse.linalg.cholesky import SparseCholesky, cholesky
from numr.sparse.linalg.eigen.eigs import eigs
from numr.sparse.linalg.eigen.eigsh import eigsh
from numr.sparse.linalg.eigen.errors import ArpackNoConvergence, NoConvergenceError
from numr.sparse.linalg.eigen.lobpcg import lobpcg
from numr.sparse.linalg.eigen.svds import svds
from numr.sparse.linalg.incomplete_cholesky import IncompleteCholesky, ichol
from numr.sparse.linalg.incomplete_lu import IncompleteLU, spilu
from numr.sparse.linalg.iterative.bicgstab import bicgstab
from numr.sparse.linalg.iterative.cg import cg
from numr.sparse.linalg.iterative.cgs import cgs
from numr.sparse.linalg.iterative.gmres import gmres
from numr.sparse.linalg.iterative.jacobi import jacobi
from numr.sparse.linalg.iterative.lgmres import lgmres
from numr.sparse.linalg.iterative.lsqr import lsqr
from numr.sparse.linalg.iterative.minres import minres
from numr.sparse.linalg.iterative.qmr import qmr
from numr.sparse.linalg.iterative.result import IterativeResult, LsqrResult
from numr.sparse.linalg.iterative.sor import sor
from numr.sparse.linalg.lu import SuperLU, factorized, splu
from numr.sparse.linalg.matrix_operators import aslinearoperator
from numr.sparse.linalg.multigrid.hierarchy import MultilevelSolver, amg
from numr.sparse.linalg.norms import norm
from numr.sparse.linalg.operators import LinearOperator
from numr.sparse.linalg.orderings import amd, colamd
from numr.sparse.linalg.qr import SparseQR, qr
from numr.sparse.linalg.solve import spsolve
from numr.sparse.linalg.triangular import spsolve_triangular

__all__ = [
    "ArpackNoConvergence",
    "IncompleteCholesky",
    "IncompleteLU",
    "IterativeResult",
    "LinearOperator",
    "LsqrResult",
    "MultilevelSolver",
    "NoConvergenceError",
    "SparseCholesky",
    "SparseQR",
    "SuperLU",
    "amd",
    "amg",
    "aslinearoperator",
    "bicgstab",
    "cg",
    "cgs",
    "cholesky",
    "colamd",
    "eigs",
    "eigsh",
    "factorized",
    "gmres",
    "ichol",
    "jacobi",
    "lgmres",
    "lobpcg",
    "lsqr",
    "minres",
    "norm",
    "qmr",
    "qr",
    "sor",
    "spilu",
    "splu",
    "spsolve",
    "spsolve_triangular",
    "svds",
]
