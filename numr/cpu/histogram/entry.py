"""The driver of a histogram.

A value's place is the number of edges up to it. Vector arithmetic maps it to a cell of an even grid, a table
says how many edges lie in earlier cells, and comparing with the cell's own edges does the rest. The edges
were put into cells by the same rising map, so the place is exact however that map rounds.

Evenly spaced edges each lie in the middle of a cell of their own, and need no table and one comparison.
"""

from __future__ import annotations

import math
from typing import Any

from numr.contract import DType, int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, loop, record, staged, when
from numr.cpu.simd import (
    bit_cast,
    cast,
    lanes_of,
    load,
    load_first,
    prefetch,
    select,
    size_of,
    stack_array,
    store,
)
from numr.cpu.simd.geometry import element_of
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, open_workspace

_BLOCK = 256
#: Successive values add to different copies of the bins, so that equal ones need not wait for each other.
_COPIES, _MOST_COPIED = 4, 1024
#: The values are cut into parts by their number alone, which fixes the order of each sum.
_MOST_PARTS, _SHORTEST_PART, _VALUES_PER_BIN = 16, 1 << 15, 16
#: Uneven edges get at least so many cells, if the values are enough to pay for the table.
_FINE_CELLS = 1 << 12


@record
class Grid:
    origin: Any
    scale: Any
    last: int


@record
class Table:
    grid: Grid
    #: The edges, with the last raised by a step, and then NaNs.
    edges: Pointer
    #: How many edges lie before each cell.
    before: Pointer
    #: The first step of a search within a cell, or 0 if each edge has the cell of its own number.
    step: int


@record
class Problem:
    x: Pointer
    weights: Pointer
    count: int
    parts: int
    totals: Slots
    #: The distance between the copies of the bins, which is 0 if there is only one.
    pitch: int


def histogram(dtype: DType, total: DType) -> Entry:
    return Entry(_histogram, Scratch, dtype, dtype, total, total)


@kernel
def _histogram(scratch: Tensor, x: Tensor, edges: Tensor, weights: Tensor, out: Tensor) -> int:
    count, bins = x.shape[0], out.shape[0]
    parts = max(1, min(_MOST_PARTS, count // max(_SHORTEST_PART, _VALUES_PER_BIN * bins)))
    copies = _COPIES if bins <= _MOST_COPIED and count > _VALUES_PER_BIN * bins else 1
    cells = max(2 * bins, min(_FINE_CELLS, count // 64))
    space = open_workspace(scratch).with_threads(parts)
    padded, space = space.take(x.data, 3 * bins + 4)
    before, space = space.take(_a_place(), cells + 2)
    totals, space = space.take_each(out.data, copies * (bins + 2), parts)
    if space.is_short:
        return space.request
    table = _make_table(edges.data, bins, padded, before, cells)
    problem = Problem(x.data, weights.data, count, parts, totals, bins + 2 if copies > 1 else 0)
    parallel_for(parts, space.threads, _count_part, problem, table, copies * (bins + 2))
    for at in range(bins):
        out.data[at] = 0
    for part in range(parts):
        for copy in range(copies):
            some = totals[part] + (copy * problem.pitch + 1)
            for at in range(bins):
                out.data[at] += some[at]
    return 0


@staged
def _a_place() -> Any:
    return cast(0, int32)


@staged
def _cell(grid: Grid, x: Any) -> Any:
    """Return the cell of a value or a vector. It never falls as `x` rises, and is 0 for NaN."""
    place = (x - grid.origin) * grid.scale + 0.5
    place, last = select(place > 0, place, 0), cast(grid.last, x)
    return cast(select(place < last, place, last), int32)


@staged
def _grid(first: Any, last: Any, cells: int) -> Any:
    scale = cast(cells, first) / (last - first)
    is_sound = (scale > 0) & (scale < math.inf)
    return Grid(select(is_sound, first, 0), select(is_sound, scale, 1), cells)


@staged
def _next_up(x: Any) -> Any:
    """Return the least float above `x`, which for infinity is NaN."""
    bits = bit_cast(x + 0.0, int64 if size_of(x) == 8 else int32)
    return bit_cast(select(bits < 0, bits - 1, bits + 1), x)


@inline
def _make_table(edges: Pointer, bins: int, padded: Pointer, before: Pointer, cells: int) -> Table:
    grid, is_even = _grid(edges[0], edges[bins], bins), True
    for at in range(bins + 1):
        padded[at] = edges[at] if at < bins else _next_up(edges[at])
        is_even &= _cell(grid, padded[at]) == at
    if is_even:
        return Table(grid, padded, before, 0)
    first, last = edges[int(abs(edges[0]) == math.inf)], edges[bins - int(abs(edges[bins]) == math.inf)]
    grid = _grid(first, last, cells)
    for cell in range(cells + 2):
        before[cell] = 0
    for at in range(bins + int(padded[bins] == padded[bins])):
        before[_cell(grid, padded[at]) + 1] += 1
    step = 1
    for cell in range(cells + 1):
        while 2 * step <= before[cell + 1]:
            step *= 2
        before[cell + 1] += before[cell]
    for at in range(2 * step):
        padded[bins + 1 + at] = math.nan
    return Table(grid, padded, before, step)


@kernel
def _count_part(part: int, seat: int, problem: Problem, table: Table, size: int) -> None:
    totals, places = problem.totals[part], stack_array(table.before, _BLOCK)
    for at in range(size):
        totals[at] = 0
    stop = problem.count * (part + 1) // problem.parts
    for start in range(problem.count * part // problem.parts, stop, _BLOCK):
        x, count = problem.x + start, min(_BLOCK, stop - start)
        _find_cells(table.grid, x, count, places)
        if table.step > 0:
            for at in range(count):
                places[at] = table.before[places[at]]
        step = table.step
        while step > 1:
            _narrow(table.edges, step, x, count, places)
            step >>= 1
        _add_up(table.edges, x, problem.weights + start, count, places, totals, problem.pitch)


@staged
def _find_cells(grid: Grid, x: Pointer, count: int, places: Pointer) -> None:
    lanes = lanes_of(x)
    whole = count & -lanes
    with loop(0, whole, lanes) as at:
        prefetch(x + at + 2 * _BLOCK)
        store(places + at, _cell(grid, load(x + at)))
    with when(whole < count):
        store(places + whole, _cell(grid, load_first(x + whole, count - whole)))


@staged
def _narrow(edges: Pointer, step: int, x: Pointer, count: int, places: Pointer) -> None:
    with loop(0, count) as at:
        place = cast(places[at], int64)
        places[at] = place + (step & -cast(edges[place + (step - 1)] <= x[at], int64))


@staged
def _add_up(
    edges: Pointer, x: Pointer, weights: Pointer, count: int, places: Pointer, totals: Pointer, pitch: int
) -> None:
    """Take the last step of each search, and add to the place that it finds."""
    is_counting = element_of(totals) == element_of(int64)

    def add(at: Any, copy: Pointer) -> None:
        place = cast(places[at], int64)
        place += cast(edges[place] <= x[at], int64)
        copy[place] += 1 if is_counting else weights[at]

    copies, whole = [totals + copy * pitch for copy in range(_COPIES)], count & -_COPIES
    with loop(0, whole, _COPIES) as first:
        for offset, copy in enumerate(copies):
            add(first + offset, copy)
    with loop(whole, count) as at:
        add(at, totals)
