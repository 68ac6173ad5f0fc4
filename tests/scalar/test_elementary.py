import mpmath
import numpy as np
import pytest

import numr as nr
from numr.scalar import elementary, functions
from tests.support.numbers import any_floats, assert_same, edge_values, pairs, worst_ulps
from tests.support.numpy_lanes import evaluate

pytestmark = pytest.mark.parametrize("dtype", ["float32", "float64"])
COUNT = 1500


@pytest.fixture
def rng():
    return np.random.default_rng(1)


EXACT = {
    "exp2": lambda x: 2**x,
    "log2": lambda x: mpmath.log(x, 2),
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "rsqrt": lambda x: 1 / mpmath.sqrt(x),
    "sinc": mpmath.sincpi,
    "deg2rad": mpmath.radians,
    "rad2deg": mpmath.degrees,
    "logaddexp": lambda a, b: max(a, b) + mpmath.log1p(mpmath.exp(-abs(a - b))),
    "logaddexp2": lambda a, b: max(a, b) + mpmath.log1p(2 ** -abs(a - b)) / mpmath.ln2,
}


def compute(name, *inputs):
    return evaluate(elementary.sinc if name == "sinc" else getattr(nr, name)._op.function, *inputs)


def error_of(name, *inputs):
    return worst_ulps(compute(name, *inputs), EXACT.get(name) or getattr(mpmath, name), *inputs)


def every_scale(rng, dtype):
    """Return floats of all magnitudes, with many where the functions change method or overflow."""
    info, count = np.finfo(dtype), COUNT // 6
    edges = [np.log(float(info.max)), info.maxexp, np.log(float(info.tiny)), info.minexp - info.nmant / 2]
    sizes = [
        *(rng.uniform(0, reach, count) for reach in (float(info.tiny) * 2, 0.7, 1.2, 4, 50)),
        *(abs(edge) + rng.uniform(-3, 3, count // 4) for edge in edges),
        2.0 ** rng.uniform(-60, 60, count),
        1 + rng.choice([-1, 1], count) * 2.0 ** rng.uniform(-info.nmant - 1, 0, count),
        [float(info.max), float(info.smallest_subnormal)],
    ]
    x = np.concatenate([*sizes, any_floats(rng, dtype, count)])
    return (x * rng.choice([-1, 1], x.size)).astype(dtype)


DOMAINS = {
    "exp2 expm1 sinh cosh": lambda x: abs(x) < 1e6,
    "log2 log10 rsqrt": lambda x: x > 0,
    "log1p": lambda x: x > -1,
    "asin acos atanh": lambda x: abs(x) < 1,
    "acosh": lambda x: x >= 1,
    "atan tanh asinh cbrt sinc deg2rad rad2deg": np.isfinite,
}
DOMAIN_OF = {name: inside for names, inside in DOMAINS.items() for name in names.split()}


@pytest.mark.parametrize("name", DOMAIN_OF)
def test_within_two_ulps_over_the_whole_domain(dtype, rng, name):
    x = every_scale(rng, dtype)
    assert error_of(name, x[DOMAIN_OF[name](x)]) < 2


@pytest.mark.parametrize("name", ["hypot", "atan2"])
def test_functions_of_a_point_at_every_scale(dtype, rng, name):
    x = every_scale(rng, dtype)
    alike = (x * rng.uniform(-1, 1, x.size)).astype(dtype)
    y, x = np.concatenate([alike, x, rng.permutation(x)]), np.concatenate([x, alike, x])
    assert error_of(name, y[y != 0], x[y != 0]) < 2


@pytest.mark.parametrize("name", ["logaddexp", "logaddexp2"])
def test_adding_logarithms(dtype, rng, name):
    x = every_scale(rng, dtype)
    x = x[abs(x) < 1e15]
    # Nothing cancels if the greater operand is at least 0, or far below it.
    greater = np.where((x < 0) & (x > -4), 0, x)
    lesser = (greater - abs(rng.permutation(x))).astype(dtype)
    assert error_of(name, greater, lesser) < 2
    assert_same(compute(name, lesser, greater), compute(name, greater, lesser))

    a, b = rng.uniform(-2, 0, (2, COUNT)).astype(dtype)
    exact = getattr(np, name)(a.astype(np.longdouble), b.astype(np.longdouble))
    assert np.all(abs(compute(name, a, b) - exact) <= 2 * np.finfo(dtype).eps * np.maximum(-a, -b).clip(1))


def test_results_that_are_whole_or_powers_of_two_are_exact(dtype):
    info = np.finfo(dtype)
    k = np.arange(info.minexp - info.nmant, info.maxexp)
    assert_same(compute("exp2", k.astype(dtype)), np.ldexp(np.ones(1, dtype), k))
    assert_same(compute("log2", np.ldexp(np.ones(1, dtype), k)), k.astype(dtype))
    decades = range(int(np.log10(info.tiny)), int(np.log10(info.max)) + 1)
    assert compute("log10", np.array([f"1e{n}" for n in decades], dtype)).tolist() == list(decades)
    whole = np.arange(-255, 256).astype(dtype)
    assert_same(compute("cbrt", whole * whole * whole), whole)
    assert_same(compute("hypot", 3 * whole, 4 * whole), 5 * abs(whole))
    assert_same(compute("sinc", whole), (whole == 0).astype(dtype))
    assert compute("rad2deg", compute("acos", np.array([1, 0, -1], dtype))).tolist() == [0, 90, 180]


def test_sinc_is_accurate_beside_its_zeros(dtype, rng):
    x = rng.integers(1, 100, COUNT) + rng.choice([-1, 1], COUNT) * 2.0 ** rng.uniform(-50, 0, COUNT)
    assert error_of("sinc", x.astype(dtype)) < 2


def test_exp_from_underflow_to_overflow(dtype, rng):
    info = np.finfo(dtype)
    low, high = np.log(float(info.smallest_subnormal)), np.log(float(info.max))
    spans = [(low - 5, high + 5), (-2, 2), (low - 1, low + 40), (high - 0.1, high + 0.1), (-1e-9, 1e-9)]
    assert error_of("exp", np.concatenate([rng.uniform(*span, COUNT) for span in spans]).astype(dtype)) < 1.2


def test_log_of_every_magnitude(dtype, rng):
    subnormal = rng.uniform(0, float(np.finfo(dtype).tiny), COUNT)
    near_one = [rng.uniform(0.3, 3, 2 * COUNT), 1 + rng.normal(0, 1e-5, COUNT)]
    x = np.concatenate([abs(any_floats(rng, dtype, COUNT)), subnormal, *near_one]).astype(dtype)
    assert error_of("log", x) < 1.5


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_circular_functions_of_every_magnitude(dtype, rng, name):
    near_zeros = np.pi / 2 * np.rint(2.0 ** rng.uniform(0, 45, COUNT // 2))
    # The floats that come closest to a multiple of π/2, overall and among small arguments.
    closest = {
        "float32": [16367173 * 2.0**72, 252.89821],
        "float64": [6381956970095103 * 2.0**797, 14.5 * np.pi],
    }
    parts = [any_floats(rng, dtype, COUNT), rng.uniform(-8, 8, COUNT), near_zeros, closest[dtype]]
    assert error_of(name, np.concatenate([*parts, [np.finfo(dtype).max]]).astype(dtype)) < 2


def test_power_up_to_the_ends_of_the_range(dtype, rng):
    x = np.concatenate([abs(any_floats(rng, dtype, COUNT)), rng.uniform(0.6, 1.6, COUNT).astype(dtype)])
    reach = 1.2 * np.log(float(np.finfo(dtype).max))
    y = (rng.uniform(-reach, reach, x.size) / np.log(x.astype(float))).astype(dtype)
    assert error_of("power", x, y) < 2


def test_a_power_that_is_a_float_is_exact(dtype):
    cases = [(x, p) for x in range(-40, 41) for p in range(53) if abs(x) ** p < 2 ** np.finfo(dtype).nmant]
    x, p = np.array(cases, dtype).T
    assert evaluate(functions.power, x, p).tolist() == [x**p for x, p in cases]


@pytest.mark.parametrize(
    "name",
    sorted(
        {*DOMAIN_OF, "exp", "log", "sin", "cos", "tan", "power", "hypot", "atan2", *EXACT} - {"sinc", "rsqrt"}
    ),
)
def test_special_values_are_those_of_c(dtype, name):
    oracle = getattr(np, name)
    operands = pairs(edge_values(dtype)) if oracle.nin == 2 else [edge_values(dtype)]
    with np.errstate(all="ignore"):
        expected = oracle(*(x.astype(float) for x in operands)).astype(dtype)
    actual = compute(name, *operands)
    special = ~np.isfinite(expected) | (expected == 0) | (abs(expected) == 1)
    assert_same(actual[special], expected[special])
    if name.startswith("logaddexp"):
        special |= np.maximum(*operands) < 0  # the terms may cancel, in NumPy too
    np.testing.assert_array_max_ulp(actual[~special], expected[~special], 2)
