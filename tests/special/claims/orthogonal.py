"""The exact values come from hypergeometric series, in enough precision for their cancellation."""

import mpmath as mp
import numpy as np

from tests.support.claims import Claim, each, either, less_than_one, uniform, whole

DEGREE = either(whole(0, 10), whole(0, 200))
LINE = either(uniform(-1, 1), less_than_one, uniform(-1.5, 1.5))


def jacobi(n, a, b, x):
    with mp.extradps(n):
        terms, z = [mp.binomial(n + a, n)], (1 - x) / 2
        for k in range(n):
            terms.append(terms[-1] * (k - n) * (n + a + b + 1 + k) * z / ((a + 1 + k) * (k + 1)))
        return mp.fsum(terms)


def swing(n, a, b, x):
    """Return the amplitude of the oscillation, from the polynomial and its slope."""
    if abs(x) >= 1 or n == 0:
        return 0
    return abs(jacobi(n - 1, a + 1, b + 1, x)) * mp.sqrt(1 - x * x) / 2


def associated(m, n, x, part=jacobi):
    k = abs(m)
    size = (1 - x * x) ** (k / 2) / 2**k * part(n - k, k, k, x) / mp.factorial(n)
    return size * ((-1) ** m * mp.factorial(n + m) if m > 0 else mp.factorial(n - k))


def harmonic(n, m, theta, phi, part=jacobi):
    norm = mp.sqrt((2 * n + 1) / (4 * mp.pi) * mp.factorial(n - m) / mp.factorial(n + m))
    with mp.extradps(40):
        return norm * associated(m, n, mp.cos(theta), part) * mp.expj(m * phi)


def orders(rng, count):
    n = DEGREE(rng, count)
    return rng.integers(-n, n, endpoint=True), n, either(uniform(-1, 1), less_than_one)(rng, count)


def on_the_sphere(rng, count):
    m, n, x = orders(rng, count)
    return n, m, np.arccos(x), rng.uniform(0, 2 * np.pi, count)


def hermite_swing(n, x):
    return mp.sqrt(2 * n) * abs(mp.hermite(n - 1, x)) if n else 0


def laguerre_swing(n, x):
    return mp.sqrt(x / n) * abs(mp.laguerre(n - 1, 1, x)) if n and x > 0 else 0


def _claim(name, domain, draws, exact, envelope, bound=3e-14):
    return Claim(name, f"n ≤ 200, {domain}", draws, exact, bound, 300, envelope, count=30)


PARAMETER = either(uniform(-1, 1), uniform(0, 20))
CLAIMS = [
    _claim("eval_legendre", "-1.5 < x < 1.5", each(DEGREE, LINE), mp.legendre,
           lambda n, x: swing(n, 0, 0, x)),
    _claim("eval_chebyt", "-1.5 < x < 1.5", each(DEGREE, LINE), mp.chebyt, lambda *_: 1),
    _claim("eval_chebyu", "-1.5 < x < 1.5", each(DEGREE, LINE), mp.chebyu,
           lambda n, x: min(n + 1, abs(1 - x * x + 1e-30) ** -0.5)),
    _claim("eval_hermite", "-15 < x < 15", each(DEGREE, uniform(-15, 15)), mp.hermite, hermite_swing),
    _claim("eval_laguerre", "-5 < x < 300", each(DEGREE, either(uniform(-5, 5), uniform(0, 300))),
           lambda n, x: mp.laguerre(n, 0, x), laguerre_swing),
    _claim("eval_jacobi", "-1 < α, β < 20", each(DEGREE, PARAMETER, PARAMETER, LINE), jacobi, swing, 1e-13),
    _claim("lpmv", "-1 < x < 1", orders, associated, lambda *x: associated(*x, swing)),
    _claim("sph_harm_y", "all angles", on_the_sphere, harmonic, lambda *x: harmonic(*x, swing), 1e-13),
]  # fmt: skip
