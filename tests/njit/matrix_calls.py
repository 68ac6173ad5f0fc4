"""Calls of linear algebra that run both as Python and compiled, and their comparison."""

from functools import cache

import numba
import numpy as np

import numr as nr
from numr import linalg
from numr.njit import sites
from tests.support.matrices import adjoint, gaussian

compiled = cache(numba.njit(nogil=True))

#: Each takes a general square `a`, a positive definite `p` and right-hand sides `b`.
SQUARE = {
    "matmul": lambda a, p, b: nr.matmul(a, b),
    "solve": lambda a, p, b: linalg.solve(a, b),
    "solve_triangular": lambda a, p, b: linalg.solve_triangular(p, b),
    "lu_factor": lambda a, p, b: linalg.lu_factor(a),
    "lu_solve": lambda a, p, b: linalg.lu_solve(linalg.lu_factor(a), b),
    "cholesky": lambda a, p, b: linalg.cholesky(p),
    "cho_solve": lambda a, p, b: linalg.cho_solve((linalg.cholesky(p), True), b),
    "qr": lambda a, p, b: linalg.qr(a),
    "lstsq": lambda a, p, b: linalg.lstsq(a, b),
    "eigh": lambda a, p, b: linalg.eigh(p),
    "eig": lambda a, p, b: linalg.eig(a),
    "svd": lambda a, p, b: linalg.svd(a),
    "det": lambda a, p, b: linalg.det(a),
    "inv": lambda a, p, b: linalg.inv(a),
    "expm": lambda a, p, b: linalg.expm(a),
}
OPTIONS = {
    "solve, definite": lambda a, p, b: linalg.solve(p, b, lower=True, assume_a="pos"),
    "solve, transposed": lambda a, p, b: linalg.solve(a, b, transposed=True, check_finite=True),
    "solve_triangular, all": lambda a, p, b: linalg.solve_triangular(a, b, "T", True, unit_diagonal=True),
    "lu_solve, adjoint": lambda a, p, b: linalg.lu_solve(linalg.lu_factor(a), b, trans=2),
    "cholesky, upper": lambda a, p, b: linalg.cholesky(p, upper=True),
    "cho_factor": lambda a, p, b: linalg.cho_factor(p, lower=True),
    "cho_solve of a factor": lambda a, p, b: linalg.cho_solve(linalg.cho_factor(p, True), b),
    "qr, r": lambda a, p, b: linalg.qr(a, "r"),
    "lstsq, rcond": lambda a, p, b: linalg.lstsq(a, b, rcond=1e-9),
    "eigh, upper": lambda a, p, b: linalg.eigh(a, UPLO="U"),
    "eigh, values": lambda a, p, b: linalg.eigh(p, eigvals_only=True),
    "eigvals": lambda a, p, b: linalg.eigvals(a),
    "svd, values": lambda a, p, b: linalg.svd(a, compute_uv=False),
    "slogdet": lambda a, p, b: linalg.slogdet(a),
}
RARER_OPTIONS = {
    "matmul, dtype": lambda a, p, b: nr.matmul(a, b, dtype=np.complex128),
    "solve, symmetric": lambda a, p, b: linalg.solve(a, b, assume_a="sym"),
    "solve, tridiagonal": lambda a, p, b: linalg.solve(p, b, assume_a="tridiagonal"),
    "solve_triangular, adjoint": lambda a, p, b: linalg.solve_triangular(p, b, trans="C"),
    "inv, definite": lambda a, p, b: linalg.inv(p, assume_a="pos"),
    "qr, raw": lambda a, p, b: linalg.qr(a, mode="raw"),
    "qr, pivoting": lambda a, p, b: linalg.qr(a, pivoting=True),
    "qr, r and pivoting": lambda a, p, b: linalg.qr(a, "r", pivoting=True),
    "eigh, side for b": lambda a, p, b: linalg.eigh(a, "U"),
    "eigh, pencil": lambda a, p, b: linalg.eigh(a, p, type=2),
    "eigh, subset": lambda a, p, b: linalg.eigh(p, subset_by_index=(0, 1)),
    "eigvalsh": lambda a, p, b: linalg.eigvalsh(a, lower=False),
    "eig, both sides": lambda a, p, b: linalg.eig(a, left=True),
    "eig, neither side": lambda a, p, b: linalg.eig(a, right=False, homogeneous_eigvals=True),
    "eig, pencil": lambda a, p, b: linalg.eig(a, p),
    "svd, hermitian": lambda a, p, b: linalg.svd(p, hermitian=True),
    "svdvals": lambda a, p, b: linalg.svdvals(a),
}
#: Each takes any matrix `a`, and a `b` with as many rows.
OBLONG = {
    "gram": lambda a, b: nr.matmul(a.T, a),
    "lu_factor": lambda a, b: linalg.lu_factor(a),
    "qr": lambda a, b: linalg.qr(a, mode="economic"),
    "qr, complete": lambda a, b: linalg.qr(a, mode="complete"),
    "lstsq": lambda a, b: linalg.lstsq(a, b),
    "svd": lambda a, b: linalg.svd(a),
    "svd, reduced": lambda a, b: linalg.svd(a, full_matrices=False),
}


def system(rng, shape, dtype="float64", columns=2):
    """Return `a`, `p` and `b` for a stack of square matrices, whose `shape` ends with their order."""
    a, g = (gaussian(rng, (*shape, shape[-1]), dtype) for _ in range(2))
    b = gaussian(rng, (*shape, columns) if columns is not None else shape[-1:], dtype)
    return a, g @ adjoint(g) + np.eye(shape[-1], dtype=dtype), b


def described(result):
    """Return the kind of a result, and the dtype, shape and bits of each part. Numba returns numbers bare."""
    parts = map(np.asarray, result if isinstance(result, tuple) else (result,))
    kind = type(result) if isinstance(result, tuple) else None
    return kind, [(x.dtype, x.shape, x.tobytes()) if x.ndim else repr(x.item()) for x in parts]


def check(function, draw, is_native=True):
    """Compare on two draws of the operands. The first teaches the route, and the second needs no Python."""
    for is_repeat in (False, True):
        operands, served = draw(), sites.counts.total()
        before = described(operands)
        found = compiled(function)(*operands)
        assert not (is_repeat and is_native) or sites.counts.total() == served
        assert described(operands) == before
        assert described(found) == described(function(*operands))
