import mpmath as mp

from tests.support.claims import Claim, each, either, in_square, less_than_one, spread, uniform

TINY = spread(1e-300, 1)
PROBABILITY = either(uniform(0, 1), TINY, spread(1e-30, 1), less_than_one)


def erfcx(z):
    if z.real > 1e6:
        return (1 - 1 / (2 * z * z)) / (z * mp.sqrt(mp.pi))
    return mp.exp(z * z) * mp.erfc(z)


def erfcinv(y):
    if y > 1e-10:
        return mp.erfinv(1 - y)
    return mp.findroot(lambda x: mp.log(mp.erfc(x) / y), mp.sqrt(-mp.log(y)))


def log_ndtr(x):
    return mp.log1p(-mp.ncdf(-x)) if x > 0 else mp.log(erfcx(-x / mp.sqrt(2)) / 2) - x * x / 2


def near_zeros(z):
    return 1 if abs(z) > 1 else 0


PLANE = each(either(in_square(2), in_square(8), in_square(26)))
IN_PLANE = "complex, parts up to 26"

CLAIMS = [
    Claim("erf", "-7 < x < 7", each(either(uniform(-7, 7), TINY)), mp.erf, 4, 4),
    Claim("erfc", "-6 < x < 26.5", each(either(uniform(-6, 26.5), uniform(-1, 3), TINY)), mp.erfc, 4, 4),
    Claim("erfcx", "x > -26", each(either(uniform(-26, 30), uniform(-2, 3), spread(1e-9, 1e300))),
          erfcx, 4, 4),
    Claim("erfinv", "-1 < y < 1", each(either(uniform(-1, 0), PROBABILITY)), mp.erfinv, 4, 4),
    Claim("erfcinv", "0 < y < 2", each(either(uniform(1, 2), PROBABILITY)), erfcinv, 4, 4),
    Claim("ndtr", "-37 < x < 9", each(either(uniform(-37, 9), uniform(-3, 3))), mp.ncdf, 4, 4),
    Claim("log_ndtr", "-1e150 < x < 37", each(either(uniform(-37, 37), uniform(-3, 3), spread(-1e150, -1))),
          log_ndtr, 4, 4),
    Claim("ndtri", "0 < p < 1", each(PROBABILITY), lambda p: -mp.sqrt(2) * erfcinv(2 * p), 4, 4),
    Claim("erf", IN_PLANE, PLANE, mp.erf, 4e-15, 32, near_zeros, count=40),
    Claim("erfc", IN_PLANE, PLANE, mp.erfc, 4e-15, 32, lambda z: z.real < 0, count=40),
    Claim("erfcx", IN_PLANE, PLANE, erfcx, 4e-15, 32, lambda z: (z.real < 0) / (1 + 2 * abs(z)), count=40),
]  # fmt: skip
