"""Running a schedule as a captured graph, on a device that can capture one."""

from __future__ import annotations

import sys
from typing import Any

from numr.core.array import Array, wrap
from numr.graph.planning.forms import Called, Viewed
from numr.graph.planning.launching import Runner
from numr.graph.planning.program import bytes_of
from numr.graph.planning.scheduling import Schedule

#: A GPU copies about so much in the time that the host takes over one launch.
_BYTES_PER_LAUNCH = 8 << 20
#: A first run may wait only to fill a cache, so it is not the only chance.
_TRIALS = 2


def replayed(schedule: Schedule, run: Runner) -> Runner:
    """A replay works on memory of its own, so it must save more than copying in and out of that costs."""
    program = schedule.program
    inputs = program.inputs[: len(program.inputs) - len(program.state)]  # state stays where it is
    outputs = program.outputs[: len(program.outputs) - len(program.changes())]
    if not inputs or len({x.device.name for x in program.specs}) > 1:
        return run
    backend = program.specs[0].device._unwrapped
    # The package of a backend that can record its launches has `capture`.
    capture = getattr(sys.modules.get(type(backend).__module__.rpartition(".")[0]), "capture", None)
    copied = program.specs_of((*inputs, *outputs))
    saved = _launches(schedule) - len(copied)
    if capture is None or saved * _BYTES_PER_LAUNCH <= sum(map(bytes_of, copied)):
        return run
    return _Replaying(backend, capture, run)


def _launches(schedule: Schedule) -> int:
    forms = [turn.task.form for turn in schedule.turns]
    return sum(_launches(x.schedule) if isinstance(x, Called) else not isinstance(x, Viewed) for x in forms)


class _Replaying:
    """It captures once a run has gone by without waiting for the device, to read, check or hand over."""

    def __init__(self, backend: Any, capture: Any, run: Runner) -> None:
        self._backend, self._capture, self._run = backend, capture, run
        self._trials, self._can_capture = _TRIALS, False
        self._replay: Any = None

    def __call__(self, *inputs: Array) -> tuple[Array, ...]:
        backend = self._backend
        # A copy has other strides, which might round differently.
        if not self._trials or not all(x._storage.is_row_major for x in inputs):
            return self._run(*inputs)
        with backend.runtime.lock:  # threads share the replay's memory
            if backend.runtime.is_recording:
                return self._run(*inputs)
            if not self._can_capture:
                return self._try(inputs)
            if self._replay is None:
                self._replay = self._capture(self._run, *map(self._copy, inputs))
            else:
                for x, target in zip(inputs, self._replay.inputs, strict=True):
                    backend.copy(x._storage, target._storage)
                self._replay()
            return tuple(map(self._copy, self._replay.outputs))

    def _try(self, inputs: tuple[Array, ...]) -> tuple[Array, ...]:
        waits = self._backend.waits
        outputs = self._run(*inputs)
        self._can_capture = self._backend.waits == waits
        self._trials = max(self._trials - (not self._can_capture), 0)
        return outputs

    def _copy(self, x: Array) -> Array:
        return wrap(self._backend.copy_of(x._storage), x._spec, type(x))
