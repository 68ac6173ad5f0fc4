"""Write numr/scalar/coefficients.py: `python scripts/fit_polynomials.py > numr/scalar/coefficients.py`.

Each function is split into leading terms, which the kernel computes itself, and a small remainder.
Remez's exchange finds the polynomial for the remainder that least disturbs the whole function, with
the fewest terms that keep the relative error some guard bits below the last bit.
"""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

import mpmath as mp

PRECISIONS = {"float32": 24, "float64": 53}
SAMPLES = 300
MOST_EXCHANGES = 20
#: Enough for the largest float64 exponent and the window that the reduction reads below it.
TWO_OVER_PI_BITS = 1280


class Fit(NamedTuple):
    name: str
    formula: str
    remainder: Callable[[mp.mpf], mp.mpf]
    #: What turns an error in the remainder into a relative error in the whole function.
    weight: Callable[[mp.mpf], mp.mpf]
    interval: tuple[float, float]
    #: For float32 and for float64.
    guard_bits: tuple[float, float] = (3, 3)


class Sample(NamedTuple):
    x: mp.mpf
    y: mp.mpf
    weight: mp.mpf

    def error(self, coefficients: list[mp.mpf]) -> mp.mpf:
        total = mp.mpf(0)
        for coefficient in reversed(coefficients):
            total = total * self.x + coefficient
        return (total - self.y) * self.weight


def odd(
    name: str, function: Callable[[mp.mpf], mp.mpf], reach: float, guard_bits: tuple[float, float]
) -> Fit:
    """Describe a function that starts as `x + c x³`, for `|x|` up to `reach`."""

    def ratio(z: mp.mpf) -> mp.mpf:
        return function(mp.sqrt(z)) / mp.sqrt(z)

    formula = f"{name.lower()} x = x + x³ P(x²)"
    return Fit(name, formula, lambda z: (ratio(z) - 1) / z, lambda z: z / ratio(z), (0, reach**2), guard_bits)


def fits() -> list[Fit]:
    # The margins cover a multiple that was rounded the wrong way in the reduction.
    half_ln2 = 1.001 * float(mp.ln2) / 2
    octant = 1.01 * float(mp.pi) / 4
    log_range = (0.0, 1.001 * float(3 - 2 * mp.sqrt(2)) ** 2)

    def log_excess(z: mp.mpf) -> mp.mpf:
        return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z

    def scaled_tail(q: mp.mpf) -> mp.mpf:
        t = 4 * (1 + q) / (1 - q)
        return (t + 4) * mp.exp(t * t / 2) * mp.ncdf(-t)

    return [
        Fit("EXP", "exp r = 1 + r + r² P(r)", lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r * r / mp.exp(r), (-half_ln2, half_ln2), (3, 4)),
        Fit("EXP2", "2**r = 1 + r ln 2 + r² P(r)", lambda r: (2**r - 1 - r * mp.ln2) / r**2,
            lambda r: r * r / 2**r, (-0.5, 0.5), (3, 4)),
        Fit("LOG", "2 atanh s = 2s + s³ P(s²)", log_excess, lambda z: z / 2, log_range),
        # A power multiplies the logarithm's error by as much as the range of exponents.
        Fit("LOG2_EXTENDED", "2 atanh s / ln 2 = (2s + 2s³/3) / ln 2 + s⁵ P(s²)",
            lambda z: (log_excess(z) - mp.mpf(2) / 3) / z / mp.ln2, lambda z: z * z / 3, log_range, (9, 12)),
        # Newton's step follows, and doubles the bits.
        Fit("INVERSE_CBRT", "(1 - e)**(-1/3) = 1 + e P(e)", lambda e: (1 / mp.cbrt(1 - e) - 1) / e,
            abs, (-0.105, 0.105), (-8, -22)),
        Fit("COS", "cos r = 1 - r²/2 + r⁴ P(r²)", lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
            lambda z: z * z / mp.cos(mp.sqrt(z)), (0, octant**2)),
        Fit("SINC", "sin πx / πx = 1 + x² P(x²)", lambda z: (mp.sincpi(mp.sqrt(z)) - 1) / z,
            lambda z: z / mp.sincpi(mp.sqrt(z)), (0, 0.25), (5, 5)),
        Fit("NORMAL_TAIL", "(t + 4) exp(t²/2) Φ(-t) = P((t - 4) / (t + 4))", scaled_tail,
            lambda q: 1 / scaled_tail(q), (-1, 0.82), (0, 0)),
        odd("SIN", mp.sin, octant, (3, 3)),
        odd("TAN", mp.tan, octant, (1.5, 2)),
        odd("ASIN", mp.asin, 0.5, (3, 2.5)),
        odd("ATAN", mp.atan, 1, (1.8, 2)),
        odd("TANH", mp.tanh, 0.625, (2, 2)),
        odd("ATANH", mp.atanh, 0.37, (2, 2)),
    ]  # fmt: skip


def rounded(x: mp.mpf, precision: int) -> float:
    with mp.workprec(precision):
        return float(+x)


def minimax(samples: list[Sample], terms: int) -> list[mp.mpf]:
    """Level the error on `terms + 1` samples, move those to the error's peaks, and repeat."""
    chosen = [samples[len(samples) * (2 * k + 1) // (2 * terms + 2)] for k in range(terms + 1)]
    for _ in range(MOST_EXCHANGES):
        rows = [[*(s.x**k for k in range(terms)), (-1) ** at / s.weight] for at, s in enumerate(chosen)]
        *found, level = mp.lu_solve(mp.matrix(rows), [s.y for s in chosen])
        errors = [(s.error(found), s) for s in samples]
        runs = groupby(errors, key=lambda pair: pair[0] > 0)
        peaks = [max((abs(error), s) for error, s in run) for _, run in runs]
        while len(peaks) > terms + 1:
            peaks.pop(0 if peaks[0] < peaks[-1] else -1)
        if max(peaks)[0] < 1.01 * abs(level):
            break
        chosen = [s for _, s in peaks]
    return found


def fit(target: Fit, precision: int, guard_bits: float) -> list[float]:
    low, high = map(mp.mpf, target.interval)
    points = [(low + high - (high - low) * mp.cospi((k + 0.5) / SAMPLES)) / 2 for k in range(SAMPLES)]
    samples = [Sample(x, target.remainder(x), target.weight(x)) for x in points]
    for terms in range(2, 30):
        found = minimax(samples, terms)
        if all(abs(s.error(found)) < 2.0 ** (-precision - guard_bits) for s in samples):
            # Dividing out x, to round in turn, would put a pole inside an interval that straddles zero.
            return (
                [rounded(c, precision) for c in found]
                if low < 0
                else round_in_turn(samples, terms, precision)
            )
    raise ArithmeticError(f"no polynomial fits {target.name} to {precision} bits")


def round_in_turn(samples: list[Sample], terms: int, precision: int) -> list[float]:
    """Round the constant term, and fit the others again so that they make up for it."""
    first = rounded(minimax(samples, terms)[0], precision)
    if terms == 1:
        return [first]
    rest = [Sample(x, (y - first) / x, weight * abs(x)) for x, y, weight in samples]
    return [first, *round_in_turn(rest, terms - 1, precision)]


def pieces(x: mp.mpf, count: int, precision: int) -> list[float]:
    """Split `x` into floats, each what the earlier ones left over."""
    first = rounded(x, precision)
    return [first] if count == 1 else [first, *pieces(x - first, count - 1, precision)]


def table(name: str, comment: str, rows: dict[str, list[float]]) -> Iterator[str]:
    yield f"\n#: {comment}\n{name} = {{"
    for dtype, row in rows.items():
        yield f"    {dtype}: ("
        for start in range(0, len(row), 4):
            yield "        " + " ".join(f"{number!r}," for number in row[start : start + 4])
        yield "    ),"
    yield "}  # fmt: skip"


def module() -> Iterator[str]:
    yield '"""Written by scripts/fit_polynomials.py; do not edit. Constant terms come first."""\n'
    yield "from numr.contract import float32, float64"
    with mp.workprec(200):
        for target in fits():
            comment = f"{target.formula}, with P on [{target.interval[0]:.4f}, {target.interval[1]:.4f}]"
            wanted = zip(PRECISIONS.items(), target.guard_bits, strict=True)
            yield from table(target.name, comment, {t: fit(target, p, guard) for (t, p), guard in wanted})
        for name, x, count in (
            ("LN2", mp.ln2, 2),
            ("LOG2_E", 1 / mp.ln2, 2),
            ("LOG10_E", 1 / mp.ln10, 2),
            ("LOG10_2", mp.log10(2), 2),
            ("TWO_THIRDS_LOG2_E", 2 / (3 * mp.ln2), 2),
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
