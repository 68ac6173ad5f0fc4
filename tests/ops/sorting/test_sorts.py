import numpy as np
import pytest
from numpy.exceptions import AxisError
from numpy.testing import assert_array_equal

import numr as nr
from numr.contract import NARROW_FLOATS
from tests.cpu.sort.inputs import any_bits, bits, descending_order, with_specials


def assert_follows_the_contract(values, exact):
    """`exact` holds the same numbers in a dtype that NumPy can sort."""
    for descending in False, True:
        order = descending_order(exact) if descending else np.argsort(exact, stable=True)
        wanted = np.take_along_axis(bits(values), order, -1)
        assert_array_equal(nr.argsort(values, descending=descending), order)
        assert_array_equal(bits(nr.sort(values, stable=True, descending=descending)), wanted)
        unstable = np.asarray(nr.sort(values, descending=descending))
        assert_array_equal(np.sort(bits(unstable)), np.sort(wanted))
        with np.errstate(invalid="ignore"):
            assert_array_equal(unstable.astype(exact.dtype), np.take_along_axis(exact, order, -1))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("shape", [(40, 8), (5, 100), (5000,)])
def test_nans_and_zeros_tie_and_keep_their_bits(dtype, shape):
    rng = np.random.default_rng(0)
    for values in with_specials(rng, shape, dtype), any_bits(rng, shape, dtype):
        assert_follows_the_contract(values, values)


@pytest.mark.parametrize("dtype", NARROW_FLOATS, ids=str)
def test_all_codes_of_a_narrow_float(dtype):
    codes = np.random.default_rng(1).permutation(2 << dtype.bits).astype(f"u{dtype.itemsize}")
    for length in 8, 128, len(codes):
        values = codes.view(dtype.dtype).reshape(-1, length)
        with np.errstate(invalid="ignore"):
            exact = values.astype("float32")
        assert_follows_the_contract(values, exact)


@pytest.mark.parametrize("length", [5, 100, 1000])
def test_bools(length):
    values = np.random.default_rng(2).random(length) < 0.3
    assert_follows_the_contract(values, values)


@pytest.mark.parametrize(("kind", "stable"), [("stable", None), ("mergesort", None), (None, True)])
def test_the_stable_kinds_keep_zeros_in_order(kind, stable):
    zeros = np.tile([0.0, -0.0], 50)
    assert_array_equal(bits(nr.sort(zeros, kind=kind, stable=stable)), bits(zeros))


@pytest.mark.parametrize("shape", [(0,), (0, 5), (300, 0), (1,), (1, 1)])
def test_empty_and_single(shape):
    for axis in *range(len(shape)), None:
        for name in "sort", "argsort":
            ours, numpys = (getattr(xp, name)(np.ones(shape), axis) for xp in (nr, np))
            assert_array_equal(np.asarray(ours), numpys, strict=True)


def test_no_axes():
    assert nr.sort(3.0, axis=None).tolist() == [3.0]
    assert nr.argsort(3.0).tolist() == [0]
    assert nr.lexsort([3.0, 1.0]).tolist() == 0
    with pytest.raises(AxisError, match="sort: axis -1"):
        nr.sort(3.0)


def test_the_result_is_a_writable_copy():
    source = np.array([1.0, 2.0])
    source.flags.writeable = False
    nr.sort(source)[0] = 5
    assert source.tolist() == [1, 2]


def test_lexsort_takes_keys_of_different_dtypes():
    rng = np.random.default_rng(3)
    keys = rng.integers(0, 3, 500) + 2**60, with_specials(rng, 500, "float32").round(), rng.random(500) < 0.5
    assert_array_equal(nr.lexsort(keys), np.lexsort(keys))


@pytest.mark.parametrize("dtype", ["int16", "float32", "complex64"])
def test_sort_complex_has_numpys_dtype(dtype):
    values = np.array([3, 1, 2], dtype)
    assert_array_equal(np.asarray(nr.sort_complex(values)), np.sort_complex(values), strict=True)


@pytest.mark.parametrize("function", [nr.sort, nr.argsort])
@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"axis": 1}, AxisError, "axis 1 is out of range"),
        ({"axis": 0.0}, TypeError, "must be an integer"),
        ({"kind": "bubble"}, ValueError, "kind must be 'quicksort'"),
        ({"kind": 3}, TypeError, "kind must be a string"),
        ({"kind": "stable", "stable": True}, ValueError, "not both"),
        ({"order": "name"}, ValueError, "names fields"),
    ],
)
def test_bad_arguments(function, keywords, error, message):
    with pytest.raises(error, match=f"{function.__name__}: .*{message}"):
        function([2.0, 1.0], **keywords)


def test_bad_keys():
    with pytest.raises(TypeError, match="at least one key"):
        nr.lexsort([])
    with pytest.raises(ValueError, match=r"one shape, not \(2,\) and \(3,\)"):
        nr.lexsort(([1, 2], [1, 2, 3]))
    with pytest.raises(AxisError, match="lexsort: axis 1"):
        nr.lexsort(([1, 2],), axis=1)
