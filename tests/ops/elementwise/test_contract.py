"""The contract's examples for element-wise functions, through compiled kernels."""

import numpy as np
import pytest

import numr as nr
from numr.contract import NARROW_FLOATS
from tests.support.numbers import assert_same


def test_integers_wrap():
    x = nr.asarray([127, -128], "int8")
    assert [(x + 1).tolist(), (x - 1).tolist(), (x * 2).tolist()] == [[-128, -127], [126, 127], [-2, 0]]
    assert [abs(x).tolist(), (-x).tolist(), (x**2).tolist()] == [[127, -128], [-127, -128], [1, 0]]
    assert [nr.fma(x, 2, 3).tolist(), nr.add_mul(x, 2, 3).tolist()] == [[1, 3], [-125, -122]]
    assert nr.multiply.outer(x, x).tolist() == [[1, -128], [-128, 0]]


def test_a_shift_by_the_width_leaves_only_the_sign():
    x = nr.asarray([127, -128], "int8")
    assert [(x << 8).tolist(), (x >> 8).tolist(), (x >> 100).tolist()] == [[0, 0], [0, -1], [0, -1]]


@pytest.mark.parametrize("repeats", [1, 300])
def test_integer_division_never_traps(repeats):
    least = -(2**63)
    x = nr.asarray([-7, least] * repeats)
    for divide in (nr.floor_divide, nr.trunc_divide):
        assert divide(x, 0).tolist() == [0, 0] * repeats
        assert divide(x, -1).tolist() == [7, least] * repeats
    assert (x % 0).tolist() == (x % -1).tolist() == [0, 0] * repeats
    assert [(x // 2)[0], nr.trunc_divide(x, 2)[0], (x / 2)[0]] == [-4, -3, -3.5]


@pytest.mark.parametrize(
    ("dtype", "exponent", "of_operator", "of_pow_scalar"),
    [
        *(("int8", exponent, "int8", "int8") for exponent in (0, 1, 2, 3)),
        ("int8", 2.0, "float64", "int8"),
        *(("int8", exponent, "float64", "float64") for exponent in (-1, -2.0, 0.5, 2.5)),
        ("uint8", -2, "float64", "float64"),
        ("bool", 2, "int64", "int64"),
        *(("float32", exponent, "float32", "float32") for exponent in (2, 0.5, -1, 3, 0, -2.5)),
        ("complex64", 3, "complex64", "complex64"),
    ],
)
def test_a_python_exponent_decides_the_dtype(dtype, exponent, of_operator, of_pow_scalar):
    values = np.array([1, 2, 5]).astype(dtype)
    x = nr.asarray(values)
    for result, wanted in ((x**exponent, of_operator), (nr.pow_scalar(x, exponent), of_pow_scalar)):
        assert result.dtype == wanted
        np.testing.assert_allclose(np.asarray(result), values.astype(complex) ** exponent, rtol=3e-7)


def test_extremes_propagate_nan_and_their_f_forms_skip_it():
    a, b = nr.asarray([np.nan, 1, np.nan]), nr.asarray([2, np.nan, np.nan])
    for result in (nr.maximum(a, b), nr.minimum(a, b), nr.clip(a, b, 5), nr.clip(a, 0, b)):
        assert_same(result, np.full(3, np.nan))
    for result in (nr.fmax(a, b), nr.fmin(a, b)):
        assert_same(result, np.array([2, 1, np.nan]))


@pytest.mark.parametrize("dtype", NARROW_FLOATS, ids=str)
def test_narrow_floats_compute_in_float32_and_round_once(dtype):
    x = nr.asarray([0.3, 1.7, -5.0], dtype)
    wide, result = x.astype("float32"), nr.add_mul(x, 1, x)
    assert result.dtype is dtype
    assert result.tolist() == ((wide + 1) * wide).astype(dtype).tolist()
