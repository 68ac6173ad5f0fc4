"""Matrix products of integers and over semirings on a GPU, against Python's own integers."""

import numpy as np
import pytest

import numr as nr
from numr.gpu.gemm import launch
from numr.gpu.gemm.recipes import DEEPEST
from tests.support.gpu import products
from tests.support.gpu.products import clamps_are_reported, fetched, full_on_metal, placed

patch = products.patch

INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
#: The rows, depth and columns of a product that is direct, by tiles, in parts, and a reduction.
DIRECT, TILED, IN_PARTS, REDUCED = (5, 7, 3), (33, 70, 18), (5, 3000, 6), (9, 300, 1)
SEMIRINGS = {
    "min_plus": (np.min, np.add),
    "max_plus": (np.max, np.add),
    "max_min": (np.max, np.minimum),
    "min_max": (np.min, np.maximum),
}


def of_all_sizes(sides, dtypes):
    """Return operands whose first lines hold the extremes, and whose others shrink down to zeros and ones."""
    rng, operands = np.random.default_rng(0), []
    for lines, dtype in zip(sides[::2], dtypes, strict=True):
        limits = np.iinfo(dtype)
        values = rng.integers(limits.min, limits.max, (lines, sides[1]), dtype, endpoint=True)
        values >>= np.linspace(0, limits.bits - 1, lines).astype(dtype)[:, None]
        values[0, : sides[1] // 2], values[0, sides[1] // 2 :] = limits.min, limits.max
        operands.append(values)
    return operands[0], operands[1].T


def check(gpu, call, exact, dtype, *operands):
    limits, arrays = np.iinfo(dtype), [placed(x, x.dtype, gpu) for x in operands]
    expected = np.clip(exact, limits.min, limits.max)
    with clamps_are_reported(gpu, (expected != exact).any()), nr.tally() as counts:
        result = call(*arrays)
    assert counts.kernels == {(gpu, "gemm"): 1}
    assert not counts.transfers
    np.testing.assert_array_equal(fetched(result), expected.astype(dtype), strict=True)


def check_product(gpu, a, b, dtype):
    check(gpu, lambda x, y: nr.matmul(x, y, dtype=dtype), a.astype(object) @ b.astype(object), dtype, a, b)


def full_unless(is_usual, *values):
    return pytest.param(*values, marks=() if is_usual else pytest.mark.full)


@pytest.mark.parametrize(
    ("dtype", "sides"),
    [
        full_unless(sides is TILED or dtype in ("int8", "int64"), dtype, sides)
        for dtype in INTEGERS
        for sides in (DIRECT, TILED, IN_PARTS, REDUCED)
        if sides is TILED or dtype in ("int8", "int16", "uint32", "int64")
    ],
    ids=str,
)
def test_a_product_is_exact_and_clamped_once(gpu, dtype, sides):
    check_product(gpu, *of_all_sizes(sides, (dtype, dtype)), "int32" if dtype == "int8" else dtype)


@pytest.mark.parametrize(
    "dtypes",
    [
        ("int8", "uint8", "int16"),
        full_unless(False, ("uint8", "int8", "uint32")),
        full_unless(False, ("int8", "int8", "int8")),
        full_unless(False, ("uint32", "int32", "int64")),
        full_unless(False, ("uint64", "int16", "uint64")),
    ],
    ids=str,
)
def test_signs_and_widths_mix(gpu, dtypes):
    for sides in (DIRECT, TILED):
        check_product(gpu, *of_all_sizes(sides, dtypes[:2]), dtypes[2])


def test_sums_beyond_128_bits_cancel(gpu):
    least, greatest = -(2**63), 2**63 - 1
    a, b = np.full((5, 121), least), np.repeat([least, greatest, 1, 0], [40, 40, 40, 1])[:, None].repeat(5, 1)
    a[:, -1], b[-1], a[1, 40:] = 6, 7, 0
    check_product(gpu, a, b, "int64")


@full_on_metal
def test_bytes_do_not_overflow_the_tensor_cores(gpu):
    a = np.full((5, 2 * DEEPEST + 9), 255, np.uint8)
    check_product(gpu, a, a.T, "int64")


@pytest.mark.parametrize("sides", [TILED, full_unless(False, (17, 3000, 17))], ids=str)
@pytest.mark.parametrize("size", [1000, 2**20 - 1, 2**23 - 1, 2**25 + 1, 2**40])
@full_on_metal
def test_the_device_finds_whether_a_shortcut_is_exact(gpu, patch, sides, size):
    patch(launch, "SURVEYED_TERMS", 0)
    rng = np.random.default_rng(0)
    a, b = (size - rng.integers(0, 9, shape) for shape in (sides[:2], sides[1:]))
    check_product(gpu, -a, b, "int64")


@pytest.mark.parametrize("dtype", ["int8", full_unless(False, "uint64")])
@pytest.mark.parametrize("sides", [TILED, full_unless(False, DIRECT), full_unless(False, IN_PARTS)], ids=str)
def test_a_bias_is_added_before_the_clamp(gpu, dtype, sides):
    (a, b), result = of_all_sizes(sides, (dtype, dtype)), "int32" if dtype == "int8" else dtype
    bias = np.resize(np.array([np.iinfo(result).min, np.iinfo(result).max, 5], result), sides[2])
    check(gpu, nr.matmul_bias, a.astype(object) @ b.astype(object) + bias.astype(object), result, a, b, bias)


@pytest.mark.parametrize("dtype", ["bool", full_unless(False, "float32")])
@pytest.mark.parametrize("sides", [DIRECT, TILED, IN_PARTS, REDUCED], ids=str)
def test_or_and(gpu, dtype, sides):
    rng = np.random.default_rng(0)
    a, b = (rng.random(shape) < sides[1] ** -0.5 for shape in (sides[:2], sides[1:]))
    result = nr.semiring_matmul(placed(a / 4, dtype, gpu), placed(b / 4, dtype, gpu), "or_and")
    np.testing.assert_array_equal(fetched(result), a @ b, strict=True)


def semiring_cases(dtypes, usual):
    return [
        full_unless((name, dtype) in usual, name, dtype)
        for at, dtype in enumerate(dtypes)
        for number, name in enumerate(SEMIRINGS)
        if (name, dtype) in usual or (at + number) % 2
    ]


@pytest.mark.parametrize(
    ("name", "dtype"),
    semiring_cases(["int8", "uint32", "int64", "uint64"], [("min_plus", "int64"), ("max_min", "int8")]),
)
@full_on_metal
def test_semirings_of_integers_saturate(gpu, name, dtype):
    total, term = SEMIRINGS[name]
    for sides in (DIRECT, TILED, IN_PARTS):
        a, b = of_all_sizes(sides, (dtype, dtype))
        a[1], b[:, 1] = np.iinfo(dtype).max, np.iinfo(dtype).max
        exact = total(term(a.astype(object)[:, :, None], b.astype(object)), axis=1)
        check(gpu, lambda x, y: nr.semiring_matmul(x, y, name), exact, dtype, a, b)


@pytest.mark.parametrize(
    ("name", "dtype"), semiring_cases(["float16", "float32", "float64"], [("min_plus", "float32")])
)
def test_semirings_of_floats_pass_nan_on_and_their_identity_absorbs(gpu, name, dtype):
    (total, term), rng = SEMIRINGS[name], np.random.default_rng(0)
    identity = np.inf if total is np.min else -np.inf
    for sides in (DIRECT, TILED, IN_PARTS, REDUCED):
        # No term is as good as the zeros beyond a tile's edge would be.
        a, b = (rng.integers(1, 500, x) * np.sign(identity) for x in (sides[:2], sides[1:]))
        a[1], b[2, 0], a[2, -1] = identity, -identity, np.nan
        with np.errstate(invalid="ignore"):
            expected = total(
                np.nan_to_num(term(a[:, :, None], b), nan=identity, posinf=np.inf, neginf=-np.inf), axis=1
            )
        expected[2] = np.nan
        result = nr.semiring_matmul(placed(a, dtype, gpu), placed(b, dtype, gpu), name)
        np.testing.assert_array_equal(fetched(result), expected)


@pytest.mark.full
@pytest.mark.parametrize("name", ["max_min", "min_max"])
def test_semirings_of_bools(gpu, name):
    rng = np.random.default_rng(0)
    for sides in (DIRECT, TILED, REDUCED):
        a, b = (rng.random(shape) < sides[1] ** -0.5 for shape in (sides[:2], sides[1:]))
        is_dual = name == "min_max"
        result = nr.semiring_matmul(placed(a ^ is_dual, "bool", gpu), placed(b ^ is_dual, "bool", gpu), name)
        np.testing.assert_array_equal(fetched(result), (a @ b) ^ is_dual, strict=True)
