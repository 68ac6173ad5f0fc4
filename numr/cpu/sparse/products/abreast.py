"""Several short rows of a csr matrix times a vector at once, with one row in each lane.

A row at a time, the processor spends more on finding its way than on arithmetic. There are two remedies:
one for rows that repeat a pattern, and one for rows that have none.
"""

from __future__ import annotations

from typing import Any

from numr.contract import int64
from numr.cpu.jit import Const, Pointer, Variable, inline, kernel, loop, staged, when
from numr.cpu.jit.types import VectorType, is_complex
from numr.cpu.jit.values import convert
from numr.cpu.simd import (
    any_lane,
    cast,
    first_lanes,
    from_lanes,
    load,
    select,
    shuffle,
    stack_array,
    store,
    transpose,
)
from numr.cpu.sparse.products.entries import Guard, Sparse, each_step, is_within
from numr.cpu.sparse.products.rows import SHORT_ROW, multiply_vector
from numr.cpu.sparse.products.sums import add_product, finished, is_inexact
from numr.cpu.sparse.products.tiles import widest_lanes

#: After a failed try, so many rows go one at a time. That doubles with each further failure.
_LEAST_PAUSE, _MOST_PAUSE = 1, 256
#: Ragged rows go in blocks that start at a multiple of this, so that threads do not change a row's route.
RAGGED_BLOCK = 32
_RAGGED_LANES, _RAGGED_ENTRIES = 8, 1024
#: A processor learns the lengths of fewer rows by heart.
_FEWEST_RAGGED_ROWS = 16_000
_SAMPLES = 128


@kernel
def multiply_rows(a: Sparse, x: Pointer, out: Pointer, first: int, last: int) -> int:
    """As `multiply_vector`, with the same bits, and quicker where rows run along diagonals."""
    row, pause, status = first, _LEAST_PAUSE, 0
    while row < last:
        reached = _take_diagonals(a, x, out, row, last)
        pause = _LEAST_PAUSE if reached > row else min(2 * pause, _MOST_PAUSE)
        row = min(reached + pause, last)
        status |= _one_at_a_time(a, x, out, reached, row)
    return status


@inline
def _one_at_a_time(a: Sparse, x: Pointer, out: Pointer, first: int, last: int) -> int:
    return multiply_vector(a, x, out, first, last)


@staged
def _take_diagonals(a: Sparse, x: Pointer, out: Pointer, first: int, last: int) -> int:
    """Take rows while each is the one before, moved right by one, as in a band or a stencil.

    Their factors are then consecutive in `x`. Return the first row that was not taken.
    """
    lanes, reached = min(8, widest_lanes(a.sum_type)), Variable(first)
    if lanes < 2:
        return first
    with Guard() as guard, loop(first, last - lanes + 1, lanes) as row:
        start, length = _common_span(guard, a, row, lanes)
        total = Variable(convert(0, VectorType(a.sum_type, lanes)))
        with loop(start, start + length, lanes) as at:
            rows = [load(a.data + (at + lane * length), lanes) for lane in range(lanes)]
            columns = transpose(
                [cast(x, total.value if is_complex(x.type) else total.value.real) for x in rows]
            )

            def take_diagonal(step: int) -> None:
                column = cast(a.indices[at + step], int64)
                guard.require((column >= 0) & (column <= a.line_length - lanes))
                total.value = add_product(total.value, columns[step], load(x + column, lanes), fuses=False)

            each_step(start + length - at, lanes, take_diagonal)
        results = finished(total.value, out, guard)
        guard.require(guard.status == 0)  # a clamp is left for the other route to report
        store(out + row, results)
        reached.value = row + lanes
    return reached.value


def _common_span(guard: Guard, a: Sparse, row: Any, lanes: int) -> tuple[Any, Any]:
    """Return where some rows start, and their length, if they are short and run along diagonals."""
    start = cast(a.pointers[row], int64)
    length = a.pointers[row + 1] - start
    lengths = load(a.pointers + (row + 1), lanes) - load(a.pointers + row, lanes)
    guard.require(is_within(length, SHORT_ROW + 1) & ~any_lane(lengths != cast(length, lengths)))
    # Whole vectors are read, some way beyond the last of these rows.
    guard.require((start >= 0) & (start <= a.capacity - lanes * (length + 2)))
    count = (lanes - 1) * length
    with loop(0, count, 2 * lanes) as at:
        upper, lower = (load(a.indices + (start + at + shift), 2 * lanes) for shift in (0, length))
        guard.require(~any_lane((lower != upper + 1) & first_lanes(count - at, 2 * lanes)))
    return start, length


@staged
def can_be_ragged(a: Sparse) -> Const:
    return is_inexact(a.sum_type) and not is_complex(a.sum_type)


@kernel
def is_ragged(a: Sparse) -> bool:
    """Return whether there are many rows, mostly short, whose lengths keep changing."""
    if a.lines < _FEWEST_RAGGED_ROWS or a.pointers[a.lines] > SHORT_ROW * a.lines:
        return False
    changes = 0
    for sample in range(_SAMPLES):
        ends = a.pointers + (a.lines // _SAMPLES * sample + sample % 29)
        changes += ends[2] - ends[1] != ends[1] - ends[0]
    return 3 * changes > _SAMPLES


@kernel
def multiply_ragged_rows(a: Sparse, x: Pointer, out: Pointer, first: int, last: int) -> int:
    """As `multiply_vector` from a multiple of `RAGGED_BLOCK`, with few branches on the rows' lengths."""
    status = 0
    for top in range(first, last, RAGGED_BLOCK):
        if top + RAGGED_BLOCK > last or not _take_ragged_block(a, x, out, top):
            status |= _one_at_a_time(a, x, out, top, min(top + RAGGED_BLOCK, last))
    return status


@staged
def _take_ragged_block(a: Sparse, x: Pointer, out: Pointer, top: int) -> bool:
    """Multiply all the entries of a block, and then sum each row's. Return whether that could be done."""
    if not can_be_ragged(a):
        return False
    lanes = _RAGGED_LANES
    products = stack_array(x, _RAGGED_ENTRIES + 2 * lanes)
    with Guard() as guard:
        start = guard.pointer(a, top)
        count = guard.below(a.pointers[top + RAGGED_BLOCK] - start, _RAGGED_ENTRIES + 1)
        guard.require(start + count + lanes <= a.capacity)
        with loop(0, count, lanes) as at:
            picked = from_lanes([x[guard.index(a, start + at + lane)] for lane in range(lanes)])
            store(products + at, cast(load(a.data + (start + at), lanes), picked) * picked)
        reached = Variable(0)
        with loop(top, top + RAGGED_BLOCK, lanes) as row:
            totals = []
            for lane in range(lanes):
                stop = guard.below(a.pointers[row + lane + 1] - start, count + 1)
                totals.append(_partial_sums(guard, products + reached.value, stop - reached.value))
                reached.value = stop
            while len(totals) > 1:
                totals = [_add_neighbours(*totals[at : at + 2]) for at in range(0, len(totals), 2)]
            store(out + row, totals[0])
    return guard.status == 0


def _partial_sums(guard: Guard, terms: Pointer, count: Any) -> Any:
    def masked(at: Any) -> Any:
        return select(first_lanes(count - at, _RAGGED_LANES), load(terms + at, _RAGGED_LANES), 0)

    total = Variable(masked(0))
    with when(~is_within(count, _RAGGED_LANES + 1)):
        guard.require(count > 0)
        with loop(_RAGGED_LANES, count, _RAGGED_LANES) as at:
            total.value += masked(at)
    return total.value


def _add_neighbours(a: Any, b: Any) -> Any:
    return shuffle(a, b, range(0, 2 * _RAGGED_LANES, 2)) + shuffle(a, b, range(1, 2 * _RAGGED_LANES, 2))
