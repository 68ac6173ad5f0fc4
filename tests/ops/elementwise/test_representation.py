import ml_dtypes
import numpy as np
import pytest

import numr as nr
from numr.contract import FLOATS, NARROW_FLOATS
from numr.scalar.representation import greatest_float
from tests.support.numbers import any_floats, assert_same, edge_values, pairs
from tests.support.ufuncs import every_code, on_lanes


def exact(values):
    with np.errstate(invalid="ignore"):
        return values.astype("float64")


@pytest.mark.parametrize("dtype", NARROW_FLOATS, ids=str)
def test_the_neighbours_of_every_narrow_float(dtype):
    codes = every_code(dtype)
    is_nan = np.isnan(exact(codes))
    numbers, ladder = codes[~is_nan], np.unique(exact(codes)[~is_nan])
    rung = np.searchsorted(ladder, exact(numbers))
    above, below = ladder[np.minimum(rung + 1, ladder.size - 1)], ladder[np.maximum(rung - 1, 0)]
    bottom, top = ladder[[0, -1]].astype(codes.dtype)[:, None]
    np.testing.assert_array_equal(exact(on_lanes(nr.nextafter, numbers, top)), above)
    np.testing.assert_array_equal(exact(on_lanes(nr.nextafter, numbers, bottom)), below)
    with np.errstate(invalid="ignore"):
        gaps = np.where(exact(numbers) < 0, below, above) - exact(numbers)
    assert_same(exact(on_lanes(nr.spacing, numbers)), np.where(gaps == 0, np.nan, gaps))
    nans = codes[is_nan]
    for result in (
        on_lanes(nr.nextafter, nans, top),
        on_lanes(nr.nextafter, top, nans),
        on_lanes(nr.spacing, nans),
    ):
        assert np.isnan(exact(result)).all()


@pytest.mark.parametrize("dtype", NARROW_FLOATS, ids=str)
def test_every_narrow_float_is_rebuilt_from_its_parts(dtype):
    codes = every_code(dtype)
    assert_same(exact(on_lanes(nr.ldexp, *on_lanes(nr.frexp, codes))), exact(codes))
    assert_same(exact(on_lanes(nr.copysign, on_lanes(nr.abs, codes), codes)), exact(codes))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_ldexp_rounds_once_for_any_shift(dtype):
    info = np.finfo(dtype)
    values = np.append(edge_values(dtype), any_floats(np.random.default_rng(0), dtype, 40))
    near = np.arange(-info.nmant - 3, 4)
    shifts = [
        *(near + info.minexp),
        *(near + info.maxexp),
        *near,
        2 * info.maxexp,
        40000,
        -(2**40),
        2**63 - 1,
    ]
    x, shift = pairs(values, np.array(shifts))
    with np.errstate(all="ignore"):
        assert_same(on_lanes(nr.ldexp, x, shift), np.ldexp(x, shift))


def test_ldexp_refuses_a_float_shift():
    with pytest.raises(TypeError, match="ldexp is not defined for float64 and a Python float"):
        nr.ldexp([1.0], 2.0)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_the_greatest_float(dtype):
    assert greatest_float(dtype) == float(ml_dtypes.finfo(dtype.dtype).max)


@pytest.mark.parametrize("dtype", ["float16", "complex64", "int64"])
def test_nan_to_num_copies_or_works_in_place(dtype):
    values = edge_values(dtype)
    assert_same(nr.nan_to_num(values), np.nan_to_num(values))
    assert_same(values, edge_values(dtype))
    x, expected = nr.array(values), np.nan_to_num(values, nan=1, posinf=2, neginf=-3)
    assert nr.nan_to_num(x, False, 1, 2, -3) is x
    nr.nan_to_num(values, copy=False, nan=1, posinf=2, neginf=-3)
    assert_same(x, expected)
    assert_same(values, expected)
