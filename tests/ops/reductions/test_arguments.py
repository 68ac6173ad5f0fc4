import numpy as np
import pytest

import numr as nr
from tests.support.numbers import assert_same

NAMES = ["sum", "mean", "max", "min", "argmax", "argmin", "any", "all"]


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


def test_an_exact_total_may_go_to_an_unsigned_out():
    out = nr.zeros(2, "u8")
    assert nr.sum([[1, 2], [3, -1]], 0, out=out).tolist() == [4, 1]
    with pytest.warns(nr.SaturationWarning, match="uint64"):
        assert nr.sum([[1, 2], [3, -3]], 0, out=out).tolist() == [4, 0]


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
        (lambda x: nr.min(x, 0, out=[0] * 3), TypeError, "out must be an Array"),
        (lambda x: nr.min(x, 0, out=np.broadcast_to(0.0, 3)), ValueError, "read-only"),
        (lambda x: nr.sum(x, True), TypeError, "not a bool"),
        (lambda x: nr.sum(x, (0, np.True_)), TypeError, "not a bool"),
        (lambda x: nr.argmax(x, False), TypeError, "one integer"),
        (lambda x: nr.cumsum(x, True), TypeError, "one integer"),
        (lambda x: nr.sum(x, where=None), TypeError, "bools, not None"),
        (lambda x: nr.cumsum(x, 0, out=np.broadcast_to(0.0, (2, 3))), ValueError, "cumsum: .*read-only"),
        (lambda x: nr.cumsum(x, out=x), ValueError, "does not fit"),
        (lambda x: nr.sum(x, where=np.ones(3)), TypeError, "bools"),
        (lambda x: nr.sum(x[0], where=np.ones((2, 3), bool)), ValueError, r"\(2, 3\).*\(3,\)"),
        (lambda x: nr.max(x, where=[True] * 3), ValueError, "initial="),
        (lambda x: nr.max(np.ones(2, "i1"), initial=300), OverflowError, "initial=300 .* int8"),
        (lambda x: nr.max([1, 2], initial=np.nan), ValueError, "initial=nan .* int64"),
        (lambda x: nr.ptp(x > 0), TypeError, "bools"),
        (lambda x: nr.trace(x[0]), ValueError, "two axes"),
        (lambda x: nr.var(x, dtype=int), TypeError, "float"),
        (lambda x: nr.var(x, ddof="1"), TypeError, "ddof"),
        (lambda x: nr.var(x, ddof=1, correction=1), ValueError, "only one"),
        (lambda x: nr.var(x, 1, mean=[1.0, 1.0]), ValueError, "mean has the shape"),
        (lambda x: nr.nanmean(x, dtype=int), TypeError, "NaN"),
        (lambda x: nr.nanprod(x, dtype=int), TypeError, "NaN"),
        (lambda x: nr.average(x, weights=[1, 2, 3]), TypeError, "axis="),
        (lambda x: nr.average(x, 0, [1, 2, 3]), ValueError, "do not match"),
        (lambda x: nr.cumulative_sum(x), ValueError, "axis="),
        (lambda x: nr.mean(x, dtype=bool), TypeError, "bool"),
        (lambda x: nr.sum(x, dtype="text"), TypeError, "dtype"),
        (lambda x: nr.sum(x, initial=[1, 2]), ValueError, "one number"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(nr.ones((2, 3)))


@pytest.mark.parametrize("dtype", ["<f8", ">f8"])
def test_out_may_be_a_numpy_array(dtype):
    out = np.zeros((2, 2), dtype)
    assert nr.sum([[1.0, 2.0], [3.0, 4.0]], 1, out=(column := out[:, 1])) is column
    assert nr.cumsum(out, 0, out=out) is out
    assert out.tolist() == [[0, 3], [0, 10]]


def test_a_0d_array_has_an_axis_to_reduce():
    assert nr.sum(2.0, axis=0) == nr.max(2.0, axis=-1) == 2
    assert nr.cumsum(2.0, axis=0).tolist() == [2]


def test_initial_stands_for_no_elements():
    assert nr.max(np.zeros((0, 2)), 0, initial=-5).tolist() == [-5, -5]
