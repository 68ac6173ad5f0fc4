import math

import mpmath
import numpy as np
import pytest

import numr as nr
from numr.linalg import matrix_norm, norm, vector_norm

VECTOR_ORDERS = [None, 2, 1, 0, math.inf, -math.inf, 3, 0.5, -1, -2.5]
MATRIX_ORDERS = [None, "fro", 1, -1, math.inf, -math.inf]
SPECTRAL_ORDERS = ["nuc", 2, -2]


def noise(*shape, dtype="float64"):
    real, imag = np.random.default_rng(0).standard_normal((2, *shape))
    return (real + 1j * imag if dtype[0] == "c" else real).astype(dtype)


def assert_same(ours, expected):
    assert (ours.shape, ours.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(np.asarray(ours), expected, rtol=20 * np.finfo(expected.dtype).eps)


@pytest.mark.parametrize("ord", VECTOR_ORDERS)
@pytest.mark.parametrize("shape", [(1,), (5000,), (40, 3), (3, 17, 35)])
def test_vector_norms_along_each_axis(shape, ord):
    x = noise(*shape)[::-1]
    for axis in range(-1, len(shape) - 1):
        assert_same(norm(x, ord, axis), np.linalg.norm(x, ord, axis))
    for axis in (None, (), (-1,), tuple(range(len(shape)))[::-2]):
        options = {"axis": axis, "keepdims": True, "ord": ord}
        assert_same(vector_norm(x, **options), np.linalg.vector_norm(x, **options))


@pytest.mark.parametrize("ord", MATRIX_ORDERS + SPECTRAL_ORDERS)
def test_matrix_norms_in_any_two_axes(ord):
    x = noise(3, 4, 7)
    assert_same(norm(x[0], ord), np.linalg.norm(x[0], ord))
    assert_same(matrix_norm(x, ord=ord), np.linalg.matrix_norm(x, ord=ord))
    for axes, keepdims in [((2, 0), True), ((0, -1), False), ((2, 1), False)]:
        assert_same(norm(x, ord, axes, keepdims), np.linalg.norm(x, ord, axes, keepdims))


@pytest.mark.parametrize(
    ("dtype", "ord"),
    [("float64", 2), ("float32", 2), ("complex128", 2)]
    + [(dtype, ord) for dtype in ("float64", "float32") for ord in (3, 0.75, -2, 400.5)],
)
def test_every_scale_is_right_to_a_few_ulps(dtype, ord):
    info = np.finfo(dtype)
    octaves = np.linspace(info.minexp - info.nmant + 4, info.maxexp - 8, 61).round()
    near_the_switches = np.add.outer([info.maxexp // 2, (info.minexp + info.nmant) // 2], range(-4, 3))
    x = (noise(75, 19, dtype=dtype) * 2.0 ** np.append(octaves, near_the_switches)[:, None]).astype(dtype)
    x[x == 0] = info.smallest_subnormal
    with mpmath.workprec(100):
        sizes = [[abs(mpmath.mpc(element)) for element in row] for row in x.tolist()]
        exact = [float(mpmath.fsum(size**ord for size in row) ** (1 / mpmath.mpf(ord))) for row in sizes]
    for ours in (norm(x, ord, 1), norm(x.T.copy(), ord, 0)):
        np.testing.assert_allclose(np.asarray(ours), exact, rtol=4 * info.eps, atol=info.smallest_subnormal)


def test_the_ends_of_the_range():
    greatest, least = np.finfo(float).max, 5e-324
    assert norm([greatest, 1.0, least]) == greatest
    assert norm([greatest, greatest]) == norm([greatest, greatest], 3) == math.inf
    assert norm([3 * least, 4 * least]) == 5 * least
    assert norm([2.0, -7.0], 1e300) == 7
    assert norm([2.0, -7.0], -1e300) == 2


@pytest.mark.parametrize("ord", VECTOR_ORDERS)
def test_zeros_infinities_and_nans(ord):
    special = [0.0, 2.0, -math.inf, math.nan]
    x = np.array([[a, b] for a in special for b in special])
    with np.errstate(all="ignore"):
        assert_same(norm(x, ord, 1), np.linalg.norm(x, ord, 1))


def test_only_a_matrix_that_holds_nan_has_that_for_its_2_norm():
    assert nr.isnan(matrix_norm([[[math.nan, 1.0]], [[3.0, 4.0]]], ord=2)).tolist() == [True, False]


def test_nothing_has_the_norm_zero():
    assert [norm(nr.zeros(0), ord) for ord in (None, 0, 1, 3, math.inf)] == [0] * 5
    assert [norm(nr.zeros((0, 3)), ord) for ord in ("fro", "nuc", 1, 2, math.inf)] == [0] * 5
    assert norm(nr.zeros((0, 3)), axis=1).shape == (0,)


def test_integers_do_not_wrap_and_narrow_floats_widen():
    assert_same(norm(nr.asarray([-128, 96], "int8")), np.float64(160))
    assert_same(norm(nr.asarray([48000, 64000], "float16")), np.float32(80000))


def test_a_norm_needs_no_temporary():
    x = nr.asarray(noise(50, 3))
    with nr.tally() as counts:
        norm(x, axis=1)
    assert counts.kernels == {("cpu", "reduce"): 1}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: norm(x, 2), r"needs one axis or two.*\(2, 3, 4\)"),
        (lambda x: norm(x, axis=(0, 1, 2)), "needs one axis or two"),
        (lambda x: norm(x, axis=(1, -2)), "repeats"),
        (lambda x: norm(x, axis=3), "out of range"),
        (lambda x: norm(1.0, axis=0), "out of range"),
        (lambda x: norm(x, "fro", 0), "a real number, not 'fro'"),
        (lambda x: vector_norm(x, ord=1j), "a real number"),
        (lambda x: matrix_norm(x, ord=3), "'fro', 'nuc'.* not 3"),
        (lambda x: matrix_norm(x[0, 0]), "needs a matrix"),
        (lambda x: norm(x[:0], -math.inf, 0), "no elements"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(nr.ones((2, 3, 4)))
