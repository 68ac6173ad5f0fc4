"""The numbers of `expm`, which all its routes share: Taylor polynomials in few products, and their reach.

With W = P Q, a polynomial is I + L + k W + (W + R) (W + S). Each of P, Q, R, S and L is a combination of
A, A², A³ and A⁶. The forms are Sastre's and, for degree 18, Bader, Blanes and Casas's.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

POWERS = (1, 2, 3, 6)
#: By the bytes of a real: the log2 of a norm whose sixth power cannot overflow.
SAFE_OCTAVES = {4: 20, 8: 160}
#: If more halvings than the first take an element below the second power of two, the matrix is balanced.
#: Otherwise that element would be lost, though its product with a huge one may matter.
HARMLESS_OCTAVES, LEAST_OCTAVES = {4: 6, 8: 20}, {4: -120, 8: -1010}


class Scheme(NamedTuple):
    degree: int
    #: The coefficients of P, Q, R, S and L.
    rows: tuple[tuple[float, ...], ...]
    k: float
    #: By the bytes of a real: the greatest growth of the powers of A for which the polynomial is exact to
    #: rounding. Single precision stops short of that, since the terms of a longer step would cancel.
    reach: dict[int, float]


SCHEMES = (
    Scheme(
        8,
        (
            (0.0, 1.0),
            (0.019920476822239894, 0.004980119205559973),
            (0.8765009801785554, 0.07665265321119147),
            (0.0, 0.12255211501120747),
            (1.0, 0.5),
        ),
        2.9743072048476265,
        {4: 0.58, 8: 0.0499},
    ),
    Scheme(
        12,
        (
            (0.0, 0.0, 1.0),
            (0.0021931723165325634, 0.0002741465395665704, 4.569108992776174e-05),
            (1.3093238729699403, 0.1955094205410351, 0.016261583454203993),
            (0.0, 0.038063431169682894, 0.017732587452050738),
            (1.0, 0.5, 0.11682930754905271),
        ),
        5.018851975928506,
        {4: 1.4, 8: 0.299},
    ),
    Scheme(
        18,
        (
            (-0.10036558103014462, -0.00802924648241157, -0.00089213849804573, 0.0),
            (0.0, -0.09233646193671186, -0.016936493900208172, -1.400867981820361e-05),
            (-0.06764045190713819, 0.06759613017704597, 0.029555257042931552, -1.391802575160607e-05),
            (1.6125176868819238, 0.12477411482493252, 0.02257315581805103, 1.9579475957000978e-05),
            (1.0, 0.6090714250489465, 0.16942415471701652, -0.0004857622786055241),
        ),
        -11.148502971774368,
        {4: 1.4, 8: 1.09},
    ),
)
LONGEST = SCHEMES[-1]


def growth_beyond_longest(logarithms: Sequence[Any], greater: Callable[[Any, Any], Any]) -> Any:
    """Bound log ‖Aᵏ‖ / k for all k above 18, given the logarithms of the norms of the `POWERS`.

    For a matrix that is far from normal this is far below log ‖A‖, which is how Al-Mohy and Higham avoid
    overscaling. Each Aᵏ is a power of A⁶ times one of the first five powers.
    """
    first, second, third, sixth = logarithms
    growth = sixth * (1 / 6)
    for degree, rest in enumerate((first, second, third, first + third, second + third), 19):
        growth = greater(growth, (sixth * 3 + rest) * (1 / degree))
    return growth
