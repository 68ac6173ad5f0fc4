"""Sharing a GPU's memory with other libraries, and taking turns with their streams."""

from __future__ import annotations

from typing import Any

import numpy as np

from numr.core.launch import HostArray
from numr.core.shapes import Shape
from numr.cuda.driver import bindings
from numr.cuda.runtime import CudaRuntime
from numr.gpu.base import GpuBase
from numr.gpu.views import Strides, View

#: DLPack's device type.
DLPACK_CUDA = 2
#: Both protocols number the legacy default stream, with which ours takes turns unasked, and the thread's own.
_LEGACY_STREAM, _UNORDERED = 1, -1
_UNTIMED_EVENT = 2


class _Borrowed:
    """Another library's memory, which it must not have back while our kernels may use it."""

    def __init__(self, runtime: CudaRuntime, keeper: object) -> None:
        self._runtime, self._keeper = runtime, keeper

    def __del__(self) -> None:
        self._runtime.wait_if_able()


class _Lent:
    """Describes a view to NumPy, and keeps it alive."""

    def __init__(self, view: View) -> None:
        self._view, self.__array_interface__ = view, _described(view)


def _described(view: View) -> dict[str, Any]:
    return {
        "version": 3,
        "shape": view.shape,
        "typestr": view.dtype.str,
        "strides": None if view.is_row_major else view.strides,
        "data": (view.address, not view.is_writable),
    }


def ordinal_of(address: int) -> int:
    """Return the number of the GPU that holds an address."""
    cuda = bindings()
    failure, ordinal = cuda.cuPointerGetAttribute(
        cuda.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address
    )
    if failure:
        raise ValueError(f"asarray: __cuda_array_interface__ gives {address:#x}, which is no GPU's memory")
    return ordinal


class Exchanging(GpuBase):
    runtime: CudaRuntime

    @property
    def dlpack_device(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.runtime.number

    @property
    def stream_handle(self) -> int:
        return int(self.runtime.main_stream)

    def lend(self, view: View, stream: int | None) -> HostArray:
        """Return a NumPy array at the device's address, only to make a capsule of: reading it would crash."""
        if stream is not None and (type(stream) is not int or stream == 0 or stream < _UNORDERED):
            raise ValueError(f"__dlpack__: a CUDA stream is None, -1 or a positive handle, not {stream!r}")
        self._settle()
        if stream not in (None, _LEGACY_STREAM, _UNORDERED, self.stream_handle):
            self._order(self.stream_handle, stream)
        return np.asarray(_Lent(view))

    def cuda_interface(self, view: View) -> dict[str, Any]:
        self._settle()
        described = _described(view) | {"stream": self.stream_handle}
        return described if view.size else described | {"data": (0, not view.is_writable)}

    def borrow(
        self,
        keeper: object,
        data: tuple[int, bool],
        shape: Shape,
        strides: Strides,
        storage: np.dtype[Any],
        stream: int | None = None,
    ) -> View:
        """Return a view of what `keeper` keeps alive. `data` is its address, and whether it is read-only."""
        if stream not in (None, _LEGACY_STREAM, self.stream_handle):
            self._order(stream, self.stream_handle)
        return self.aligned(
            View(self, _Borrowed(self.runtime, keeper), data[0], shape, strides, storage, not data[1])
        )

    def _settle(self) -> None:
        """The other library would never hear of a failure, nor could its work be recorded."""
        with self.runtime.lock:
            if self.runtime.board.pending or self.runtime.board.replayed or self.runtime.is_recording:
                self.synchronize()

    def _order(self, earlier: int | None, later: int | None) -> None:
        """Make one stream wait for what is queued on another."""
        call, cuda = self.runtime.call, self.runtime.cuda
        event = call(cuda.cuEventCreate, _UNTIMED_EVENT)
        try:
            call(cuda.cuEventRecord, event, earlier)
            call(cuda.cuStreamWaitEvent, later, event, 0)
        finally:
            call(cuda.cuEventDestroy, event)
