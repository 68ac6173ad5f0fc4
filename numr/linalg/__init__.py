"""Dense linear algebra, on matrices and on stacks of them."""

from numr.core.errors import LinAlgError, NotPositiveDefiniteError, SingularMatrixError
from numr.linalg.factorisations import LUFactors, QRResult, cholesky, lu_factor, qr
from numr.linalg.systems import solve, solve_triangular
from numr.ops import matmul, matrix_transpose

__all__ = [
    "LUFactors",
    "LinAlgError",
    "NotPositiveDefiniteError",
    "QRResult",
    "SingularMatrixError",
    "cholesky",
    "lu_factor",
    "matmul",
    "matrix_transpose",
    "qr",
    "solve",
    "solve_triangular",
]
