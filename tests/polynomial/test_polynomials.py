import math

import numpy as np
import numpy.polynomial.polynomial as peer
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import numr as nr
from numr import polynomial

RNG = np.random.default_rng(0)
X, Y, W = RNG.uniform(-1, 2, 40), RNG.normal(size=(40, 3)), RNG.uniform(1, 2, 40)
CUBE = RNG.normal(size=(5, 4, 3))


def same(ours, expected, tolerance=1e-12):
    if isinstance(expected, tuple | list):
        for pair in zip(ours, expected, strict=True):
            same(*pair, tolerance)
    else:
        assert np.shape(ours) == np.shape(expected)
        assert_allclose(ours, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("terms", [0, 1, 2, 9, 10, 40])
def test_the_cpus_loop_and_the_composed_form_are_horners_rule(terms):
    p = RNG.normal(size=terms)
    for count in (0, 1, 7, 65, 7000):
        x = RNG.uniform(-1, 1, 2 * count)[::2]
        same(nr.polyval(p, x), np.polyval(p, x))
        assert_array_equal(nr.polyval(p, x.copy()), nr.polyval(p, x))
    same(nr.polyval(p, (Y + 1j) / 5), np.polyval(p, (Y + 1j) / 5))
    same(nr.polyval(p, 0.5), np.polyval(p, 0.5))


def test_several_polynomials():
    for x in (0.5, 2j, [1, 2], Y[:2]):
        same(polynomial.polyval(x, CUBE), peer.polyval(x, CUBE))
    same(polynomial.polyval(Y[0], CUBE, tensor=False), peer.polyval(Y[0], CUBE, tensor=False))
    same(polynomial.polyval(X, 3), peer.polyval(X, 3))
    same(nr.polyval(CUBE, Y[0]), np.polyval(CUBE, Y[0]))
    assert nr.polyval([1, 0, -1], [-np.inf]).tolist() == [np.inf]
    assert isinstance(np.polyval([1, 2], nr.ones(2)), nr.Array)


@pytest.mark.parametrize("y", [Y[:, 0], Y, Y[:, 0] + 1j * Y[:, 1]], ids=["one", "several", "complex"])
@pytest.mark.parametrize("w", [None, W], ids=["plain", "weighted"])
def test_fits(y, w):
    for options in ({}, {"full": True}, {"cov": True}, {"cov": "unscaled"}):
        same(nr.polyfit(X, y, 4, w=w, **options), np.polyfit(X, y, 4, w=w, **options), 1e-10)
    for deg in (0, 3, [4, 0, 2], [1, 17]):
        same(polynomial.polyfit(X, y, deg, full=True, w=w), peer.polyfit(X, y, deg, full=True, w=w), 1e-10)


def test_a_badly_scaled_fit_keeps_its_rank():
    x, p = np.linspace(0, 1e6, 50), np.array([1e-30, 1e-24, 1e-18, 1e-12, 1e-6, 1])
    assert_allclose(nr.polyfit(x, np.polyval(p, x), 5), p, rtol=1e-10)
    with pytest.warns(nr.exceptions.RankWarning):
        same(nr.polyval(nr.polyfit([0, 0, 0], [1, 2, 3], 2), 0), 2.0)


def test_roots_are_always_complex():
    for p in ([1, -3, 2], [0, 0, 2, 0, 8, 0, 0], [3, 6], [5], [0, 0], [], [1j, 2, 3], RNG.normal(size=30)):
        found = nr.roots(p)
        assert found.dtype == nr.complex128
        same(np.sort(np.round(found, 9)), np.sort(np.round(np.roots(p), 9) + 0j), 1e-8)
    assert polynomial.polyroots([0, 0, -2, 1, 0]).tolist() == [0, 0, 2]
    graded = 10.0 ** np.arange(-8, 9, 2)
    assert_allclose(polynomial.polyroots(polynomial.polyfromroots(graded)), graded, rtol=1e-9)


@pytest.mark.parametrize(
    ("p", "roots"),
    [
        ([1e200, 0, -1e-200], [-1e-200, 1e-200]),
        ([1e-200, 0, -1e200, 0], [-1e200, 0, 1e200]),
        ([1e-300j, -3j, 2e300j], [1e300, 2e300]),
        ([1, -1e300, 1e-320], [0, 1e300]),
        (np.float32([1e20, 0, -1e-30]), [-1e-25, 1e-25]),
    ],
)
def test_roots_whose_product_is_out_of_range(p, roots):
    found = nr.sort(nr.roots(p))
    assert_allclose(found, roots, rtol=20 * float(nr.finfo(found.dtype).eps))


def test_the_roots_of_unity_give_their_polynomial():
    roots = np.exp(2j * np.pi * np.arange(200) / 200)
    assert_allclose(polynomial.polyfromroots(roots), [-1, *[0] * 199, 1], atol=1e-11)


def test_narrow_floats_have_powers_that_they_cannot_hold():
    assert polynomial.polyder(np.full(70001, 0.5, np.float16))[-1] == np.float16(35000)
    assert polynomial.polyint(np.full(70000, 35000, np.float16))[-1] == 0.5


@pytest.mark.parametrize("cov", [True, "unscaled"])
def test_a_fit_that_lacks_rank_has_no_covariance(cov):
    with pytest.warns(nr.exceptions.RankWarning), pytest.raises(nr.linalg.LinAlgError, match="lacks rank"):
        nr.polyfit([0, 0, 0], [1, 2, 3], 1, cov=cov)


def test_products():
    for a, b in (([1, 2, 0], [3]), ([0, 0], [1, 2]), (2, [1j, 1]), (X, Y[:7, 0])):
        same(polynomial.polymul(a, b), peer.polymul(a, b))
    binomials = np.array([float(math.comb(500, k)) for k in range(501)])
    assert_allclose(
        polynomial.polymul(binomials, binomials), [float(math.comb(1000, k)) for k in range(1001)], 1e-13
    )
    for roots in ([], [2], [1j, -1j, 3], X[:11]):
        same(polynomial.polyfromroots(roots), peer.polyfromroots(roots))


@pytest.mark.parametrize("m", [0, 1, 2, 6])
def test_derivatives_and_integrals(m):
    for c, axis in ((CUBE, 0), (CUBE, -1), ([1, 2, 3], 0), (4, 0), ([0], 0)):
        same(polynomial.polyder(c, m, 0.5, axis), peer.polyder(c, m, 0.5, axis))
        same(polynomial.polyint(c, m, axis=axis), peer.polyint(c, m, axis=axis))
        same(polynomial.polyint(c, m, [3, 1][:m], -1, 2, axis), peer.polyint(c, m, [3, 1][:m], -1, 2, axis))
    c = nr.ones(3)
    assert not nr.shares_memory(polynomial.polyder(c, m), c)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nr.polyval(2, [1]), TypeError, "vector"),
        (lambda: polynomial.polyval(2, []), ValueError, "at least one"),
        (lambda: nr.roots([[1, 2]]), ValueError, "vector"),
        (lambda: nr.roots([1, np.nan]), nr.linalg.LinAlgError, "finite"),
        (lambda: nr.roots([np.inf, 1]), nr.linalg.LinAlgError, "finite"),
        (lambda: nr.roots([1e-300, 1e300]), nr.linalg.LinAlgError, "root overflows"),
        (lambda: nr.roots([1e-300, 1e300, 1]), nr.linalg.LinAlgError, "highest overflows"),
        (lambda: polynomial.polyder([1, 2], scl=1j), TypeError, "scl is complex"),
        (lambda: polynomial.polyint([1, 2], k=1j), TypeError, "k is complex"),
        (lambda: nr.polyfit([], [], 1), TypeError, "not empty"),
        (lambda: nr.polyfit(X, Y[1:], 1), TypeError, "same length"),
        (lambda: nr.polyfit(X, Y, 1, w=[1]), TypeError, "w must"),
        (lambda: nr.polyfit(X, Y, -1), ValueError, "deg"),
        (lambda: nr.polyfit(X, Y, 10**9), ValueError, "deg"),
        (lambda: nr.polyfit([1, np.nan], [1, 2], 1), nr.linalg.LinAlgError, "finite"),
        (lambda: nr.polyfit([1, 2], [1, 2], 1, cov=True), ValueError, "more points"),
        (lambda: polynomial.polyfit(X, Y, [1.5]), TypeError, "deg"),
        (lambda: polynomial.polyder([1], -1), ValueError, "negative"),
        (lambda: polynomial.polyint([1], k=[1, 2]), ValueError, "too many"),
        (lambda: polynomial.polyint([1], lbnd=[1]), ValueError, "scalar"),
        (lambda: polynomial.polymul([[1]], [1]), ValueError, "vector"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
