"""Write numr/scalar/coefficients.py: `python scripts/fit_polynomials.py > numr/scalar/coefficients.py`.

Each function is split into leading terms, which the kernel computes itself, and a small remainder.
The remainder is interpolated at Chebyshev points, which comes within a bit of the best polynomial,
with the fewest terms that keep its share of the relative error under an eighth of the last bit.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import mpmath as mp

PRECISIONS = {"float32": 24, "float64": 53}
GUARD_BITS = 3
SAMPLES = 200
#: Enough for the largest float64 exponent and the window that the reduction reads below it.
TWO_OVER_PI_BITS = 1280


class Fit(NamedTuple):
    name: str
    formula: str
    remainder: Callable[[mp.mpf], mp.mpf]
    #: What turns an error in the remainder into a relative error in the whole function.
    weight: Callable[[mp.mpf], mp.mpf]
    interval: tuple[float, float]
    extra_bits: Callable[[int], int] = lambda precision: 0


def series(term: Callable[[int], mp.mpf]) -> Callable[[mp.mpf], mp.mpf]:
    """Sum a power series, which, unlike the closed form, does not cancel near zero."""
    terms = [term(k) for k in reversed(range(40))]
    return lambda x: mp.fsum(c * x**k for k, c in enumerate(reversed(terms)))


def fits() -> list[Fit]:
    # The margins cover a multiple that was rounded the wrong way in the reduction.
    half_ln2 = 1.001 * float(mp.ln2) / 2
    octant = (0.0, (1.02 * float(mp.pi) / 4) ** 2)
    log_range = (0.0, 1.001 * float(3 - 2 * mp.sqrt(2)) ** 2)
    return [
        Fit("EXP", "exp r = 1 + r + r² P(r)", series(lambda k: 1 / mp.factorial(k + 2)),
            lambda r: r * r / mp.exp(r), (-half_ln2, half_ln2)),
        Fit("LOG", "2 atanh s = 2s + s³ P(s²)", series(lambda k: mp.mpf(2) / (2 * k + 3)),
            lambda z: z / 2, log_range),
        # A power multiplies the logarithm's error by as much as the range of exponents.
        Fit("LOG_EXTENDED", "2 atanh s = 2s + 2s³/3 + s⁵ P(s²)", series(lambda k: mp.mpf(2) / (2 * k + 5)),
            lambda z: z * z / 2, log_range, lambda precision: 7 if precision == 24 else 10),
        Fit("SIN", "sin r = r + r³ P(r²)", series(lambda k: (-1) ** (k + 1) / mp.factorial(2 * k + 3)),
            lambda z: z / mp.sinc(mp.sqrt(z)), octant),
        Fit("COS", "cos r = 1 - r²/2 + r⁴ P(r²)", series(lambda k: (-1) ** k / mp.factorial(2 * k + 4)),
            lambda z: z * z / mp.cos(mp.sqrt(z)), octant),
        Fit("SINH", "sinh x = x + x³ P(x²)", series(lambda k: 1 / mp.factorial(2 * k + 3)),
            lambda z: z, (0.0, 1.0)),
        Fit("ATAN", "atan t = t + t³ P(t²)", lambda z: (mp.atan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
            lambda z: z * 4 / mp.pi, (0.0, 1.0)),
    ]  # fmt: skip


def rounded(x: mp.mpf, precision: int) -> float:
    with mp.workprec(precision):
        return float(+x)


def fit(target: Fit, precision: int) -> list[float]:
    low, high = map(mp.mpf, target.interval)
    points = [low + (high - low) * k / SAMPLES for k in range(1, SAMPLES + 1)]
    samples = [(x, target.remainder(x), target.weight(x)) for x in points]
    allowed = mp.ldexp(1, -precision - GUARD_BITS - target.extra_bits(precision))
    for terms in range(2, 30):
        nodes = [(low + high + (high - low) * mp.cospi((k + 0.5) / terms)) / 2 for k in range(terms)]
        powers = mp.matrix([[x**k for k in range(terms)] for x in nodes])
        found = list(mp.lu_solve(powers, [target.remainder(x) for x in nodes]))
        errors = (abs(mp.fsum(c * x**k for k, c in enumerate(found)) - y) * w for x, y, w in samples)
        if all(error < allowed for error in errors):
            return [rounded(c, precision) for c in found]
    raise ArithmeticError(f"no polynomial fits {target.name} to {precision} bits")


def pieces(x: mp.mpf, count: int, precision: int) -> list[float]:
    """Split `x` into floats, each what the earlier ones left over."""
    first = rounded(x, precision)
    return [first] if count == 1 else [first, *pieces(x - first, count - 1, precision)]


def table(name: str, comment: str, rows: dict[str, list[float]]) -> Iterator[str]:
    yield f"\n#: {comment}\n{name} = {{"
    for dtype, row in rows.items():
        yield f"    {dtype}: ("
        yield from (f"        {number!r}," for number in row)
        yield "    ),"
    yield "}"


def module() -> Iterator[str]:
    yield '"""Written by scripts/fit_polynomials.py; do not edit. Constant terms come first."""\n'
    yield "from numr.contract import float32, float64"
    with mp.workprec(200):
        for target in fits():
            comment = f"{target.formula}, with P on [{target.interval[0]:.4f}, {target.interval[1]:.4f}]"
            yield from table(target.name, comment, {t: fit(target, p) for t, p in PRECISIONS.items()})
        for name, x, count in (
            ("LN2", mp.ln2, 2),
            ("TWO_THIRDS", mp.mpf(2) / 3, 2),
            ("HALF_PI", mp.pi / 2, 3),
        ):
            rows = {t: pieces(x, count, p) for t, p in PRECISIONS.items()}
            yield from table(name, "An unevaluated sum.", rows)
    with mp.workprec(TWO_OVER_PI_BITS + 64):
        digits = f"{int(mp.ldexp(2 / mp.pi, TWO_OVER_PI_BITS)):x}"
    yield f"\n#: 2/π, with this many bits after the point.\nTWO_OVER_PI_BITS = {TWO_OVER_PI_BITS}"
    yield "TWO_OVER_PI = int("
    lines = [f'    "{digits[start : start + 80]}"' for start in range(0, len(digits), 80)]
    yield "\n".join(lines) + ",\n    16,\n)"


if __name__ == "__main__":
    print("\n".join(module()))
