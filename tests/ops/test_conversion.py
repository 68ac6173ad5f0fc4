import array
import ctypes
import http
import re
from collections import UserList, deque, namedtuple
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from PIL import Image

import numr as nr
from tests.backend_parity.pretend import BACKEND
from tests.support.processes import output_of


def test_memory_is_shared_both_ways():
    source = np.arange(12.0).reshape(3, 4)[::-1, 1::2]
    x = nr.asarray(source)
    x[0, 0] = -1
    np.asarray(x)[1, 1] = -2
    assert (source[0, 0], source[1, 1]) == (-1, -2)
    assert nr.asarray(x) is x


def test_numpy_cannot_reshape_our_view_under_us():
    source = np.arange(4.0)
    x = nr.asarray(source)
    source.resize((2, 2))
    np.asarray(x).resize((4, 1))
    assert (x + x).tolist() == [0, 2, 4, 6]


def awkward_arrays():
    swapped = np.array([1, 2, 3], np.dtype("f8").newbyteorder())
    unaligned = np.zeros(25, "u1")[1:].view("f8")
    between_elements = np.zeros(3, [("z", "c16"), ("pad", "f8")])["z"]
    unaligned[:] = between_elements[:] = swapped
    return swapped, unaligned, between_elements


@pytest.mark.parametrize("source", awkward_arrays())
def test_memory_that_kernels_cannot_read_is_copied(source):
    assert (nr.asarray(source) * 2).tolist() == [2, 4, 6]
    with pytest.raises(ValueError, match="copy=False"):
        nr.asarray(source, copy=False)


def test_copy_means_what_it_does_in_numpy():
    source = np.ones(2)
    for fresh in (nr.array(source), nr.asarray(source, copy=True), nr.array(nr.asarray(source))):
        assert not np.shares_memory(np.asarray(fresh), source)
    for arguments in (([1.0],), (source, "float32")):
        with pytest.raises(ValueError, match="copy=False"):
            nr.asarray(*arguments, copy=False)


def test_read_only_memory_is_never_written():
    source = np.ones(2)
    source.flags.writeable = False
    x = nr.asarray(source)
    with pytest.raises(ValueError, match="read-only"):
        x += 1
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 2
    assert source.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("value", "dtype"), [(True, "bool"), ([1, 2], "int64"), ((1, 2.0), "float64"), (np.float32(1), "float32")]
)
def test_dtypes_are_inferred_as_in_numpy(value, dtype):
    assert nr.asarray(value).dtype == dtype


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        (np.array(["a"]), TypeError, "<U1"),
        (np.array([None]), TypeError, "object"),
        (np.zeros(1, "M8[s]"), TypeError, "datetime64"),
        (np.ma.masked_array([1.0], [True]), TypeError, "mask"),
        (None, TypeError, "NoneType"),
        ([[1], [1, 2]], ValueError, "inhomogeneous"),
        (2**70, OverflowError, "64 bits"),
        ([nr.int64(1), 2**70], OverflowError, "64 bits"),
        ([[1], {2}], TypeError, r"a set .* pass list\(\)"),
        (np.ones(1, object), TypeError, "asarray: .* astype"),
    ],
)
def test_what_is_no_array_of_numbers_is_refused(value, error, message):
    with pytest.raises(error, match=message):
        nr.asarray(value)


def test_a_view_that_overlaps_itself_is_read_only():
    memory = np.zeros(20_000)
    for shape, strides in (((10_000,), (0,)), ((100, 100), (8, 8)), ((2, 3), (-8, 8))):
        x = nr.asarray(np.lib.stride_tricks.as_strided(memory[5:], shape, strides))
        with pytest.raises(ValueError, match="read-only"):
            x += 1
    interleaved = nr.asarray(memory.reshape(-1, 5)[::-2, ::3].T)
    interleaved += 1
    assert memory.sum() == interleaved.size


def test_a_refused_dtype_is_named_even_when_another_is_asked_for():
    for source in (np.array(["1"]), np.array([1], object), np.zeros(1, "m8[s]"), np.zeros(1, "f4,f4")):
        with pytest.raises(TypeError, match=re.escape(str(source.dtype))):
            nr.asarray(source, float)


def test_text_and_fractions_are_read_only_into_a_named_dtype():
    assert nr.array([["1.5", "2"], [Fraction(1, 4), 3]], float).tolist() == [[1.5, 2], [0.25, 3]]
    assert nr.array("7", int).item() == 7
    with pytest.raises(TypeError, match="Fraction"):
        nr.array([Fraction(1, 4)])
    with pytest.raises(TypeError, match="generator"):
        nr.array((x for x in range(3)), float)


@pytest.mark.parametrize(
    "source",
    [
        [],
        [[], []],
        [True, 2],
        [2**63],
        [2**63, -1],
        [2**63] * 100,
        [True, *range(100)],
        [0.5, *range(100)],
        [[1, 2.5], (3, 4j)],
        [range(2), deque([2, 3])],
        [np.float32(1), 2.0],
        [np.int8(1), np.uint8(2)],
        [np.zeros(2, "f4"), [1, 2]],
        [np.ones((2, 1), ">i2")] * 2,
        [np.arange(5000), np.ones(5000, "f4")],
        [namedtuple("Point", "x y")(1, 2), [3, http.HTTPStatus.OK]],
        [array.array("h", [1, 2]), array.array("h", [3, 4])],
        [(ctypes.c_int16 * 2)(1, 2)] * 2,
        [Image.new("RGB", (2, 1), "red")] * 2,
        UserList([UserList([1, 2]), [3, 4.5]]),
        [nr.float32(1), nr.float32(2)],
        [[nr.float32(1), 0.1], (True, np.int8(2))],
        [nr.int8(1), nr.uint8(200)],
        [nr.int64(-1), 2**63],
        [nr.zeros(2, int), nr.ones(2, int)],
        [nr.zeros(()), nr.float64(1)],
    ],
    ids=lambda source: str(source)[:24],
)
def test_sequences_convert_as_in_numpy(source):
    expected = np.array(source)
    np.testing.assert_array_equal(
        np.asarray(nr.array(source)), expected.astype(expected.dtype.name), strict=True
    )


@pytest.mark.parametrize("device", ["cpu", "pretend"])
def test_lists_of_arrays_and_scalars_keep_their_dtype_and_device(device):
    x = nr.asarray([[1, 2], [3, 4]], "bfloat16", device=device)
    half = nr.asarray([5, 6], "float16", device=device)
    BACKEND.counts.clear()
    results = [
        nr.array(list(x)),
        nr.array([[x[0, 1]], [x[1, 0]]]),
        nr.array([x[0], half]),
        nr.array([x[1], [7, 8]], "float32"),
    ]
    assert BACKEND.counts["download"] == 0
    assert [(y.dtype.name, y.device, y.tolist()) for y in results] == [
        ("bfloat16", device, [[1, 2], [3, 4]]),
        ("bfloat16", device, [[2], [3]]),
        ("float32", device, [[1, 2], [5, 6]]),
        ("float32", device, [[3, 4], [7, 8]]),
    ]
    assert not nr.shares_memory(nr.array([x]), x)


def test_the_bits_of_a_narrow_scalar_are_never_read_as_an_integer():
    half = nr.asarray([0.5], "bfloat16")[0]
    assert nr.array([half, half]).tolist() == nr.array([half, 0.5]).tolist() == [0.5, 0.5]


def test_python_numbers_beside_arrays_widen_only_as_far_as_the_device_can():
    one = nr.asarray(1, "float32")
    assert nr.array([one, 0.1]).tolist() == [1, 0.1]
    on_device = nr.array([one.to_device("pretend"), 0.5, 2.5])
    assert (on_device.dtype, on_device.tolist()) == (nr.float32, [1, 0.5, 2.5])
    assert nr.array([[0.5], one.to_device("pretend")[None]]).tolist() == [[0.5], [1]]


def test_a_masked_array_is_refused_inside_a_list():
    masked = np.ma.masked_array([1.0, 2.0], [True, False])
    for source in (
        [masked, masked],
        [[1.0, np.ma.masked]],
        [[1.0, 2.0], masked],
        list(masked),
        UserList([masked]),
    ):
        with pytest.raises(TypeError, match="mask"):
            nr.asarray(source, float)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([[[1], [2]], [[3], []]], r"\[0\]\[0\] has the shape \(1,\), but item \[1\]\[1\] has \(0,\)"),
        ([1, [2]], r"\[0\] has the shape \(\), but item \[1\] has \(1,\)"),
        ([nr.zeros(2), np.zeros(3)], r"\(2,\), but item \[1\] has \(3,\)"),
        ([nr.zeros(5000), 1], r"\(5000,\), but item \[1\] has \(\)"),
    ],
)
def test_a_ragged_list_is_told_where(source, message):
    with pytest.raises(ValueError, match=message):
        nr.asarray(source)


def test_a_list_that_holds_itself_is_refused():
    for start in ([], [1]):
        start += [start, start]
        with pytest.raises(ValueError, match="deeply"):
            nr.asarray(start)


def test_a_dtype_is_reached_by_the_contracts_casts():
    floats = [1.9, -1e30, float("nan")]
    for source in (floats, np.array(floats)):
        assert nr.asarray(source, "int64").tolist() == [1, -(2**63), 0]
    assert nr.asarray([2**62 + 1, 1.5], "int64").tolist() == [2**62 + 1, 1]
    assert nr.asarray([1e300], "float32").tolist() == [float("inf")]
    assert nr.asarray([1e6], "float8_e4m3fn").tolist() == [448]
    for integers in ([300], [300] * 100):
        with pytest.raises(OverflowError, match="uint8"):
            nr.asarray(integers, "uint8")
    with pytest.raises(TypeError, match="complex"):
        nr.asarray([1j], float)


def test_order_and_ndmin():
    rows = nr.asarray(np.arange(6.0).reshape(2, 3))
    columns = nr.asfortranarray(rows)
    assert (columns.strides, columns.tolist()) == ((8, 16), rows.tolist())
    assert nr.asarray(columns, order="C").strides == nr.array(columns).strides == (24, 8)
    assert nr.array(columns, order="A").strides == nr.array(rows, order="f").strides == (8, 16)
    assert nr.asarray(columns, order="F", copy=False) is nr.asarray(columns, order="K") is columns
    assert nr.shares_memory(nr.array(rows, copy=None, ndmin=3), rows)
    assert (nr.array(rows, ndmin=4).shape, nr.asfortranarray(1).shape) == ((1, 1, 2, 3), (1,))
    with pytest.raises(ValueError, match="copy=False"):
        nr.asarray(rows, order="F", copy=False)
    with pytest.raises(ValueError, match="order"):
        nr.asarray(rows, order="X")
    with pytest.raises(ValueError, match="64"):
        nr.array(rows, ndmin=65)


def test_buffers_are_shared(tmp_path):
    mapped = np.memmap(tmp_path / "values", "f8", "w+", shape=2)
    for buffer in (mapped, array.array("d", [0, 0]), memoryview(bytearray(16)).cast("d")):
        nr.asarray(buffer, copy=False)[1] = 3
        assert list(buffer) == [0, 3]
    mapped.flush()
    read_only = nr.asarray(np.memmap(tmp_path / "values", "f8", "r"), copy=False)
    assert read_only.tolist() == [0, 3]
    with pytest.raises(ValueError, match="read-only"):
        read_only[0] = 1


def test_reversed_and_repeated_memory_is_read_in_place():
    source = np.arange(3.0)
    for view in (source[::-1], np.broadcast_to(source, (2, 3)), np.broadcast_to(source[1:2], 4)):
        assert (nr.asarray(view, copy=False) * 2).tolist() == (view * 2).tolist()


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_narrow_floats_are_shared_with_ml_dtypes(name):
    source = np.array([1.5, -2], getattr(ml_dtypes, name))
    x = nr.asarray(source, copy=False)
    assert x.dtype is getattr(nr, name) is nr.array(list(source)).dtype is nr.array([source]).dtype
    assert x.tolist() == [1.5, -2]
    assert np.asarray(x).dtype == source.dtype
    assert np.shares_memory(np.asarray(x), source)


def test_another_fp8_format_is_refused():
    other = np.zeros(2, ml_dtypes.float8_e4m3)
    for source in (other, list(other), [other]):
        with pytest.raises(TypeError, match="float8_e4m3;"):
            nr.asarray(source)


def test_ml_dtypes_is_imported_only_for_numpy():
    code = """
        import pickle, sys, numpy as np, numr as nr
        x = nr.asarray([1.5, 2], "bfloat16")
        y = pickle.loads(pickle.dumps(nr.from_dlpack(nr.array([list(x), x]))))
        repr(y), y.tolist(), y.dtype == np.float32, y.__dlpack__(), nr.shares_memory(x, y)
        nr.finfo(y.dtype), nr.issubdtype(y.dtype, np.floating), nr.result_type(y, 1.0)
        print("ml_dtypes" in sys.modules, np.asarray(y).dtype, "ml_dtypes" in sys.modules)
    """
    assert output_of(code) == "False bfloat16 True"
