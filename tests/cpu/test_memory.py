import gc
import resource
import sys

import numpy as np
import pytest

import numr as nr
from numr.cpu.memory import BufferPool, block_size

BYTE, SIZE = np.dtype("u1"), 1 << 20


def test_a_block_is_reused_once_its_array_has_died():
    pool = BufferPool()
    pool.take((SIZE,), BYTE, SIZE)[:] = 7
    assert pool.idle_bytes == SIZE
    again = pool.take((SIZE,), BYTE, SIZE)
    assert (pool.idle_bytes, again[-1]) == (0, 7)


def test_idle_memory_is_bounded():
    pool = BufferPool(most_bytes=3 * SIZE)
    arrays = [pool.take((size,), BYTE, size) for size in [SIZE] * 5 + [4 * SIZE]]
    del arrays
    assert pool.idle_bytes == 3 * SIZE


def test_rounding_wastes_at_most_an_eighth():
    for count in (1 << 17, (1 << 17) + 1, 999_999, 10**9):
        assert count <= block_size(count) <= count * 9 / 8


@pytest.mark.parametrize(
    "keep",
    [
        lambda x: x[::2].T,
        lambda x: np.asarray(x)[::2][1:],
        lambda x: memoryview(np.asarray(x)),
        lambda x: nr.broadcast_to(x, (2, *x.shape)),
        lambda x: np.from_dlpack(np.asarray(x)),
        lambda x: nr.asarray(np.asarray(x).view("i8")).reshape(-1)._storage.view("f8"),
    ],
)
def test_whatever_refers_to_a_buffer_keeps_it_out_of_the_pool(keep):
    kept = keep(nr.ones(100_000) + 1)
    gc.collect()
    others = [nr.full(100_000, 5.0) for _ in range(40)]
    assert (np.asarray(kept) == 2).all()
    assert not any(np.shares_memory(np.asarray(kept), np.asarray(other)) for other in others)


def test_no_python_runs_when_an_array_dies_where_it_would_swallow_ctrl_c():
    x, calls = nr.ones(100_000), []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    del x
    sys.setprofile(None)
    assert calls == []


def test_zeros_are_zero_in_a_recycled_block():
    nr.ones(100_000)
    assert not np.asarray(nr.zeros(100_000)).any()


def test_large_zeros_take_no_memory_until_written():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    assert float(nr.zeros(2**28)[-1]) == 0
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 500  # under a gigabyte of huge pages
