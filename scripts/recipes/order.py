"""The Bessel functions of any order: polynomials in two variables, and Debye's and Olver's expansions."""

from collections import defaultdict
from functools import cache

import mpmath as mp
from fit_polynomials import PRECISIONS, Fit, pieces, rounded, table
from fit_special import polynomial

#: The terms of Debye's series, and the least order at which Olver's is used.
DEBYE_TERMS = {"float32": 9, "float64": 15}
LEAST_ORDER = 50
#: The nodes in the order and in the argument.
GRID = 10, 36


def surface_table(name, comment, surfaces):
    """Yield, for each dtype, a row of coefficients for each power of the first variable."""
    yield f"\n#: {comment}\n{name} = {{"
    for dtype, rows in surfaces.items():
        yield f"    {dtype}: ("
        for row in rows:
            numbers = [f"{rounded(mp.mpf(c), PRECISIONS[dtype])!r}," for c in row]
            lines = [" ".join(numbers[start : start + 4]) for start in range(0, len(row), 4)]
            yield "        (" + "\n         ".join(lines) + "),"
        yield "    ),"
    yield "}  # fmt: skip"


@cache
def chebyshev(degree):
    """Return the coefficients of Chebyshev's polynomial."""
    if degree < 2:
        return [0] * degree + [1]
    return [
        2 * a - b for a, b in zip([0, *chebyshev(degree - 1)], [*chebyshev(degree - 2), 0, 0], strict=True)
    ]


def surface(name, formula, function, weight=1):
    """Interpolate `function(μ, t)` in `8μ² - 1` and `t`, both in [-1, 1], and drop negligible terms."""
    cosines = [
        mp.matrix([[mp.cospi(mp.mpf(j * (2 * k + 1)) / (2 * n)) for k in range(n)] for j in range(n)])
        for n in GRID
    ]
    with mp.workprec(110):
        values = mp.matrix(
            [[function(mp.sqrt((s + 1) / 8), t) for t in cosines[1][1, :]] for s in cosines[0][1, :]]
        )
    terms = cosines[0] * values * cosines[1].T
    surfaces = {}
    for dtype, precision in PRECISIONS.items():
        powers = defaultdict(dict)
        for i, j in ((i, j) for i in range(GRID[0]) for j in range(GRID[1])):
            term = terms[i, j] * (2 if i else 1) * (2 if j else 1) / (GRID[0] * GRID[1])
            if abs(term) * weight > 2.0 ** -(precision + 1):
                for k, a in enumerate(chebyshev(i)):
                    for n, b in enumerate(chebyshev(j)):
                        powers[k][n] = powers[k].get(n, 0) + term * a * b
        surfaces[dtype] = [list(row.values()) for row in powers.values()]
        print(name, dtype, [len(row) for row in surfaces[dtype]])
    yield from surface_table(name, formula, surfaces)


def hankel(order, x):
    """Return `J + iY`, divided by the leading term at infinity."""
    return mp.hankel1(order, x) * mp.sqrt(mp.pi * x / 2) * mp.expj(mp.pi * (order / 2 + 0.25) - x)


def base_orders():
    def wave(part):
        return lambda order, t: part(order, 4 * mp.sqrt(2 / (t + 1)))

    def decay(part):
        return lambda order, t: part(order, x := ((t + 1.7) / 3.8) ** -2) * mp.exp(x) * mp.sqrt(x)

    def slope(order, x):
        return x * (hankel(order + 1, x) - 1j * order / x * hankel(order, x)).imag

    formula = "Hankel's {}, in 8μ² - 1 and 32/x² - 1"
    yield from surface("HANKEL_P", formula.format("P"), wave(lambda order, x: hankel(order, x).real))
    yield from surface(
        "HANKEL_Q", formula.format("x Q"), wave(lambda order, x: x * hankel(order, x).imag), 0.25
    )
    yield from surface("HANKEL_S", formula.format("x S"), wave(slope), 0.25)
    formula = "exp(x) √x {}, in 8μ² - 1 and 3.8/√x - 1.7"
    yield from surface("DECAY", formula.format("K"), decay(mp.besselk))
    slope_of_decay = decay(lambda order, x: mp.besselk(order + 1, x) - order / x * mp.besselk(order, x))
    yield from surface("DECAY_SLOPE", formula.format("(-K')"), slope_of_decay)


def temme_factors():
    def odd(u):
        return (mp.rgamma(1 - u) - mp.rgamma(1 + u)) / (2 * u)

    for name, formula, part in (
        ("GAMMA_ODD", "(1/Γ(1 - μ) - 1/Γ(1 + μ)) / 2μ", odd),
        ("GAMMA_EVEN", "(1/Γ(1 - μ) + 1/Γ(1 + μ)) / 2", lambda u: mp.rgamma(1 + u) + u * odd(u)),
        ("HALF_VERSINE", "(1 - cos πμ) / μ²", lambda u: (1 - mp.cospi(u)) / u**2),
    ):
        yield from polynomial(
            Fit(name, f"{formula} = P(μ²)", lambda z, f=part: f(mp.sqrt(z)), lambda z: 1, (0, 0.25))
        )


@cache
def debye(k):
    """Return the coefficient of `p ** (k + 2j)` in Debye's polynomial, for each `j`."""
    if k == 0:
        return [mp.mpf(1)]
    following = [mp.mpf(0)] * (k + 1)
    for j, c in enumerate(debye(k - 1)):
        n = mp.mpf(k - 1 + 2 * j)
        following[j] += c * (n / 2 + 1 / (8 * (n + 1)))
        following[j + 1] -= c * (n / 2 + 5 / (8 * (n + 3)))
    return following


def debye_surfaces():
    """The series is a polynomial in `q = p²/s` and `r = 1/s`, which is split by the parity of each."""
    for name, factor, i, j in (
        ("PLAIN", "", 0, 0),
        ("Q", "q ", 1, 0),
        ("R", "r ", 0, 1),
        ("QR", "q r ", 1, 1),
    ):
        surfaces = {
            dtype: [[debye(m + n)[m] for n in range(j, terms - m, 2)] for m in range(i, terms - j, 2)]
            for dtype, terms in DEBYE_TERMS.items()
        }
        yield from surface_table(f"DEBYE_{name}", f"The terms {factor}P(q², r²) of Debye's series", surfaces)


@cache
def turning(d):
    """Return `√(1 - z²)`, `√ζ` and Olver's amplitude, where `d = (1 - z) / (1 + z)`."""
    root = mp.sqrt(1 - ((1 - d) / (1 + d)) ** 2)
    zeta = mp.sign(d) * mp.cbrt(1.5 * abs(mp.atanh(root) - root)) ** 2
    return root, mp.sqrt(zeta), (4 * zeta / mp.re(root**2)) ** 0.25


def olver(n, d):
    """Return the amplitude times Olver's `A(n/2)` for an even `n`, or `B((n - 1)/2)` for an odd one."""
    root, root_zeta, amplitude = turning(d)
    total = 0
    for j in range(n + 1):
        airy = (
            mp.rf(j + 0.5, 2 * j)
            / (54**j * mp.factorial(j))
            * (1 if n % 2 else mp.mpf(6 * j + 1) / (1 - 6 * j))
        )
        debye_term = sum(c / root ** (n - j + 2 * i) for i, c in enumerate(debye(n - j)))
        total += airy * (1.5 / root_zeta**3) ** j * debye_term
    return amplitude * mp.re(-total / root_zeta if n % 2 else total)


def tables():
    yield from base_orders()
    yield from temme_factors()
    yield from debye_surfaces()
    zone = (-0.38, 0.38)
    formula = "ζ = d P(d), for d = (ν - x) / (ν + x)"
    yield from polynomial(Fit("ZETA", formula, lambda d: mp.re(turning(d)[1] ** 2) / d, lambda d: 0.4, zone))
    for n in range(7):
        name, weight = f"{'AB'[n % 2]}{n // 2}", LEAST_ORDER**-n
        formula = f"Olver's {name}, times his amplitude, = P(d)"
        yield from polynomial(
            Fit(f"OLVER_{name}", formula, lambda d, n=n: olver(n, d), lambda d, w=weight: w, zone, (4, 1))
        )
    for at, name in enumerate(("ODD_RECIPROCALS", "ODD_RECIPROCALS_LOW")):
        rows = {
            t: [pieces(1 / mp.mpf(2 * k + 1), 2, p)[at] for k in range(p * 2 // 5 + 1)]
            for t, p in PRECISIONS.items()
        }
        yield from table(
            name, "1, 1/3, 1/5 and so on: " + ("their rounded values", "what those lost")[at], rows
        )
