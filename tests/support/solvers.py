"""Each way to solve `a @ x == b`, for the tests of what all of them promise."""

import numpy as np

import numr as nr


def band_form(a, below, above):
    """Return SciPy's form of a band, with NaN in the corners that must not be read."""
    order = a.shape[-1]
    ab = np.full((*a.shape[:-2], below + above + 1, order), np.nan, a.dtype)
    for offset in range(-min(below, order - 1), min(above, order - 1) + 1):
        ab[..., above - offset, max(offset, 0) : order + min(offset, 0)] = a.diagonal(offset, -2, -1)
    return ab


def _banded(below, above):
    def solve(a, b, **options):
        ab = nr.asarray(band_form(np.asarray(a.to_device("cpu")), below, above), device=a.device)
        return nr.linalg.solve_banded((below, above), ab, b, **options)

    return solve


def _from_lu(a, b, **options):
    return nr.linalg.lu_solve(nr.linalg.lu_factor(a, check_finite=False), b, **options)


#: All of these agree on a diagonal matrix of ones and zeros.
SOLVERS = {
    "solve": nr.linalg.solve,
    "inv": lambda a, b, **options: nr.linalg.inv(a, **options) @ b,
    "solve_triangular": nr.linalg.solve_triangular,
    "lu_solve": _from_lu,
    "cho_solve": lambda a, b, **options: nr.linalg.cho_solve((a, False), b, **options),
    "solve_banded tridiagonal": _banded(1, 1),
    "solve_banded narrow": _banded(2, 1),
    "solve_banded wide": _banded(10, 9),
}
