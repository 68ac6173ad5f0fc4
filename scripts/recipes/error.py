"""The error functions."""

import mpmath as mp
from fit_polynomials import Fit
from fit_special import constant, polynomial


def erfcx(x):
    return mp.exp(x * x) * mp.erfc(x)


def erf_ratio(z):
    return mp.erf(mp.sqrt(z)) / mp.sqrt(z)


def flattened_erfcx(q):
    x = 4 * (1 + q) / (1 - q)
    return (1 + 2 * x) * erfcx(x)


def tables():
    for target in (
        Fit("ERF_NEAR", "erf x = x + x P(x²)", lambda z: erf_ratio(z) - 1,
            lambda z: 1 / erf_ratio(z), (0, 1)),
        Fit("ERF_FAR", "erf x = 1 - exp(-x²) P(x - 3/2)", lambda t: erfcx(t + 1.5),
            lambda t: mp.exp(-((t + 1.5) ** 2)), (-0.5, 4.5)),
        Fit("ERFCX", "(1 + 2x) erfcx x = 1 + P((x - 4) / (x + 4))", lambda q: flattened_erfcx(q) - 1,
            lambda q: 1 / flattened_erfcx(q), (-1, 1)),
    ):  # fmt: skip
        yield from polynomial(target)
    yield from constant("ROOT_HALF", mp.sqrt(0.5))
