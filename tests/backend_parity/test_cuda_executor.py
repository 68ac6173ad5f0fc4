"""The executor and the audit must notice each fault that is planted here."""

import pytest

pytest.importorskip("numba_cuda", reason="numba-cuda has no build for this platform")

import numpy as np

from numr.contract import float32, float64, int32
from numr.cuda import cubins
from numr.cuda.jit import (
    Variables,
    barrier,
    block_size,
    constant,
    convert,
    keep_resident,
    lane_index,
    loop,
    shared,
    shuffle,
    thread_index,
    when,
)
from tests.support.gpu import cuda_audit, cuda_executor


def without_a_barrier(given):
    out, tile, thread = given.pointer(int32), shared(int32, 64), thread_index()
    tile[thread] = thread
    out[thread] = tile[63 - thread]


def divergent_barrier(given):
    given.pointer(int32)
    with when(thread_index() < 32):
        barrier()


def partial_shuffle(given):
    out = given.pointer(int32)
    with when(lane_index() < 16):
        out[thread_index()] = shuffle(thread_index(), 0)


def beyond_a_view(given):
    given.pointer(int32)[thread_index() + 1] = 0


def beyond_a_shared_array(given):
    given.pointer(int32)
    first, _ = shared(int32, 60), shared(int32, 60)
    first[thread_index()] = 0


def misaligned(given):
    (given.pointer(int32) + 1).store([0, 0])


def widens(given):
    x = given.pointer(float32)
    x[0] = convert(convert(x[0], float64) * 0.1, float32)


def spills(given):
    keep_resident(2048 // block_size())
    x, totals = given.pointer(float32), Variables([constant(float32, 0)] * 64)
    for at in loop(0, convert(x[0], int32)):
        totals.values = [total * total + x[at + k] for k, total in enumerate(totals.values)]
    for k, total in enumerate(totals.values):
        x[k] = total


def request(kernel):
    return cubins.Request(__name__, kernel.__name__, 64, (), "p")


def run(kernel, backwards=False):
    built, out = cuda_executor.build(request(kernel), (8, 0)), np.zeros(64, "int32")
    words, extent = (
        np.int64(out.ctypes.data).tobytes(),
        (*[out.ctypes.data] * 2, out.ctypes.data + out.nbytes),
    )
    cuda_executor.run(cuda_executor.load(built.code), words, 1, 64, built.shared_bytes, [extent], backwards)
    return out.tolist()


def test_a_missing_barrier_shows_in_the_two_orders():
    assert run(without_a_barrier) != run(without_a_barrier, backwards=True)


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (divergent_barrier, "a barrier that not all threads reach"),
        (partial_shuffle, "not all lanes reach"),
        (beyond_a_view, r"outside a view \(block 0, thread 63\)"),
        (beyond_a_shared_array, "outside a shared array"),
        (misaligned, "misaligned"),
    ],
)
def test_a_fault_is_named(kernel, words):
    with pytest.raises(cuda_executor.KernelFault, match=words):
        run(kernel)


@pytest.mark.parametrize("target", cuda_audit.TARGETS)
def test_the_audit_finds_float64_and_spills(target):
    assert cuda_audit.faults(request(widens), target) == ["float64 instructions"]
    assert any(
        "spill" in fault for fault in cuda_audit.faults(request(spills)._replace(threads=1024), target)
    )


def test_a_cap_on_registers_gives_way_before_a_kernel_spills():
    assert cuda_audit.faults(request(spills), (9, 0)) == []
