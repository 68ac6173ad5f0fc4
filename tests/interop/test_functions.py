import inspect
import io
from collections import deque

import numpy as np
import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)


def ours(result):
    assert isinstance(result, nr.Array)
    return result.tolist()


def test_functions_run_numrs_on_any_device():
    x = nr.asarray([[4.0, 0.0], [0.0, 9.0]], device="pretend")
    assert ours(np.mean(x, 0, keepdims=True)) == [[2, 4.5]]
    assert ours(np.concatenate([x[0], np.ones(1, "float32")])) == [4, 0, 1]
    assert ours(np.lib.stride_tricks.sliding_window_view(x[0], 1)) == [[4], [0]]
    assert ours(np.zeros(2, like=x)) == [0, 0]
    assert (np.shape(x), np.ndim(x), np.size(x)) == ((2, 2), 2, 4)


def test_linalg_and_fft():
    x = nr.asarray([[4.0, 0.0], [0.0, 9.0]])
    assert ours(np.linalg.cholesky(x)) == [[2, 0], [0, 3]]
    assert ours(np.fft.fft(x[0], 2, -1, "forward")) == [2, 2]
    with pytest.raises(nr.linalg.NotPositiveDefiniteError):
        np.linalg.cholesky(-x)


def test_a_position_that_means_something_else_to_numr_goes_by_name():
    out = np.zeros(2, complex)
    assert np.fft.fft(nr.asarray([1.0, 0.0]), None, -1, None, out) is out
    assert out.tolist() == [1, 1]


def test_a_function_of_the_same_name_elsewhere_in_numpy_is_not_ours():
    assert np.emath.sqrt(nr.asarray([-4.0])).tolist() == [2j]
    assert np.linalg.trace(nr.ones((3, 2, 2))).tolist() == [2, 2, 2]


@pytest.mark.parametrize("name", ["sum", "prod", "cumsum", "cumprod", "nansum", "cumulative_sum", "trace"])
def test_sums_of_narrow_integers_have_numpys_dtype(name):
    source = np.full((2, 2), 100, "int8")[0 if name == "cumulative_sum" else ...]
    result, expected = getattr(np, name)(nr.asarray(source)), getattr(np, name)(source)
    assert (result.dtype, ours(result)) == (expected.dtype, expected.tolist())


def test_widening_yields_to_a_dtype_and_keeps_the_sign():
    x = nr.asarray([100, 100], "uint8")
    assert np.sum(x).dtype == np.sum(a=x).dtype == np.sum(x, None, None).dtype == nr.uint64
    assert np.sum(x, 0, "uint8").dtype == x.sum().dtype == nr.uint8


def test_numpys_mark_for_an_omitted_argument_is_no_value():
    x = nr.ones((2, 2))
    omitted = inspect.signature(np.max).parameters["keepdims"].default
    assert ours(np.max(x, 0, None, omitted)) == ours(np.max(x, 0, keepdims=omitted)) == [1, 1]


def test_a_dtype_comes_back_as_numpys():
    assert np.result_type(nr.zeros(1, "float32"), 1.0) is np.dtype("float32")


def test_what_numr_lacks_is_left_to_numpy():
    x = nr.asarray([1.0, 2.0])
    assert np.datetime_as_string(np.busday_offset("2024-01-01", nr.asarray([1]))).tolist() == ["2024-01-02"]
    assert np.where(x > 1, "big", "small").tolist() == ["small", "big"]
    assert np.zeros_like(x, dtype=object).tolist() == [0, 0]
    assert np.take(np.array(["a", "b"]), nr.asarray([1])).tolist() == ["b"]
    assert len(np.linalg.qr(x[:, None], mode="raw")) == 2
    assert np.concatenate(deque([x, np.array(["a"])])).tolist() == ["1.0", "2.0", "a"]


def test_a_scalar_leaves_an_ndarray_an_ndarray():
    values, two = np.array([1.0, 3.0]), nr.float64(2)
    for result in (np.clip(values, two, 9), np.where(values > 2, values, two), np.append(two, values[1:])):
        assert (type(result), result.tolist()) == (np.ndarray, [2, 3])


def test_a_write_that_fails_is_not_tried_again():
    file = io.StringIO()
    with pytest.raises(ValueError, match="NaN"):
        np.savetxt(file, nr.asarray([1.0, np.nan]), "%d")
    assert file.getvalue() == "1\n"


def test_a_wrong_call_gets_numpys_error():
    with pytest.raises(ValueError, match="cannot reshape"):
        np.reshape(nr.zeros(3), 2)


@pytest.mark.parametrize(
    "make", [nr.array, np.array, lambda x: np.array(x, ">f8")], ids=["ours", "numpys", "swapped"]
)
@pytest.mark.parametrize(
    "write",
    [
        lambda x, values: np.copyto(x, values),
        lambda x, values: np.copyto(src=values, dst=x),
        lambda x, values: np.put(x, [3, 0], values),
        lambda x, values: np.putmask(x, [[True, False]] * 2, values),
        lambda x, values: np.place(x, [[True, False]] * 2, values),
        lambda x, values: np.put_along_axis(x, np.array([[1, 0]]), values, 0),
        lambda x, values: np.fill_diagonal(x, values),
        lambda x, values: np.nan_to_num(x, copy=False),
        lambda x, values: np.sum(values[None], 0, None, x[0]),
        lambda x, values: np.concatenate([values[None]] * 2, out=x),
    ],
)
def test_functions_that_write_still_write(write, make):
    start, values = [[np.nan, 2.0], [3.0, 4.0]], np.array([7.0, 8.0])
    target, expected = make(start), np.array(start)
    write(target, nr.asarray(values))
    write(expected, values)
    np.testing.assert_array_equal(np.asarray(target), expected)


def test_a_scalar_is_never_changed():
    scalar = nr.asarray([np.nan])[0]
    for write in (
        lambda: np.copyto(scalar, 1),
        lambda: np.put(scalar, 0, 1),
        lambda: np.sum([1], out=scalar),
    ):
        with pytest.raises(TypeError, match="scalar"):
            write()
    assert np.nan_to_num(scalar, copy=False) == 0
    assert np.isnan(scalar.item())


def test_nothing_falls_back_from_another_device():
    with pytest.raises(TypeError, match="to_device"):
        np.emath.sqrt(nr.zeros(2, device="pretend"))


def test_another_librarys_override_gets_its_turn():
    class Other:
        def __array_function__(self, function, types, arguments, keywords):
            return [type(x).__name__ for x in arguments[0]]

    assert np.stack([nr.zeros(1), Other()]) == ["ndarray", "Other"]
