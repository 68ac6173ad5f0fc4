"""The Airy functions and Fresnel's integrals."""

from functools import cache

import mpmath as mp
from fit_polynomials import Fit
from fit_special import polynomial

roughly = mp.workprec(110)


def relative(name, formula, function, interval):
    remainder = cache(roughly(function))
    return Fit(name, formula, remainder, lambda t: 1 / remainder(t), interval, (1, 1))


def absolute(name, formula, function, interval, weight=lambda t: 1):
    return Fit(name, formula, roughly(function), weight, interval, (1, 1))


def from_exponent(inverse):
    """Return the `x` whose exponent `ξ = 2 x^(3/2) / 3` has this reciprocal."""
    return mp.cbrt(1.5 / inverse) ** 2


def exponent(x):
    return 2 * x * mp.sqrt(x) / 3


@cache
def wave(t, derivative):
    """Return `Ai(-x) - i Bi(-x)` or its derivative, divided by its leading term, where `1/ξ² = t + 1/64`."""
    x = from_exponent(mp.sqrt(t + mp.mpf(1) / 64))
    with mp.extraprec(40):
        value = mp.mpc(mp.airyai(-x, derivative), -mp.airybi(-x, derivative))
        return value * x ** (0.25 - derivative / 2) * mp.expj(mp.pi * (0.25 + derivative / 2) - exponent(x))


def airy_fits(derivative):
    mark, power = "_SLOPE" * derivative, 0.25 - derivative / 2
    name, factor = "'" * derivative, "x^(1/4)" if derivative else "x^(-1/4)"

    def decaying(t):
        x = (t + 0.5) ** -2
        return mp.airyai(x, derivative) * x**power * mp.exp(exponent(x))

    yield relative(f"AI{mark}", f"Ai{name} = exp(-ξ) {factor} P(1/√x - 1/2)", decaying, (-0.5, 0.5))
    formula = f"Ai{name}(-x) - i Bi{name}(-x) has the {{}} P(1/ξ² - 1/64)"
    for label, words, part, weight in (
        ("IN_PHASE", "real factor", lambda t: wave(t, derivative).real, lambda t: 1),
        ("QUADRATURE", "imaginary factor (1/ξ)", lambda t: wave(t, derivative).imag / mp.sqrt(t + 1 / 64),
         lambda t: 0.3),
    ):  # fmt: skip
        yield absolute(label + mark, formula.format(words), part, (-1 / 64, 1 / 64), weight)


def series_fits():
    """The solutions f = 1 + x³/6 + ... and g = x + x⁴/12 + ..., of which Ai and Bi are made."""
    for name, formula, thirds, factor in (
        ("F", "f = ", 2, 1),
        ("G", "g = x ", 4, 1),
        ("F_SLOPE", "f' = x² ", 5, 0.5),
        ("G_SLOPE", "g' = ", 1, 1),
    ):

        def function(cube, thirds=thirds, factor=factor):
            return factor * mp.hyp0f1(mp.mpf(thirds) / 3, cube / 9)

        yield absolute(name, formula + "P(x³ + 36)", lambda t, f=function: f(t - 36), (-37, 37), lambda t: 8)
        if "SLOPE" not in name:
            yield relative(
                f"GROWING_{name}", formula + "P(x³/1024)", lambda t, f=function: f(1024 * t), (0, 0.84)
            )


@cache
def auxiliary(t):
    """Return Fresnel's `x (g + i f)`, where `4/x² = t + 1/2`."""
    x = 2 / mp.sqrt(t + 0.5)
    with mp.extraprec(40):
        return x * mp.mpc(0.5 - mp.fresnelc(x), 0.5 - mp.fresnels(x)) * mp.expjpi(-x * x / 2)


def tables():
    def growing(t):
        x = from_exponent(t)
        return mp.airybi(x) * x**0.25 * mp.exp(-exponent(x))

    def root(t):
        return (t + 8) ** 0.25

    for target in (
        *series_fits(),
        *airy_fits(0),
        *airy_fits(1),
        relative("BI", "Bi = exp(ξ) x^(-1/4) P(1/ξ)", growing, (0, 1 / 19.5)),
        relative("FRESNEL_S", "S = x³ P(x⁴ - 8)", lambda t: mp.fresnels(root(t)) / root(t) ** 3, (-8, 8)),
        relative("FRESNEL_C", "C = x P(x⁴ - 8)", lambda t: mp.fresnelc(root(t)) / root(t), (-8, 8)),
        absolute("FRESNEL_F", "f = P(4/x² - 1/2) / x", lambda t: auxiliary(t).imag, (-0.5, 0.5)),
        absolute("FRESNEL_G", "g = P(4/x² - 1/2) / x", lambda t: auxiliary(t).real, (-0.5, 0.5)),
    ):
        yield from polynomial(target)
