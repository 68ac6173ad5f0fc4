"""Hard matrices, and the backward-error ratios by which LAPACK's tests judge a factorisation."""

import contextlib

import numpy as np

from numr.core.op import forget_prepared_calls
from numr.cpu import tuning

DTYPES = ["float32", "float64", "complex64", "complex128"]
LIMIT = 15

#: Blocks so small that a matrix of ten rows takes every blocked and threaded path.
TINY_BLOCKS = {
    "DEPTH_BYTES": 48,
    "PACKED_BYTES": 64,
    "COPIED_ROWS": 7,
    "DOT_LENGTH": 11,
    "THREAD_WORK": 20,
    "SIGNAL_WORK": 900,
    "TRIANGLE_LEAF": 3,
    "VECTOR_LEAF": 2,
    "CHOLESKY_LEAF": 2,
    "LU_LEAF": 2,
    "LU_PANEL": 5,
    "QR_LEAF": 2,
    "QR_PANEL": 5,
    "SUMS_BYTES": 64,
    "INVERSE_LEAF": 2,
    "BAND_PANEL": 3,
    "PIVOTED_PANEL": 3,
    "TALL_BYTES": 256,
    "REFLECTOR_BLOCK": 4,
    "TRIDIAGONAL_PANEL": 3,
    "TRIDIAGONAL_LEAF": 3,
    "TRIDIAGONAL_CROSSOVER": 4,
    "BIDIAGONAL_PANEL": 3,
    "BIDIAGONAL_LEAF": 3,
    "BIDIAGONAL_CROSSOVER": 4,
    "MERGE_BLOCK": 3,
    "HESSENBERG_PANEL": 5,
    "SCHUR_LEAF": 3,
    "DEFLATION_WINDOW": 7,
    "CHASE_STEPS": 3,
    "REORDER_WINDOW": 2,
    "EIGENVECTOR_PANEL": 3,
    "EIGENVECTOR_ROWS": 2,
    "REALS_ALONE": 0,
}


def _position(name):
    tables = tuning.product, tuning.factor, tuning.schur, tuning.lanes
    return next(getattr(x, name) for x in tables if hasattr(x, name))


@contextlib.contextmanager
def tuned(**sizes):
    before = tuning.TUNING.copy()
    for name, size in sizes.items():
        tuning.TUNING[_position(name)] = size
    forget_prepared_calls()  # they chose their routes by the sizes
    try:
        yield
    finally:
        tuning.TUNING[:] = before
        forget_prepared_calls()


def sizes_around(*names):
    """Return the usual small sizes, and each cut-off with its neighbours."""
    cut_offs = [int(tuning.TUNING[_position(name)]) for name in names]
    return sorted({0, 1, 2, 3, 5, 10, 50, *(size + step for size in cut_offs for step in (-1, 0, 1))})


def gaussian(rng, shape, dtype):
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return values.astype(dtype)


def wide(array):
    """Return the values in double precision, so that the check adds little error of its own."""
    array = np.asarray(array)
    return array.astype(np.result_type(array, np.float64))


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def with_spectrum(rng, rows, columns, values, dtype, hermitian=False):
    left = np.linalg.qr(wide(gaussian(rng, (rows, len(values)), dtype))).Q
    right = left if hermitian else np.linalg.qr(wide(gaussian(rng, (columns, len(values)), dtype))).Q
    return ((left * values) @ adjoint(right)).astype(dtype)


def extreme_scales(dtype):
    information = np.finfo(dtype)
    return {"near overflow": information.max / 2**14, "near underflow": information.tiny / information.eps}


def general_families(rng, rows, columns, dtype):
    count, eps = min(rows, columns), float(np.finfo(dtype).eps)
    eye = np.eye(rows, columns)
    kahan = 0.9 ** np.arange(rows)[:, None] * (eye - 0.43 * np.triu(np.ones((rows, columns)), 1))
    families = {
        "gaussian": gaussian(rng, (rows, columns), dtype),
        "zero": 0 * eye,
        "identity": eye,
        "graded": with_spectrum(rng, rows, columns, np.geomspace(1, 100 * eps, count), dtype),
        "clustered": with_spectrum(rng, rows, columns, 1 + eps * np.arange(count), dtype),
        "rank-deficient": with_spectrum(rng, rows, columns, np.arange(count) % 2.0, dtype),
        "zero columns": gaussian(rng, (rows, columns), dtype) * (np.arange(columns) % 3 > 0),
        "graded rows": gaussian(rng, (rows, columns), dtype) * np.geomspace(eps, 1, rows)[:, None],
        "jordan": eye + np.eye(rows, columns, 1),
        "cyclic shift": np.roll(eye, 1, axis=0),
        "kahan": kahan,
    }
    families |= {name: families["gaussian"] * scale for name, scale in extreme_scales(dtype).items()}
    return {name: matrix.astype(dtype) for name, matrix in families.items()}


def definite_families(rng, order, dtype):
    eps = float(np.finfo(dtype).eps)
    spectra = {
        "spread": np.linspace(1, 2, order),
        "graded": np.geomspace(1, 1000 * eps, order),
        "clustered": 1 + eps * np.arange(order),
    }
    families = {
        name: with_spectrum(rng, order, order, x, dtype, hermitian=True) for name, x in spectra.items()
    }
    families |= {name: families["spread"] * scale for name, scale in extreme_scales(dtype).items()}
    families["identity"] = np.eye(order)
    lower = {name: np.tril(a, -1) for name, a in families.items()}
    return {
        x: (lower[x] + adjoint(lower[x]) + np.diag(a.diagonal().real)).astype(dtype)
        for x, a in families.items()
    }


def norm(a):
    return float(np.abs(a).sum(axis=0).max(initial=0))


def ratio(residual, dtype, *scales):
    """Return ‖residual‖ / (eps times the scales), dividing by one at a time so that nothing overflows."""
    result = norm(residual)
    for scale in scales:
        result = result / scale if scale else (np.inf if result else 0.0)
    return result / float(np.finfo(dtype).eps)


def lu_ratio(a, factors, swaps):
    permuted, factors, count = wide(a), wide(factors), min(a.shape)
    for row, other in enumerate(np.asarray(swaps)):
        permuted[[row, other]] = permuted[[other, row]]
    product = (np.tril(factors, -1)[:, :count] + np.eye(len(a), count)) @ np.triu(factors)[:count]
    return ratio(permuted - product, a.dtype, norm(wide(a)), a.shape[1])


def cholesky_ratio(a, lower):
    return ratio(wide(lower) @ adjoint(wide(lower)) - wide(a), a.dtype, norm(wide(a)), len(a))


def qr_ratios(a, q, r):
    q, r = wide(q), wide(r)
    return (
        ratio(wide(a) - q @ r, a.dtype, norm(wide(a)), len(a)),
        ratio(np.eye(q.shape[1]) - adjoint(q) @ q, a.dtype, len(a)),
    )


def solve_ratio(a, x, b):
    x = wide(x)
    return ratio(wide(b) - wide(a) @ x, a.dtype, norm(wide(a)), norm(x))
