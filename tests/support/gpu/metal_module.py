"""Stands in for pyobjc's `Metal` and `objc`, with only selectors that they have.

Nothing runs until the host waits, and then only the awaited command buffer and those earlier ones that
share a buffer with it, as Metal's tracking of hazards allows. What would make Metal end the process fails.
"""

import contextlib
import ctypes
import mmap
import re
import threading
import types

from tests.support.gpu import metal_audit, metal_executor

CONSTANTS = {
    "MTLCommandBufferStatusCompleted": 4,
    "MTLGPUFamilyApple5": 1005,
    "MTLGPUFamilyApple7": 1007,
    "MTLLanguageVersion3_0": 3 << 16,
    "MTLMathFloatingPointFunctionsPrecise": 1,
    "MTLMathModeSafe": 0,
    "MTLResourceStorageModeShared": 0,
}
_UNCOMMITTED, _COMMITTED, _COMPLETED, _FAILED = 0, 2, 4, 5
_FILLED_BYTES, _NO_RESERVE = 64 << 20, getattr(mmap, "MAP_NORESERVE", 0x4000)
#: `launch` has the name and the views of the kernel that this thread is about to dispatch.
upcoming = threading.local()


def _mapped(size):
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _NO_RESERVE)
    return memory, ctypes.addressof(ctypes.c_char.from_buffer(memory))


class NSError:
    def __init__(self, text):
        self._text = text

    def localizedDescription(self):
        return self._text


class MTLCompileOptions:
    _is_fast = True

    @classmethod
    def new(cls):
        return cls()

    def setFastMathEnabled_(self, enabled):
        self._is_fast = enabled

    def setMathMode_(self, mode):
        self._is_fast = mode != CONSTANTS["MTLMathModeSafe"]

    def setMathFloatingPointFunctions_(self, _):
        pass

    def setLanguageVersion_(self, version):
        assert version == CONSTANTS["MTLLanguageVersion3_0"]


class MTLLibrary:
    def __init__(self, source, code):
        self._source, self._code = source, code

    def newFunctionWithName_(self, name):
        return self if f"kernel void {name}(" in self._source else None


class MTLComputePipelineState:
    def __init__(self, library):
        self._kernel = metal_executor.Kernel(library._code)
        self._threads = int(re.search(r"#define THREADS (\d+)", library._source)[1])
        self._buffers = len(re.findall(r"\[\[buffer\(\d+\)\]\]", library._source))

    def threadExecutionWidth(self):
        return 32

    def maxTotalThreadsPerThreadgroup(self):
        return self._threads


class MTLBuffer:
    def __init__(self, size):
        (self._memory, self._address), (self._stamps, self._stamps_address) = _mapped(size), _mapped(8 * size)
        # All ones is NaN or -1, so an element that no kernel wrote shows.
        ctypes.memset(self._address, 255, min(size, _FILLED_BYTES))

    def contents(self):
        return types.SimpleNamespace(as_buffer=lambda size: memoryview(self._memory)[:size])


class MTLComputeCommandEncoder:
    def __init__(self, commands):
        self._commands, self._pipeline, self._bound, self._is_open = commands, None, {}, True

    def setComputePipelineState_(self, pipeline):
        self._pipeline = pipeline

    def setBuffer_offset_atIndex_(self, buffer, offset, place):
        assert 0 <= place <= 30
        assert offset == 0
        self._bound[place] = buffer

    def setBytes_length_atIndex_(self, data, length, place):
        assert length == len(data) <= 4096
        self._bound[place] = ctypes.create_string_buffer(bytes(data), length)

    def dispatchThreadgroups_threadsPerThreadgroup_(self, grid, group):
        (blocks, *unit), (threads, *other_unit), pipeline = grid, group, self._pipeline
        assert self._is_open
        assert unit == other_unit == [1, 1]
        assert 0 < blocks * threads < 1 << 32
        assert threads <= pipeline._threads
        bound = [self._bound[place] for place in range(pipeline._buffers)]
        self._commands._dispatches.append((pipeline, bound, blocks, threads, *upcoming.launch))
        self._commands._buffers.update(bound[1:])

    def endEncoding(self):
        assert self._is_open
        self._is_open = False


class MTLCommandBuffer:
    def __init__(self, gpu):
        self._gpu, self._status, self._error, self._encoder = gpu, _UNCOMMITTED, None, None
        self._dispatches, self._buffers = [], set()

    def computeCommandEncoder(self):
        assert self._encoder is None
        self._encoder = MTLComputeCommandEncoder(self)
        return self._encoder

    def commit(self):
        assert self._status == _UNCOMMITTED
        assert not self._encoder._is_open
        self._status, self._encoder = _COMMITTED, None
        self._gpu._queued.append(self)
        self._gpu._commits += 1
        self._error, self._gpu._next_error = self._gpu._next_error, None

    def status(self):
        return self._status

    def error(self):
        return NSError(self._error) if self._status == _FAILED else None

    def waitUntilCompleted(self):
        assert self._status != _UNCOMMITTED, "the wait would never end"
        if self._status == _COMMITTED:
            queued = self._gpu._queued
            for earlier in [x for x in queued[: queued.index(self)] if x._buffers & self._buffers]:
                earlier.waitUntilCompleted()
            queued.remove(self)
            self._status, dispatches, self._dispatches = (
                _FAILED if self._error else _COMPLETED,
                self._dispatches,
                [],
            )
            for dispatch in () if self._error else dispatches:
                self._run(*dispatch)

    def _run(self, pipeline, bound, blocks, threads, name, views):
        addresses = ctypes.addressof(bound[0]), *(x._address for x in bound[1:])
        extents = [
            (x._address + low, x._address + high, x._stamps_address + 8 * low) for x, low, high in views
        ]
        try:
            pipeline._kernel.run(addresses, blocks, threads, extents, self._gpu._is_old, self._gpu._is_old)
        except metal_executor.KernelFault as fault:
            raise metal_executor.KernelFault(f"{name}: {fault}") from None


class MTLCommandQueue:
    def __init__(self, gpu):
        self._gpu = gpu

    def commandBuffer(self):
        assert len(self._gpu._queued) < 64, "the queue is full, and nothing runs until the host waits"
        return MTLCommandBuffer(self._gpu)


class MTLDevice:
    """The old one lacks simdgroup matrices, flushes subnormals, and runs its threads backwards."""

    def __init__(self, family):
        self._family, self._is_old = family, family < 7
        self._queued, self._commits, self._compilations = [], 0, 0
        #: A test sets this to make the next command buffer fail.
        self._next_error = None

    def name(self):
        return f"stand-in of family Apple{self._family}"

    def registryID(self):
        return id(self)

    def supportsFamily_(self, family):
        return 1000 < family <= 1000 + self._family

    def maxBufferLength(self):
        return 6 << 30

    def recommendedMaxWorkingSetSize(self):
        return 8 << 30

    def newCommandQueue(self):
        return MTLCommandQueue(self)

    def newBufferWithLength_options_(self, size, options):
        assert options == CONSTANTS["MTLResourceStorageModeShared"]
        return MTLBuffer(size) if 0 < size <= self.maxBufferLength() else None

    def newLibraryWithSource_options_error_(self, source, options, error):
        assert error is None
        assert not options._is_fast
        self._compilations += 1
        try:
            code = metal_executor.build(source, self._family)
            metal_audit.audit(source, self._family)
        except metal_executor.CompileError as failure:
            return None, NSError(str(failure))
        return MTLLibrary(source, code), None

    def newComputePipelineStateWithFunction_error_(self, function, error):
        assert error is None
        return MTLComputePipelineState(function), None


def modules(gpus):
    """Return `Metal` and `objc`, for a system with these GPUs."""
    metal, objc = types.ModuleType("Metal"), types.ModuleType("objc")
    vars(metal).update(CONSTANTS, MTLCompileOptions=MTLCompileOptions, MTLCopyAllDevices=lambda: gpus)
    metal.MTLCreateSystemDefaultDevice = lambda: gpus[0] if gpus else None
    objc.autorelease_pool = contextlib.nullcontext
    return metal, objc
