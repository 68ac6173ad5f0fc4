"""General eigenproblems. The eigenvalues come in no order, so what is compared does not depend on one."""

import numpy as np
import scipy.linalg

from tests.support.cases import COMPLEX, FLOATS, Case, Slopes, Values

_WIDE = (*FLOATS[:2], *COMPLEX)
_SQUARE = (Values((2, 9, 9)),)
_EXEMPT = Slopes(exempt="Schur, QZ or eig")


def _rebuilt(t, z):
    return z @ t @ z.conj().mT


def _by_modulus(xp, values, vectors):
    return [xp.sort(abs(values)), (abs(vectors) ** 2).sum(axis=-1)]


CASES = [
    Case(
        "linalg.eig linalg.EigResult",
        lambda xp, a: _by_modulus(xp, *xp.linalg.eig(a)),
        _SQUARE,
        _WIDE,
        epsilons=100,
        reads_device=True,
        slopes=_EXEMPT,
    ),
    Case(
        "linalg.eigvals",
        lambda xp, a: xp.sort(abs(xp.linalg.eigvals(a))),
        _SQUARE,
        _WIDE,
        epsilons=50,
        reads_device=True,
        slopes=_EXEMPT,
    ),
    Case(
        "linalg.hessenberg",
        lambda xp, a: xp.linalg.hessenberg(a, True),
        _SQUARE,
        _WIDE,
        reference=lambda a: scipy.linalg.hessenberg(a, True),
        epsilons=200,
        reads_device=True,
    ),
    Case(
        "linalg.schur",
        lambda xp, a: _rebuilt(*xp.linalg.schur(a)),
        _SQUARE,
        _WIDE,
        reference=lambda a: a,
        epsilons=50,
        reads_device=True,
        slopes=_EXEMPT,
    ),
    Case(
        "linalg.rsf2csf",
        lambda xp, a: _rebuilt(*xp.linalg.rsf2csf(*xp.linalg.schur(a))),
        _SQUARE,
        _WIDE,
        reference=lambda a: a.astype(np.result_type(a, "complex64")),
        epsilons=50,
        reads_device=True,
        slopes=_EXEMPT,
    ),
]
