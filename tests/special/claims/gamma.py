import mpmath as mp

from tests.support.claims import Claim, each, either, spread, uniform

CLAIMS = [
    Claim(
        "gamma", "all x", each(either(uniform(-190, 175), uniform(-9, 9), spread(1e-320, 1))), mp.gamma, 4, 4
    ),
    Claim("gammaln", "x > 0", each(either(uniform(0, 6), spread(1e-320, 1e308))), mp.loggamma, 4, 4),
]
