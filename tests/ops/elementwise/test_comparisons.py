import numpy as np
import pytest

import numr as nr
from numr.ops.elementwise.comparisons import ISCLOSE
from tests.support.numbers import assert_same, edge_values, pairs
from tests.support.ufuncs import on_lanes


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "uint64"])
@pytest.mark.parametrize(
    "number", [-(10**400), -1, 1, 300, 2**63, 2**64 - 1, 2**64], ids=lambda x: f"{x:x}"[:20]
)
def test_integers_compare_exactly_with_any_python_integer(dtype, number):
    values = np.array([0, 1, -1, 2**63 - 1]).astype(dtype)
    x = nr.asarray(values)
    assert (x < number).tolist() == nr.greater(number, x).tolist() == [v < number for v in values.tolist()]
    assert (x == number).tolist() == [v == number for v in values.tolist()]


def test_signed_and_unsigned_compare_without_a_float():
    signed, unsigned = nr.asarray([2**63 - 1, -1]), nr.asarray([2**63, 2**64 - 1], "uint64")
    assert (signed < unsigned).tolist() == (signed != unsigned).tolist() == [True, True]


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32", "float64", "complex128"])
@pytest.mark.parametrize("equal_nan", [False, True])
def test_isclose_at_the_edges(dtype, equal_nan):
    a, b = pairs(edge_values(dtype))
    with np.errstate(all="ignore"):
        expected = np.isclose(a, b, 0.375, 0.25, equal_nan)
    assert_same(on_lanes(ISCLOSE, a, b, *map(np.array, (0.375, 0.25, equal_nan))), expected)


def test_tolerances_broadcast():
    assert nr.isclose(1.0, 1.5, rtol=0, atol=[0.25, 0.5]).tolist() == [False, True]


def test_whole_arrays_compare_to_a_python_bool():
    assert nr.allclose([], []) is True
    assert nr.array_equal([], []) is True
    assert nr.array_equal([1], [[1]]) is False
    assert nr.array_equal([1], None) is False
    assert nr.array_equiv("text", [1]) is False
    with pytest.raises(TypeError):
        nr.array_equal(["a"], ["a"])
