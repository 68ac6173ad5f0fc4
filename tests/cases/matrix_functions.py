"""Functions of a matrix, which NumPy lacks."""

import mpmath
import numpy as np
import scipy.linalg

from tests.support.cases import COMPLEX, FLOATS, Case, Slopes, Values
from tests.support.matrices import wide
from tests.support.matrix_functions import precisely

_WIDE = (*FLOATS[:2], *COMPLEX)

_SQUARES = Values((2, 19, 19), -1, 1)
_EXEMPT = Slopes(exempt="Schur, QZ or eig")


def _precise_exponentials(stack):
    """SciPy's own error is about as large as this case allows."""
    return np.array([precisely(mpmath.expm, a) for a in stack])


def _case(name, call, inputs=1, epsilons=200, oracle=None, slopes=_EXEMPT):
    """`call(function, *inputs)` gets its first matrix shifted, clear of the imaginary axis and the cut."""

    def run(function, eye, a, *others):
        return call(function, a + 6 * eye, *others)

    def reference(a, *others):
        result = run(oracle or getattr(scipy.linalg, name), np.eye(19), a, *map(wide, others))
        return (result if a.dtype.kind == "c" else result.real).astype(a.dtype)

    return Case(
        f"linalg.{name}",
        lambda xp, a, *others: run(
            getattr(xp.linalg, name), xp.eye(19, dtype=a.dtype, device=a.device), a, *others
        ),
        (_SQUARES,) * inputs,
        _WIDE,
        reference,
        epsilons,
        reads_device=True,
        slopes=slopes,
    )


CASES = [
    _case("expm", lambda f, a: f(a / 2), epsilons=40, oracle=_precise_exponentials, slopes=Slopes()),
    _case("fractional_matrix_power", lambda f, a: f(a, -0.7)),
    _case(
        "funm",
        lambda f, a: f(a, lambda z: 1 / (1 + z)),
        slopes=Slopes(exempt=_EXEMPT.exempt, unrecordable="funm"),
    ),
    _case("logm", lambda f, a: f(a)),
    _case("signm", lambda f, a: f(-a)),
    _case("solve_continuous_lyapunov", lambda f, a, q: f(a, q), 2),
    _case("solve_sylvester", lambda f, a, q: f(a, a.mT, q), 2),
    _case("sqrtm", lambda f, a: f(a)),
]
