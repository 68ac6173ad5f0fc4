"""Passes over the elements that share statistics. All of it is staged code."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from numr.cpu.jit import Pointer, Tensor, Variable, loop, when
from numr.cpu.map.loops import on_vectors
from numr.cpu.normalizing.layouts import NOT_ROW_MAJOR, Layout
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    Vector,
    any_lane,
    cast,
    first_lanes,
    lanes_of,
    load,
    load_first,
    max_lanes,
    prefetch,
    select,
    size_of,
    splat,
    store,
    store_first,
    sum_lanes,
)
from numr.cpu.threads.pool import parallel_for, thread_count
from numr.scalar import Expression

#: So many vectors are added plainly. Such blocks are added by Kahan's method, so no error grows.
_BLOCK = 32
#: The elements of a task, and those that are worth a thread.
_TASK_ELEMENTS, _THREAD_ELEMENTS = 8192, 16384


def least(a: Any, b: Any) -> Any:
    return select(a < b, a, b)


def greatest(a: Any, b: Any) -> Any:
    return select(a > b, a, b)


def pieces(count: Any, size: Any) -> Any:
    return (count + (size - 1)) // size


def lanes_in(layout: Layout) -> int:
    return layout.registers * lanes_of(layout.dtype)


def evaluated(expression: Expression, x: Any) -> Any:
    """Return a function of a vector, or of a scalar."""
    if not hasattr(x.type, "lanes"):
        return evaluated(expression, splat(x, x, 1))[0]
    return on_vectors(expression, x.type.lanes)(x)[0]


@dataclass(frozen=True)
class Spot:
    """Where one vector lies. With a `count`, only its first lanes exist."""

    offset: Any
    lanes: int
    count: Any = None
    run: Any = 0
    #: Its place within its run.
    column: Any = 0

    def load(self, array: Pointer) -> Any:
        at = array + self.offset
        return load(at, self.lanes) if self.count is None else load_first(at, self.count, self.lanes)

    def store(self, array: Pointer, vector: Vector) -> None:
        if self.count is None:
            store(array + self.offset, vector)
        else:
            store_first(array + self.offset, vector, self.count)

    def prefetch(self, *arrays: Pointer) -> None:
        """A pass that finds its operands in the cache asks for those of the next, so memory never idles."""
        for array in arrays:
            for lane in range(0, self.lanes, CACHE_LINE_BYTES // size_of(array)):
                prefetch(array + self.offset + lane, 2)

    def only(self, vector: Vector, otherwise: float = 0.0) -> Any:
        return (
            vector if self.count is None else select(first_lanes(self.count, self.lanes), vector, otherwise)
        )

    def at(self, offset: Any) -> Spot:
        """Return as many lanes of another array."""
        return Spot(offset, self.lanes, self.count)


@dataclass(frozen=True)
class Patch:
    """`runs` of `length` consecutive elements, `stride` apart. None is one run, known when compiling.

    What it finds is a scalar, or abreast, a vector with a lane for each place in the runs.
    """

    layout: Layout
    start: Any
    length: Any
    runs: Any = None
    stride: Any = 0

    @property
    def lanes(self) -> int:
        return lanes_in(self.layout)

    def splat(self, number: Any) -> Any:
        return splat(number, self.layout.dtype, self.lanes)

    def number(self, number: Any) -> Any:
        """Return the number as the patch would find it."""
        return self.splat(number) if self.layout.is_abreast else cast(number, self.layout.dtype)

    def anywhere(self, condition: Any) -> Any:
        return any_lane(condition) if self.layout.is_abreast else condition

    def mean(self, total: Vector) -> Any:
        runs = 1 if self.runs is None else self.runs
        return total / self.number(runs if self.layout.is_abreast else runs * self.length)

    def one_run(self, run: Any) -> Patch:
        return Patch(self.layout, self.start + run * self.stride, self.length)

    def each(self, visit: Callable[[Spot], object]) -> None:
        self._walk(visit, 0, self.runs, 0, self.length)

    def sums(self, count: int, terms: Callable[[Spot, list[Any]], Sequence[Vector]]) -> list[Any]:
        """Return `count` sums. `terms(spot, sums)` adds to them, and must leave out the absent lanes."""
        totals, lost = ([Variable(self.splat(0.0)) for _ in range(count)] for _ in range(2))
        with self._blocks() as bounds:
            partial = [Variable(self.splat(0.0)) for _ in range(count)]

            def add(spot: Spot) -> None:
                for variable, value in zip(partial, terms(spot, [x.value for x in partial]), strict=True):
                    variable.value = value

            self._walk(add, *bounds)
            for total, low, block in zip(totals, lost, partial, strict=True):
                before, addend = total.value, block.value + low.value
                total.value = before + addend
                low.value = select(abs(total.value) < math.inf, (before - total.value) + addend, 0.0)
        whole = [total.value for total in totals]
        return whole if self.layout.is_abreast else [sum_lanes(x) for x in whole]

    def peak(self, array: Pointer) -> Any:
        """Return the greatest element that is not NaN."""
        best = Variable(self.splat(-math.inf))

        def compare(spot: Spot) -> None:
            best.value = greatest(spot.only(spot.load(array), -math.inf), best.value)

        self.each(compare)
        return best.value if self.layout.is_abreast else max_lanes(best.value)

    def read(self, array: Pointer) -> Any:
        """Return what an array has for the line, or for each line if they are abreast."""
        return load_first(array, self.length, self.lanes) if self.layout.is_abreast else array[0]

    def write(self, array: Pointer, found: Vector) -> None:
        if self.layout.is_abreast:
            store_first(array, found, self.length)
        else:
            array[0] = found

    @contextlib.contextmanager
    def _blocks(self) -> Iterator[tuple[Any, ...]]:
        span = _BLOCK * self.lanes
        with contextlib.ExitStack() as loops:
            runs, columns = (0, self.runs), (0, self.length)
            if self.runs is not None:
                together = (
                    _BLOCK if self.layout.is_abreast else pieces(_BLOCK, pieces(self.length, self.lanes))
                )
                first = loops.enter_context(loop(0, self.runs, together))
                runs = first, least(first + together, self.runs)
            if not self.layout.is_abreast:
                first = loops.enter_context(loop(0, self.length, span))
                columns = first, least(first + span, self.length)
            yield *runs, *columns

    def _walk(self, visit: Callable[[Spot], object], first: Any, last: Any, left: Any, right: Any) -> None:
        lanes = self.lanes
        with contextlib.nullcontext(0) if self.runs is None else loop(first, last) as run:
            start = self.start + run * self.stride
            if self.layout.is_abreast:
                visit(Spot(start, lanes, self.length, run))
                return
            whole = right & -lanes
            with loop(left, whole, lanes) as column:
                visit(Spot(start + column, lanes, None, run, column))
            with when(whole < right):
                visit(Spot(start + whole, lanes, right - whole, run, whole))


def share(count: Any, size: Any, work: Callable[..., None], *arguments: Any) -> None:
    """Run `work(unit, *arguments)` for `count` units of `size` elements, on as many threads as pay."""

    def task(index: Any, seat: Any, count: Any, together: Any, *own: Any) -> None:
        with loop(index * together, least((index + 1) * together, count)) as unit:
            work(unit, *own)

    together = pieces(_TASK_ELEMENTS, size)
    threads = least(count * size // _THREAD_ELEMENTS, thread_count())
    parallel_for(pieces(count, together), threads, task, count, together, *arguments)


def on_row_major(tensors: Sequence[Tensor], work: Callable[..., Any]) -> Any:
    """Return the status of `work(*pointers)`, or else `NOT_ROW_MAJOR`."""
    status = Variable(0)
    for tensor in tensors:
        expected = Variable(size_of(tensor.data))
        with loop(0, tensor.ndim) as back:
            axis = tensor.ndim - 1 - back
            is_apart = (tensor.strides[axis] != expected.value) & (tensor.shape[axis] > 1)
            status.value = select(is_apart, NOT_ROW_MAJOR, status.value)
            expected.value *= tensor.shape[axis]
    with when(status.value == 0):
        if (found := work(*(tensor.data for tensor in tensors))) is not None:
            status.value = found
    return status.value
