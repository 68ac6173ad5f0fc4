"""Protocol 5, whose buffers can travel out of band."""

import base64
import pickle
import tracemalloc

import numpy as np
import pytest

import numr as nr
from numr.contract.dtypes import ALL_DTYPES

#: `asarray([[1.5, -2], [3, 4]], "bfloat16").T`, pickled in format 2. Every later version must read it.
FORMAT_2 = """
gAWVYgAAAAAAAACMD251bXIuY29yZS5hcnJheZSMB3Jlc3RvcmWUk5QoSwIolggAAAAAAAAAwD8AwEBAgECUSwJLAoaUSwFLAIaU
jAZsaXR0bGWUdJSMCGJmbG9hdDE2lIwDY3B1lIh0lFKULg==
"""


def dumped(x):
    buffers = []
    return pickle.dumps(x, 5, buffer_callback=buffers.append), buffers


def memory_of(buffer):
    return np.frombuffer(buffer, np.uint8)


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_neither_dumping_nor_loading_copies(axes):
    x = nr.arange(240_000.0).reshape(40, 60, 100).transpose(axes)
    tracemalloc.start()
    try:
        data, buffers = dumped(x)
        loaded = pickle.loads(data, buffers=buffers)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (len(data) < 300, peak < x.nbytes / 10, loaded.strides) == (True, True, x.strides)
    loaded[1, 2, 3] = -1
    assert x[1, 2, 3] == -1
    assert nr.array_equal(loaded, x)


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
def test_every_dtype_and_layout_arrives(dtype):
    x = nr.asarray(np.arange(24, dtype=np.uint8).astype(dtype.storage).view(dtype.dtype)).reshape(4, 6)
    for view in (x, x.T, x[::-1, ::2], x[:0], x[:, :1], x[1, 2, ...], nr.broadcast_to(x[0], (3, 6))):
        data, (buffer,) = dumped(view)
        arrived = bytearray(buffer)
        for loaded in (pickle.loads(data, buffers=[arrived]), pickle.loads(pickle.dumps(view, 5))):
            assert (loaded.shape, loaded.dtype, loaded.tobytes()) == (view.shape, dtype, view.tobytes())


def test_a_buffer_is_shared_unless_it_is_bytes_or_misaligned():
    data, (buffer,) = dumped(nr.arange(4.0))
    shifted = memoryview(bytearray(b"\0" + bytes(buffer)))[1:]
    read_only = memoryview(bytearray(buffer)).toreadonly()
    cases = (bytearray(buffer), True), (read_only, True), (bytes(buffer), False), (shifted, False)
    for given, is_shared in cases:
        loaded = pickle.loads(data, buffers=[given])
        assert (loaded + 1).tolist() == [1, 2, 3, 4]
        assert np.shares_memory(loaded.to_numpy(), memory_of(given)) == is_shared
        assert loaded.flags.writeable == (given is not read_only)


def test_the_other_byte_order_is_converted():
    restore, (version, (buffer, shape, axes, order), *fields) = nr.asarray([1.0, 2.0]).__reduce_ex__(5)
    swapped = bytearray(np.frombuffer(buffer).byteswap())
    other = "big" if order == "little" else "little"
    assert (restore(version, (swapped, shape, axes, other), *fields) + 1).tolist() == [2, 3]


def test_a_buffer_of_the_wrong_length_is_refused():
    with pytest.raises(ValueError, match="cannot reshape"):
        pickle.loads(dumped(nr.ones(4))[0], buffers=[bytearray(24)])


def test_a_scalar_never_shares_its_memory():
    total = nr.ones(3).sum()
    data, buffers = dumped(total)
    loaded = pickle.loads(data, buffers=buffers)
    for buffer in buffers:
        memory_of(buffer)[:] = 0
    assert {total, loaded} == {3}


def test_derivatives_are_safe_from_writes_to_the_shared_memory():
    def gradient(weights, spoil):
        pull = nr.vjp(lambda x: x * weights, nr.ones(2))[1]
        spoil()
        return pull(nr.ones(2))[0].tolist()

    data, buffers = dumped(x := nr.asarray([2.0, 3.0]))
    foreign = memory_of(buffers[0]).copy()
    assert gradient(pickle.loads(data, buffers=[foreign]), lambda: foreign.fill(0)) == [2, 3]
    twin = pickle.loads(data, buffers=buffers)
    with pytest.raises(RuntimeError, match="changed in place"):
        gradient(x, lambda: twin.fill(0))


def test_format_2_pickles_open():
    x = pickle.loads(base64.b64decode(FORMAT_2))
    assert (x.tolist(), x.dtype) == ([[1.5, 3], [-2, 4]], "bfloat16")
