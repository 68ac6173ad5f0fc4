import itertools
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numr as nr
from tests.support.numbers import assert_same
from tests.support.saturation import QUICK, assert_clamped_once, integers_of


def down_columns(function, vector):
    """Return the scan of a vector by the loop that takes one line in each lane."""
    return function(np.tile(vector[:, None], 17), 0)[:, 0]


def test_the_examples_of_the_contract():
    least, greatest = -(2**31), 2**31 - 1
    with pytest.warns(nr.SaturationWarning, match="cumsum: .* int32 .*dtype="):
        assert_same(nr.cumsum(np.array([2e9, 2e9, -2e9], "i4")), np.array([2e9, greatest, 2e9], "i4"))
    with pytest.warns(nr.SaturationWarning, match="cumprod: .* int32"):
        assert_same(nr.cumprod(np.array([1e5, 1e5, -1, 0], "i4")), np.array([1e5, greatest, least, 0], "i4"))
    assert_same(nr.cumsum(np.ones(3000, "f2")), np.arange(1, 3001).astype("f2"))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("cumsum", nr.int8),
        ("cumsum", nr.int64),
        ("cumsum", nr.uint64),
        ("cumprod", nr.int32),
        ("cumprod", nr.int64),
    ],
    ids=str,
)
@QUICK
@given(data=st.data())
def test_each_result_saturates_as_pythons_integers_say(name, dtype, data):
    terms = (
        [1] * data.draw(st.integers(0, 20)) + data.draw(st.lists(integers_of(dtype), max_size=40)) + [1] * 16
    )
    exact = list(itertools.accumulate(terms, operator.add if name == "cumsum" else operator.mul))
    values, function = np.array(terms, dtype.storage), getattr(nr, name)
    assert_clamped_once(exact, dtype, function, values)
    assert_clamped_once(exact, dtype, down_columns, function, values)


@pytest.mark.parametrize("term", [2**59 - 1, 2**59, -(2**59), -(2**59) - 1])
def test_terms_whose_vector_only_just_fits(term):
    assert_clamped_once([term * count for count in range(1, 49)], nr.int64, nr.cumsum, [term] * 48)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_sum_of_positive_terms_never_falls_and_zeros_do_not_move_it(dtype):
    rng = np.random.default_rng(0)
    terms = (10 ** rng.uniform(-18, 0, 100_000) * (rng.random(100_000) < 0.7)).astype(dtype)
    for sums in (nr.cumsum(terms), down_columns(nr.cumsum, terms)):
        rises = np.diff(np.asarray(sums))
        assert (rises >= 0).all()
        assert (rises[terms[1:] == 0] == 0).all()


def test_the_error_does_not_grow_with_the_length():
    terms = np.full(2**19, 0.1, "f4")
    exact = float(terms[0]) * np.arange(1, terms.size + 1)
    for sums in (nr.cumsum(terms), down_columns(nr.cumsum, terms)):
        np.testing.assert_allclose(np.asarray(sums), exact, rtol=2 * np.finfo("f4").eps)


def test_infinity_and_nan_appear_where_numpys_do():
    rng, huge = np.random.default_rng(1), 2.0**1023
    odd = rng.choice([huge, -huge, np.inf, -np.inf, np.nan], (500, 150), p=[0.45, 0.45, 0.04, 0.04, 0.02])
    rows = np.where(rng.random(odd.shape) < rng.uniform(0, 0.3, (500, 1)), odd, 0.0)
    with np.errstate(all="ignore"):
        expected = np.cumsum(rows, 1)
    assert_same(nr.cumsum(rows, 1), expected)
    assert_same(nr.cumsum(rows.T.copy(), 0), expected.T)


def test_float_products_are_taken_in_order():
    factors = np.array([1e200, 1e-200] * 20 + [1e200, 1e200, 1e-200, 0])
    with np.errstate(all="ignore"):
        assert_same(nr.cumprod(factors), np.cumprod(factors))


def test_zeros_have_numpys_signs():
    terms = np.array([-0.0] * 300 + [0.0, -0.0])
    for sums in (nr.cumsum(terms), down_columns(nr.cumsum, terms)):
        assert np.signbit(np.asarray(sums)).tolist() == [True] * 300 + [False] * 2
    assert np.signbit(np.asarray(nr.cumulative_sum([-0.0], include_initial=True))).tolist() == [False, True]
    assert not np.signbit(float(nr.sum(terms[:1])))


@pytest.mark.parametrize("shape", [(1000,), (40, 37), (300, 3)])
def test_out_is_written_directly_and_may_overlap_the_input(shape):
    values = np.random.default_rng(2).integers(-9, 9, shape).astype(float)
    values.flat[700] = np.inf  # the vector that holds it is read twice
    for axis, step in itertools.product(range(len(shape)), (1, -1)):
        x = values.copy()
        assert_same(nr.cumsum(x, axis, out=x[::step]), np.cumsum(values, axis))
    x = nr.asarray(values)
    with nr.tally() as counts:
        nr.cumsum(x, 0, out=x)
    assert sum(counts.kernels.values()) == 1


def test_empty_axes():
    empty = np.zeros((0, 3))
    assert [nr.cumsum(empty, axis).shape for axis in (None, 0, 1)] == [(0,), (0, 3), (0, 3)]
    assert_same(nr.cumulative_sum(empty, axis=0, include_initial=True), np.zeros((1, 3)))
    assert_same(nr.cumulative_prod(empty.T, axis=1, include_initial=True), np.ones((3, 1)))
