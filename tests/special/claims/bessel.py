from functools import cache, partial

import mpmath as mp
import numpy as np

from tests.support.claims import Claim, each, either, spread, uniform, whole

ROOMY = {"maxprec": 40_000, "maxterms": 10**6}
POSITIVE = either(uniform(0, 20), spread(1e-300, 1e300), spread(1e-3, 1e6))
SIGNED = each(either(POSITIVE, uniform(-100, 0)))
MODERATE = either(uniform(0, 20), uniform(0, 730), spread(1e-300, 1))
ORDER = either(uniform(-4, 4), uniform(-60, 60), lambda rng, count: whole(-12, 12)(rng, count) / 2)
SMALL_ORDERS = each(ORDER, either(uniform(0, 10), uniform(0, 100), spread(1e-30, 1e30)))


def large_orders(rng, count):
    v = either(spread(50, 1000), spread(-1000, -50))(rng, count)
    return v, abs(v) * either(uniform(0.9, 1.1), uniform(0.3, 3), spread(1, 1e9))(rng, count)


@cache
def j(v, x):
    return mp.besselj(v, x, **ROOMY)


@cache
def y(v, x):
    return mp.bessely(v, x, **ROOMY)


@cache
def i(v, x):
    """For a negative order the terms dip and rise again, and with few digits mpmath stops at the dip."""
    with mp.extradps(150 if v < 0 else 0):
        return mp.besseli(abs(v) if mp.isint(v) else v, x, **ROOMY)


@cache
def k(v, x):
    """mpmath can take seconds where x is moderate, so that is left to the trapezoid rule on K's integral."""
    if not 1 < x < 1e6:
        return mp.besselk(v, x, **ROOMY)
    peak, step = mp.asinh(abs(v) / x), 0.35 / mp.sqrt(mp.hypot(v, x) + 9)
    nodes = (peak + n * step for n in range(-100, 51))
    return mp.fsum(mp.exp(abs(v) * t - x * mp.cosh(t)) for t in nodes) * step / 2


def wave(v, x):
    """Return about the height of J and Y where they oscillate. A negative order has a zero before that."""
    if abs(x) > max(abs(v), 0.5):
        return mp.sqrt(2 / mp.pi / max(mp.sqrt(x * x - v * v), mp.cbrt(4 * v * v)))
    return j(-v, x) if v < 0 else 0


def scaled_i(v, x):
    return i(v, x) * mp.exp(-abs(x))


def scaled_k(v, x):
    return k(v, x) * mp.exp(x)


def huge_orders(rng, count):
    """Keep within a few hundred widths of the turning point, or go beyond it."""
    v = spread(1e8, 1e15)(rng, count)
    return v, v + np.cbrt(v) * either(uniform(-15, 15), uniform(-80, 300), spread(1e2, 1e20))(rng, count)


def balanced(rng, count):
    """At a huge order, I and K are in range only beside one ratio of x to the order."""
    v = spread(1e8, 1e15)(rng, count)
    return v, v * 0.6627434193491816 + uniform(-300, 300)(rng, count)


def spacious(rng, count):
    v = spread(1e8, 1e15)(rng, count)
    return v, v * v * spread(1e-3, 1e9)(rng, count)


@mp.extradps(60)
def olver(airy, v, x):
    """Two terms of the uniform expansion (DLMF 10.20.4), whose error falls as the order squared."""
    root = mp.sqrt(1 - (x / v) ** 2)
    zeta = mp.sign(v - x) * mp.cbrt(1.5 * abs(mp.atanh(root) - root)) ** 2
    b = -5 / (48 * zeta**2) + mp.re((5 / (24 * root**3) - 1 / (8 * root)) / mp.sqrt(zeta))
    t, amplitude = mp.cbrt(v * v) * zeta, (4 * zeta / mp.re(root**2)) ** 0.25
    return amplitude * (airy(t) + airy(t, 1) * b / mp.cbrt(v**4)) / mp.cbrt(v)


@mp.extradps(40)
def debye(sign, scaling, v, x):
    """Two terms of the expansion of I, or of K for a negative sign (DLMF 10.41.3 and 10.41.4)."""
    s = mp.hypot(v, x)
    growth = mp.exp(sign * (s - v * mp.asinh(v / x) - scaling * x)) / mp.sqrt(2 * s * mp.pi**sign)
    return growth * (1 + sign * (3 - 5 * (v / s) ** 2) / (24 * s))


def fixed(name, n, domain, draws, exact, bound, envelope):
    envelope = envelope and partial(envelope, n)
    return Claim(name.format(n), domain, draws, partial(exact, n), bound, 16, envelope, count=30)


HUGE = "1e8 < v < 1e15"
CLAIMS = [
    *(
        fixed(name, n, *rest)
        for name, *rest in [
            ("j{}", "all x", SIGNED, j, 2e-15, wave),
            ("y{}", "x > 0", each(POSITIVE), y, 3e-15, wave),
            ("i{}", "all x", each(either(MODERATE, uniform(-20, 0))), i, 2e-15, None),
            ("i{}e", "all x", SIGNED, scaled_i, 2e-15, None),
            ("k{}", "x > 0", each(MODERATE), k, 2e-15, None),
            ("k{}e", "x > 0", each(POSITIVE), scaled_k, 2e-15, None),
        ]
        for n in (0, 1)
    ),
    *(
        Claim(name, domain, draws, exact, 1e-13, 1, envelope, count=count)
        for name, exact, envelope in [
            ("jv", j, wave),
            ("yv", y, wave),
            ("iv", i, lambda v, x: i(abs(v), x)),
            ("ive", scaled_i, lambda v, x: scaled_i(abs(v), x)),
            ("kv", k, None),
            ("kve", scaled_k, None),
        ]
        for domain, draws, count in [
            ("-60 < v < 60, 1e-30 < x < 1e30", SMALL_ORDERS, 60),
            ("50 < abs(v) < 1000, 0.3 < x / abs(v) < 1e9", large_orders, 20),
        ]
    ),
    Claim("jv", HUGE, huge_orders, partial(olver, mp.airyai), 1e-13, None, wave, count=30),
    Claim("yv", HUGE, huge_orders, lambda v, x: -olver(mp.airybi, v, x), 1e-13, None, wave, count=30),
    Claim("iv", HUGE, balanced, partial(debye, 1, 0), 1e-13),
    Claim("ive", HUGE, spacious, partial(debye, 1, 1), 1e-13),
    Claim("kv", HUGE, balanced, partial(debye, -1, 0), 1e-13),
    Claim("kve", HUGE, spacious, partial(debye, -1, 1), 1e-13),
]
