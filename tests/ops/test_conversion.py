import numpy as np
import pytest

import numr as nr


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
