"""LU, Cholesky, and what is solved with them."""

import numpy as np
import scipy.linalg

from tests.support.cases import COMPLEX, Case, Values
from tests.support.matrices import wide

DTYPES = ("float32", "float64", *COMPLEX)
SQUARE, RIGHT = Values((7, 7), -1, 1), Values((7, 3))


def _dominant(xp, a):
    """Return a well-conditioned matrix that needs pivoting."""
    return (a + 9 * xp.eye(7, dtype=a.dtype, device=a.device))[::-1]


def _definite(xp, a):
    return a + a.T.conj() + 20 * xp.eye(7, dtype=a.dtype, device=a.device)


def _case(names, call, inputs=(SQUARE,), **options):
    """`call(xp, linalg, *inputs)` is judged against SciPy's linalg, unless it has a reference."""
    options.setdefault("reference", lambda *arrays: call(np, scipy.linalg, *arrays))
    public = " ".join(f"linalg.{name}" for name in names.split())
    return Case(
        public, lambda xp, *arrays: call(xp, xp.linalg, *arrays), inputs, DTYPES, epsilons=16, **options
    )


def _determinants(a):
    a = _definite(np, a)
    # NumPy's determinant is the exponential of a logarithm, which costs it 19 epsilons here.
    determinant = a.dtype.type(scipy.linalg.det(wide(a)))
    return [determinant, *np.linalg.slogdet(a), np.log(determinant)]


def _updated(a, b):
    return np.linalg.cholesky(_definite(np, a) + np.outer(b[:, 0], b[:, 0].conj()))


CASES = [
    _case("lu_factor", lambda xp, la, a: la.lu_factor(_dominant(xp, a), check_finite=False)),
    _case("lu", lambda xp, la, a: la.lu(_dominant(xp, a)[:, :5], check_finite=False)),
    _case(
        "lu_solve",
        lambda xp, la, a, b: [la.lu_solve(la.lu_factor(_dominant(xp, a)), b, trans) for trans in range(3)],
        (SQUARE, RIGHT),
        reads_device=True,
    ),
    _case("cholesky", lambda xp, la, a: [la.cholesky(_definite(xp, a), lower=x) for x in (False, True)]),
    _case(
        "cho_solve cho_factor",
        lambda xp, la, a, b: la.cho_solve(la.cho_factor(_definite(xp, a)), b, check_finite=False),
        (SQUARE, RIGHT),
    ),
    _case(
        "cho_update",
        lambda xp, la, a, b: la.cho_update(la.cho_factor(_definite(xp, a), True), b[:, 0]).c,
        (SQUARE, RIGHT),
        reference=_updated,
        reads_device=True,
    ),
    _case("solve", lambda xp, la, a, b: la.solve(_dominant(xp, a), b), (SQUARE, RIGHT)),
    _case(
        "solve_triangular",
        lambda xp, la, a, b: la.solve_triangular(_definite(xp, a), b, "C", check_finite=False),
        (SQUARE, RIGHT),
    ),
    _case(
        "solve_banded",
        lambda xp, la, ab, b: la.solve_banded((1, 2), xp.concatenate([ab[:2], ab[2:3] + 9, ab[3:4]]), b),
        (SQUARE, RIGHT),
        reads_device=True,
    ),
    _case("inv", lambda xp, la, a: la.inv(_dominant(xp, a))),
    _case(
        "det slogdet logdet",
        lambda xp, la, a: [f(_definite(xp, a)) for f in (la.det, la.slogdet, la.logdet)],
        reference=_determinants,
    ),
]
