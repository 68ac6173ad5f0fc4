"""DLPack and `__cuda_array_interface__`: with numr itself as the other library, and on a GPU with CuPy."""

import gc
import weakref

import numpy as np
import pytest

import numr as nr
from tests.support.cases import EVERY
from tests.support.gpu import cuda


class Packed:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class Described:
    def __init__(self, array, **changes):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__ | changes


@pytest.mark.parametrize("dtype", EVERY)
def test_dlpack_keeps_dtype_device_and_strides(cuda_gpu, dtype):
    x = nr.asarray(np.arange(12).reshape(3, 4).astype(getattr(nr, dtype).dtype), device=cuda_gpu)[::-1, 1:]
    y = nr.from_dlpack(Packed(x))
    assert (y.dtype, y.device, y.strides, y.tobytes()) == (x.dtype, cuda_gpu, x.strides, x.tobytes())
    assert x.__dlpack_device__() == (2, cuda.GPUS.index(cuda_gpu))


@pytest.mark.parametrize("share", [lambda x: nr.from_dlpack(Packed(x)), lambda x: nr.asarray(Described(x))])
def test_memory_is_shared_and_kept(cuda_gpu, share):
    x = nr.zeros(6, device=cuda_gpu)
    y = share(x[::2])
    y += 1
    assert x.tolist() == [1, 0] * 3
    del x
    gc.collect()
    others = [nr.full(6, 9.0, device=cuda_gpu) for _ in range(20)]
    assert (y + others[0][:3]).tolist() == [10] * 3
    assert not share(nr.broadcast_to(y, (2, 3))).flags.writeable
    assert share(y[:0]).shape == (0,)


def test_the_lender_is_kept_until_queued_work_is_done(cuda_gpu):
    lender = Described(nr.ones(1000, device=cuda_gpu))
    alive, total = weakref.ref(lender), nr.asarray(lender).sum()
    del lender
    assert alive() is None
    if cuda.STAND_IN:
        assert not nr.Device(cuda_gpu)._backend.runtime.stream.queue
    assert total.item() == 1000


def test_copies(cuda_gpu):
    x = nr.ones(3, device=cuda_gpu)
    nr.from_dlpack(Packed(x), copy=True)[...] = 5
    nr.from_dlpack(Packed(total := x.sum()))[...] = 5
    assert (nr.from_dlpack(Packed(x), device="cpu").tolist(), total.item()) == ([1, 1, 1], 3)
    assert np.from_dlpack(x, device="cpu").tolist() == [1, 1, 1]
    assert total.__cuda_array_interface__["data"][1]


def test_another_stream_waits_for_ours_and_ours_for_it(cuda_gpu):
    runtime = nr.Device(cuda_gpu)._backend.runtime
    call, driver = runtime.call, runtime.cuda
    stream, host = call(driver.cuStreamCreate, 1), np.zeros(1 << 16)
    x = nr.ones(len(host), device=cuda_gpu) * 4
    x.__dlpack__(stream=int(stream))
    call(driver.cuMemcpyDtoHAsync, host.ctypes.data, x._storage.address, host.nbytes, stream)
    call(driver.cuStreamSynchronize, stream)
    assert set(host) == {4}
    call(driver.cuMemsetD8Async, x._storage.address, 0, host.nbytes, stream)
    assert nr.asarray(Described(x, stream=int(stream))).max().item() == 0


def test_a_late_failure_is_raised_before_memory_is_lent(cuda_gpu):
    total = nr.asarray([100, 100], "int8", device=cuda_gpu).sum()
    with pytest.warns(nr.SaturationWarning):
        total.__dlpack__()


def test_bad_requests(cuda_gpu):
    x = nr.ones(4, "float32", device=cuda_gpu)
    assert not hasattr(nr.ones(3), "__cuda_array_interface__")
    assert not hasattr(x.astype("bfloat16"), "__cuda_array_interface__")
    with pytest.raises(ValueError, match="CUDA stream"):
        x.__dlpack__(stream=0)
    with pytest.raises(BufferError, match="exports only"):
        x.__dlpack__(dl_device=(2, 7))
    for changes, kind, words in [
        ({"mask": x}, TypeError, "mask"),
        ({"typestr": ">f4"}, TypeError, "byte order"),
        ({"strides": (3,)}, ValueError, "multiples of 4"),
        ({"data": (np.ones(4).ctypes.data, False)}, ValueError, "no GPU's memory"),
    ]:
        with pytest.raises(kind, match=words):
            nr.asarray(Described(x, **changes))


@pytest.mark.skipif(not cuda.IS_REAL, reason="needs a GPU")
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_other_libraries_share_memory_both_ways(library):
    other = pytest.importorskip(library)
    x = nr.arange(12.0, device="cuda").reshape(3, 4).T
    for theirs in (
        other.from_dlpack(x),
        other.asarray(x) if library == "cupy" else other.as_tensor(x, device="cuda"),
    ):
        theirs += 1
        for ours in (nr.from_dlpack(theirs), nr.asarray(theirs)):
            ours *= 2
        assert x.tolist() == theirs.tolist()
    assert x[0, 0].item() == 20
