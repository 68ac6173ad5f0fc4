"""The gamma function and its logarithm."""

import mpmath as mp
from fit_polynomials import Fit
from fit_special import constant, numbers, polynomial


def excess(x):
    """What Stirling's formula lacks of log Γ."""
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def tables():
    slope, root = 1 - mp.euler, mp.findroot(mp.digamma, 1.5)

    def cleared_digamma(t):
        x = t + 1.5
        return mp.digamma(x) * x * (x + 1) / (x - root)

    def digamma_deficit(z):
        x = z**-0.5
        return (mp.log(x) - 0.5 / x - mp.digamma(x)) / z

    for target in (
        Fit("EXCESS", "log Γ(x) = Stirling's + P(1/x - 1/2) / x", lambda t: excess(1 / (t + 0.5)) / (t + 0.5),
            lambda t: t + 0.5, (-0.5, 0.5)),
        Fit("FAR_EXCESS", "log Γ(x) = Stirling's + P(1/x²) / x", lambda z: excess(z**-0.5) * z**-0.5,
            lambda z: mp.sqrt(z) / mp.loggamma(z**-0.5), (0, 1 / 9)),
        Fit("NEAR_TWO", "log Γ(2 + t) = (1 - γ) t + t² P(t)",
            lambda t: (mp.loggamma(2 + t) - slope * t) / t**2,
            lambda t: t * t / mp.loggamma(2 + t), (-0.75, 1)),
        Fit("DIGAMMA_NEAR", "ψ(x) = (x - its root) (1 + x + P(x - 3/2)) / (x² + x)",
            lambda t: cleared_digamma(t) - (t + 2.5), lambda t: 1 / cleared_digamma(t), (-1.5, 1.5)),
        Fit("DIGAMMA_FAR", "ψ(x) = log x - 1/2x - P(1/x²) / x²", digamma_deficit, lambda z: z, (0, 1 / 9)),
    ):  # fmt: skip
        yield from polynomial(target)
    yield from constant("SLOPE_AT_TWO", slope)
    yield from constant("STIRLING", (mp.log(2 * mp.pi) - 1) / 2)
    yield from numbers("FACTORIALS", "Those that are finite.", [mp.factorial(n) for n in range(171)], 35)
    yield from constant("DIGAMMA_ROOT", root)
    yield from constant("PI", +mp.pi)
    stirling = [mp.bernoulli(2 * k) / (2 * k * (2 * k - 1)) for k in range(1, 11)]
    yield from numbers("STIRLING_SERIES", "log Γ(z) = Stirling's + P(1/z²) / z, for |z| > 8", stirling, 4)
