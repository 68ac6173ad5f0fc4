"""The gamma function and its logarithm."""

import mpmath as mp
from fit_polynomials import Fit
from fit_special import constant, numbers, polynomial


def excess(x):
    """What Stirling's formula lacks of log Γ."""
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def tables():
    slope = 1 - mp.euler
    for target in (
        Fit("EXCESS", "log Γ(x) = Stirling's + P(1/x - 1/2) / x", lambda t: excess(1 / (t + 0.5)) / (t + 0.5),
            lambda t: t + 0.5, (-0.5, 0.5)),
        Fit("FAR_EXCESS", "log Γ(x) = Stirling's + P(1/x²) / x", lambda z: excess(z**-0.5) * z**-0.5,
            lambda z: mp.sqrt(z) / mp.loggamma(z**-0.5), (0, 1 / 9)),
        Fit("NEAR_TWO", "log Γ(2 + t) = (1 - γ) t + t² P(t)",
            lambda t: (mp.loggamma(2 + t) - slope * t) / t**2,
            lambda t: t * t / mp.loggamma(2 + t), (-0.75, 1)),
    ):  # fmt: skip
        yield from polynomial(target)
    yield from constant("SLOPE_AT_TWO", slope)
    yield from constant("STIRLING", (mp.log(2 * mp.pi) - 1) / 2)
    yield from numbers("FACTORIALS", "Those that are finite.", [mp.factorial(n) for n in range(171)], 35)
