"""One GPU's context and stream. See `numr.gpu.runtime.Runtime`."""

from __future__ import annotations

import ctypes
import struct
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from numr.core.errors import DeviceUnavailableError
from numr.core.launch import HostArray
from numr.cuda import cubins
from numr.cuda.driver import LEAST_CAPABILITY, bindings, checked, device_count
from numr.gpu.memory import Pool, block_size
from numr.gpu.runtime import Runtime
from numr.gpu.statuses import SLOTS, Board
from numr.gpu.views import View

MOST_WORDS, MOST_BLOCKS = 512, 2**31 - 1
#: The driver takes a copy of so few bytes with it, so the host need not wait.
_INLINE_BYTES = 64 << 10
#: The keys of a launch's "extra" list.
_BUFFER, _BUFFER_SIZE = 1, 2
_NON_BLOCKING = 1


class CudaKernel:
    """A kernel that is loaded at its first launch, whose words give its signature."""

    def __init__(self, runtime: CudaRuntime, request: cubins.Request) -> None:
        self.runtime, self.request, self._is_loaded = runtime, request, False

    def __call__(self, blocks: int, *words: View | int) -> None:
        if not 0 < blocks <= MOST_BLOCKS:
            if blocks:
                raise ValueError(
                    f"the arrays need {blocks:,} blocks of threads, and a GPU runs {MOST_BLOCKS:,}"
                )
            return
        if not self._is_loaded:
            self._load(words)
        runtime = self.runtime
        with runtime.lock:
            self._pack(self._buffer, 0, *[x.address if type(x) is View else x for x in words])
            runtime.call(self._launch, self._function, blocks, *self._shape, runtime.stream, 0, self._extra)
            if runtime.is_recording:
                runtime.hold(*[x for x in words if type(x) is View])

    def _load(self, words: tuple[View | int, ...]) -> None:
        if len(words) > MOST_WORDS:
            raise ValueError(
                "the arrays have too many axes that cannot be merged for a GPU; copy() them first"
            )
        runtime, cuda = self.runtime, self.runtime.cuda
        request = self.request._replace(kinds="".join("p" if type(x) is View else "i" for x in words))
        cubin = cubins.cubin_of(request, runtime.capability)
        with runtime.lock:
            module = runtime.call(cuda.cuModuleLoadData, cubin.code)
            self._function = runtime.call(cuda.cuModuleGetFunction, module, cubin.entry.encode())
            most_shared = cuda.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            runtime.call(cuda.cuFuncSetAttribute, self._function, most_shared, cubin.shared_bytes)
            self._shape = 1, 1, request.threads, 1, 1, cubin.shared_bytes
            self._launch, self._pack = cuda.cuLaunchKernel, struct.Struct(f"{len(words)}q").pack_into
            self._buffer, self._size = (ctypes.c_int64 * len(words))(), ctypes.c_size_t(8 * len(words))
            places = _BUFFER, ctypes.addressof(self._buffer), _BUFFER_SIZE, ctypes.addressof(self._size), 0
            self._extra_list = (ctypes.c_void_p * len(places))(*places)
            self._extra, self._is_loaded = ctypes.addressof(self._extra_list), True


class CudaRuntime(Runtime):
    def __init__(self, number: int) -> None:
        self.cuda = cuda = bindings()
        self.number, self.name = number, f"cuda:{number}" if number else "cuda"
        if number >= (count := device_count()):
            raise DeviceUnavailableError(f"there is no GPU cuda:{number}; NVIDIA's driver finds {count}")
        device = checked(cuda.cuDeviceGet(number))

        def attribute(name: str) -> int:
            key = getattr(cuda.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
            return checked(cuda.cuDeviceGetAttribute(key, device))

        self.model = checked(cuda.cuDeviceGetName(96, device)).split(b"\0")[0].decode().strip()
        self.capability = attribute("COMPUTE_CAPABILITY_MAJOR"), attribute("COMPUTE_CAPABILITY_MINOR")
        if self.capability < LEAST_CAPABILITY:
            found = "{}.{}".format(*self.capability)
            raise DeviceUnavailableError(
                f"the {self.model} has compute capability {found}, and numr needs 8.0"
            )
        self.processors = attribute("MULTIPROCESSOR_COUNT")
        self._context = checked(cuda.cuDevicePrimaryCtxRetain(device))
        self._push, self._pop = cuda.cuCtxPushCurrent, cuda.cuCtxPopCurrent
        #: It takes turns with the legacy default stream, on which other libraries work unless told otherwise.
        self.main_stream = self.stream = self.call(cuda.cuStreamCreate, 0)
        self.recording_stream = self.call(cuda.cuStreamCreate, _NON_BLOCKING)
        self.lock: Any = threading.RLock()
        self.retired_pools: weakref.WeakSet[Pool] = weakref.WeakSet()
        self.main_pool = self.pool = self.new_pool()
        self.board, self.is_recording = self.new_board(), False
        #: What keeps alive the memory that the recorded launches use, by identity.
        self.held: dict[int, object] = {}
        self._kernels: dict[tuple[Hashable, ...], CudaKernel] = {}

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call the driver in this GPU's context, and leave the thread's own as it was."""
        self._push(self._context)
        try:
            returned = function(*arguments)
        finally:
            self._pop()
        return checked(returned)

    def kernel(self, module: str, function: str, threads: int, *parameters: Hashable) -> CudaKernel:
        key = module, function, threads, parameters
        return self._kernels.get(key) or self._kernels.setdefault(
            key,
            CudaKernel(self, cubins.Request(f"numr.cuda.kernels.{module}", function, threads, parameters)),
        )

    def new_pool(self) -> Pool:
        return Pool(self.name, self._reserve, self._release)

    def _reserve(self, size: int) -> int | None:
        try:
            return int(self.call(self.cuda.cuMemAlloc, size))
        except MemoryError:
            # The pool that asks empties itself.
            for pool in (*self.retired_pools, *[self.main_pool] * self.is_recording):
                pool.empty()
            return None

    def retire(self, pool: Pool) -> None:
        """Take over a dead recording's pool, in which an output or a cached constant may live on."""
        self.retired_pools.add(pool)
        pool.empty()

    def _release(self, address: int) -> None:
        if self.wait_if_able():
            self.call(self.cuda.cuMemFree, address)

    def new_board(self) -> Board:
        def make_slots() -> View:
            block, dtype = self.main_pool.take(block_size(16 * SLOTS)), np.dtype(np.int64)
            self.call(self.cuda.cuMemsetD8Async, block.address, 0, 16 * SLOTS, self.main_stream)
            return View(None, block, block.address, (SLOTS, 2), (16, 8), dtype)

        return Board(make_slots)

    def hold(self, *views: View) -> None:
        """Keep what a recording uses. Its own pool is kept whole, so blocks of that may be used again."""
        self.held.update(
            {id(x.owner): x.owner for x in views if getattr(x.owner, "pool", None) is not self.pool}
        )

    def clear(self, view: View) -> None:
        if size := view.size * view.itemsize:
            with self.lock:
                self.call(self.cuda.cuMemsetD8Async, view.address, 0, size, self.stream)
                if self.is_recording:
                    self.hold(view)

    def write(self, view: View, values: HostArray) -> None:
        size = values.nbytes
        with self.lock:
            if not self.is_recording:
                return self._write(view.address, values)
            # A replay must find these values again, even if the recorded work then changes them.
            kept = self.main_pool.take(block_size(size))
            self._write(kept.address, values)
            self.call(self.cuda.cuMemcpyDtoDAsync, view.address, kept.address, size, self.stream)
            self.held[id(kept)] = kept
            return self.hold(view)

    def _write(self, address: int, values: HostArray) -> None:
        if values.nbytes <= _INLINE_BYTES:
            # The bytes are pageable even if the array is pinned, so the driver reads them at once.
            self.call(self.cuda.cuMemcpyHtoDAsync, address, values.tobytes(), values.nbytes, self.main_stream)
        else:
            self.call(
                self.cuda.cuMemcpyHtoDAsync, address, values.ctypes.data, values.nbytes, self.main_stream
            )
            self.wait()

    def read(self, *copies: tuple[View, HostArray]) -> None:
        with self.lock:
            if self.is_recording:
                raise RuntimeError(
                    "capture: the function reads from the GPU or waits for it, which a replay cannot do. "
                    "Keep item(), printing, masks and tests of values outside it"
                )
            for view, values in copies:
                self.call(
                    self.cuda.cuMemcpyDtoHAsync, values.ctypes.data, view.address, values.nbytes, self.stream
                )
            self.wait()

    def wait(self) -> None:
        self.call(self.cuda.cuStreamSynchronize, self.main_stream)

    def wait_if_able(self) -> bool:
        """Wait from a finaliser, which may run in a forked child, after a fault, or as Python shuts down."""
        try:
            self.wait()
        except RuntimeError:
            return False
        return True
