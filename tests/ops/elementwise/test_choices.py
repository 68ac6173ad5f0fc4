import numpy as np
import pytest

import numr as nr
from numr.contract import ALL_DTYPES
from numr.ops.elementwise.choices import CLIP, WHERE
from tests.support.numbers import assert_same, edge_values
from tests.support.ufuncs import on_lanes


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float64"])
def test_clip_at_the_edges(dtype):
    x, least, greatest = np.meshgrid(*[edge_values(dtype)] * 3)
    np.testing.assert_array_equal(
        on_lanes(CLIP, x, least, greatest), np.clip(x, least, greatest), strict=True
    )


@pytest.mark.parametrize("limits", [(-1, 300), (-1, 100), (5, 10**30), (0.5, 300), (9, 3)])
def test_an_integer_limit_beyond_the_dtype_limits_nothing(limits):
    values = np.array([0, 7, 255], "uint8")
    assert_same(nr.clip(values, *limits), np.clip(values, *limits))


def test_clip_takes_the_keywords_of_a_ufunc():
    x = nr.asarray([1.0, 5.0, 9.0])
    assert nr.clip(x, 2, 7, x, where=[True, True, False]) is x
    assert x.tolist() == [2, 5, 9]


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
def test_where_in_every_dtype(dtype):
    x, y = np.array([1, 0]).astype(dtype.dtype), np.ones(1, dtype.dtype)
    chosen = on_lanes(WHERE, np.array([[0.0], [np.nan]]), x, y)
    assert (chosen.dtype, chosen.tolist()) == (dtype.dtype, [[1, 1], [1, 0]])


def test_select_promotes_all_choices_and_keeps_numbers_weak():
    conditions = [np.array([[True], [False]]), np.array([True, False, False])]
    choices = [np.arange(3, dtype="float32"), 2.5]
    assert_same(nr.select(conditions, choices, 7), np.select(conditions, choices, 7))
    assert nr.select([False, True], [1, 2]).tolist() == 2


@pytest.mark.parametrize(
    ("x", "conditions", "pieces"),
    [
        ([1.0, 2.0], [True, False], [np.negative]),
        ([1.0, 2.0], np.array([[True, True], [False, True]]), [5, 6]),
        ([1.0, 2.0], np.array([False, False]), [lambda _: 1 / 0, 3]),
        (3.0, [False, True], [1, lambda x: x * x]),
        (3.0, False, [1, 2]),
    ],
)
def test_the_forms_of_piecewise(x, conditions, pieces):
    assert_same(nr.piecewise(x, conditions, pieces), np.piecewise(np.array(x), conditions, pieces))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nr.clip([1], 0, 2, min=1), ValueError, "not both"),
        (lambda: nr.where([True], 1), ValueError, "both x and y"),
        (lambda: nr.select([], []), ValueError, "at least one"),
        (lambda: nr.select([[True]], [1, 2]), ValueError, "not 1 and 2"),
        (lambda: nr.select([[1]], [1]), TypeError, "condition 0 must be of bool"),
        (lambda: nr.select([[True, False]], [[1, 2, 3]]), ValueError, "do not broadcast"),
        (lambda: nr.piecewise([1.0], [[True]], [1, 2, 3]), ValueError, "1 or 2 functions, not 3"),
        (lambda: nr.piecewise([1.0], [], [1]), ValueError, "at least one"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
