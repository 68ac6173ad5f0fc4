"""The complete elliptic integrals, as `P(p) - log(p) Q(p)` in `p = 1 - m`."""

import mpmath as mp
from fit_polynomials import PRECISIONS, rounded, table

SAMPLES = 80


def with_logarithm(function, constants, precision):
    """Fit both polynomials by least squares, given their constant terms. Samples crowd toward p = 0."""
    points = [mp.sinpi((k + 0.5) / (2 * SAMPLES)) ** 4 for k in range(SAMPLES)]
    values = [function(1 - p) for p in points]
    rest = mp.matrix(
        [1 - (constants[0] - constants[1] * mp.log(p)) / y for p, y in zip(points, values, strict=True)]
    )
    for degree in range(3, 16):
        powers = range(1, degree + 1)
        basis = mp.matrix(
            [
                [factor * p**k / y for factor in (1, -mp.log(p)) for k in powers]
                for p, y in zip(points, values, strict=True)
            ]
        )
        found = list(mp.lu_solve(basis, rest))
        if mp.norm(basis * mp.matrix(found) - rest, mp.inf) < 2.0 ** -(precision + 2):
            parts = [constants[0], *found[:degree]], [constants[1], *found[degree:]]
            return [[rounded(mp.mpf(c), precision) for c in part] for part in parts]
    raise ArithmeticError(f"no pair of polynomials fits to {precision} bits")


def tables():
    for name, function, constants in (("K", mp.ellipk, (mp.log(4), 0.5)), ("E", mp.ellipe, (1, 0))):
        fits = {dtype: with_logarithm(function, constants, bits) for dtype, bits in PRECISIONS.items()}
        for at, (part, letter) in enumerate((("REGULAR", "P"), ("LOGARITHMIC", "Q"))):
            comment = f"{letter} in {name}(1 - p) = P(p) - log(p) Q(p), for p in (0, 1]"
            yield from table(f"{name}_{part}", comment, {dtype: fits[dtype][at] for dtype in fits})
