"""The Bessel, Airy and elliptic functions at their edges and seams, and on a device without float64."""

import itertools
from math import inf, nan

import mpmath as mp
import numpy as np
import pytest
import scipy.special

import numr as nr
from numr import special
from tests.backend_parity import pretend  # noqa: F401  (registers the device)
from tests.special.claims import bessel as exact

LINE = [-inf, -1e4, -30, -2, -1e-300, -0.0, 0, 1e-300, 0.5, 1, 2, 8, 12, 700, 1e4, inf, nan]
ANY_ORDER = ["jv", "yv", "iv", "ive", "kv", "kve"]


def grid(*axes):
    return [np.array(x, float) for x in zip(*itertools.product(*axes), strict=True)]


def assert_like_scipy(name, *axes, rtol=2e-12):
    found, expected = (np.array(getattr(module, name)(*grid(*axes))) for module in (special, scipy.special))
    np.testing.assert_allclose(found, expected, rtol=rtol, atol=1e-295)


@pytest.mark.parametrize("name", ["j0", "j1", "y0", "y1", "i0e", "i1e", "k0", "k1", "k0e", "k1e", "fresnel"])
def test_one_argument(name):
    assert_like_scipy(name, LINE, rtol=1e-11)


@pytest.mark.parametrize("name", ["i0", "i1"])
def test_growth(name):
    assert_like_scipy(name, [x for x in LINE if not np.isinf(x)])


@pytest.mark.parametrize("name", ANY_ORDER)
def test_any_order(name):
    orders = [-60.3, -7, -2.3, -2, -1e-300, 0, 0.5, 1, 2, 49.9, 50, 61, nan]
    assert_like_scipy(name, orders, [-30, -2, 1e-3, 1, 2, 4, 28, 50, 600, nan])


def test_elliptic_integrals():
    parameters = [-1e300, -2, 0, 1e-300, 0.5, 1 - 2**-53, 1, 1 + 2**-52, inf, nan]
    for name in ("ellipk", "ellipe"):
        assert_like_scipy(name, [-inf, *parameters])
    for name in ("ellipkinc", "ellipeinc"):
        assert_like_scipy(name, [0, 1e-300, 0.5, 2, 100, inf, nan], parameters[1:])
        assert_like_scipy(name, [-inf, -100, -2, -0.5], [-2, 0, 0.5])


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("j0", ([0, 1e-9],), [1, 1]),
        ("i0", ([0, -inf, inf],), [1, inf, inf]),
        ("i1", ([-inf, inf],), [-inf, inf]),
        ("jv", ([0, 0.5, 1, -1, -0.5, -1.5, inf], 0), [1, 0, 0, 0, inf, -inf, 0]),
        ("yv", ([0, 0.5, -1, -2, -0.5, -1.5, -1.3], 0), [-inf, -inf, inf, -inf, 0, 0, inf]),
        ("iv", ([0, 0.5, -1, -0.5, -1.5], 0), [1, 0, 0, inf, -inf]),
        ("kv", ([0, -0.5, 3], 0), [inf, inf, inf]),
        ("jv", ([inf, 1e308, 1e5, 60, 1], [1, 1e300, 1, 1e-300, inf]), [0, 0, 0, 0, nan]),
        ("yv", ([inf, 1e308, 1e5, 60, 3], [1, 1e300, 1, 1e-300, 5e-324]), [-inf] * 5),
        ("iv", ([1, 1, 1e308, 1e308, 60], [inf, -inf, 1e308, 1, 1e-300]), [inf, -inf, inf, 0, 0]),
        ("kv", ([1, 2, 1e308, 1e308, 60], [inf, 1e308, 1e308, 1, 1e-300]), [0, 0, 0, inf, inf]),
        ("ive", ([1, -0.5, 1e308], [inf, inf, 1e308]), [0, 0, 0]),
        ("kve", ([1, 1e308], [inf, 1e308]), [0, inf]),
        ("airy", ([200, inf, -inf, nan],), [[0, 0, nan, nan]] * 2 + [[inf, inf, nan, nan]] * 2),
        ("ellipkinc", ([-2, np.pi / 2, 1], [1, 1, -inf]), [-inf, inf, 0]),
        ("ellipeinc", ([-1, 0, np.pi / 2], [-inf, -inf, 1]), [-inf, 0, 1]),
    ],
)  # fmt: skip
def test_limits(name, arguments, expected):
    np.testing.assert_array_equal(np.array(getattr(special, name)(*arguments)), expected)


def test_a_phase_or_exponent_too_large_to_know_gives_nan():
    assert np.isnan(np.array(special.airy(-1e12))).all()
    assert np.isnan([special.jv(1e20, 2e20), special.yv(1e20, 2e20), special.ive(1e20, 1e40)]).all()


@pytest.mark.parametrize(
    ("name", "reference", "v", "x"),
    [
        ("jv", exact.j, 0.25, 5e-324),
        ("jv", exact.j, -0.5, 5e-324),
        ("jv", exact.j, 2.5, 1.7e308),
        ("jv", exact.j, 77.5, 1.7e308),
        ("jv", exact.j, -3 + 2**-51, 1e-105),  # Y alone overflows
        ("yv", exact.y, 1e-300, 5e-324),
        ("yv", exact.y, -40.5, 1e-5),
        ("iv", exact.i, 3, 713),
        ("iv", exact.i, -3 + 2**-51, 1e-105),
        ("kv", exact.k, 0.75, 5e-324),
        ("kve", exact.scaled_k, 1e3, 1.7e308),
        ("ive", exact.scaled_i, -0.5, 1.7e308),
    ],
)
def test_the_ends_of_the_range(name, reference, v, x):
    with mp.workdps(30):
        expected = float(reference(mp.mpf(v), mp.mpf(x)))
    assert np.isfinite(expected)
    np.testing.assert_allclose(float(getattr(special, name)(v, x)), expected, rtol=1e-13)


def test_j0_and_j1_are_accurate_at_their_first_zeros():
    for n, function in enumerate((special.j0, special.j1)):
        zeros = scipy.special.jn_zeros(n, 2)
        with mp.workdps(40):
            np.testing.assert_allclose(
                np.asarray(function(zeros)), [float(mp.besselj(n, x)) for x in zeros], rtol=1e-14
            )


def test_the_wronskians_hold_across_every_seam():
    rng = np.random.default_rng(0)
    v = np.round(np.exp(rng.uniform(-3, 6, 50_000)) * 2**20) / 2**20
    x = np.where(rng.random(v.size) < 0.5, v * rng.uniform(0.3, 3, v.size), rng.uniform(v / 4, v + 40))
    j, y, i, k = (np.asarray(f([v, v + 1], x)) for f in (special.jv, special.yv, special.ive, special.kve))
    np.testing.assert_allclose((j[1] * y[0] - j[0] * y[1]) * x, 2 / np.pi, rtol=1e-13)
    np.testing.assert_allclose((i[1] * k[0] + i[0] * k[1]) * x, 1, rtol=1e-14)


@pytest.mark.parametrize("name", ANY_ORDER)
def test_a_device_without_float64(name):
    rng = np.random.default_rng(0)
    v = np.exp(rng.uniform(-3, 7, 5000)).astype(np.float32)
    x = np.where(rng.random(v.size) < 0.5, v * rng.uniform(0.6, 2, v.size), rng.uniform(0, 30, v.size))
    x = x.astype(np.float32)
    found = np.asarray(
        getattr(special, name)(*(nr.asarray(y, device="pretend") for y in (v, x))).to_device("cpu")
    )
    v, x = v.astype(float), x.astype(float)
    expected = np.asarray(getattr(special, name)(v, x))
    size = abs(expected)
    if name in ("jv", "yv"):
        size = np.where(x > v, np.asarray(nr.hypot(special.jv(v, x), special.yv(v, x))), size)
    kept = (size > 1e-37) & (size < 1e38)
    assert (abs(found[kept] - expected[kept]) / size[kept]).max() < 1e-5


@pytest.mark.parametrize(
    "name", ["j0", "k1e", "jv", "kve", "airy", "fresnel", "ellipkinc", "hyp1f1", "hyp2f1"]
)
def test_an_imaginary_part_is_refused(name):
    function = getattr(special, name)
    with pytest.raises(TypeError, match=f"{name} is not defined for .*complex"):
        function(*[1.0] * (function.nin - 1), [1j])


def test_several_results_take_outputs():
    out = nr.zeros(2)
    assert special.airy([0, 1], out=(None, None, out, None))[2] is out
    np.testing.assert_allclose(np.asarray(out), scipy.special.airy([0, 1])[2], rtol=1e-14)
