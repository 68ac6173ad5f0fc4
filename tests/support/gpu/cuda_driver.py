"""A stand-in for `cuda.bindings.driver` with two GPUs, of which the second runs its threads backwards.

Work waits in its stream until the host does, as on a GPU, so that a missing wait shows.
"""

import collections
import ctypes
import gc
import itertools
import mmap
import threading

from cuda.bindings import driver as real

from tests.support.gpu import cuda_executor

_OK = real.CUresult.CUDA_SUCCESS
_ATTRIBUTES = {"COMPUTE_CAPABILITY_MAJOR": 8, "COMPUTE_CAPABILITY_MINOR": 0, "MULTIPROCESSOR_COUNT": 2}
_DEFAULT_SHARED_BYTES, _MOST_SHARED_BYTES, _MOST_PARAMETER_BYTES = 48 << 10, 99 << 10, 4096
#: A GPU's queue is finite too.
_MOST_QUEUED = 4096


class Stream:
    def __init__(self, handle, device):
        self.handle, self.device = handle, device
        self.queue, self.recorded = collections.deque(), None

    def __int__(self):
        return self.handle

    def add(self, work):
        (self.queue if self.recorded is None else self.recorded).append(work)
        if len(self.queue) > _MOST_QUEUED:
            self.advance()
        return (_OK,)

    def advance(self):
        """A finaliser may wait for the stream, and so must not run later work in the midst of this."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            self.queue.popleft()()
        finally:
            if was_collecting:
                gc.enable()

    def finish(self):
        try:
            while self.queue:
                self.advance()
        finally:
            self.queue.clear()


class Function:
    def __init__(self, address):
        self.address, self.most_shared_bytes = address, _DEFAULT_SHARED_BYTES


class StandInDriver:
    CUDA_VERSION = real.CUDA_VERSION
    CUdevice_attribute, CUfunction_attribute = real.CUdevice_attribute, real.CUfunction_attribute
    CUstreamCaptureMode, CUpointer_attribute = real.CUstreamCaptureMode, real.CUpointer_attribute

    def __init__(self):
        #: Of each GPU, in bytes.
        self.capacity = 2 << 30
        #: The name of the next kernel and the extents of its views, which a real launch does not tell.
        self.upcoming = threading.local()
        self._memory, self._streams, self._handles = {}, {}, itertools.count(16)
        self._thread, self._running = threading.local(), threading.RLock()

    @property
    def _device(self):
        return self._thread.contexts[-1]

    def _stream(self, stream):
        return self._streams[int(stream)]

    def _check(self, address, size, device):
        inside = any(
            x <= address <= address + size <= x + len(data) and at == device
            for x, (at, data) in list(self._memory.items())
        )
        assert inside or not size, f"{size} bytes at {address:#x} are not memory of GPU {device}"

    def cuInit(self, Flags):
        return (_OK,)

    def cuDriverGetVersion(self):
        return _OK, self.CUDA_VERSION

    def cuDeviceGetCount(self):
        return _OK, 2

    def cuDeviceGet(self, ordinal):
        return _OK, ordinal

    def cuDeviceGetName(self, length, dev):
        return _OK, b"stand-in that runs on the CPU\0"

    def cuDeviceGetAttribute(self, attrib, dev):
        return _OK, _ATTRIBUTES[attrib.name.removeprefix("CU_DEVICE_ATTRIBUTE_")]

    def cuDevicePrimaryCtxRetain(self, dev):
        return _OK, dev

    def cuCtxPushCurrent(self, ctx):
        vars(self._thread).setdefault("contexts", []).append(ctx)
        return (_OK,)

    def cuCtxPopCurrent(self):
        return _OK, self._thread.contexts.pop()

    def cuMemAlloc(self, bytesize):
        used = sum(len(data) for device, data in list(self._memory.values()) if device == self._device)
        if used + bytesize > self.capacity:
            return real.CUresult.CUDA_ERROR_OUT_OF_MEMORY, None
        data = mmap.mmap(-1, bytesize, mmap.MAP_PRIVATE)
        address = ctypes.addressof(ctypes.c_char.from_buffer(data))
        ctypes.memset(address, 0xFF, bytesize)  # NaN or -1, so that an element which no kernel wrote shows
        self._memory[address] = self._device, data
        return _OK, address

    def cuMemFree(self, dptr):
        del self._memory[dptr]
        return (_OK,)

    def cuPointerGetAttribute(self, attribute, ptr):
        assert attribute is real.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
        owners = [
            device for start, (device, data) in list(self._memory.items()) if 0 <= ptr - start < len(data)
        ]
        return (_OK, *owners) if owners else (real.CUresult.CUDA_ERROR_INVALID_VALUE, None)

    def cuMemsetD8Async(self, dstDevice, uc, N, hStream):
        stream = self._stream(hStream)
        return stream.add(lambda: (self._check(dstDevice, N, stream.device), ctypes.memset(dstDevice, uc, N)))

    def _copy(self, target, source, size, stream, *on_device):
        def copy():
            for address in on_device:
                self._check(address, size, stream.device)
            ctypes.memmove(target, source, size)

        return stream.add(copy)

    def cuMemcpyHtoDAsync(self, dstDevice, srcHost, ByteCount, hStream):
        return self._copy(dstDevice, srcHost, ByteCount, self._stream(hStream), dstDevice)

    def cuMemcpyDtoHAsync(self, dstHost, srcDevice, ByteCount, hStream):
        return self._copy(dstHost, srcDevice, ByteCount, self._stream(hStream), srcDevice)

    def cuMemcpyDtoDAsync(self, dstDevice, srcDevice, ByteCount, hStream):
        return self._copy(dstDevice, srcDevice, ByteCount, self._stream(hStream), dstDevice, srcDevice)

    def cuStreamCreate(self, Flags):
        stream = Stream(next(self._handles), self._device)
        return _OK, self._streams.setdefault(stream.handle, stream)

    def cuStreamSynchronize(self, hStream):
        assert self._stream(hStream).recorded is None, "a stream cannot be waited for while it records"
        with self._running:
            self._stream(hStream).finish()
        return (_OK,)

    def cuEventCreate(self, Flags):
        return _OK, []

    def cuEventRecord(self, hEvent, hStream):
        hEvent[:] = [self._stream(hStream)]
        return (_OK,)

    def cuStreamWaitEvent(self, hStream, hEvent, Flags):
        (other,) = hEvent
        other.add(marker := lambda: None)

        def catch_up():
            while marker in other.queue:
                other.advance()

        return self._stream(hStream).add(catch_up)

    def cuEventDestroy(self, hEvent):
        return (_OK,)

    def cuModuleLoadData(self, image):
        with self._running:
            return _OK, cuda_executor.load(image)

    def cuModuleGetFunction(self, hmod, name):
        return _OK, Function(hmod)

    def cuFuncSetAttribute(self, hfunc, attrib, value):
        assert attrib is real.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        assert value <= _MOST_SHARED_BYTES
        hfunc.most_shared_bytes = value
        return (_OK,)

    def cuLaunchKernel(
        self,
        f,
        gridDimX,
        gridDimY,
        gridDimZ,
        blockDimX,
        blockDimY,
        blockDimZ,
        sharedMemBytes,
        hStream,
        kernelParams,
        extra,
    ):
        stream, (name, extents) = self._stream(hStream), self.upcoming.launch
        first_key, buffer, second_key, size, end = (ctypes.c_uint64 * 5).from_address(extra)
        words = ctypes.string_at(buffer, ctypes.c_size_t.from_address(size).value)
        assert (first_key, second_key, end, kernelParams) == (1, 2, 0, 0)
        assert (gridDimY, gridDimZ, blockDimY, blockDimZ, stream.device) == (1, 1, 1, 1, self._device)
        assert len(words) <= _MOST_PARAMETER_BYTES
        assert sharedMemBytes <= f.most_shared_bytes

        def run():
            for _, low, high in extents:
                self._check(low, high - low, stream.device)
            try:
                with self._running:
                    cuda_executor.run(
                        f.address, words, gridDimX, blockDimX, sharedMemBytes, extents, stream.device
                    )
            except cuda_executor.KernelFault as fault:
                raise cuda_executor.KernelFault(f"{name}: {fault}") from None

        return stream.add(run)

    def cuStreamBeginCapture(self, hStream, mode):
        self._stream(hStream).recorded = []
        return (_OK,)

    def cuStreamEndCapture(self, hStream):
        stream = self._stream(hStream)
        graph, stream.recorded = stream.recorded, None
        return _OK, graph

    def cuGraphInstantiate(self, hGraph, flags):
        return _OK, list(hGraph)

    def cuGraphLaunch(self, hGraphExec, hStream):
        steps = list(hGraphExec)
        return self._stream(hStream).add(lambda: [step() for step in steps])

    def cuGraphDestroy(self, hGraph):
        hGraph.clear()
        return (_OK,)

    def cuGraphExecDestroy(self, hGraphExec):
        hGraphExec.clear()
        return (_OK,)
