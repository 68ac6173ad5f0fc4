"""Cosine and sine transforms, whose reference is SciPy's. The pretend device takes their composed form."""

import scipy.fft

from tests.support.cases import COMPLEX, FLOATS, Case, Values


def _case(name, *arguments):
    return Case(
        f"fft.{name}",
        lambda xp, a: getattr(xp.fft, name)(a, *arguments),
        (Values((3, 6, 5)),),
        (*FLOATS[:2], *COMPLEX),
        reference=lambda a: getattr(scipy.fft, name)(a, *arguments),
        epsilons=8,
    )


_TYPES = {"dct": 2, "idct": 1, "dst": 4, "idst": 2}

CASES = [
    *(_case(stem, number, 7, 1) for stem, number in _TYPES.items()),
    *(_case(stem + "n", 5 - number, (4, 5), (2, 0), "ortho") for stem, number in _TYPES.items()),
]
