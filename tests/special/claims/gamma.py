import mpmath as mp

from tests.support.claims import Claim, each, either, in_square, spread, uniform

LINE = each(either(uniform(-170, 171), uniform(-9, 9), spread(1e-300, 1)))
POSITIVE = either(uniform(0, 6), spread(1e-300, 1e300))
NEGATIVE = each(either(uniform(-9, 0), spread(-1e6, -1e-20)))
SHAPE = either(uniform(0, 5), uniform(0, 300), spread(1e-30, 1e30))
SIGNED = either(uniform(-5, 5), uniform(-150, 150))


def beta(a, b):
    with mp.extradps(70):
        return mp.beta(a, b)


def one(*_):
    return 1


CLAIMS = [
    Claim("gamma", "-170 < x < 171", LINE, mp.gamma, 4, 4),
    Claim("rgamma", "-170 < x < 171", LINE, mp.rgamma, 4, 4),
    Claim("gammaln", "x > 0", each(POSITIVE), mp.loggamma, 4, 4),
    Claim("gammaln", "x < 0", NEGATIVE, lambda x: mp.loggamma(x).real, 4, 4, one),
    Claim("digamma", "x > 0", each(POSITIVE), mp.digamma, 4, 4),
    Claim("digamma", "x < 0", NEGATIVE, mp.digamma, 4, 4, lambda x: 1 + mp.log(1 - x)),
    Claim("beta", "1e-30 < a, b < 1e30", each(SHAPE, SHAPE), beta, 4, 4),
    Claim("beta", "-150 < a, b < 150", each(SIGNED, SIGNED), beta, 4, 4),
    Claim("betaln", "1e-30 < a, b < 1e30", each(SHAPE, SHAPE), lambda a, b: mp.log(beta(a, b)), 4, 4, one),
    Claim("gamma", "complex, parts up to 10", each(in_square(10)), mp.gamma, 4e-15, 32, count=40),
    Claim("gamma", "complex, parts up to 150", each(in_square(150)), mp.gamma, 5e-14, 400, count=40),
    Claim("digamma", "complex, parts up to 1000", each(either(in_square(9), in_square(1e3))),
          mp.digamma, 4e-15, 32, one, count=40),
]  # fmt: skip
