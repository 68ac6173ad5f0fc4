import cmath
import operator

import mpmath
import numpy as np
import pytest

from numr.scalar import elementary, functions
from tests.support.numbers import assert_same, edge_values, pairs, worst_ulps
from tests.support.numpy_lanes import evaluate

pytestmark = pytest.mark.parametrize("dtype", ["complex64", "complex128"])
COUNT = 600


def compute(name, z):
    return evaluate(getattr(functions, name, None) or getattr(elementary, name), z)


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


@pytest.mark.parametrize("name", ["exp", "expm1", "sin", "cos", "sinh", "cosh", "tan", "tanh"])
def test_exponentials_up_to_overflow(dtype, name):
    rng, edge = np.random.default_rng(4), np.log(float(np.finfo(dtype).max))
    growth = np.concatenate(
        [rng.uniform(*span, COUNT // 3) for span in ((-3, 3), (-edge, edge), (edge, edge + 1))]
    )
    turn = rng.uniform(-10, 10, growth.size)
    z = (turn + 1j * growth if name in ("sin", "cos", "tan") else growth + 1j * turn).astype(dtype)
    assert worst_ulps(compute(name, z), getattr(mpmath, name), z) < (5 if name.startswith("tan") else 4)


@pytest.mark.parametrize("name", ["exp", "sinh", "cosh"])
def test_a_tiny_angle_keeps_its_part_finite(dtype, name):
    info = np.finfo(dtype)
    z = np.array([complex(2.03 * np.log(float(info.max)), float(info.smallest_subnormal))], dtype)
    assert worst_ulps(compute(name, z).imag, lambda z: getattr(mpmath, name)(z).imag, z) < 4


OTHERS = {
    "exp2": lambda z: 2**z,
    "expm1": mpmath.expm1,
    "log1p": mpmath.log1p,
    "log2": lambda z: mpmath.log(z, 2),
    "log10": mpmath.log10,
    "rsqrt": lambda z: 1 / mpmath.sqrt(z),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_bases_and_shifted_functions_near_zero(dtype, name):
    rng = np.random.default_rng(7)
    sizes = np.concatenate([2.0 ** rng.uniform(-70, 0, COUNT // 2), rng.uniform(0, 1.5, COUNT // 2)])
    z = (sizes * np.exp(1j * rng.uniform(-np.pi, np.pi, COUNT))).astype(dtype)
    assert worst_ulps(compute(name, z), OTHERS[name], z) < 5


@pytest.mark.parametrize("reach", [1e-30, 0.1, 4])
def test_sinc_carries_only_the_rounding_of_its_growth(dtype, reach):
    real, imag = np.random.default_rng(7).uniform(-reach, reach, (2, COUNT // 6))
    z = (10 * real + 1j * imag).astype(dtype)
    assert worst_ulps(compute("sinc", z), mpmath.sincpi, z) < 6 + 4 * reach


INVERSES = ["asin", "acos", "atan", "asinh", "acosh", "atanh"]


@pytest.mark.parametrize("name", INVERSES)
def test_each_part_of_an_inverse_is_accurate_at_every_scale_and_beside_the_branch_points(dtype, name):
    rng, info, count = np.random.default_rng(8), np.finfo(dtype), 30
    offsets = 2.0 ** rng.uniform(-info.nmant, 1, 2 * count) * np.exp(1j * rng.uniform(-3, 3, 2 * count))
    beside = [rng.choice([1, -1, 1j, -1j], 2 * count) + offsets, [1 + 1j * info.tiny, info.tiny + 1j]]
    extremes = [*rng.choice(every_magnitude(dtype, 9), count), float(info.max) * (1 - 1j)]
    z = np.concatenate([*beside, extremes]).astype(dtype)
    with mpmath.workprec(3 * info.maxexp):
        exact = {x: getattr(mpmath, name)(x) for x in map(mpmath.mpc, z.tolist())}
    result = compute(name, z)
    assert worst_ulps(result.real, lambda x: exact[x].real, z) < 5
    assert worst_ulps(result.imag, lambda x: exact[x].imag, z) < 5


def test_log_keeps_its_real_part_near_the_unit_circle(dtype):
    rng = np.random.default_rng(5)
    z = (np.exp(1j * rng.uniform(-3, 3, COUNT)) * (1 + rng.normal(0, 1e-4, COUNT))).astype(dtype)
    assert worst_ulps(evaluate(functions.log, z).real, lambda z: mpmath.log(z).real, z) < 3


@pytest.mark.parametrize(
    "name",
    [
        "absolute",
        "sqrt",
        "exp",
        "exp2",
        "log",
        "log2",
        "log10",
        "sin",
        "cos",
        "tan",
        "sinh",
        "cosh",
        "tanh",
        *INVERSES,
    ],
)
def test_special_values_and_branch_cuts(dtype, name):
    z = edge_values(dtype)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(z)
    actual = compute(name, z)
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
