"""mpmath's own incomplete functions stall on large shapes, so the exact values come from the definitions."""

import mpmath as mp
import numpy as np

from numr import special
from tests.support.claims import Claim, each, either, less_than_one, spread, uniform

SMALL, MODERATE, LARGE = spread(1e-20, 1), spread(0.1, 1e3), spread(1e3, 1e20)
SHAPE = either(SMALL, MODERATE, MODERATE, LARGE)
PROBABILITY = either(uniform(0, 1), spread(1e-300, 1), spread(1e-20, 1), less_than_one)
#: Beyond this shape a series is too long, and the density is close enough to a bell for quadrature.
LONGEST = 3000


def integral_outward(log_density, start, slope, width):
    """Integrate a log-concave density from `start`, away from its peak."""
    step, top = -mp.sign(slope or 1) / (abs(slope) + 1 / width), log_density(start)

    def scaled(t):
        with mp.workdps(90):
            return mp.exp(log_density(start + step * t) - top)

    with mp.workdps(20):
        area = mp.quad(scaled, [0, 3, 8, 20, 60], method="gauss-legendre", maxdegree=4)
    return area * abs(step) * mp.exp(top)


def gamma_density(a, x):
    return mp.exp(a * mp.log(x) - x - mp.loggamma(a))


def gamma_tails(a, x):
    with mp.workdps(90):
        if a > LONGEST:
            whole = mp.loggamma(a)
            tail = integral_outward(lambda u: a * u - mp.exp(u) - whole, mp.log(x), a - x, a**-0.5)
        elif x <= a:
            tail = gamma_density(a, x) / a * mp.hyp1f1(1, a + 1, x, maxterms=10**5)
        else:
            tail = mp.gammainc(a, x, regularized=True)
        return (tail, 1 - tail) if x <= a else (1 - tail, tail)


def beta_density(a, b, x):
    return mp.exp(a * mp.log(x) + b * mp.log1p(-x) - mp.log(mp.beta(a, b)))


def beta_tails(a, b, x):
    if x == 1:
        return 1, 0
    with mp.workdps(90):
        if x * (a + b + 2) > a + 1:
            return beta_tails(b, a, 1 - x)[::-1]
        if (a <= LONGEST and b <= LONGEST) or (x < 0.5 and a <= LONGEST):
            term = total = mp.mpf(1)
            for k in range(10**6):
                total += (term := term * (a + b + k) * x / (a + 1 + k))
                if term < 1e-45:
                    break
            tail = total * beta_density(a, b, x) / a
        else:
            whole = mp.log(mp.beta(a, b))
            width = min(1, mp.sqrt(1 / a + 1 / b))
            tail = integral_outward(
                lambda v: a * v - (a + b) * mp.log1p(mp.exp(v)) - whole,
                mp.log(x / (1 - x)),
                max(a - (a + b) * x, 1e-30),
                width,
            )
        return tail, 1 - tail


def scores(rng, count):
    return either(uniform(-3, 3), uniform(-35, 35))(rng, count)


def around_the_gamma_peak(rng, count):
    a = SHAPE(rng, count)
    x = a + np.sqrt(a + 1) * scores(rng, count)
    return a, np.where(x > 0, x, either(spread(1e-30, 1), uniform(0, 1))(rng, count) * (a + 1))


def around_the_beta_peak(rng, count):
    a, b = SHAPE(rng, count), SHAPE(rng, count)
    x = (a + np.sqrt((a + 1) * (b + 1) / (a + b + 2)) * scores(rng, count)) / (a + b + 1)
    return a, b, np.where((x > 0) & (x < 1), x, either(spread(1e-30, 1), uniform(0, 1))(rng, count))


def polished(start, tails, density, lower, upper):
    """Take Newton's steps on the logarithm of the smaller tail, in the logarithm of the point.

    The start is our own answer, since SciPy's is often too far off. The limit does not depend on it.
    """
    x, side = start, int(upper < lower)
    with mp.workdps(90):
        for _ in range(60):
            tail = tails(x)[side]
            step = (-1) ** side * mp.log((lower, upper)[side] / tail) * tail / density(x)
            x *= mp.exp(step)
            if abs(step) < 1e-13:
                return x
    raise ArithmeticError(f"no convergence from {start}")


def gamma_quantile(a, lower, upper):
    if upper == 0:
        return mp.inf
    first_term = mp.exp(((mp.log(lower) if lower < upper else mp.log1p(-upper)) + mp.loggamma(1 + a)) / a)
    if first_term < 1e-30:
        return first_term
    start = special.gammaincinv if lower < upper else special.gammainccinv
    start = mp.mpf(float(start(float(a), float(min(lower, upper)))))
    return polished(start, lambda x: gamma_tails(a, x), lambda x: gamma_density(a, x), lower, upper)


def beta_quantile(a, b, p):
    with mp.workdps(90):
        first_term = (p * a * mp.beta(a, b)) ** (1 / a)
        if first_term * (b + 1) < 1e-30:
            return first_term
        if ((1 - p) * b * mp.beta(a, b)) ** (1 / b) * (a + 1) < 1e-30:
            return mp.mpf(1)
        x = min(mp.mpf(float(special.betaincinv(*map(float, (a, b, p))))), 1 - 1 / (a + 1e16))
        odds = polished(
            x / (1 - x),
            lambda r: beta_tails(a, b, r / (1 + r)),
            lambda r: beta_density(a, b, r / (1 + r)),
            p,
            1 - p,
        )
        return odds / (1 + odds)


SHAPES = "1e-20 < a < 1e20"
INVERTIBLE = either(spread(0.02, 1e3), spread(0.02, 1e12))

CLAIMS = [
    Claim("gammainc", SHAPES, around_the_gamma_peak, lambda a, x: gamma_tails(a, x)[0], 2e-14, 64, count=40),
    Claim("gammaincc", SHAPES, around_the_gamma_peak, lambda a, x: gamma_tails(a, x)[1],
          2e-14, 100, count=40),
    Claim("gammaincinv", SHAPES, each(SHAPE, PROBABILITY), lambda a, p: gamma_quantile(a, p, 1 - p),
          1e-13, 200, count=20),
    Claim("gammainccinv", SHAPES, each(SHAPE, PROBABILITY), lambda a, q: gamma_quantile(a, 1 - q, q),
          1e-13, 200, count=20),
    Claim("betainc", "1e-20 < a, b < 1e20", around_the_beta_peak, lambda *x: beta_tails(*x)[0],
          3e-14, 200, count=40),
    Claim("betaincinv", "0.02 < a, b < 1e12", each(INVERTIBLE, INVERTIBLE, PROBABILITY), beta_quantile,
          1e-13, 400, count=20),
]  # fmt: skip
