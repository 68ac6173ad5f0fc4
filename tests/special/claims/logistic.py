import mpmath as mp

from tests.support.claims import Claim, each, either, less_than_one, spread, uniform

POSITIVE = either(uniform(0, 2), spread(1e-300, 1e300))
PROBABILITY = either(uniform(0, 1), uniform(0.499, 0.501), spread(1e-300, 1), less_than_one)

CLAIMS = [
    Claim("expit", "-700 < x < 40", each(either(uniform(-700, 40), uniform(-5, 5))), mp.sigmoid, 4, 4),
    Claim("logit", "0 < p < 1", each(PROBABILITY), lambda p: mp.log(p) - mp.log1p(-p), 4, 4),
    Claim("entr", "x > 0", each(POSITIVE), lambda x: -x * mp.log(x), 4, 4),
    Claim("xlogy", "y > 0", each(uniform(-9, 9), POSITIVE), lambda x, y: x * mp.log(y), 4, 4),
]
