import mpmath as mp

from tests.support.claims import Claim, each, either, spread, uniform, whole

ROOMY = {"maxprec": 40_000, "maxterms": 10**6, "zeroprec": 4000}


def halves(low, high):
    return lambda rng, count: whole(2 * low, 2 * high)(rng, count) / 2


def negative_whole(least):
    return lambda rng, count: whole(least, 0)(rng, count) * 1.0


def nearly_degenerate(rng, count):
    """Make `c - a - b` and `b - a` whole, or nearly."""
    a = either(halves(1, 4), uniform(0, 4))(rng, count)
    nudges = either(spread(1e-16, 1e-2), spread(-1e-2, -1e-16), uniform(0, 0))
    b = a + whole(0, 4)(rng, count) + nudges(rng, count)
    return a, b, a + b + whole(0, 4)(rng, count) + nudges(rng, count), BELOW_ONE(rng, count)


def kummer(a, b, x):
    return mp.hyp1f1(a, b, x, **ROOMY)


def gauss(a, b, c, z):
    return mp.hyp2f1(a, b, c, z, **ROOMY)


SMALL, LARGE = either(uniform(-10, 10), halves(-10, 10)), uniform(-200, 200)
LOWER = either(uniform(-10, 10), halves(1, 10))
#: SciPy, which the table also measures, takes minutes at some greater sizes.
LINE = either(uniform(-20, 20), uniform(-700, 700), spread(-1e6, -1e-3))
BELOW_ONE = either(uniform(-1, 1), uniform(-9, 1), lambda rng, count: 1 - spread(1e-7, 1e12)(rng, count))

CLAIMS = [
    Claim(name, domain, draws, exact, 1e-11, 1, count=count)
    for name, exact, domain, draws, count in [
        ("hyp1f1", kummer, "-10 < a, b < 10, x > -1e6", each(SMALL, LOWER, LINE), 100),
        ("hyp1f1", kummer, "-200 < a < 200, 0 < b < 200, -500 < x < 500",
         each(LARGE, spread(0.1, 200), uniform(-500, 500)), 40),
        ("hyp1f1", kummer, "polynomials of degree up to 500",
         each(negative_whole(-500), spread(0.1, 100), uniform(-100, 1000)), 30),
        ("hyp2f1", gauss, "-10 < a, b, c < 10, -1e12 < z < 1", each(SMALL, SMALL, LOWER, BELOW_ONE), 60),
        ("hyp2f1", gauss, "c - a - b and b - a whole, or nearly", nearly_degenerate, 20),
        ("hyp2f1", gauss, "-200 < a, b < 200, 0 < c < 200, -1e12 < z < 1",
         each(LARGE, LARGE, spread(0.1, 200), BELOW_ONE), 30),
        ("hyp2f1", gauss, "polynomials of degree up to 300, -3 < z < 3",
         each(negative_whole(-300), LARGE, spread(0.1, 200), uniform(-3, 3)), 30),
    ]
]  # fmt: skip
