import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numr as nr
from numr.contract import INTEGERS, NARROW_FLOATS, integer_range
from tests.support.numbers import assert_same
from tests.support.saturation import QUICK, assert_clamped_once, integers_of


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
    with pytest.warns(nr.SaturationWarning, match="prod: .* int64"):
        assert_same(nr.prod(np.arange(1, 26)), np.int64(2**63 - 1))
    with pytest.warns(nr.SaturationWarning, match="trace: .* int8"):
        assert_same(nr.trace(np.full((2, 2), 100, "i1")), np.int8(127))


def extreme_rows(dtype, length):
    least, greatest = integer_range(dtype)
    choices = np.array([least, least + 1, 0, 1, greatest - 1, greatest], dtype.storage)
    rows = np.random.default_rng(length).choice(choices, (40, length))
    rows[0], rows[1], rows[2] = least, greatest, 0
    return rows


@pytest.mark.parametrize(
    ("source", "target"),
    [*((x, None) for x in INTEGERS), (nr.int64, nr.uint64), (nr.int32, nr.uint64), (nr.uint64, nr.int8)],
    ids=str,
)
def test_integer_sums_are_exact_and_clamped_once(source, target):
    for length in (1, 2, 3, 50, 5000):
        rows = extreme_rows(source, length)
        exact = [sum(row) for row in rows.tolist()]
        assert_clamped_once(exact, target or source, nr.sum, rows, 1, target)


@pytest.mark.parametrize("dtype", [nr.int8, nr.int64, nr.uint64], ids=str)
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


def test_floats_summed_as_integers_are_clamped_once():
    assert int(nr.sum([300.7, -200.2], dtype="int8")) == 100
    for total in (nr.sum, nr.mean):
        with pytest.warns(nr.SaturationWarning):
            assert int(total([300.0, 100.0], dtype="int8")) == 127


@pytest.mark.parametrize("dtype", [nr.int8, nr.int64, nr.uint64], ids=str)
@QUICK
@given(data=st.data())
def test_totals_saturate_as_pythons_integers_say(dtype, data):
    terms, initial = data.draw(st.lists(integers_of(dtype), max_size=40)), data.draw(integers_of(dtype))
    values = np.array(terms, dtype.storage)
    assert_clamped_once([sum(terms)], dtype, nr.sum, values, keepdims=True)
    assert_clamped_once([sum(terms) + initial], dtype, nr.sum, values, keepdims=True, initial=initial)
    for count in (2, 3, len(terms)):
        assert_clamped_once([math.prod(terms[:count])], dtype, nr.prod, values[:count], keepdims=True)


def test_products_at_the_edge_of_the_range():
    for factors in ([2**32 + 1, 2**32 - 1], [2**32, 2**32], [2**63, 2, 1], [2**63, 2**63, 0]):
        assert_clamped_once([math.prod(factors)], nr.uint64, nr.prod, np.array([factors], "u8"), 1)
    for factors in ([-(2**31), 2**32], [2**31, 2**32], [-(2**63), -1], [-(2**40), 2**40, -1, -1]):
        assert_clamped_once([math.prod(factors)], nr.int64, nr.prod, [factors], 1)


def test_initial_joins_the_exact_total():
    assert_same(nr.sum(np.array([-100] * 10, "i1"), initial=1001), np.int8(1))
    assert_same(nr.sum(np.zeros(0, "i1"), initial=nr.asarray(5)), np.int8(5))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_float_product_leaves_the_range_only_if_the_whole_does(dtype):
    info = np.finfo(dtype)
    large, tiny = 2.0 ** (info.maxexp - 1), float(info.smallest_subnormal)
    for factors in ([large, 1 / large] * 99, [tiny] * 128 + [large, 2.0**info.nmant / 2] * 128):
        columns = np.tile(np.array(factors, dtype)[:, None], 16)
        assert nr.prod(columns, 0).tolist() == nr.prod(columns.T.copy(), 1).tolist() == [1] * 16
    assert nr.prod(np.arange(1000, dtype=dtype)) == 0
    rows = [[large, -2], [tiny, 0.25], [tiny, 3], [-0.0, 1], [np.inf, tiny], [np.inf, 0], [large, 1.5]]
    expected = [-np.inf, 0, 3 * tiny, -0.0, np.inf, np.nan, large * 1.5]
    assert_same(nr.prod(np.array(rows, dtype), 1), np.array(expected, dtype))


def test_where_hides_even_nan_and_infinity():
    values = np.tile([1.0, np.nan, 2.0, np.inf], 50)
    assert nr.sum(values, where=np.isfinite(values)) == 150
    assert nr.sum(values, where=False) == 0


def test_bytes_that_are_neither_zero_nor_one_count_once():
    assert nr.count_nonzero(np.arange(1024).astype("u1").view(bool)) == 1020
