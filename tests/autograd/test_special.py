"""The derivatives of the special functions, where textbook formulas fail. mpmath is the judge."""

import math

import mpmath as mp
import numpy as np
import pytest

import numr as nr
from numr import special
from tests.support.derivatives import assert_derivatives, inexact

INF, full = math.inf, pytest.mark.full


def derivative(function, order=1):
    """Return that of an element-wise function, which may be holomorphic."""
    if order == 0:
        return function
    lower = derivative(function, order - 1)
    return lambda x: nr.jvp(lower, [x], [nr.ones(x.shape, x.dtype)])[1]


def _legendre(m, n):
    return lambda x: mp.legenp(n, m, x)


#: Our function, mpmath's, and the points.
HARD = {
    "sinc": (nr.sinc, mp.sincpi, [0, 1e-9, 0.3, 0.6, 0.9, -2.2, 1e6 + 0.25]),
    "tanh": (nr.tanh, mp.tanh, [0, 0.5, -30]),
    "digamma": (special.digamma, mp.digamma, [1e-8, 0.3, 9.9, 1e8, -0.3, -7.999, -100.25]),
    "rgamma": (special.rgamma, mp.rgamma, [0, -1, -4, 0.5, 1, 2, -2.999999, 20]),
    "complex sinc": (nr.sinc, mp.sincpi, [0j, 1e-9j, 0.3 + 0.3j, 2 - 3j]),
    "complex digamma": (special.digamma, mp.digamma, [1e-3j, 2 + 0j, 3 + 40j, -3.2 + 0.1j, -2 - 3j]),
    "complex erfcx": (special.erfcx, lambda z: mp.exp(z * z) * mp.erfc(z), [9j, 1e3 + 1e3j, -1 + 9j, 1 + 1j]),
    "asinh": (nr.asinh, mp.asinh, [0, 1e-9, -3, 1e20]),
    "asin": (nr.asin, mp.asin, [0.5, 1 - 1e-12]),
    "expit": (special.expit, lambda x: 1 / (1 + mp.exp(-x)), [0.5, 50, -50]),
    "erfcx": (special.erfcx, lambda x: mp.exp(x * x) * mp.erfc(x), [-3, 0, 3, 8.1, 1e6]),
    "log_ndtr": (special.log_ndtr, lambda x: mp.log(mp.ncdf(x)), [-300, -50, -3, 0, 10]),
    "betaln": (lambda x: special.betaln(x, 0.5), lambda x: mp.log(mp.beta(x, 0.5)), [0.1, 9, 11, 1e12]),
    "j1": (special.j1, lambda x: mp.besselj(1, x), [0, 1e-9, 0.99, -1.01, 30]),
    "i1": (special.i1, lambda x: mp.besseli(1, x), [0, 1e-9, 0.99, -1.01, 30]),
    "i1e": (special.i1e, lambda x: mp.besseli(1, x) * mp.exp(-abs(x)), [1e-9, -0.99, 1.01, 5]),
    "jv": (lambda x: special.jv(2, x), lambda x: mp.besselj(2, x), [0, -1, 30]),
    "ellipk": (special.ellipk, mp.ellipk, [0, 1e-9, -0.124, 0.126, -50, 1 - 1e-9]),
    "ellipe": (special.ellipe, mp.ellipe, [0, 1e-9, -0.124, 0.126, -50, 1 - 1e-9]),
    "ellipkinc": (lambda m: special.ellipkinc(4, m), lambda m: mp.ellipf(4, m), [0, 1e-9, 0.124, -3, 0.9]),
    "ellipeinc": (lambda m: special.ellipeinc(4, m), lambda m: mp.ellipe(4, m), [0, 1e-9, 0.124, -3, 0.9]),
    "gammainc": (
        lambda x: special.gammainc(2.5, x),
        lambda x: mp.gammainc(2.5, 0, x, regularized=True),
        [1e-8, 1, 60],
    ),
    "legendre": (lambda x: special.eval_legendre(-6, x), lambda x: mp.legendre(5, x), [-1, 0, 1, 3]),
    "chebyt": (lambda x: special.eval_chebyt(-5, x), lambda x: mp.chebyt(5, x), [-1, 0, 1, 3]),
    "chebyu": (lambda x: special.eval_chebyu(-7, x), lambda x: -mp.chebyu(5, x), [-1, 0, 1, 3]),
    "laguerre": (lambda x: special.eval_laguerre(5, x), lambda x: mp.laguerre(5, 0, x), [0, -2, 30]),
    "lpmv of order 0": (lambda x: special.lpmv(0, 4, x), _legendre(0, 4), [0.3, 1, 2]),
    "lpmv of order -3": (lambda x: special.lpmv(-3, 3, x), _legendre(-3, 3), [0.3, -0.9]),
}


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[full] if at > 2 else []) for at, x in enumerate(HARD)]
)
@pytest.mark.parametrize("order", [1, 2, pytest.param(3, marks=full)])
def test_each_order_is_accurate_at_hard_points(name, order):
    ours, exact, points = HARD[name]
    x = nr.array([point + 0.0 for point in points])
    with mp.workdps(120):
        expected = np.array(
            [complex(mp.diff(exact, mp.mpmathify(p), order, h=mp.mpf(10) ** -25)) for p in points]
        )
    found = np.asarray(derivative(ours, order)(x))
    # Each further order may cancel two digits more, where a closed form meets a series.
    np.testing.assert_allclose(found, expected, rtol=1e-15 * 100.0**order, atol=1e-45)


@full
@pytest.mark.parametrize("name", ["legendre", "chebyt", "chebyu", "hermite", "laguerre"])
def test_polynomials_of_every_low_degree(name):
    n = nr.arange(0 if name == "hermite" else -4, 5)[:, None]
    assert_derivatives(lambda x: [getattr(special, f"eval_{name}")(n, x)], [nr.array([-1.0, 0.2, 1.0])])


@full
def test_harmonics_of_every_order():
    m, angles = nr.arange(-4, 5)[:, None], nr.array([-2.0, 0.3, 4.0])
    assert_derivatives(lambda *x: [special.sph_harm_y(3, m, *x)], [angles, angles + 1])
    assert_derivatives(lambda x: [special.lpmv(m[1:], 3, x)], [angles / 5])


@full
def test_densities_at_their_ends_and_for_large_shapes():
    shapes = nr.array([0.5, 1, 2])
    assert derivative(lambda x: special.gammainc(shapes, x))(nr.zeros(3)).tolist() == [INF, 1, 0]
    assert derivative(lambda x: special.betainc(3, shapes, x))(nr.ones(3)).tolist() == [INF, 3, 0]
    with mp.workdps(50):
        n = mp.mpf(10) ** 12
        expected = [mp.exp((n - 1) * mp.log(n) - n - mp.loggamma(n)), 4 ** (1 - n) / mp.beta(n, n)]
    found = nr.grad(lambda x: special.gammainc(1e12, x))(1e12), nr.grad(special.betainc, 2)(1e12, 1e12, 0.5)
    np.testing.assert_allclose(list(map(float, found)), list(map(float, expected)), rtol=1e-13)


@pytest.mark.parametrize(
    ("function", "what"),
    [
        (lambda a: special.gammainc(a, 1.0), "gammainc has no derivative with respect to a shape parameter"),
        pytest.param(
            lambda v: special.jv(v, 1.0), "jv has no derivative with respect to its order", marks=full
        ),
    ],
)
def test_an_order_or_a_shape_is_refused(function, what):
    with pytest.raises(NotImplementedError, match=f"^{what}.*stop_gradient"):
        nr.grad(function)(2.0)


def test_sums_of_huge_or_absent_exponentials():
    x = nr.array([[1e300, 1e300, -INF], [0, -INF, -INF], [-INF, -INF, -INF]])
    found = nr.grad(lambda x: special.logsumexp(x, axis=1).sum())(x)
    assert found.tolist() == [[0.5, 0.5, 0], [1, 0, 0], [0, 0, 0]]
    assert nr.grad(lambda x: special.softmax(x)[0])(x[0]).tolist() == [0.25, -0.25, 0]
    assert nr.grad(lambda x: special.log_softmax(x)[0])(x[0]).tolist() == [0.5, -0.5, 0]


@pytest.mark.parametrize("sign", [1, pytest.param(-1, marks=full)])
def test_a_weight_of_zero_has_a_slope(sign):
    def function(a, b):
        return inexact(special.logsumexp(a, axis=1, b=b, return_sign=sign < 0))

    assert_derivatives(function, [nr.array([0.5, 3, -1]), sign * nr.array([[1.0, 0, 2], [3, 1, -1]])])
