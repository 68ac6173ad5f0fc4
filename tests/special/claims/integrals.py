from functools import partial

import mpmath as mp

from tests.support.claims import Claim, each, either, spread, uniform

LINE = each(either(uniform(-12, 12), uniform(-110, 110), spread(-1e5, -1), spread(1e-30, 1)))
DEEP = each(spread(-1e11, -1e5))
ANY = each(either(uniform(-6, 6), spread(1e-30, 1e30)))
PARAMETER = either(uniform(-1, 1), lambda rng, count: 1 - spread(1e-7, 1)(rng, count), spread(-1e300, -1e-9))
AMPLITUDE = either(uniform(-1.6, 1.6), uniform(1.57, 1.571), uniform(-50, 50), spread(1e-20, 1e20))
AIRY = [partial(function, derivative=n) for function in (mp.airyai, mp.airybi) for n in (0, 1)]


def height(result):
    return lambda x: (1 - x) ** (0.25 if result % 2 else -0.25) / mp.sqrt(mp.pi) if x < 0 else 0


def with_spare_digits(function):
    return mp.extradps(70)(function)


CLAIMS = [
    *(Claim("airy", "x > -1e5", LINE, f, 1e-14, 40, height(at), at, 40) for at, f in enumerate(AIRY)),
    Claim("airy", "-1e11 < x < -1e5", DEEP, mp.airyai, 1e-14, None, height(0), 0, 20),
    Claim("fresnel", "all x", ANY, with_spare_digits(mp.fresnels), 2e-15, 16, result=0),
    Claim("fresnel", "all x", ANY, with_spare_digits(mp.fresnelc), 2e-15, 16, result=1),
    Claim("ellipk", "m < 1", each(PARAMETER), mp.ellipk, 1e-15, 6),
    Claim("ellipe", "m < 1", each(PARAMETER), mp.ellipe, 1e-15, 6, count=40),
    Claim("ellipkinc", "all phi, m < 1", each(AMPLITUDE, PARAMETER), mp.ellipf, 2e-15, 12, count=40),
    Claim("ellipeinc", "all phi, m < 1", each(AMPLITUDE, PARAMETER), mp.ellipe, 2e-15, 12, count=40),
]
