"""`scatter_reduce` and the `at` methods: exactness against Python's integers, and the order of steps."""

import math
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import numr as nr

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=60)
EXACT = {
    "sum": sum,
    "prod": math.prod,
    "mean": lambda terms: abs(sum(terms)) // len(terms) * (1 if sum(terms) > 0 else -1),
    "max": max,
    "min": min,
}


def integers(dtype):
    least, greatest = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    edges = [least, least + 1, greatest, greatest - 1, greatest // 2 + 1, math.isqrt(greatest) + 1]
    return st.integers(max(least, -3), 3) | st.sampled_from(edges) | st.integers(least, greatest)


def draw_problem(data, dtype, values_dtype):
    start = data.draw(st.lists(integers(dtype), min_size=3, max_size=3))
    pairs = data.draw(st.lists(st.tuples(st.integers(-3, 2), integers(values_dtype)), max_size=7))
    return start, np.array([i for i, _ in pairs], int), np.array([v for _, v in pairs], values_dtype)


def assert_exact(call, start, index, values, reduce, dtype, include_self=True):
    """`call` must give the exact results clamped, and warn if and only if one was clamped."""
    groups = [values[index % 3 == at].tolist() for at in range(3)]
    exact = [
        EXACT[reduce]([x, *terms] if include_self or not terms else terms)
        for x, terms in zip(start, groups, strict=True)
    ]
    clamped = [min(max(x, int(np.iinfo(dtype).min)), int(np.iinfo(dtype).max)) for x in exact]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call()
    assert (result.dtype, result.tolist()) == (dtype, clamped)
    assert [x.category for x in caught] == [nr.SaturationWarning] * (clamped != exact)


@pytest.mark.parametrize("reduce", EXACT)
@pytest.mark.parametrize("dtype", ["int8", "int64"])
@SEEDED
@given(data=st.data(), include_self=st.booleans())
def test_scatter_reduce_is_exact_and_clamps_once(dtype, reduce, data, include_self):
    start, index, values = draw_problem(data, dtype, "int64")
    x = nr.asarray(start, dtype)

    def call():
        return nr.scatter_reduce(x, index, values, reduce=reduce, include_self=include_self)

    assert_exact(call, start, index, values, reduce, dtype, include_self)
    assert x.tolist() == start


@pytest.mark.parametrize(("function", "reduce"), [(nr.add, "sum"), (nr.multiply, "prod")])
@pytest.mark.parametrize(
    ("dtype", "values_dtype"), [("int64", "int64"), ("uint64", "uint64"), ("uint64", "int64")]
)
@SEEDED
@given(data=st.data(), spare=st.sampled_from([0, 100]))
def test_at_is_exact_and_clamps_once(function, reduce, dtype, values_dtype, data, spare):
    start, index, values = draw_problem(data, dtype, values_dtype)
    a = nr.asarray(start + [7] * spare, dtype)
    assert_exact(lambda: function.at(a, index % 3, values) or a[:3], start, index, values, reduce, dtype)
    assert a[3:].tolist() == [7] * spare


def test_saturation_touches_only_what_is_indexed_of_a_huge_array():
    memory = np.zeros((4, 2**26), "int64")  # its pages are never committed
    rows, columns = np.array([[3], [3], [0]]), np.array([5, -1, 5])
    with pytest.warns(nr.SaturationWarning, match="add.at"):
        nr.add.at(memory, (rows, columns), 2**61)
    assert memory[:, [5, -1]].tolist() == [[2**62, 2**61], [0, 0], [0, 0], [2**63 - 1, 2**62]]


def test_saturation_among_slices_reads_overlapping_values_as_they_were():
    a = nr.zeros((2, 100, 2), int)
    a[:, 0] = [[2**62, 1], [2, 3]]
    with pytest.warns(nr.SaturationWarning):
        nr.add.at(a, (slice(None), [0, 9, 9]), a[:, :1])
    assert a[:, [0, 9]].tolist() == [[[2**63 - 1, 2], [2**63 - 1, 2]], [[4, 6], [4, 6]]]


def test_a_dtype_widens_or_narrows_the_result_alone():
    assert nr.scatter_reduce(nr.asarray([100], "int8"), [0], 100, dtype=int).tolist() == [200]
    assert nr.scatter_reduce([1000], [0], nr.asarray([-990]), dtype="int8").tolist() == [10]
    assert nr.scatter_reduce([1], [0], 2, reduce="mean", dtype=float).tolist() == [1.5]
    assert nr.scatter_reduce([True], [0, 0], True).tolist() == [3]


def test_narrow_floats_round_once():
    ones = np.zeros(3000, int)
    assert nr.scatter_reduce(nr.zeros(1, "float16"), ones, 1).tolist() == [3000]
    for length in (2, 50_000):
        a = nr.zeros(length, "float16")
        nr.add.at(a, ones, 1)
        assert a[:2].tolist() == [3000, 0]
        with pytest.raises(IndexError):
            nr.add.at(a, [0, length], 1)


def test_floats_join_in_index_order_and_keep_nan_and_the_sign_of_zero():
    assert nr.scatter_reduce([0.0, 0.0], [0, 0, 0, 1, 1, 1], [1e17, 1, -1e17, 1e17, -1e17, 1]).tolist() == [
        0,
        1,
    ]
    assert np.signbit(nr.scatter_reduce([1.0], [0], [-0.0], include_self=False).item())
    for reduce in EXACT:
        found = nr.scatter_reduce([np.nan, 1.0], [0, 1, 1], [2, np.nan, 3], reduce=reduce, include_self=False)
        np.testing.assert_array_equal(np.asarray(found), [2, np.nan])


def test_an_index_of_full_rank_runs_beside_the_other_axes():
    found = nr.scatter_reduce(nr.ones((2, 2)), [[0, 0, 1], [1, 1, 1]], [3, 5, 7], reduce="mean", axis=-1)
    assert found.tolist() == [[3, 4], [1, 4]]


@pytest.mark.parametrize(
    ("name", "dtype", "index", "b"),
    [
        ("subtract", float, ([0, 2, 0], slice(None, None, 2)), np.arange(20.0)),
        ("subtract", float, np.arange(120).reshape(3, 40) % 7 == 0, 1.5),
        ("subtract", float, (slice(1, None), 3), [1.0, 2.0]),
        ("subtract", float, (1, 3), 2.0),
        ("subtract", float, (), 2.0),
        ("add", int, [1, 1], 1.5),
        ("floor_divide", int, [1, 1, -1], 2),
        ("negative", float, [0, 1, 0, 0], None),
    ],
)
def test_at_agrees_with_numpy(name, dtype, index, b):
    expected = np.arange(120, dtype=dtype).reshape(3, 40)
    a, operands = nr.array(expected), () if b is None else (b,)
    getattr(np, name).at(expected, index, *operands)
    getattr(nr, name).at(a, index, *operands)
    np.testing.assert_array_equal(np.asarray(a), expected)
