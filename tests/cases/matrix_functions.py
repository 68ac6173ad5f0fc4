"""Functions of a matrix, which NumPy lacks."""

import scipy.linalg

from tests.support.cases import COMPLEX, FLOATS, Case, Values

_WIDE = (*FLOATS[:2], *COMPLEX)

CASES = [
    Case(
        "linalg.expm",
        lambda xp, a: xp.linalg.expm(a),
        (Values((2, 19, 19), -1, 1),),
        _WIDE,
        scipy.linalg.expm,
        epsilons=40,
        reads_device=True,
    ),
]
