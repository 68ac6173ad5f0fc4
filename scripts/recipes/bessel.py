"""The Bessel functions of orders 0 and 1."""

import mpmath as mp
from fit_polynomials import Fit
from fit_special import constant, polynomial

#: Enough for the samples, and several times as quick as the precision of the fit.
roughly = mp.workprec(110)


@roughly
def hankel(n, x):
    """Return `J + iY`, divided by its leading term at infinity."""
    return mp.hankel1(n, x) * mp.sqrt(mp.pi * x / 2) * mp.expj(mp.pi * (2 * n + 1) / 4 - x)


def even(name, formula, function, interval, square, weight=None):
    """Describe a function of x whose polynomial's variable gives `x²` through `square`."""
    remainder = roughly(lambda t: function(mp.sqrt(square(t))))
    size = (lambda t: weight(mp.sqrt(square(t)))) if weight else (lambda t: 1 / remainder(t))
    return Fit(name, formula, remainder, size, interval, (1, 1))


def fits(n, zeros):
    def first(x):
        return mp.besselj(n, x) / x**n / mp.fprod(z - x * x for z in zeros)

    def second(x):
        return (mp.bessely(n, x) - 2 / mp.pi * (mp.log(x) * mp.besselj(n, x) - n / x)) / x**n

    def decaying(x):
        return (mp.besselk(n, x) + (-1) ** n * mp.log(x) * mp.besseli(n, x) - n / x) / x**n

    def far(t):
        return 64 / (t + 0.5)

    factor = "x " * n
    yield even(f"J{n}", f"J{n} = {factor}(zero² - x²) (next zero² - x²) P(64 - x²)", first, (0, 64),
               lambda t: 64 - t)  # fmt: skip
    yield even(f"Y{n}", f"Y{n} = its singular part + {factor}P(x² - 32)", second, (-32, 32), lambda t: t + 32,
               lambda x: 1 + x**n)  # fmt: skip
    yield even(f"MODULUS{n}", "|J + iY| = P(64/x² - 1/2) / √x",
               lambda x: abs(hankel(n, x)) * mp.sqrt(2 / mp.pi), (-0.5, 0.5), far)  # fmt: skip
    yield even(f"PHASE{n}", f"arg(J + iY) = x - {2 * n + 1}π/4 + P(64/x² - 1/2) / x",
               lambda x: mp.arg(hankel(n, x)) * x, (-0.5, 0.5), far, lambda x: 1 / x)  # fmt: skip
    yield even(f"I{n}", f"I{n} = {factor}(1/{n + 1} + x² P(x²))",
               lambda x: (mp.besseli(n, x) / x**n - mp.mpf(1) / (n + 1)) / x**2, (0, 144), lambda t: t,
               roughly(lambda x: x ** (n + 2) / mp.besseli(n, x)))  # fmt: skip
    yield even(f"FAR_I{n}", f"I{n} = exp(x) P(12/x - 1/2) / √x",
               lambda x: mp.besseli(n, x) * mp.exp(-x) * mp.sqrt(x), (-0.5, 0.5),
               lambda t: (12 / (t + 0.5)) ** 2)  # fmt: skip
    yield even(
        f"K{n}", f"K{n} = its singular part + {factor}P(x²)", decaying, (0, 1), lambda t: t, lambda x: 4
    )
    yield even(f"NEAR_I{n}", f"I{n} = {factor}P(x²)", lambda x: mp.besseli(n, x) / x**n, (0, 1), lambda t: t)
    yield even(f"FAR_K{n}", f"K{n} = exp(-x) P(1/√x - 1/2) / √x",
               lambda x: mp.besselk(n, x) * mp.exp(x) * mp.sqrt(x), (-0.5, 0.5), lambda t: (t + 0.5) ** -4,
               lambda x: 1)  # fmt: skip


def tables():
    for n in (0, 1):
        zeros = [mp.besseljzero(n, k) ** 2 for k in (1, 2)]
        yield from constant(f"J{n}_ZERO_SQUARED", zeros[0])
        yield from constant(f"J{n}_NEXT_ZERO_SQUARED", zeros[1])
        for target in fits(n, zeros):
            yield from polynomial(target)
    yield from polynomial(
        Fit(
            "WIDE_SINE",
            "sin r = r + r³ P(r²)",
            lambda z: (mp.sinc(mp.sqrt(z)) - 1) / z,
            lambda z: z,
            (0, 2.6),
        )
    )
