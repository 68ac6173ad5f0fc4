"""Recording a function's launches as a CUDA graph, and replaying them."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from numr.core.array import Array
from numr.cuda.runtime import CudaRuntime

Result = TypeVar("Result")


class Recording:
    """Launches, with all the memory that they use and the statuses that they report to."""

    def __init__(self, runtime: CudaRuntime) -> None:
        self._runtime, self._pool, self._board = runtime, runtime.new_pool(), runtime.new_board()
        self._held: dict[int, object] = {}
        self._pool.keeps_segments = True
        weakref.finalize(self, runtime.retire, self._pool).atexit = False

    @contextlib.contextmanager
    def open(self) -> Iterator[None]:
        """Record what is launched inside, and then run it. Other threads wait."""
        runtime, cuda = self._runtime, self._runtime.cuda
        with runtime.lock:
            if runtime.is_recording:
                raise RuntimeError("capture: a captured function cannot capture or replay another")
            usual, stream = (
                (runtime.stream, runtime.pool, runtime.board, runtime.held),
                runtime.recording_stream,
            )
            # The relaxed mode lets kernels load, and memory be reserved, meanwhile.
            runtime.call(
                cuda.cuStreamBeginCapture, stream, cuda.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
            )
            try:
                runtime.stream, runtime.pool, runtime.board, runtime.held = (
                    stream,
                    self._pool,
                    self._board,
                    self._held,
                )
                runtime.is_recording = True
                yield
            finally:
                (runtime.stream, runtime.pool, runtime.board, runtime.held), runtime.is_recording = (
                    usual,
                    False,
                )
                # Even after an error it must run, since caches now hold arrays that it was to fill.
                self._instantiate(runtime.call(cuda.cuStreamEndCapture, stream))
                self.replay()

    def _instantiate(self, graph: Any) -> None:
        runtime, cuda = self._runtime, self._runtime.cuda
        try:
            self._graph = runtime.call(cuda.cuGraphInstantiate, graph, 0)
        finally:
            runtime.call(cuda.cuGraphDestroy, graph)
        weakref.finalize(self, runtime.call, cuda.cuGraphExecDestroy, self._graph).atexit = False

    def replay(self) -> None:
        runtime = self._runtime
        with runtime.lock:
            if runtime.is_recording:
                raise RuntimeError("capture: a captured function cannot capture or replay another")
            runtime.call(runtime.cuda.cuGraphLaunch, self._graph, runtime.stream)
            if self._board.pending and self._board not in runtime.board.replayed:
                runtime.board.replayed.append(self._board)


class Replay(Generic[Result]):
    """A function's work on fixed arrays. Calling it does that work again, and returns `outputs`."""

    def __init__(self, recording: Recording, inputs: tuple[Array, ...], outputs: Result) -> None:
        #: The arrays that the function was given. Write to them to change what a replay reads.
        self.inputs = inputs
        #: What the function returned. Each replay overwrites its arrays, even the 0-d ones.
        self.outputs = outputs
        self._recording = recording  # last, so that it dies after the outputs and can free them

    def __call__(self, *values: Array) -> Result:
        """Copy the `values`, if there are any, into the `inputs` first."""
        if values and len(values) != len(self.inputs):
            raise TypeError(f"a replay takes {len(self.inputs)} arrays or none, not {len(values)}")
        pairs = [
            (target, value) for target, value in zip(self.inputs, values, strict=False) if value is not target
        ]
        for target, value in pairs:
            if not isinstance(value, Array) or value.dtype is not target.dtype or value.shape != target.shape:
                given = (
                    f"{value.dtype} of shape {value.shape}"
                    if isinstance(value, Array)
                    else type(value).__name__
                )
                raise ValueError(
                    f"a replay needs an Array of {target.dtype} and shape {target.shape}, not {given}"
                )
        overlap = self.inputs[0].device._backend.overlap

        def apart(x: Array) -> Array:
            """A value may be another of the inputs, which is about to change."""
            on_device = x.to_device(self.inputs[0].device)
            is_shared = any(overlap(on_device._storage, target._storage) != "none" for target, _ in pairs)
            return on_device.copy() if is_shared else on_device

        for target, value in [(target, apart(value)) for target, value in pairs]:
            target[...] = value
        self._recording.replay()
        return self.outputs


def capture(function: Callable[..., Result], *inputs: Array) -> Replay[Result]:
    """Run `function(*inputs)` once, and return what repeats its GPU work in one launch, without Python.

    Numbers, shapes and random draws are fixed as they were. The function must not read from the GPU.

    >>> import numr as nr
    >>> x = nr.ones(3, device="cuda")
    >>> step = capture(lambda x: 2 * x + 1, x)
    >>> step(nr.arange(3.0, device="cuda")).tolist()
    [1.0, 3.0, 5.0]
    """
    runtimes = {getattr(x.device._backend, "runtime", None) if isinstance(x, Array) else None for x in inputs}
    if len(runtimes) != 1 or not isinstance(runtime := runtimes.pop(), CudaRuntime):
        found = ", ".join(str(x.device) if isinstance(x, Array) else type(x).__name__ for x in inputs)
        raise TypeError(f"capture: the inputs must be one or more Arrays on one CUDA device, not ({found})")
    recording = Recording(runtime)
    with recording.open():
        outputs = function(*inputs)
    return Replay(recording, inputs, outputs)
