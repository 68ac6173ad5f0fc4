import warnings
from fractions import Fraction

import numpy as np
import pytest

import numr as nr
from numr.contract import ALL_DTYPES, INTEGERS, NARROW_FLOATS, integer_range
from tests.support.numbers import assert_same

NAMES = ["sum", "mean", "max", "min", "argmax", "argmin", "any", "all"]


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
@pytest.mark.parametrize("name", ["sum", "mean", "min", "argmax", "all"])
def test_every_dtype(name, dtype):
    values = np.array([[1, 2, 0, 1], [2, 2, 1, 3]])
    values = values.astype(bool) if dtype is nr.bool else values
    result = getattr(nr, name)(nr.asarray(values, dtype), axis=1)
    assert result.tolist() == getattr(np, name)(values, axis=1).tolist()
    dtypes = {"sum": nr.sum_output_dtype(dtype), "mean": nr.mean_output_dtype(dtype), "min": dtype}
    assert result.dtype is {**dtypes, "argmax": nr.int64, "all": nr.bool}[name]


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_axes_are_numpys(name, keepdims):
    values = np.random.default_rng(0).integers(0, 3, (4, 2, 8)).astype(float)
    for axis in (None, 0, -1, np.int8(1), *(() if "arg" in name else ((), (2, 0), (0, 1, -1)))):
        expected = getattr(np, name)(values, axis, keepdims=keepdims)
        assert_same(getattr(nr, name)(values, axis, keepdims=keepdims), expected)
        assert_same(getattr(nr.asarray(values), name)(axis, keepdims=keepdims), expected)
    assert_same(getattr(nr, name)(np.array(2.5), keepdims=keepdims), getattr(np, name)(np.array(2.5)))


def test_a_full_reduction_is_an_immutable_scalar():
    total = earlier = nr.asarray([1.0, 2.0]).sum()
    total += 1
    assert (total, earlier, hash(earlier)) == (4, 3, hash(3))


def test_the_examples_of_the_contract():
    with pytest.warns(nr.SaturationWarning, match="sum: .* int8 .*dtype=") as caught:
        assert_same(nr.sum(np.array([100, 100], "i1")), np.int8(127))
    assert caught[0].filename == __file__
    assert_same(nr.sum(np.array([127, 1, -2], "i1")), np.int8(126))
    assert_same(nr.sum(np.array([200, 100], "u1"), dtype="int64"), np.int64(300))
    assert_same(nr.sum([2**62, 2**62, -(2**62)]), np.int64(2**62))
    assert_same(nr.sum([True, True, False]), np.int64(2))
    assert_same(nr.mean(np.array([2e9, 2e9 + 1], "i4")), np.float64(2000000000.5))
    assert_same(nr.mean(np.array([-7, 0], "i4"), dtype="int32"), np.int32(-3))


def extreme_rows(dtype, length):
    least, greatest = integer_range(dtype)
    choices = np.array([least, least + 1, 0, 1, greatest - 1, greatest], dtype.storage)
    rows = np.random.default_rng(length).choice(choices, (40, length))
    rows[0], rows[1], rows[2] = least, greatest, 0
    return rows


@pytest.mark.parametrize("source", INTEGERS, ids=str)
@pytest.mark.parametrize("target", [None, nr.int8, nr.uint64], ids=str)
def test_integer_sums_are_exact_and_clamped_once(source, target):
    least, greatest = integer_range(target or source)
    for length in (1, 2, 3, 50, 5000):
        rows = extreme_rows(source, length)
        exact = [sum(row) for row in rows.tolist()]
        clamped = [min(max(total, least), greatest) for total in exact]
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert nr.sum(rows, 1, target).tolist() == clamped
        assert [w.category for w in caught] == [nr.SaturationWarning] * (clamped != exact)


@pytest.mark.parametrize("dtype", [nr.int8, nr.uint32, nr.int64, nr.uint64], ids=str)
def test_integer_means_come_from_the_exact_sum(dtype):
    for length in (1, 3, 50):
        rows = extreme_rows(dtype, length)
        exact = [Fraction(sum(row), length) for row in rows.tolist()]
        assert nr.mean(rows, 1, dtype).tolist() == [int(x) for x in exact]
        np.testing.assert_array_max_ulp(np.asarray(nr.mean(rows, 1)), np.array(exact, float), 1)


def test_a_count_beyond_32_bits():
    assert nr.sum(nr.broadcast_to(nr.asarray(True), (2**16 + 1, 2**16))) == 2**32 + 2**16


def test_dtype_says_what_the_sum_is_taken_in():
    assert_same(nr.sum(np.array([2**24, 1], "f4"), dtype="f8"), np.float64(2**24 + 1))
    assert_same(nr.sum([1.9, 1.9], dtype=int), np.int64(2))
    assert_same(nr.sum([2**63 - 1] * 2, dtype="c8"), np.complex64(2.0**64))
    assert_same(nr.sum([1, -1], dtype=bool), np.True_)
    assert_same(nr.mean([1j, 2]), np.complex128(1 + 0.5j))


@pytest.mark.parametrize("dtype", NARROW_FLOATS, ids=str)
def test_narrow_floats_accumulate_in_float32(dtype):
    assert nr.sum(nr.broadcast_to(nr.asarray(1 / 16, dtype), 4096)) == 256
    assert nr.mean(nr.full(100_000, 64, dtype)) == 64


@pytest.mark.parametrize("dtype", ["f2", "f8", "c8"])
def test_nan_wins_wherever_it_is(dtype):
    values = np.tile(np.arange(67.0), (67, 1)).astype(dtype)
    values[np.arange(67), np.arange(67)] = values[:, -1] = -np.nan
    for name in ("max", "min"):
        assert np.isnan(getattr(nr, name)(values, 1)).all()
        assert getattr(nr, f"arg{name}")(values, 1).tolist() == list(range(67))


def test_the_first_of_equal_losers_is_found():
    assert nr.argmax([-np.inf] * 20) == nr.argmin([2**63 - 1] * 3) == nr.argmax([False, False]) == 0


def test_empty_axes():
    empty = np.zeros((0, 20))
    assert_same(nr.sum(empty, 0), np.zeros(20))
    assert_same(nr.sum(empty), np.float64(0))
    assert (nr.any(empty).item(), nr.all(empty).item()) == (False, True)
    for name in NAMES:
        assert getattr(nr, name)(empty, 1).shape == (0,)
    for name in ("max", "min", "argmax", "argmin"):
        with pytest.raises(ValueError, match=rf"{name}: .*\(0, 20\)"):
            getattr(nr, name)(empty, 0)
    with pytest.warns(RuntimeWarning, match="no elements"):
        assert np.isnan(nr.mean(empty, 0)).all()
    with pytest.warns(RuntimeWarning, match="no elements"):
        assert nr.mean(empty, dtype=int) == 0


def test_out_receives_the_result_and_may_widen_it():
    values, out = nr.full((2, 3), 100, "int8"), nr.zeros(3, int)
    assert values.sum(0, out=out) is out
    assert out.tolist() == [200] * 3
    values[1] = 101
    assert nr.max(values, 0, out=values[0]).tolist() == [101] * 3
    assert nr.mean([1, 2], out=nr.zeros((), "f4")) == 1.5


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: nr.sum(x, 2), ValueError, r"sum: axis 2 .*\(2, 3\)"),
        (lambda x: nr.max(x, -(10**30)), ValueError, r"\(2, 3\)"),
        (lambda x: nr.mean(x, (0, -2)), ValueError, "repeats"),
        (lambda x: nr.sum(x, 1.0), TypeError, "axis"),
        (lambda x: nr.argmax(x, (0, 1)), TypeError, "one integer"),
        (lambda x: nr.argmax(x, np.array([0, 1])), TypeError, "one integer"),
        (lambda x: nr.sum(x, 0, out=nr.zeros((1, 3))), ValueError, r"\(3,\) does not fit.*\(1, 3\)"),
        (lambda x: nr.sum(x, 0, out=nr.zeros(3, int)), TypeError, "cannot be stored as int64"),
        (lambda x: nr.min(x, 0, out=np.zeros(3)), TypeError, "out must be an Array"),
        (lambda x: nr.mean(x, dtype=bool), TypeError, "bool"),
        (lambda x: nr.sum(x, dtype="text"), TypeError, "dtype"),
        (lambda x: nr.sum(x, initial=1), TypeError, "initial"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(nr.ones((2, 3)))


def test_floats_summed_as_integers_are_clamped_once():
    assert int(nr.sum([300.7, -200.2], dtype="int8")) == 100
    for total in (nr.sum, nr.mean):
        with pytest.warns(nr.SaturationWarning):
            assert int(total([300.0, 100.0], dtype="int8")) == 127
