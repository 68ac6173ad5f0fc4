import mpmath as mp

from tests.support.claims import Claim, each, either, spread, uniform

CLAIMS = [Claim("erf", "all x", each(either(uniform(-7, 7), spread(1e-320, 1))), mp.erf, 4, 4)]
