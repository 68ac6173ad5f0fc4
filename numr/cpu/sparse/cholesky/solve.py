"""Solving with a factor.

The unknowns are permuted into rows of a few vectors, or of one scalar. A group of pivots' rows stays in
registers while the block's other rows stream past. A column has the same bits whatever is beside it.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int32, int64
from numr.cpu.gemm.team import team_with_buffers, work_of
from numr.cpu.jit import Const, Entry, Pointer, Scratch, Tensor, Variable, inline, kernel, loop, staged, when
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    as_bytes,
    cast,
    conj,
    holds_complex,
    lanes_of,
    load,
    load_first,
    make_complex,
    multiply_add,
    prefetch,
    select,
    size_of,
    store,
    store_first,
)
from numr.cpu.sparse.cholesky.blocks import Block, Factor
from numr.cpu.sparse.cholesky.panel import GROUP
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, ceil_div

#: An entry of the factor takes at least as long as this many of GEMM's multiply-adds.
_ENTRY_WORK = 16
_AHEAD_BYTES = 8 << 10


def solve(dtype: DType, vectors: int) -> Entry:
    """`vectors` is the width of a row, or 0 for a scalar."""

    def run(*arguments: Any) -> Any:
        scratch, tuning, order, table, rows, values, b, out = arguments
        return _solve(scratch, tuning, order, table, rows, values, b, out, vectors)

    return Entry(run, Scratch, int64, int32, int64, int32, dtype, dtype, dtype)


@staged
def _row_length(like: Any, vectors: Const) -> Const:
    return max(1, vectors * lanes_of(like))


@kernel
def _solve(
    scratch: Tensor,
    tuning: Tensor,
    order: Tensor,
    table: Tensor,
    rows: Tensor,
    values: Tensor,
    b: Tensor,
    x: Tensor,
    vectors: Const,
) -> int:
    length = _row_length(x.data, vectors)
    strips, strip_work = (
        ceil_div(x.shape[1], length),
        work_of(values.shape[0], max(2 * length, _ENTRY_WORK), 2),
    )
    team, space = team_with_buffers(scratch, tuning.data, x.data, work_of(strips, strip_work, 1), 0, 0)
    threads = min(team.threads, strips)
    unknowns, space = space.take_each(x.data, order.shape[0] * length, threads)
    if space.is_short:
        return space.request
    factor = Factor(table.shape[0], table.data, rows.data, values.data)
    step = max(threads, team.round_work // strip_work)
    for first in range(0, strips, step):
        count = min(step, strips - first)
        _run_strips(count, threads, first, factor, order.data, b, x, unknowns, vectors)
        if team.should_stop(count * strip_work):
            break
    return 0


@staged
def _run_strips(
    count: int,
    threads: int,
    first: int,
    factor: Any,
    order: Pointer,
    b: Any,
    x: Any,
    unknowns: Any,
    vectors: Const,
) -> None:
    def task(index: Any, seat: Any, first: Any, *arguments: Any) -> None:
        _solve_strip(first + index, seat, *arguments, vectors)  # type: ignore[call-arg]

    parallel_for(count, threads, task, first, factor, order, b, x, unknowns)


@kernel
def _solve_strip(
    strip: int, seat: int, factor: Factor, order: Pointer, b: Tensor, x: Tensor, slots: Slots, vectors: Const
) -> None:
    size, columns, length, unknowns = x.shape[0], x.shape[1], _row_length(x.data, vectors), slots[seat]
    start = strip * length
    for row in range(size):
        _copy_in(unknowns + row * length, b.data + (order[row] * columns + start), columns - start, vectors)
    for index in range(factor.count):
        block = factor[index]
        _fetch_beside(block, 1)
        for high in range(block.height, block.below, -GROUP):
            _any_group(_forward, block, max(high - GROUP, block.below), high, unknowns, vectors)
    for index in range(factor.count - 1, -1, -1):
        block = factor[index]
        _fetch_beside(block, -1)
        for low in range(block.below, block.height, GROUP):
            _any_group(_backward, block, low, min(low + GROUP, block.height), unknowns, vectors)
    for row in range(size):
        _copy_out(x.data + (order[row] * columns + start), unknowns + row * length, columns - start, vectors)


@inline
def _fetch_beside(block: Block, direction: int) -> None:
    """Ask for the blocks that come next. Their columns are too short for the processor to see a stream."""
    length = block.width * block.stride * size_of(block.origin)
    edge = as_bytes(block.column(block.height if direction > 0 else block.below))
    for ahead in range(max(_AHEAD_BYTES - length, 0), _AHEAD_BYTES, CACHE_LINE_BYTES):
        prefetch(edge + direction * ahead, 2)


def _offsets(like: Any, vectors: int) -> tuple[range, int]:
    """Return where the pieces of a row start, and their lanes."""
    lanes = lanes_of(like) if vectors else 1
    return range(0, max(vectors, 1) * lanes, lanes), lanes


@staged
def _copy_in(row: Pointer, given: Pointer, count: int, vectors: Const) -> None:
    offsets, lanes = _offsets(row, vectors)
    for at in offsets:
        store(row + at, load_first(given + at, _at_most(count - at, lanes)) if vectors else load(given, 1))


@staged
def _copy_out(answer: Pointer, row: Pointer, count: int, vectors: Const) -> None:
    offsets, lanes = _offsets(row, vectors)
    if not vectors:
        answer[0] = row[0]
    for at in offsets[:vectors]:
        store_first(answer + at, load(row + at), _at_most(count - at, lanes))


def _at_most(count: Any, lanes: int) -> Any:
    return select(count < lanes, count, lanes)


@staged
def _any_group(sweep: Any, block: Any, low: int, high: int, unknowns: Pointer, vectors: Const) -> None:
    for count in range(1, GROUP + 1):
        with when(high - low == count):
            sweep(block, low, count, unknowns, vectors)


def _row_of(block: Any, local: Any, unknowns: Any, vectors: int) -> list[Any]:
    offsets, _ = _offsets(unknowns, vectors)
    row = unknowns + cast(block.last_row[-local], local) * offsets.stop
    return [row + at for at in offsets]


@staged
def _forward(block: Any, low: int, count: Const, unknowns: Pointer, vectors: Const) -> None:
    """Solve for some pivots with L, and subtract their columns from the rows below."""
    lanes = _offsets(unknowns, vectors)[1]
    solved: list[Any] = []

    def rest_of(local: Any) -> list[tuple[Any, Any]]:
        places = _row_of(block, local, unknowns, vectors)
        rests = [load(place, lanes) for place in places]
        for column, negated in solved:
            entry = column[local]
            rests = [multiply_add(entry, x, rest) for x, rest in zip(negated, rests, strict=True)]
        return list(zip(places, rests, strict=True))

    for pivot in (low + at for at in reversed(range(count))):
        column = block.origin + pivot * block.stride
        inverse = 1 / column[pivot].real
        row = [(place, _scaled(rest, inverse)) for place, rest in rest_of(pivot)]
        for place, x in row:
            store(place, x)
        solved.append((column, [-x for _, x in row]))
    next_group = block.origin + (low - GROUP) * block.stride
    with loop(0, low) as local:
        if count == GROUP:
            prefetch(next_group + GROUP * local, 2)
        for place, rest in rest_of(local):
            store(place, rest)


@staged
def _backward(block: Any, low: int, count: Const, unknowns: Pointer, vectors: Const) -> None:
    """Solve for some pivots with Lᴴ. Conjugating the unknowns is cheaper than conjugating L."""
    lanes, pivots = _offsets(unknowns, vectors)[1], [low + at for at in range(count)]
    columns = [block.origin + pivot * block.stride for pivot in pivots]
    rows = [_row_of(block, pivot, unknowns, vectors) for pivot in pivots]
    sums = [[Variable(-conj(load(place, lanes))) for place in row] for row in rows]

    def add_row(local: Any, known: list[Any], first: int) -> None:
        for column, totals in zip(columns[first:], sums[first:], strict=True):
            entry = column[local]
            for x, total in zip(known, totals, strict=True):
                total.value = multiply_add(entry, x, total.value)

    next_group = columns[-1] + block.stride
    with loop(0, low) as local:
        if count == GROUP:
            prefetch(next_group + GROUP * local, 2)
        add_row(local, [conj(load(place, lanes)) for place in _row_of(block, local, unknowns, vectors)], 0)
    for at, pivot in enumerate(pivots):
        inverse = -1 / columns[at][pivot].real
        known = [_scaled(total.value, inverse) for total in sums[at]]
        for place, x in zip(rows[at], known, strict=True):
            store(place, conj(x))
        add_row(pivot, known, at + 1)


def _scaled(vector: Any, real: Any) -> Any:
    return make_complex(vector.real * real, vector.imag * real) if holds_complex(vector) else vector * real
