import cmath
import operator

import mpmath
import numpy as np
import pytest

from numr.scalar import functions
from tests.support.numbers import assert_same, edge_values, pairs, worst_ulps
from tests.support.numpy_lanes import evaluate

pytestmark = pytest.mark.parametrize("dtype", ["complex64", "complex128"])
COUNT = 600


def every_magnitude(dtype, seed):
    """Return numbers of all angles, a third each near underflow, near overflow and in between."""
    rng, info = np.random.default_rng(seed), np.finfo(dtype)
    low, high = info.minexp - info.nmant + 2, info.maxexp - 0.01
    exponents = [rng.uniform(*span, COUNT) for span in ((low, low + 60), (low, high), (high - 3, high))]
    sizes = 2.0 ** rng.permutation(np.concatenate(exponents))
    angles = rng.uniform(-np.pi, np.pi, sizes.size)
    return (sizes * np.cos(angles) + 1j * (sizes * np.sin(angles))).astype(dtype)


@pytest.mark.parametrize(("name", "exact"), [("absolute", abs), ("sqrt", mpmath.sqrt), ("log", mpmath.log)])
def test_no_needless_overflow_or_underflow(dtype, name, exact):
    z = every_magnitude(dtype, 0)
    assert worst_ulps(evaluate(getattr(functions, name), z), exact, z) < 2


def test_division_over_the_whole_range(dtype):
    a, b = every_magnitude(dtype, 1), every_magnitude(dtype, 2)
    assert worst_ulps(evaluate(functions.divide, a, b), operator.truediv, a, b) < 3


def test_division_by_zero_and_infinity_is_numpys(dtype):
    a, b = pairs(edge_values(dtype), np.array([0, -0.0, np.inf, complex(1, -np.inf)], dtype))
    with np.errstate(all="ignore"):
        expected = a / b
    np.testing.assert_array_equal(
        evaluate(functions.divide, a, b).view(a.real.dtype), expected.view(a.real.dtype)
    )


def test_a_number_times_its_conjugate_is_real(dtype):
    z = np.random.default_rng(3).normal(size=(50, 2)).view(complex).astype(dtype)
    product = evaluate(functions.multiply, z, z.conj())
    assert not product.imag.any()
    np.testing.assert_allclose(product.real, abs(z) ** 2, rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("name", ["exp", "sin", "cos"])
def test_exponentials_up_to_overflow(dtype, name):
    rng, edge = np.random.default_rng(4), np.log(float(np.finfo(dtype).max))
    growth = np.concatenate(
        [rng.uniform(*span, COUNT) for span in ((-3, 3), (-edge, edge), (edge, edge + 1))]
    )
    turn = rng.uniform(-10, 10, growth.size)
    z = (growth + 1j * turn if name == "exp" else turn + 1j * growth).astype(dtype)
    assert worst_ulps(evaluate(getattr(functions, name), z), getattr(mpmath, name), z) < 4


def test_log_keeps_its_real_part_near_the_unit_circle(dtype):
    rng = np.random.default_rng(5)
    z = (np.exp(1j * rng.uniform(-3, 3, COUNT)) * (1 + rng.normal(0, 1e-4, COUNT))).astype(dtype)
    assert worst_ulps(evaluate(functions.log, z).real, lambda z: mpmath.log(z).real, z) < 3


@pytest.mark.parametrize("name", ["absolute", "sqrt", "exp", "log", "sin", "cos"])
def test_special_values_and_branch_cuts(dtype, name):
    z = edge_values(dtype)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(z)
    actual = evaluate(getattr(functions, name), z)
    for value, got, wanted in zip(z.tolist(), actual, expected, strict=True):
        parts = [np.array([x.real, x.imag]) for x in (got, wanted)]
        if cmath.isnan(wanted) or (np.isinf(value) and not wanted):
            parts = [abs(x) for x in parts]  # C leaves these signs open
        np.testing.assert_allclose(*parts, rtol=4 * np.finfo(dtype).eps, err_msg=str(value))
        assert (np.signbit(parts[0]) == np.signbit(parts[1])).all(), value


def test_powers(dtype):
    rng = np.random.default_rng(6)
    z, w = rng.normal(size=(2, COUNT, 2)).view(complex).astype(dtype)[..., 0]
    w[::2] = rng.integers(-9, 10, COUNT // 2)
    assert worst_ulps(evaluate(functions.power, z, w), mpmath.power, z, w) < 24

    z, w, exact = np.array([(1j, 2, -1), (1 + 1j, 8, 16), (2j, -1, -0.5j), (0, 0, 1), (0, 2.5, 0)], dtype).T
    np.testing.assert_array_equal(evaluate(functions.power, z, w), exact)
    zero = np.zeros(1, dtype)
    assert_same(evaluate(functions.power, zero, zero - 1), zero + complex(np.nan, np.nan))
