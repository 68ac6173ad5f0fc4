"""Poles, ends of domains, infinities, NaN, and the extremes of the floats."""

import itertools
import math
from math import inf, nan

import mpmath as mp
import numpy as np
import pytest
import scipy.special

import numr as nr
from numr import special
from tests.support.claims import either, less_than_one, spread, uniform

LINE = [
    -inf,
    -1e308,
    -200.5,
    -30,
    -2,
    -1.5,
    -1,
    -1e-300,
    -0.0,
    0,
    1e-300,
    0.5,
    1,
    2,
    3,
    200,
    1e20,
    1.7e308,
    inf,
    nan,
]
SHAPES = [-inf, -1.5, 0, 0.5, 1, 2, inf, nan]
UNARY = "erf erfc erfcx erfinv erfcinv ndtr log_ndtr ndtri expit logit entr gamma rgamma gammaln digamma"


def assert_like_scipy(name, *axes):
    grid = [np.array(x) for x in zip(*itertools.product(*axes), strict=True)]
    with np.errstate(all="ignore"):
        expected = getattr(scipy.special, name)(*grid)
    np.testing.assert_allclose(np.asarray(getattr(special, name)(*grid)), expected, rtol=1e-12, atol=0)


@pytest.mark.parametrize("name", UNARY.split())
def test_one_argument(name):
    assert_like_scipy(name, LINE)


@pytest.mark.parametrize("name", ["xlogy", "gammainc", "gammaincc"])
def test_two_arguments(name):
    assert_like_scipy(name, [*SHAPES, 1e300], [*SHAPES, 1e300])


@pytest.mark.parametrize("name", ["gammaincinv", "gammainccinv"])
def test_the_ends_of_the_gamma_quantiles(name):
    assert_like_scipy(name, SHAPES[3:], SHAPES)
    assert_like_scipy(name, SHAPES[:3], [0, 0.5, 1])


def test_the_ends_of_the_beta_distribution():
    assert_like_scipy("betainc", SHAPES, SHAPES, SHAPES)
    assert_like_scipy("betaincinv", [-1, 0, 0.5, 2, nan], [-1, 0, 0.5, 2, nan], SHAPES)


@pytest.mark.parametrize("name", ["beta", "betaln"])
def test_the_poles_and_zeros_of_beta(name):
    assert_like_scipy(name, [-inf, -3, -1.5, -0.5, 0, 0.5, 2, 3, inf], [-2.5, 0.5, 1, 2, 4])
    assert np.isnan(np.asarray(getattr(special, name)([nan, 0, inf], [0, nan, nan]))).all()


def test_zeros_keep_their_sign():
    for function in (special.erf, special.erfinv, special.rgamma, special.gamma):
        assert nr.signbit(function([-0.0, 0.0])).tolist() == [True, False]
    assert nr.signbit(special.gamma([-200.5, -201.5])).tolist() == [True, False]


def test_exact_values_are_exact():
    assert special.gamma(nr.arange(1, 172)).tolist() == [float(math.factorial(n)) for n in range(171)]
    assert special.rgamma([1, 2, 3]).tolist() == [1, 1, 0.5]
    assert special.gammaln([1, 2]).tolist() == [0, 0]
    assert (special.erfc(0), special.erfcx(0), special.ndtr(0), special.betaln(1, 1)) == (1, 1, 0.5, 0)
    assert special.betaincinv([1e-300, 3], [1e-300, 3], 0.5).tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("erfc", [27], 5.23705e-319),
        ("erfcinv", [5e-324], 27.2132932),
        ("erfcx", [1e308], 5.64189584e-309),
        ("gamma", [-175.5], 2.10747e-319),
        ("rgamma", [172], 8.0579004e-310),
        ("gammaln", [5e-324], 744.440072),
        ("expit", [-730], 9.226315e-318),
        ("beta", [1e308, 1e308], 0),
        ("gammainc", [1e308, 1e308], 0.5),
        ("gammaincc", [1e-300, 1], 2.19383934e-301),
        ("betainc", [2, 1e300, 1e-300], 0.264241118),
        ("betainc", [1e300, 1e300, 0.5], 0.5),
        ("betaincinv", [2, 1e300, 0.5], 1.67834699e-300),
    ],
)
def test_the_ends_of_the_range(name, arguments, expected):
    assert float(getattr(special, name)(*arguments)) == pytest.approx(expected, rel=1e-8, abs=1e-323)


@pytest.mark.parametrize("name", ["gammainc", "gammaincc", "betainc"])
def test_an_inverse_brackets_its_probability_at_every_scale(name):
    rng, count = np.random.default_rng(0), 20_000
    shape = either(spread(1e-300, 1e300), spread(1e-20, 1e20), spread(1e-3, 1e4))
    shapes = [shape(rng, count) for _ in range(1 + (name == "betainc"))]
    p = either(uniform(0, 1), spread(1e-300, 1), less_than_one)(rng, count)
    x = np.asarray(getattr(special, name + "inv")(*shapes, p))
    is_answered = (sum(shapes) > 1e-7) | ~np.isnan(x)
    beside = np.clip([x * (1 - 2e-14) - 1e-323, x * (1 + 2e-14) + 1e-323], 0, 1 if name == "betainc" else inf)
    below, above = np.sort(np.asarray(getattr(special, name)(*shapes, beside)), axis=0)
    assert ((below <= p * (1 + 5e-14)) & (above >= p * (1 - 5e-14)))[is_answered].all()


def test_what_cannot_be_accurate_is_nan():
    assert nr.isnan(special.betaincinv(1e-20, 2e-20, 2 / 3))
    assert nr.isnan(special.gamma(413 + 2000j))
    assert nr.isnan(special.eval_legendre([2.5, 1e7, inf, nan], 0.3)).all()


@pytest.mark.parametrize("name", ["erf", "erfc", "erfcx", "gamma", "digamma"])
def test_the_axes_of_the_complex_plane(name):
    assert_like_scipy(name, [0, 0.5, -2, 3, 0.5j, -3j, 2 + 1e-300j, -40 + 1j, 40 - 1j, complex(nan, 1)])


def test_erf_is_imaginary_on_the_imaginary_axis():
    assert special.erf([0.5j, 3j, -30j]).real.tolist() == [0, 0, 0]
    assert special.erfc([0.5j, 3j, -30j]).real.tolist() == [1, 1, 1]


@pytest.mark.parametrize("name", ["legendre", "chebyt", "chebyu", "hermite", "laguerre"])
def test_low_and_negative_degrees(name):
    assert_like_scipy(f"eval_{name}", range(-3, 6), [-2, -1, -1e-3, 0.3, 1, 7])


def test_a_polynomial_overflows_to_the_right_side():
    for function in (special.eval_legendre, special.eval_chebyt, special.eval_hermite):
        assert function([[4], [5]], [-inf, -1e200, 1e200]).tolist() == [[inf] * 3, [-inf, -inf, inf]]
    assert special.eval_laguerre([4, 5], 1e200).tolist() == [inf, -inf]
    assert special.eval_hermite([400, 402], 0).tolist() == [inf, -inf]


def test_jacobi_parameters_at_which_the_recurrence_fails():
    found = special.eval_jacobi([2, 2, 5], [-1, 0, -3], [-1, -2, 0.5], [0.5, 0.3, 2])
    np.testing.assert_allclose(np.asarray(found), [-0.1875, 0.4225, 5.8370361328125], rtol=1e-14)


@pytest.mark.parametrize(
    "point",
    [(60, -14.25, -19.5, -0.16), (107, -12, -19, -0.77), (90, 3.5, -7.25, 0.3), (2, 1e110, 0, 0.5)],
)
def test_jacobi_outside_the_classical_parameters_keeps_its_digits(point):
    n, *rest = point
    with mp.workdps(200):
        a, b, x = map(mp.mpf, rest)
        exact = mp.fsum(
            mp.binomial(n + a, k) * mp.binomial(n + b, n - k) * (x - 1) ** (n - k) * (x + 1) ** k
            for k in range(n + 1)
        )
    assert float(special.eval_jacobi(*point)) == pytest.approx(float(exact / 2**n), rel=1e-13, abs=0)


def test_a_constant_polynomial_passes_on_nan():
    found = special.eval_hermite(0, nan), special.eval_laguerre(0, nan), special.eval_jacobi(0, nan, 1, 0.5)
    assert all(math.isnan(x) for x in found)


def test_orders_at_and_beyond_the_degree():
    assert_like_scipy("lpmv", [-3, -1, 0, 0.5, 1, 3], [-3, 0, 1, 3], [-1, -0.3, 1, 2, nan])
    assert_like_scipy("sph_harm_y", [-1, 0, 1, 3], [-2, 0, 1, 4], [0, 1, -1, 4], [0, 1])


def test_harmonics_of_high_degree_add_up():
    found = special.sph_harm_y(3000, nr.arange(-3000, 3001), 0.4, 1.0)
    assert float(nr.sum(abs(found) ** 2)) == pytest.approx(6001 / (4 * math.pi), rel=1e-12)


@pytest.mark.parametrize(("dtype", "low", "high"), [("float32", 1e4, 1e16), ("float64", 1e16, 1e36)])
def test_an_inverse_settles_where_one_rounding_of_the_point_moves_the_probability(dtype, low, high):
    rng, count = np.random.default_rng(0), 50_000
    a = spread(low, high)(rng, count)
    a, b, p = (x.astype(dtype) for x in (a, a * rng.uniform(0.3, 3, count), rng.uniform(1e-3, 0.999, count)))
    np.testing.assert_allclose(np.asarray(special.betaincinv(a, b, p)), a / (a + b), rtol=9 / low**0.5)
    np.testing.assert_allclose(np.asarray(special.gammaincinv(a, p)), a, rtol=9 / low**0.5)
