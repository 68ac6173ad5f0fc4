"""The SVD. A vector is fixed only up to its phase, so moduli are compared."""

from tests.support.cases import COMPLEX, FLOATS, Case, Values

_WIDE = (*FLOATS[:2], *COMPLEX)

CASES = [
    Case(
        "linalg.svd linalg.SVDResult",
        lambda xp, a: [abs(part) for part in xp.linalg.svd(a, full_matrices=False)],
        (Values((2, 23, 19)),),
        _WIDE,
        epsilons=400,
    ),
    Case(
        "linalg.svd",
        lambda xp, a: [abs(part) for part in xp.linalg.svd(a, hermitian=True)],
        (Values((2, 19, 19)),),
        _WIDE,
        epsilons=400,
        label="hermitian",
    ),
    Case("linalg.svdvals", lambda xp, a: xp.linalg.svdvals(a), (Values((2, 19, 23)),), _WIDE, epsilons=16),
]
