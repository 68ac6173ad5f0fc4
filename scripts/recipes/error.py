"""The error functions."""

import mpmath as mp
from fit_polynomials import Fit
from fit_special import constant, numbers, polynomial, quotient


def erfcx(x):
    return mp.exp(x * x) * mp.erfc(x)


def erf_ratio(z):
    return mp.erf(mp.sqrt(z)) / mp.sqrt(z)


def flattened_erfcx(q):
    x = 4 * (1 + q) / (1 - q)
    return (1 + 2 * x) * erfcx(x)


def flattened_erfc(x):
    return (1 + 1.75 * x) * erfcx(x)


def flattened_ndtr(x):
    return (2 + 2.5 * x) * erfcx(x / mp.sqrt(2)) / 2


def tail_quantile(w):
    """Return erfinv x, where `w = -log(1 - x²)`."""
    x = mp.sqrt(-mp.expm1(-w))
    return mp.findroot(lambda y: mp.log(mp.erfc(y) * (1 + x)) + w, mp.sqrt(w), tol=1e-60)


def central_ratio(t):
    w = t + 3.125
    return tail_quantile(w) / mp.sqrt(-mp.expm1(-w))


def tail_ratio(t):
    w = mp.exp(t + 4.25)
    return tail_quantile(w) / mp.sqrt(w)


def weideman(terms, scale=5.5, points=256):
    """Return the cosine series of `2 (L² + t²) exp(-t²)` in θ, where `t = L tan(θ/2)`."""
    angles = [mp.pi * (k + 0.5) / points for k in range(points)]
    heights = [2 * (scale**2 + t * t) * mp.exp(-t * t) for t in (scale * mp.tan(x / 2) for x in angles)]
    return [mp.fdot(heights, [mp.cos(n * x) for x in angles]) / points for n in range(1, terms + 1)]


def tables():
    for target in (
        Fit("ERF_NEAR", "erf x = x + x P(x²)", lambda z: erf_ratio(z) - 1,
            lambda z: 1 / erf_ratio(z), (0, 1)),
        Fit("ERF_FAR", "erf x = 1 - exp(-x²) P(x - 3/2)", lambda t: erfcx(t + 1.5),
            lambda t: mp.exp(-((t + 1.5) ** 2)), (-0.5, 4.5)),
        Fit("ERFCX", "(1 + 2x) erfcx x = 1 + P((x - 4) / (x + 4))", lambda q: flattened_erfcx(q) - 1,
            lambda q: 1 / flattened_erfcx(q), (-1, 1)),
        Fit("INVERSE_NEAR", "erfinv x = x P(w - 25/8), for w = -log(1 - x²)", central_ratio,
            lambda t: 1 / central_ratio(t), (-3.125, 3.125)),
        Fit("INVERSE_FAR", "erfinv x = √w (1 + P(log w - 17/4))", lambda t: tail_ratio(t) - 1,
            lambda t: 1, (-2.42, 2.37)),
    ):  # fmt: skip
        yield from polynomial(target)
    for name, formula, flattened, reach in (
        ("ERFC", "(1 + 7x/4) exp(x²) erfc x", flattened_erfc, 27.5),
        ("NDTR", "(2 + 5x/2) exp(x²/2) Φ(-x)", flattened_ndtr, 39),
    ):
        yield from quotient(
            Fit(name, f"{formula} = 1 + x N(x) / D(x)", lambda x, f=flattened: (f(x) - 1) / x,
                lambda x, f=flattened: x / f(x), (0, reach))
        )  # fmt: skip
    yield from constant("ROOT_HALF", mp.sqrt(0.5))
    formula = "erfcx z = (1/√π + P((L - z) / (L + z)) / (L + z)) / (L + z), for L = 5.5"
    yield from numbers("WEIDEMAN", formula, weideman(44), 24)
    taylor = [2 / mp.sqrt(mp.pi) * (-1) ** k / (mp.factorial(k) * (2 * k + 1)) for k in range(19)]
    yield from numbers("ERF_TAYLOR", "erf z = z P(z²), for |z| < 1", taylor, 11)
