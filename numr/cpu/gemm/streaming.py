"""A few rows times a large real matrix, such as a short sequence times a layer's weights.

The blocked product waits for memory while it packs the matrix, and leaves memory idle while it multiplies.
Here each tile asks for a share of what the next ones will read, so the two overlap.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.gemm.batch import Batch
from numr.cpu.gemm.copying import MOVE_WORK, clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.product import even_step, multiply
from numr.cpu.gemm.scheduling import in_own_register, keep_order
from numr.cpu.gemm.sizes import DEPTH_BYTES, DOT_LENGTH, PACKED_BYTES
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.gemm.tile import SET, tile_columns, tile_rows
from numr.cpu.jit import (
    Const,
    Entry,
    Pointer,
    Scratch,
    Tensor,
    Variable,
    kernel,
    loop,
    record,
    staged,
    when,
)
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    lanes_of,
    load,
    load_first,
    multiply_add,
    prefetch,
    size_of,
    splat,
    store,
    sum_lanes,
)
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, ceil_div, round_up

#: With up to this many rows, a deeper slab would be more streams than memory serves well.
_ROWS_BOUND_BY_MEMORY, _SLAB_ROWS = 32, 64
_PANELS_AHEAD = 2


@record
class Fetch:
    """The places that a tile asks for: one for every `gap` terms."""

    first: Pointer
    gap: int
    stride: int


def by_rows(dtype: DType) -> Entry:
    """Return the entry for a row-major B."""
    return _entry(_by_rows, tile_columns, dtype)


def by_columns(dtype: DType) -> Entry:
    """Return the entry for a column-major B."""
    return _entry(_by_columns, tile_rows, dtype)


def by_dots(dtype: DType) -> Entry:
    """As `by_columns`, for very few rows."""
    return _entry(_by_dots, tile_rows, dtype)


def _entry(route: Any, grain: Any, dtype: DType) -> Entry:
    """A task takes whole tiles, of `grain` columns, so that the threads cannot change a bit."""
    return Entry(lambda *tensors: _drive(route, grain(dtype), *tensors), Scratch, int64, dtype, dtype, dtype)


@kernel
def _drive(
    route: Any, grain: int, scratch: Tensor, tuning: Tensor, left: Tensor, right: Tensor, out: Tensor
) -> int:
    batch, like = Batch(out.shape, 0, 0), out.data
    a, b, c = batch.matrix(left, 0), batch.matrix(right, 0), batch.matrix(out, 0)
    each = work_of(c.rows + MOVE_WORK, b.rows, 1)
    team, space = open_team(scratch, tuning, like, work_of(each, c.columns, 1))
    # A task's part of the result stays in the level 2 cache.
    most = max(1, team.tuning[PACKED_BYTES] // (2 * size_of(like) * max(c.rows, lanes_of(like))))
    width = round_up(ceil_div(c.columns, round_up(ceil_div(c.columns, most), team.threads)), grain)
    room = max(most + grain, padded_length(like, 2 * _SLAB_ROWS)) * padded_length(like, c.rows)
    sums, space = space.take_each(like, room, team.threads)
    if space.is_short:
        return space.request
    step = width * team.threads * max(1, team.round_work // (each * width * team.threads))
    for start in range(0, c.columns, step):
        stop = min(start + step, c.columns)
        part = c.column_range(start, stop), a, b.column_range(start, stop)
        parallel_for(ceil_div(stop - start, width), team.threads, _run_task, route, part, width, sums, team)
        if team.should_stop(each * (stop - start)):
            break
    return 0


@kernel
def _run_task(task: int, seat: int, route: Any, part: Any, width: int, sums: Slots, team: Team) -> None:
    c, a, b = part
    start, stop = task * width, min((task + 1) * width, c.columns)
    route(c.column_range(start, stop), a, b.column_range(start, stop), sums[seat], team.alone(seat))


@kernel
def _by_rows(c: Matrix, a: Matrix, b: Matrix, sums: Pointer, team: Team) -> None:
    """Go along a slab of B's rows by panels, each of which all the rows of A use from the level 1 cache."""
    width, strips = tile_columns(c.data), ceil_div(c.rows, tile_rows(c.data))
    whole = c.columns - c.columns % width
    deepest = _SLAB_ROWS if c.rows <= _ROWS_BOUND_BY_MEMORY else 2 * _SLAB_ROWS
    depth = min(deepest, max(1, team.tuning[DEPTH_BYTES] // size_of(sums)))
    clear_matrix(c)
    for start in range(0, b.rows, depth):
        slab = b.row_range(start, min(start + depth, b.rows))
        terms = row_major(sums, a.rows, slab.rows)
        copy_matrix(terms, a.column_range(start, start + slab.rows))
        for column in range(0, whole, width):
            _pack_panel(team.b_buffer, slab, column)
            later = column + _PANELS_AHEAD * width
            ahead = slab.at(0, later) if later < whole else slab.at(depth, later - whole)
            for strip in range(strips):
                first, last = c.rows * strip // strips, c.rows * (strip + 1) // strips
                share = Fetch(ahead + slab.rows * strip // strips * b.row_stride, strips, b.row_stride)
                tile = c.block(first, column, last - first, width)
                _add_wide_tile(tile, terms.row_range(first, last), team.b_buffer, share)
    multiply(c.column_range(whole, c.columns), SET, a, b.column_range(whole, c.columns), team)


@staged
def _pack_panel(panel: Pointer, slab: Any, column: int) -> None:
    width = tile_columns(panel)
    with loop(0, slab.rows) as row:
        for at in range(0, width, lanes_of(panel)):
            store(panel + (row * width + at), load(slab.data + (row * slab.row_stride + column + at)))


@staged
def _add_wide_tile(c: Any, a: Any, panel: Pointer, fetch: Any) -> None:
    """Two or more rows that are shared evenly among strips leave none with a single row."""
    width = tile_columns(panel)
    for rows in range(2, tile_rows(panel) + 1):
        with when(c.rows == rows):
            _add_tile(c, a, panel, rows, width // lanes_of(panel), fetch, range(0, width, _line(panel)))


@kernel
def _by_columns(c: Matrix, a: Matrix, b: Matrix, sums: Pointer, team: Team) -> None:
    """Make the transpose, in which B is the left operand and so needs no packing."""
    width, padded, line = tile_columns(sums), round_up(a.rows, lanes_of(sums)), _line(sums)
    apart, panels = c.columns // tile_rows(sums), ceil_div(a.rows, width)
    whole = apart * tile_rows(sums)
    turned = row_major(sums, whole, a.rows)
    most = min(2 * team.tuning[DEPTH_BYTES] // size_of(sums), team.b_size // (2 * padded))
    depth = even_step(b.rows, max(1, most), 1)
    clear_matrix(Matrix(sums, 1, whole * turned.row_stride, 0, 1))
    clear_matrix(Matrix(team.b_buffer, 1, depth * padded, 0, 1))
    for start in range(0, b.rows, depth):
        count = min(depth, b.rows - start)
        for row in range(0, a.rows, width):
            part = a.block(row, start, min(width, a.rows - row), count).T
            panel = Matrix(team.b_buffer + row * depth, count, part.columns, min(width, padded - row), 1)
            copy_matrix(panel, part)
        # A tile's columns of B lie far apart, as in `vector.py`.
        for column in range(apart):
            terms = Matrix(b.at(start, column), tile_rows(sums), count, apart * b.column_stride, 1)
            for row in range(0, a.rows, width):
                length = min(width, padded - row)
                tile = Matrix(turned.at(column, row), terms.rows, length, apart * turned.row_stride, 1)
                share = Fetch(b.at(start + row // width * count // panels, column + 1), line * panels, line)
                _add_tall_tile(tile, terms, team.b_buffer + row * depth, share)
    copy_matrix(c.column_range(0, whole), turned.T)
    multiply(c.column_range(whole, c.columns), SET, a, b.column_range(whole, c.columns), team)


@staged
def _add_tall_tile(c: Any, a: Any, panel: Pointer, fetch: Any) -> None:
    rows, lanes = tile_rows(panel), lanes_of(panel)
    for vectors in range(1, tile_columns(panel) // lanes + 1):
        with when(c.columns == vectors * lanes):
            _add_tile(c, a, panel, rows, vectors, fetch, [row * a.row_stride for row in range(rows)])


@kernel
def _by_dots(c: Matrix, a: Matrix, b: Matrix, sums: Pointer, team: Team) -> None:
    """So few rows would not fill the lanes of a tile, so the terms do."""
    group, apart = tile_columns(sums) // lanes_of(sums), c.columns // tile_rows(sums)
    padded, whole = round_up(a.rows, group), apart * tile_rows(sums)
    totals = Matrix(sums, padded, whole, whole, 1)
    depth = even_step(b.rows, max(1, min(team.tuning[DOT_LENGTH], team.b_size // padded)), 1)
    clear_matrix(totals)
    for start in range(0, b.rows, depth):
        terms = Matrix(team.b_buffer, padded, min(depth, b.rows - start), depth, 1)
        copy_matrix(terms.row_range(0, a.rows), a.column_range(start, start + terms.columns))
        clear_matrix(terms.row_range(a.rows, padded))
        for column in range(apart):
            streams = Matrix(b.at(start, column), tile_rows(sums), terms.columns, apart * b.column_stride, 1)
            for row in range(0, padded, group):
                tile = Matrix(totals.at(row, column), group, streams.rows, whole, apart)
                _add_dots(tile, terms.row_range(row, row + group), streams, b.column_stride)
    copy_matrix(c.column_range(0, whole), totals.row_range(0, a.rows))
    multiply(c.column_range(whole, c.columns), SET, a, b.column_range(whole, c.columns), team)


@staged
def _add_dots(c: Any, a: Any, b: Any, ahead: int) -> None:
    """Add `a @ b.T` to a tile, and meanwhile fetch what lies so far `ahead` of each row of `b`."""
    lanes = lanes_of(a.data)
    a_rows = [a.data + row * a.row_stride for row in range(tile_columns(a.data) // lanes)]
    b_rows = [b.data + row * b.row_stride for row in range(tile_rows(a.data))]
    sums = [[Variable(splat(0, a.data)) for _ in a_rows] for _ in b_rows]

    def take_terms(read: Any) -> None:
        factors = list(map(read, a_rows))
        for b_row, totals in zip(b_rows, sums, strict=True):
            terms = read(b_row)
            for factor, total in zip(factors, totals, strict=True):
                total.value = multiply_add(terms, factor, total.value)
            keep_order()

    whole = a.columns & -lanes
    with loop(0, whole, lanes) as at:
        for b_row in b_rows:
            prefetch(b_row + (at + ahead), 2)
        take_terms(lambda row: load(row + at))
    with when(whole < a.columns):
        take_terms(lambda row: load_first(row + whole, a.columns - whole))
    for column, totals in enumerate(sums):
        for row, total in enumerate(totals):
            c[row, column] += sum_lanes(total.value)


@staged
def _line(like: Pointer) -> Const:
    return CACHE_LINE_BYTES // size_of(like)


def _add_tile(c: Any, a: Any, panel: Any, rows: int, vectors: int, fetch: Any, offsets: Any) -> None:
    """Add `a` times the panel to `c`, and meanwhile fetch the lines at these offsets from each place."""
    lanes, ahead, due, b_row = lanes_of(panel), Variable(fetch.first), Variable(0), Variable(panel)
    sums = [[Variable(splat(0, panel)) for _ in range(vectors)] for _ in range(rows)]
    a_rows = [in_own_register(a.data + row * a.row_stride) for row in range(rows)]
    for row in range(rows):
        for at in range(0, vectors * lanes, _line(panel)):
            prefetch(c.data + (row * c.row_stride + at))
    with loop(0, a.columns) as term:
        with when(term == due.value):
            for offset in offsets:
                prefetch(ahead.value + offset, 2)
            ahead.value += fetch.stride
            due.value += fetch.gap
        factors = [load(b_row.value + vector * lanes) for vector in range(vectors)]
        b_row.value += vectors * lanes
        for a_row, totals in zip(a_rows, sums, strict=True):
            spread = splat(a_row[term], panel)
            for factor, total in zip(factors, totals, strict=True):
                total.value = multiply_add(spread, factor, total.value)
            keep_order()
    for row, totals in enumerate(sums):
        for vector, total in enumerate(totals):
            target = c.data + (row * c.row_stride + vector * lanes)
            store(target, load(target) + total.value)
