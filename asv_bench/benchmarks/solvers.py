"""Solvers by shape rather than by order: bands, stacks of middling matrices, and changes to a factor."""

import numpy as np
import scipy.linalg

import numr as nr

from ._table import _Table


def _definite(*shape):
    def draw(rng):
        noise = rng.standard_normal(shape)
        return noise + noise.mT + 4 * shape[-1] * np.eye(shape[-1])

    return draw


def _banded(width, order, *columns):
    def call(xp, ab, b):
        return (nr.linalg if xp is nr else scipy.linalg).solve_banded((width, width), ab, b)

    return call, "float64", (2 * width + 1, order), (order, *columns)


def _logdet(xp, a):
    return nr.linalg.logdet(a) if xp is nr else np.linalg.slogdet(a).logabsdet


def _cho_update(xp, upper, x):
    """The peer is SciPy's nearest: inserting a row into a QR factorisation."""
    if xp is nr:
        return nr.linalg.cho_update((upper, False), x)
    return scipy.linalg.qr_insert(np.eye(len(x)), upper, x, len(x), check_finite=False)


class Solvers(_Table):
    cases = {
        "solve_banded tridiagonal": _banded(1, 100_000),
        "solve_banded tridiagonal, 64 columns": _banded(1, 10_000, 64),
        **{f"solve_banded {width} a side": _banded(width, 5000) for width in (2, 5, 6, 16, 95, 96, 300)},
        "slogdet 500": (lambda xp, a: xp.linalg.slogdet(a), "float64", (500, 500)),
        "logdet 500": (_logdet, "float64", _definite(500, 500)),
        "cho_update 1000": (_cho_update, "float64", lambda rng: np.triu(_definite(1000, 1000)(rng)), (1000,)),
        **{
            f"{name} 300 x {order} x {order}": (call, "float64", _definite(300, order, order))
            for order in (17, 25, 33, 64)
            for name, call in {
                "solve": lambda xp, a: xp.linalg.solve(a, a[..., :1]),
                "inv": lambda xp, a: xp.linalg.inv(a),
                "det": lambda xp, a: xp.linalg.det(a),
                "cholesky": lambda xp, a: xp.linalg.cholesky(a),
            }.items()
        },
    }
