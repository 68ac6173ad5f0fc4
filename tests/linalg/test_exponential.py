"""`expm` by its three routes: one matrix, one in each lane, and composed."""

import cmath
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import scipy.linalg
from numpy.polynomial import polynomial

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.linalg.exponential import EXPM
from numr.scalar.matrix_exponential import POWERS, SCHEMES
from tests.support.matrices import DTYPES, gaussian, wide
from tests.support.matrix_functions import assert_as_accurate, error, jordan, precisely, rotated

ROUTES = {
    "alone": lambda a: np.asarray(nr.linalg.expm(a)),
    "lanes": lambda a: np.asarray(nr.linalg.expm(np.stack([a] * 11)))[9],
    "composed": lambda a: np.asarray(EXPM.composed("expm", nr.asarray(a))),
}
routes = pytest.mark.parametrize("expm", ROUTES.values(), ids=ROUTES)


def hard_matrices():
    rng = np.random.default_rng(0)
    rates = 10.0 ** rng.uniform(-4, 5, (5, 5))
    block = rng.standard_normal((6, 6))
    block[:3, 3:], block[3:, :3] = 1e9 * block[:3, 3:], 0
    skew, grades = rng.standard_normal((5, 5)), 10.0 ** np.arange(0, 10, 2)
    return {
        "hump": [[-49, 24], [-64, 31]],
        "Ward": [[-131, 19, 18], [-390, 56, 54], [-387, 57, 52]],
        "nearly an involution": [[1 - 1e4, 1e4], [2 - 1e4, 1e4 - 1]],
        "rotated overscaling": rotated([[1, 1e3], [0, -1]]),
        "rotated Jordan": rotated(-3 * jordan(6, 2)),
        "far from normal": rotated(np.triu(30 * rng.standard_normal((5, 5)), 1) - np.diag(range(5))),
        "stiff chain": rates - np.diag(rates.sum(1)),
        "block triangle": block,
        "badly scaled": rng.standard_normal((5, 5)) * grades / grades[:, None],
        "fast rotation": 300 * (skew - skew.T),
        "decaying": rng.standard_normal((4, 4)) - 100 * np.eye(4),
        "growing": 40 * rng.random((4, 4)),
        "stiff triangle": np.triu(1e3 * rng.standard_normal((5, 5)), 1) - np.diag(grades),
        "complex": 20 * gaussian(rng, (4, 4), "complex128"),
        "small": 1e-3 * rng.standard_normal((4, 4)),
    }


@routes
def test_is_as_accurate_as_scipy(expm):
    ours, theirs = {}, {}
    for name, a in hard_matrices().items():
        a = np.asarray(a) * 1.0
        exact = precisely(mpmath.expm, a)
        ours[name], theirs[name] = error(expm(a), exact), error(scipy.linalg.expm(a), exact)
    assert_as_accurate(ours, theirs, scatter=8)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_terms_of_the_polynomial_do_not_cancel(dtype):
    """exp(c I + s J) is a scaled rotation. Its condition number is about |c| + |s|."""
    for c, s in [(-1.4, 0.1), (-5, 1), (-60, 0.5), (0, 1.4), (0, 3), (-20, 20), (0, 500)]:
        z = complex(c, s)
        a, w = np.array([[c, -s], [s, c]], dtype), cmath.exp(complex(*np.array([c, s], dtype)))
        for expm in ROUTES.values():
            assert error(expm(a), [[w.real, -w.imag], [w.imag, w.real]]) < 4 * abs(z), z


@pytest.mark.parametrize("scheme", SCHEMES, ids=lambda scheme: str(scheme.degree))
def test_each_scheme_is_the_taylor_polynomial_and_reaches_as_far_as_it_says(scheme):
    def expanded(row):
        terms = dict(zip(POWERS, row, strict=False))
        return np.array([Fraction(terms.get(power, 0)) for power in range(7)])

    p, q, r, s, rest = map(expanded, scheme.rows)
    w, add = polynomial.polymul(p, q), polynomial.polyadd
    total = add(add(rest, Fraction(scheme.k) * w), polynomial.polymul(add(w, r), add(w, s)))
    assert len(total) == scheme.degree + 1
    assert total[1] == 1
    assert max(abs(c * math.factorial(k) - 1) for k, c in enumerate(total) if k) < 1e-15
    for size, reach in scheme.reach.items():
        assert reach**scheme.degree / math.factorial(scheme.degree + 1) < np.finfo(f"f{size}").eps / 2


@pytest.mark.parametrize("dtype", DTYPES)
def test_agrees_with_scipy_at_every_size_and_scale(dtype, blocks):
    rng = np.random.default_rng(1)
    for order in (1, 2, 3, 5, 10, 17, 50, 131):
        for scale in (1e-3, 0.03, 0.3, 1, 5):
            a = gaussian(rng, (order, order), dtype) * (scale / order**0.5)
            for matrix in (a, np.triu(a), np.tril(a), a[::-1, ::-1].T):
                ours = nr.linalg.expm(matrix)
                assert ours.dtype == dtype
                assert error(ours, scipy.linalg.expm(wide(matrix))) < 40 * max(scale, 1) ** 2, (order, scale)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_lane_has_its_own_squarings_and_ignores_its_neighbours(dtype):
    rng = np.random.default_rng(2)
    for order in (1, 2, 3, 4, 7):
        a = gaussian(rng, (37, order, order), dtype) * np.geomspace(1e-4, 6, 37, dtype=dtype)[:, None, None]
        a[::5], a[1::7], a[20, 0, -1] = np.triu(a[::5]), np.tril(a[1::7]), np.nan
        ours, shuffle = np.asarray(nr.linalg.expm(a)), rng.permutation(37)
        np.testing.assert_array_equal(nr.linalg.expm(a[shuffle]), ours[shuffle])
        assert np.isnan(ours[20]).all()
        assert max(error(ours[at], np.asarray(nr.linalg.expm(a[at]))) for at in range(37) if at != 20) < 60


def test_the_composed_form_agrees_with_the_driver():
    a = gaussian(np.random.default_rng(3), (2, 3, 33, 33), "complex64") / 4
    a[0, 0], a[0, 1], a[1, 0] = np.triu(a[0, 0]), np.tril(a[0, 1]), a[1, 0] / 100
    with nr.tally() as counts:
        composed = nr.linalg.expm(nr.asarray(a, device="pretend"))
    assert not counts.handovers
    pairs = (np.asarray(x).reshape(6, 33, 33) for x in (composed.to_device("cpu"), nr.linalg.expm(a)))
    assert max(map(error, *pairs)) < 20


@routes
@pytest.mark.parametrize(
    ("a", "b", "d"),
    [(-200, 5000, -5000), (0.5, 1e12, -1.5), (1, 1e200, 1 + 1e-9), (-800, 1e300, -801), (9j, 1, -2)],
)
def test_a_triangle_is_exact_in_every_element(expm, a, b, d):
    with mpmath.workdps(60):
        first, last = mpmath.exp(a), mpmath.exp(d)
        exact = np.array([[first, b * (first - last) / (mpmath.mpmathify(a) - d)], [0, last]], complex)
    triangle = np.array([[a, b], [0.0, d]])
    np.testing.assert_allclose(expm(triangle), exact, rtol=1e-15)
    np.testing.assert_allclose(expm(triangle.T), exact.T, rtol=1e-15)


@routes
def test_a_slow_block_survives_the_squarings_that_a_fast_one_needs(expm):
    slow = np.array([[-0.3, 0.2], [0.1, -0.4]])
    both = scipy.linalg.block_diag(slow, 1e15 * slow)
    assert error(expm(both)[:2, :2], precisely(mpmath.expm, slow)) < 8


@routes
@pytest.mark.parametrize("dtype", DTYPES)
def test_huge_elements_that_multiply_tiny_ones(expm, dtype):
    """The exponential of D A D⁻¹ is D exp(A) D⁻¹."""
    information, full = np.finfo(dtype), gaussian(np.random.default_rng(0), (5, 5), dtype)
    cycle = full * np.roll(np.eye(5, dtype=bool), 1, axis=1)
    for plain in (full[:2, :2], full, np.triu(full), cycle):
        for share in np.linspace(0.3, 0.93, 8):
            for places in (np.linspace(0, 1, 5), np.linspace(1, 0, 5), np.array([0, 1, 0, 0.5, 1])):
                scales = 2.0 ** np.round(share * information.maxexp * places[: len(plain)])
                ratios = scales[:, None] / scales
                result, exact = expm((plain * ratios).astype(dtype)), scipy.linalg.expm(wide(plain))
                assert abs(result / ratios - exact).max() < 40 * information.eps * abs(exact).max()


@routes
def test_extremes(expm):
    np.testing.assert_array_equal(expm(np.zeros((3, 3))), np.eye(3))
    np.testing.assert_array_equal(expm(np.diag([3000.0, 0, -3000])), np.diag([np.inf, 1, 0]))
    np.testing.assert_array_equal(expm(np.array([[-1.7e308, 1e308], [1e307, -1.7e308]])), np.zeros((2, 2)))
    np.testing.assert_allclose(expm(np.full((2, 2), 1e-300)), [[1, 1e-300], [1e-300, 1]], rtol=1e-15)
    assert not np.isfinite(expm(np.full((2, 2), 1e30))).any()
    for bad in (np.nan, np.inf):
        assert np.isnan(expm(np.array([[1, bad], [0, 1]]))).all()


def test_shapes_and_dtypes():
    for shape in [(0, 0), (3, 0, 0), (0, 3, 3)]:
        assert nr.linalg.expm(np.zeros(shape)).shape == shape
    assert nr.linalg.expm([[1, 2], [3, 4]]).dtype == "float64"
    assert nr.linalg.expm(np.eye(2, dtype="float16")).dtype == "float32"
    with pytest.raises(nr.linalg.LinAlgError, match="expm: the matrix must be square"):
        nr.linalg.expm(np.ones((2, 3)))
