"""The Python side of a transform: keep the plans, and call the drivers. Numba is not imported here."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable, Sized
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from numr.contract import DType, real_dtype
from numr.core.launch import HostArray, Launch, Specs
from numr.core.primitives.fourier import Transform
from numr.core.shapes import Shape
from numr.core.spec import Spec
from numr.cpu.fft.kinds import COMPLEX, FROM_REAL, TO_REAL
from numr.cpu.fft.programs import steps_of, table_of
from numr.cpu.fft.tuning import SHORT_BYTES
from numr.cpu.memory import allocator, idle_scratch, with_scratch
from numr.store.loader import load_entry

_DRIVERS = "numr.cpu.fft.entry"
_BYTE = np.dtype(np.uint8)
_NOTHING = np.empty(0, _BYTE)
_Kept = TypeVar("_Kept", bound=Sized)
#: No vector has more lanes, so more lines than this cannot change a plan.
_MOST_LANES = 16
_POOLED_TABLE_BYTES = 2 << 20


class Problem(NamedTuple):
    """All that a plan depends on. A transform and its inverse share one."""

    real: str
    kind: int
    length: int
    lines: int
    is_strided: bool


def problem_of(real: DType, kind: int, length: int, axis: int, output: Shape) -> Problem:
    lines = min(math.prod(output) // output[axis], _MOST_LANES)
    return Problem(real.name, kind, length, lines or 1, math.prod(output[axis + 1 :]) > 1)


class PlanCache:
    """Keeps the newest plans, up to a count and a size, and always the very newest.

    Each step is one atomic dict operation, so threads, forks and signal handlers need no lock.
    A running transform holds its own reference, and outlives its plan's eviction.
    """

    def __init__(self, most_plans: int = 256, most_bytes: int = 128 << 20) -> None:
        self._most_plans, self._most_bytes = most_plans, most_bytes
        #: Adding up the sizes takes longer than making a small plan. All such are within a sixteenth.
        self._small_bytes = most_bytes // (16 * most_plans)
        self.plans: dict[Hashable, Any] = {}

    def keep(self, key: Hashable, plan: _Kept) -> _Kept:
        plans = self.plans
        if len(plan) > self._small_bytes:
            size = len(plan)
            for older, kept in reversed(plans.copy().items()):
                if (size := size + len(kept)) > self._most_bytes:
                    plans.pop(older, None)
        while len(plans) >= self._most_plans:
            try:
                del plans[next(iter(plans))]
            except (RuntimeError, KeyError, StopIteration):  # another thread was quicker
                continue
        plans[key] = plan
        return plan


cache = PlanCache()


@functools.cache
def _planner(real: DType) -> tuple[Launch, HostArray, HostArray]:
    """Return the planner, and two arrays that stand for the dtype. The long one lets other threads run."""
    short = np.empty(1, real.storage)
    return load_entry(_DRIVERS, "planner", real), short, np.broadcast_to(short, 1 << 20)


def table_memory(shape: Shape, dtype: np.dtype[Any]) -> HostArray:
    """A table stays too long to gain from the pool, unless it is large enough for its huge pages."""
    is_small = math.prod(shape) * dtype.itemsize < _POOLED_TABLE_BYTES
    return np.empty(shape, dtype) if is_small else allocator(shape, dtype)()


def make_plan(problem: Problem, real: DType) -> HostArray:
    """Return the plan's memory. It holds its own addresses, so a copy is no plan."""
    entry, short, long = _planner(real)
    _, kind, length, lines, is_strided = problem
    # A short plan is written at the first try, if it fits this guess.
    like, plan = (short, np.empty(2048 + 32 * length, _BYTE)) if length <= 1024 else (long, _NOTHING)
    # A launch remembers how much scratch it needed, so each plan has its own.
    planner = with_scratch(entry)
    while needed := planner(plan, like, kind, length, lines, is_strided):
        plan = table_memory((needed,), _BYTE)
    return plan


def prepare_fft(kind: int, length: int, axis: int, inverse: bool, scale: float, output: Spec) -> Launch:
    """Return the launch. It looks its plan up on each call, so that only the cache keeps plans alive."""
    if 0 in output.shape:
        return lambda source, target: 0
    real = real_dtype(output.dtype)
    problem = problem_of(real, kind, length, axis, output.shape)
    entry, sign, plans = load_entry(_DRIVERS, "transform", real), -1 if inverse else 1, cache.plans

    def launch(source: HostArray, target: HostArray) -> int:
        plan = plans.get(problem)
        if plan is None:
            plan = cache.keep(problem, make_plan(problem, real))
        # A short transform takes less time than another Python call, so first try whatever is at hand.
        try:
            scratch = idle_scratch.pop()
        except IndexError:
            scratch = _NOTHING
        status = entry(scratch, axis, sign, scale, plan, source, target)
        idle_scratch.append(scratch)
        return status and with_scratch(entry, axis, sign, scale)(plan, source, target)

    def bound() -> Launch:
        plan = plans.get(problem)
        return launch if plan is None else functools.partial(entry, _NOTHING, axis, sign, scale, plan)

    if max(length, math.prod(output.shape)) * output.dtype.itemsize <= SHORT_BYTES:
        launch.bound = bound  # type: ignore[attr-defined]  # see `numr.fft.shortcuts`
    return launch


@dataclass(frozen=True, slots=True)
class _Program:
    """A table of steps, and the plans whose addresses it holds."""

    table: HostArray
    plans: list[HostArray]

    def __len__(self) -> int:
        return sum(map(len, self.plans))


def prepare_fftn(kind: int, transform: Transform, source: Spec, output: Spec, backend: Any) -> Launch:
    """As `prepare_fft`, over several axes. Only a real output needs an array for the steps before it."""
    if 0 in output.shape:
        return lambda source, target: 0
    real, steps = real_dtype(output.dtype), steps_of(kind, transform, source.shape, output.shape)
    run, key = with_scratch(load_entry("numr.cpu.fft.steps", "transform", real), transform.scale), object()
    allocate = backend.allocator(source.replace(steps[-1].reads)) if kind == TO_REAL else None

    def make_program() -> _Program:
        problems = [problem_of(real, x.kind, x.length, x.axis, x.writes) for x in steps]
        plans = [cache.plans[x] if x in cache.plans else cache.keep(x, make_plan(x, real)) for x in problems]
        addresses = [plan.ctypes.data for plan in plans]
        words = table_of(steps, addresses, output.shape, output.dtype.storage.itemsize, transform.inverse)
        return _Program(np.array(words, np.int64), plans)

    def launch(source: HostArray, target: HostArray) -> int:
        program = cache.plans.get(key)
        if program is None:
            program = cache.keep(key, make_program())
        # The kernel ignores the last arguments, but whoever records this call must keep them alive.
        return run(program.table, source, allocate() if allocate else target, target, *program.plans)

    return launch


class Transforming:
    """The CPU's Fourier transforms."""

    def fft(self, axis: int, inverse: bool, scale: float, inputs: Specs, outputs: Specs) -> Launch:
        return prepare_fft(COMPLEX, outputs[0].shape[axis], axis, inverse, scale, outputs[0])

    def fftn(self, transform: Transform, inputs: Specs, outputs: Specs) -> Launch:
        """As `fft`, over any axes, and either side may be real.

        A real input gives the whole spectrum or half, by the output's shape. A real output comes from half.
        """
        (source,), (target,) = inputs, outputs
        kind = TO_REAL if target.dtype.kind != "c" else COMPLEX if source.dtype.kind == "c" else FROM_REAL
        axes, lengths, inverse, scale = transform
        if len(axes) > 1:
            return prepare_fftn(kind, transform, source, target, self)
        return prepare_fft(kind, lengths[0], axes[0], inverse, scale, target)
