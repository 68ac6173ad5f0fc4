"""Hermitian eigenproblems. A vector is fixed only up to its phase, so moduli are compared."""

import scipy.linalg

from tests.support.cases import COMPLEX, FLOATS, Case, Values

_WIDE = (*FLOATS[:2], *COMPLEX)
_SQUARE, _DIAGONALS = (Values((2, 19, 19)),), (Values((9,)), Values((8,)))


def _moduli(pairs):
    return [pairs[0], abs(pairs[1])]


CASES = [
    Case(
        "linalg.eigh linalg.EighResult",
        lambda xp, a: _moduli(xp.linalg.eigh(a, "U")),
        _SQUARE,
        _WIDE,
        epsilons=200,
    ),
    Case("linalg.eigvalsh", lambda xp, a: xp.linalg.eigvalsh(a), _SQUARE, _WIDE, epsilons=16),
    Case(
        "linalg.eigh_tridiagonal",
        lambda xp, d, e: _moduli(xp.linalg.eigh_tridiagonal(d, e)),
        _DIAGONALS,
        FLOATS[:2],
        reference=lambda d, e: _moduli(scipy.linalg.eigh_tridiagonal(d, e)),
        epsilons=200,
        reads_device=True,
    ),
    Case(
        "linalg.eigvalsh_tridiagonal",
        lambda xp, d, e: xp.linalg.eigvalsh_tridiagonal(d, e),
        _DIAGONALS,
        FLOATS[:2],
        reference=scipy.linalg.eigvalsh_tridiagonal,
        epsilons=16,
        reads_device=True,
    ),
]
