"""Subtracting earlier blocks from a later one.

An element's arithmetic does not depend on the rows that are done beside it, so threads may cut a
block's rows in any way.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import even_step, multiply, multiply_lower
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SET, SUBTRACT, tile_columns
from numr.cpu.jit import Const, Pointer, inline, kernel, record, shared, staged, when
from numr.cpu.simd import cast, lanes_of, load, store
from numr.cpu.sparse.cholesky.blocks import Block, Factor
from numr.cpu.sparse.cholesky.columns import HIGH, LOW, SOURCE, UPDATE_FIELDS
from numr.cpu.sparse.cholesky.panel import GROUP, multiply_group

#: The rows of a product that are formed at once, and the stride of the buffer that holds them.
MOST_ROWS = 256
PRODUCT_STRIDE = MOST_ROWS + 16
_UPDATE = len(UPDATE_FIELDS)


@record
class Target:
    """A block that is being updated. `local` maps the numbers of its rows in L to its own."""

    block: Block
    local: Pointer
    widest_light: int


@record
class Bench:
    """One thread's buffers: a product, and the target's number for each row of the source."""

    product: Pointer
    places: Pointer


@shared
def subtract_updates(
    factor: Factor,
    updates: Pointer,
    count: int,
    target: Target,
    start: int,
    stop: int,
    bench: Bench,
    team: Team,
) -> None:
    """Apply some updates to the target's rows from `start` to `stop`."""
    is_whole = start == 0 and stop == target.block.height
    for at in range(0, count * _UPDATE, _UPDATE):
        source, low, high = factor[updates[at + SOURCE]], int(updates[at + LOW]), int(updates[at + HIGH])
        first, last = 0, high
        if not is_whole:
            first = _rows_before(source, high, target.local, start)
            last = _rows_before(source, high, target.local, stop)
            for row in range(max(low, last), high if first < last else 0):
                bench.places[row] = target.local[source.row(row)]
            for row in range(low, first):
                bench.places[row] = target.local[source.row(row)]
        for row in range(first, last):
            bench.places[row] = target.local[source.row(row)]
        if source.width <= target.widest_light:
            _subtract_light(target.block, source, low, high, first, last, bench)
        else:
            _subtract_heavy(target, source, low, high, first, last, bench, team)


@kernel
def _rows_before(source: Block, count: int, local: Pointer, limit: int) -> int:
    """Return how many of the source's first `count` rows come before the target's row `limit`."""
    found = 0
    while count > 0:
        half = count // 2
        if local[source.row(found + half)] < limit:
            found, count = found + half + 1, count - half - 1
        else:
            count = half
    return found


@inline
def _subtract_light(
    target: Block, source: Block, low: int, high: int, first: int, last: int, bench: Bench
) -> None:
    """A narrow source is read where it lies, and each group's product stays in the level 1 cache."""
    for start in range(first & -lanes_of(source.origin), last if first < last else 0, MOST_ROWS):
        for column in range(max(low, max(start, first)), high, GROUP):
            count = min(GROUP, high - column)
            stop = min(min(start + MOST_ROWS, last), column + count)
            _multiply_any_group(source, column, count, start, stop, bench.product - start)
            _scatter(target, column, count, max(start, first), stop, bench.product - start, bench.places)


@staged
def _multiply_any_group(source: Any, low: int, count: int, start: int, stop: int, product: Pointer) -> None:
    below = source.height - source.width
    for size in range(1, GROUP + 1):
        with when(count == size):
            multiply_group(source, below, low, size, start, stop, product, PRODUCT_STRIDE, False)


@kernel
def _subtract_heavy(
    target: Target, source: Block, low: int, high: int, first: int, last: int, bench: Bench, team: Team
) -> None:
    """Go through GEMM: straight into the target if the rows are consecutive there, and else by the buffer."""
    block, shift = target.block, target.local[source.row(0)]
    is_direct = target.local[source.row(high - 1)] - shift == high - 1
    start = first
    while start < last:
        end = last if start >= low else min(last, low)
        stop = (
            end if is_direct else start + even_step(end - start, MOST_ROWS, tile_columns(block.origin) // 2)
        )
        stop = min(stop, end if is_direct else start + MOST_ROWS)
        column = max(low, start)
        a, b = source.part(column, high).H, source.part(start, stop)
        c, action = Matrix(bench.product, a.rows, b.columns, PRODUCT_STRIDE, 1), SET
        if is_direct:
            corner = block.column(column + shift) + (start + shift)
            c, action = Matrix(corner, a.rows, b.columns, block.stride, 1), SUBTRACT
        if start < low:
            multiply(c, action, a, b, team)
        else:
            multiply_lower(c, action, a, b, team)
        for group in range(column, column if is_direct else high, GROUP):
            count, product = min(GROUP, high - group), c.at(group - column, -start)
            _scatter(block, group, count, start, min(stop, group + count), product, bench.places)
        start = stop


@kernel
def _scatter(
    target: Block, low: int, count: int, start: int, stop: int, product: Pointer, places: Pointer
) -> None:
    """Subtract `count` columns of a product. What lands above the diagonal is cleared later."""
    _scatter_any_group(target, low, count, start, stop, product, places)


@staged
def _scatter_any_group(
    target: Any, low: int, count: int, start: int, stop: int, product: Pointer, places: Pointer
) -> None:
    for size in range(1, GROUP + 1):
        with when(count == size):
            columns = [
                target.origin + cast(places[low + at], target.stride) * target.stride for at in range(size)
            ]
            _scatter_group(tuple(columns), start, stop, product, places)


@inline
def _scatter_group(columns: Any, row: int, stop: int, product: Pointer, places: Pointer) -> None:
    lanes = lanes_of(product)
    while row < stop:
        place = places[row]
        if row + lanes <= stop and places[row + lanes - 1] - place == lanes - 1:
            _subtract_run(columns, place, product + row, lanes)
            row += lanes
        else:
            _subtract_run(columns, place, product + row, 1)
            row += 1


@staged
def _subtract_run(columns: Any, place: int, product: Pointer, length: Const) -> None:
    for at, column in enumerate(columns):
        store(column + place, load(column + place, length) - load(product + at * PRODUCT_STRIDE, length))
