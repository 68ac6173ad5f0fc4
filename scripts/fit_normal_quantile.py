"""Write the polynomials of the normal sampler.

    python scripts/fit_normal_quantile.py > numr/scalar/random/coefficients.py

With `w = -log(1 - x²)`, the quotient `√2 erfinv(x) / x` is smooth in `w` near the centre and in `√w` in
the tails, as Giles observed. Each piece is interpolated at Chebyshev's points. Seeded streams depend on
every bit of the result.
"""

from collections.abc import Callable, Iterator
from functools import cache

import mpmath as mp
from fit_polynomials import PRECISIONS, rounded, table


@cache
def quotient(w: mp.mpf) -> mp.mpf:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.sqrt(2) * mp.erfinv(x) / x


def piece(function: Callable[[mp.mpf], mp.mpf], middle: float, reach: float, terms: int) -> list[mp.mpf]:
    return mp.chebyfit(lambda t: function(middle + t), (-reach, reach), terms)[::-1]


def module() -> Iterator[str]:
    yield '"""Written by scripts/fit_normal_quantile.py; do not edit. Constant terms come first."""\n'
    yield "from numr.contract import float32, float64"
    for name, comment, function, middle, reach, lengths in (
        ("CENTRE", "P(w - 3.125), for w up to 6.25", quotient, 3.125, 3.125, (11, 25)),
        ("TAIL", "P(√w - 4.5625), for √w up to 6.625", lambda s: quotient(s * s), 4.5625, 2.0625, (14, 36)),
    ):
        rows = {}
        for (dtype, precision), terms in zip(PRECISIONS.items(), lengths, strict=True):
            with mp.workprec(200):
                rows[dtype] = [rounded(c, precision) for c in piece(function, middle, reach, terms)]
        yield from table(name, f"√2 erfinv(x) / x = {comment}", rows)


if __name__ == "__main__":
    print("\n".join(module()))
