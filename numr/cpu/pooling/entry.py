"""Pooling, compiled for each window. A task is a few small planes, or a band of rows of a large one.

A gradient is gathered: a task notes each window's winner or share, and each element then looks at its own.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.contract import DType, int64
from numr.core.primitives.pooling import Pooling
from numr.cpu.jit import Entry, Scratch, Tensor, Variable, kernel, loop, record, when
from numr.cpu.pooling.windows import Planes, Windows, is_within, lane_numbers, load_where
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    cast,
    load_first,
    prefetch,
    select,
    shuffle,
    size_of,
    splat,
    store,
    store_first,
)
from numr.cpu.threads.pool import parallel_for, thread_count
from numr.cpu.threads.workspace import ceil_div, open_workspace, round_up

#: A task passes over its elements once for each vector of a row, so they should fit the level 1 cache.
_TASK_ELEMENTS = 2048
#: A band's gradient notes again some windows of its neighbours, so it must not be too thin.
_FEWEST_ROWS = 8
_THREAD_ELEMENTS = 1 << 15


@record
class Tasks:
    """`planes` of `rows` each, cut into so many planes and so many rows at a time."""

    planes: int
    rows: int
    planes_each: int
    rows_each: int
    count: int
    threads: int

    def bounds(self, index: int) -> Any:
        """Return the first plane and the last, exclusive, and the same for the rows."""
        bands = (self.rows + self.rows_each - 1) // self.rows_each
        plane, row = index // bands * self.planes_each, index % bands * self.rows_each
        last_plane, last_row = plane + self.planes_each, row + self.rows_each
        return (
            (plane, select(last_plane < self.planes, last_plane, self.planes)),
            (row, select(last_row < self.rows, last_row, self.rows)),
        )


@kernel
def _tasks(image: Tensor, rows: int, row_elements: int) -> Tasks:
    planes = 1
    for axis in range(image.ndim - 2):
        planes *= image.shape[axis]
    bands = max(1, min(rows // _FEWEST_ROWS, rows * row_elements // _TASK_ELEMENTS))
    rows_each = ceil_div(rows, bands)
    planes_each = max(1, _TASK_ELEMENTS // (rows * row_elements))
    count = ceil_div(planes, planes_each) * ceil_div(rows, rows_each)
    threads = max(1, min(thread_count(), planes * rows * row_elements // _THREAD_ELEMENTS))
    return Tasks(planes, rows, planes_each, rows_each, count, threads)


def _planes(x: Tensor) -> Planes:
    return Planes(x.data, x.shape[x.ndim - 2], x.shape[x.ndim - 1])


def _fetch_ahead(
    pooling: Pooling, tasks: Tasks, x: Planes, plane: Any, row: Any, column: Any, lanes: int
) -> None:
    """Ask for the same part of the next task: the processor does not foresee a walk down the columns."""
    down, across = pooling.stride
    ahead = select(tasks.rows_each < tasks.rows, tasks.rows_each * down, tasks.planes_each * x.height)
    for line in range(down):
        start = x.row(plane, row * down + line + ahead) + column * across
        for offset in range(0, across * lanes, CACHE_LINE_BYTES // size_of(x.data)):
            prefetch(start + offset)


def _forward(
    pooling: Pooling, lanes: int, source: DType, result: DType, find: Callable[[Windows, Any, Any], Any]
) -> Entry:
    def take(index: Any, _: Any, tasks: Tasks, x: Planes, y: Planes) -> None:
        planes, rows = tasks.bounds(index)
        with loop(0, y.width, lanes) as column:
            windows = Windows(pooling, x, column, lanes)
            with loop(*planes) as plane, loop(*rows) as row:
                _fetch_ahead(pooling, tasks, x, plane, row, column, lanes)
                store_first(
                    y.row(plane, row) + column, cast(find(windows, plane, row), result), y.width - column
                )

    def enter(image: Tensor, out: Tensor) -> None:
        x, y = _planes(image), _planes(out)
        tasks = _tasks(image, y.height, x.width * pooling.stride[0])
        parallel_for(tasks.count, tasks.threads, take, tasks, x, y)

    return Entry(enter, source, result)


def maxima(dtype: DType, pooling: Pooling, lanes: int) -> Entry:
    return _forward(pooling, lanes, dtype, dtype, Windows.greatest)


def positions(dtype: DType, pooling: Pooling, lanes: int) -> Entry:
    return _forward(pooling, lanes, dtype, int64, Windows.positions)


def averages(dtype: DType, pooling: Pooling, lanes: int) -> Entry:
    return _forward(pooling, lanes, dtype, dtype, lambda x, plane, row: x.total(plane, row) / x.divisors(row))


class _Gradient:
    """One task of a gradient. Its rows are those of the image, in groups of a stride."""

    def __init__(
        self, pooling: Pooling, lanes: int, tasks: Tasks, index: Any, g: Planes, notes: Planes
    ) -> None:
        self._pooling, self._tasks, self._g, self._notes = pooling, tasks, g, notes
        (self._planes, self._rows), self._lanes = tasks.bounds(index), lanes

    def _noted(self, plane: Any, row: Any) -> Any:
        return self._notes.row(plane - self._planes[0], row - self._rows[0] - self._pooling.shifts(0).start)

    def note(self, x: Planes, is_max: bool) -> None:
        """Write down the number of each window's winning tap, or else what each of its elements gets."""
        pooling, g, shifts = self._pooling, self._g, self._pooling.shifts(0)
        first, last = self._rows[0] + shifts.start, self._rows[1] + (shifts.stop - 1)
        first, last = select(first > 0, first, 0), select(last < g.height, last, g.height)
        with loop(0, g.width, self._lanes) as column:
            windows = Windows(pooling, x, column, self._lanes)
            with loop(*self._planes) as plane, loop(first, last) as row:
                if is_max:
                    _fetch_ahead(pooling, self._tasks, x, plane, row, column, self._lanes)
                    found = windows.winners(plane, row, pooling.size[1], 1, x.data)
                else:
                    given = load_first(g.row(plane, row) + column, g.width - column, self._lanes)
                    found = given / windows.divisors(row)
                store(self._noted(plane, row) + column, found)

    def gather(self, out: Planes, is_max: bool) -> None:
        pooling, lanes, (down, across) = self._pooling, self._lanes, self._pooling.stride
        with loop(0, (out.width + (across - 1)) // across, lanes) as column:
            masks = {
                x: is_within(lane_numbers(lanes) + (column + x), self._g.width) for x in pooling.shifts(1)
            }
            with loop(*self._planes) as plane, loop(*self._rows) as row:
                _fetch_ahead(pooling, self._tasks, out, plane, row, column, lanes)
                for phase in range(down):
                    with when(row * down + phase < out.height, likely=True):
                        totals = self._totals(plane, row, phase, column, masks, is_max)
                        start = out.row(plane, row * down + phase) + column * across
                        store_first(start, _woven(totals), out.width - column * across)

    def _totals(self, plane: Any, row: Any, phase: int, column: Any, masks: Any, is_max: bool) -> list[Any]:
        """Return the gradients of one row's elements, as a vector for each place within a stride."""
        pooling, g = self._pooling, self._g
        totals = [Variable(splat(0, g.data, self._lanes)) for _ in range(pooling.stride[1])]
        for i, down in pooling.reaching(0, phase):
            with when(is_within(row + down, g.height), likely=True):
                notes, given = self._noted(plane, row + down) + column, g.row(plane, row + down) + column
                for own_phase, total in enumerate(totals):
                    for j, shift in pooling.reaching(1, own_phase):
                        term = load_where(notes + shift, masks[shift], 0.0)
                        if is_max:
                            wins = term == i * pooling.size[1] + j
                            term = select(wins, load_where(given + shift, masks[shift], 0.0), 0.0)
                        total.value += term
        return [total.value for total in totals]


def _woven(vectors: list[Any]) -> Any:
    """Return the first lane of each vector, then the second of each, and so on."""
    count, lanes = len(vectors), vectors[0].type.lanes
    while len(vectors) > 1:
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
        vectors = [shuffle(a, b, range(2 * a.type.lanes)) for a, b in pairs]
    return shuffle(vectors[0], vectors[0], [at % count * lanes + at // count for at in range(count * lanes)])


def _backward(pooling: Pooling, lanes: int, dtype: DType, is_max: bool) -> Entry:
    def take(index: Any, seat: Any, tasks: Tasks, x: Planes, g: Planes, out: Planes, notes: Any) -> None:
        slots, height, width = notes
        gradient = _Gradient(pooling, lanes, tasks, index, g, Planes(slots[seat], height, width))
        gradient.note(x, is_max)
        gradient.gather(out, is_max)

    def enter(scratch: Tensor, *tensors: Tensor) -> Any:
        # An average's gradient takes only the shape of the image, which its result has too.
        x, (g, out), down = (
            _planes(tensors[0 if is_max else -1]),
            map(_planes, tensors[-2:]),
            pooling.stride[0],
        )
        tasks = _tasks(tensors[-1], ceil_div(out.height, down), out.width * down)
        height, width = tasks.rows_each + len(pooling.shifts(0)), round_up(g.width, lanes)
        slots, status = _reserved(scratch, g.data, tasks.planes_each * height * width, tasks.threads)
        with when(status == 0):
            parallel_for(tasks.count, tasks.threads, take, tasks, x, g, out, (slots, height, width))
        return status

    return Entry(enter, Scratch, *[dtype] * (2 + is_max))


@kernel
def _reserved(scratch: Tensor, like: Any, count: int, threads: int) -> Any:
    slots, work = open_workspace(scratch).take_each(like, count, threads)
    return slots, work.request if work.is_short else 0


def max_gradient(dtype: DType, pooling: Pooling, lanes: int) -> Entry:
    return _backward(pooling, lanes, dtype, is_max=True)


def average_gradient(dtype: DType, pooling: Pooling, lanes: int) -> Entry:
    return _backward(pooling, lanes, dtype, is_max=False)
