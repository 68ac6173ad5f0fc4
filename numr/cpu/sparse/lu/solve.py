"""Solving with the factors. It runs at the speed of memory, so right-hand sides ride together in lanes."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, float64, int32, int64
from numr.cpu.jit import (
    Const,
    Entry,
    Pointer,
    Scratch,
    Tensor,
    Variable,
    inline,
    kernel,
    loop,
    record,
    staged,
    when,
)
from numr.cpu.simd import cast, conj, load, multiply_add, quotient, select, splat, store
from numr.cpu.sparse.lu.blocks import Block, Blocks, Vectors, scaled
from numr.cpu.sparse.lu.layout import PANEL
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, ceil_div, interrupted, open_workspace

#: The vectors of a block that one pass over their places serves.
_TOGETHER = 4
#: Elements of the factors that repay a thread, and that may pass between looks for Ctrl-C.
_THREAD_ELEMENTS, _ROUND_ELEMENTS = 20_000, 200_000_000


@record
class _System:
    size: int
    count: int
    blocks: Blocks
    upper_by_rows: bool
    is_transposed: bool
    is_conjugated: bool
    #: Those of the rows and then of the columns.
    places: Pointer
    scales: Pointer
    #: 0, 1, 2 and so on, so that a part of a square can pass for `Vectors`.
    counting: Pointer
    b: Pointer
    x: Pointer
    columns: int


def solve(dtype: DType) -> Entry:
    return Entry(_solve, Scratch, int, int, int, int64, int32, dtype, int32, float64, dtype, dtype)


@kernel
def _solve(
    scratch: Tensor,
    is_transposed: int,
    is_conjugated: int,
    upper_by_rows: int,
    table: Tensor,
    indices: Tensor,
    values: Tensor,
    places: Tensor,
    scales: Tensor,
    b: Tensor,
    x: Tensor,
) -> int:
    """`b` and `x` are row-major matrices, and may be the same."""
    size, columns, elements = b.shape[0], b.shape[1], values.shape[0]
    panels = ceil_div(columns, PANEL)
    space = open_workspace(scratch).with_threads(min(panels, panels * elements // _THREAD_ELEMENTS))
    counting, space = space.take(indices.data, size)
    copies, space = space.take_each(b.data, size * (1 if columns == 1 else PANEL), space.threads)
    if space.is_short:
        return space.request
    for at in range(size):
        counting[at] = at
    system = _System(
        size, table.shape[0], Blocks(table.data, indices.data, values.data), upper_by_rows != 0,
        is_transposed != 0, is_conjugated != 0, places.data, scales.data, counting, b.data, x.data, columns,
    )  # fmt: skip
    if columns == 1:
        _solve_columns(system, 0, copies[0], 1)
        return 0
    step = space.threads * max(1, _ROUND_ELEMENTS // (elements + 16 * size + 1))
    for first in range(0, panels, step):
        if first > 0 and interrupted():
            break
        parallel_for(min(step, panels - first), space.threads, _solve_panel, system, first, copies)
    return 0


@kernel
def _solve_panel(index: int, seat: int, system: _System, first: int, copies: Slots) -> None:
    _solve_columns(system, (first + index) * PANEL, copies[seat], PANEL)


@kernel
def _solve_columns(system: _System, first: int, work: Pointer, lanes: Const) -> None:
    size, count = system.size, min(lanes, system.columns - first)
    inward, outward = (size, 0) if system.is_transposed else (0, size)
    for row in range(size):
        own, given = (
            work + int(system.places[inward + row]) * lanes,
            system.b + (row * system.columns + first),
        )
        store(own, splat(0, work, lanes))
        for lane in range(count):
            value = scaled(given[lane], system.scales[inward + row])
            own[lane] = select(system.is_conjugated, conj(value), value)
    _substitute(system, work, system.is_transposed, lanes)
    _substitute(system, work, not system.is_transposed, lanes)
    for row in range(size):
        own, result = (
            work + int(system.places[outward + row]) * lanes,
            system.x + (row * system.columns + first),
        )
        for lane in range(count):
            value = scaled(own[lane], system.scales[outward + row])
            result[lane] = select(system.is_conjugated, conj(value), value)


@kernel
def _substitute(system: _System, x: Pointer, is_upper: bool, lanes: Const) -> None:
    """Solve with one triangle. Columns are subtracted from the unknowns, and rows take dot products."""
    is_transposed = system.is_transposed
    is_forward, has_rows = is_upper == is_transposed, is_transposed != (is_upper and system.upper_by_rows)
    for step in range(system.count):
        block = system.blocks[step if is_forward else system.count - 1 - step]
        outside = block.upper if is_upper else block.lower
        if block.width == 1:
            own = x + block.start * lanes
            if has_rows:
                _gather_exactly(x, own, outside, 1, lanes)
            if is_upper:
                store(own, quotient(load(own, lanes), block.square[0]))
            if not has_rows:
                _scatter_exactly(x, own, outside, 1, lanes)
            continue
        for done in range(0, block.width, _TOGETHER):
            count = min(_TOGETHER, block.width - done)
            first = done if is_forward else block.width - done - count
            own, inside = x + (block.start + first) * lanes, _inside(system, block, first, count, is_upper)
            if has_rows:
                _gather(x, own, outside.after(first), count, lanes)
            if is_transposed and inside.length > 0:
                _gather(x, own, inside, count, lanes)
            _solve_corner(block, first, count, own, is_upper, is_transposed, lanes)
            if not is_transposed and inside.length > 0:
                _scatter(x, own, inside, count, lanes)
            if not has_rows:
                _scatter(x, own, outside.after(first), count, lanes)


@inline
def _inside(system: _System, block: Block, first: int, count: int, is_upper: bool) -> Vectors:
    """Return the part of some columns of the square that lies above their corner, or below it."""
    start, stop = (0, first) if is_upper else (first + count, block.width)
    values = block.square + (first * block.width + start)
    return Vectors(values, block.width, system.counting + (block.start + start), stop - start)


@inline
def _solve_corner(
    block: Block, first: int, count: int, own: Pointer, is_upper: bool, is_transposed: bool, lanes: Const
) -> None:
    corner = block.square + first * (block.width + 1)
    down, across = (block.width, 1) if is_transposed else (1, block.width)
    origin, step = (0, 1) if is_upper == is_transposed else (count - 1, -1)
    for done in range(count):
        row = origin + done * step
        total = load(own + row * lanes, lanes)
        for earlier in range(done):
            column = origin + earlier * step
            total = multiply_add(
                -corner[row * down + column * across], load(own + column * lanes, lanes), total
            )
        store(own + row * lanes, quotient(total, corner[row * (down + across)]) if is_upper else total)


@kernel
def _scatter(x: Pointer, own: Pointer, vectors: Vectors, count: int, lanes: Const) -> None:
    _by_count(_scatter_exactly, x, own, vectors, count, lanes)


@kernel
def _gather(x: Pointer, own: Pointer, vectors: Vectors, count: int, lanes: Const) -> None:
    _by_count(_gather_exactly, x, own, vectors, count, lanes)


@staged
def _by_count(routine: Any, x: Pointer, own: Pointer, vectors: Any, count: int, lanes: Const) -> None:
    for known in range(1, _TOGETHER + 1):
        with when(count == known):
            routine(x, own, vectors, known, lanes)


@staged
def _scatter_exactly(x: Pointer, own: Pointer, vectors: Any, count: Const, lanes: Const) -> None:
    """Subtract from `x` each vector times its own unknown."""
    negated = [-load(own + number * lanes, lanes) for number in range(count)]
    with loop(0, vectors.length) as at:
        target = x + cast(vectors.places[at], int64) * lanes
        total = load(target, lanes)
        for number, known in enumerate(negated):
            total = multiply_add(vectors.values[number * vectors.stride + at], known, total)
        store(target, total)


@staged
def _gather_exactly(x: Pointer, own: Pointer, vectors: Any, count: Const, lanes: Const) -> None:
    """Subtract from each vector's own unknown its dot product with `x`."""
    totals = [Variable(splat(0, x, lanes)) for _ in range(count)]
    with loop(0, vectors.length) as at:
        known = load(x + cast(vectors.places[at], int64) * lanes, lanes)
        for number, total in enumerate(totals):
            total.value = multiply_add(vectors.values[number * vectors.stride + at], known, total.value)
    for number, total in enumerate(totals):
        store(own + number * lanes, load(own + number * lanes, lanes) - total.value)
