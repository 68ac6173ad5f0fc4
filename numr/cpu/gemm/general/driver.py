"""The driver: it walks a stack, cuts each result into blocks, and shares those among the threads.

Only the step fixes the order of a sum, so no cut can change a bit.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.gemm.batch import Batch, for_each_matrix
from numr.cpu.gemm.copying import MOVE_WORK
from numr.cpu.gemm.general.blocks import (
    BAND_BYTES,
    GRID_WORDS,
    Block,
    Job,
    Room,
    multiply_block,
    sums_row_bytes,
    totals_row_bytes,
)
from numr.cpu.gemm.general.plan import (
    A_DIGITS,
    A_IS_WORDS,
    B_DIGITS,
    DEEPEST,
    GROUP,
    IS_SPARSE,
    MAY_MIRROR,
    SUMS_IN_RESULT,
    TILE_COLUMNS,
    TILE_ROWS,
    WORD_BYTES,
)
from numr.cpu.gemm.general.stages import Grid
from numr.cpu.gemm.matrix import padded_length
from numr.cpu.gemm.product import even_step
from numr.cpu.gemm.sizes import COPIED_ROWS, DEPTH_BYTES, PACKED_BYTES, SIGNAL_WORK, SUMS_BYTES
from numr.cpu.gemm.team import Team, team_with_buffers, work_of
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record, shared
from numr.cpu.map.axes import MOST_OPERANDS, Operands
from numr.cpu.map.loops import describe
from numr.cpu.map.tiles import Tile, copy_tile
from numr.cpu.simd import CACHE_LINE_BYTES, address_of, as_bytes, stack_array
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, ceil_div, round_up

_GRIDS_WORDS = GRID_WORDS * MOST_OPERANDS
_MIRRORED_ROWS = 16


def general_entry(*dtypes: DType) -> Entry:
    """Return the entry point that takes a plan, A, B, the extras and the result. None may be empty."""

    def enter(scratch: Tensor, tuning: Tensor, plan: Tensor, *tensors: Tensor) -> int:
        operands = describe(tensors, dtypes, len(dtypes) - 1)
        return _drive(scratch, tuning.data, plan.data, operands)

    return Entry(enter, Scratch, int64, int64, *dtypes)


@record
class _Limits:
    """What the buffers allow."""

    step: int
    packed_columns: int
    #: Of a block, if its totals need a buffer between steps; else 0.
    totals_columns: int


@record
class _Memory:
    bands: Slots
    flags: Slots
    totals: Slots
    clamped: Pointer

    def room(self, team: Team, seat: int, first_seat: int) -> Room:
        own, slot = team.alone(seat), first_seat + seat
        mine = address_of(self.bands[slot]), address_of(self.flags[slot]), address_of(self.totals[slot])
        return Room(address_of(own.a_buffer), address_of(own.b_buffer), *mine)


@shared
def _drive(scratch: Tensor, sizes: Pointer, plan: Pointer, operands: Operands) -> int:
    result = operands.inputs
    rows, columns, depth = operands.extent(result, 1), operands.extent(result, 0), operands.extent(1, 1)
    shape = stack_array(plan, 64)
    for back in range(2, operands.ndim(result)):
        shape[back - 2] = operands.extent(result, back)
    batch = Batch(shape, operands.ndim(result) - 2, _work(plan, rows, columns, depth))
    limits, like_bytes = _limits(plan, sizes, columns, depth), as_bytes(plan)
    a_row_bytes = ceil_div(limits.step, plan[GROUP]) * plan[WORD_BYTES]
    a_bytes = min(rows, sizes[COPIED_ROWS]) * padded_length(like_bytes, a_row_bytes)
    b_bytes = round_up(a_row_bytes * limits.packed_columns, CACHE_LINE_BYTES)
    team, space = team_with_buffers(scratch, sizes, like_bytes, batch.work, b_bytes, a_bytes)
    band_bytes = max(BAND_BYTES, plan[TILE_ROWS] * sums_row_bytes(plan, limits.packed_columns))
    totals_bytes = min(rows, sizes[COPIED_ROWS]) * totals_row_bytes(plan, limits.totals_columns)
    bands, space = space.take_each(like_bytes, band_bytes, team.threads)
    flags, space = space.take_each(like_bytes, band_bytes // plan[WORD_BYTES], team.threads)
    totals, space = space.take_each(like_bytes, totals_bytes, team.threads)
    clamped, space = space.take(plan, 1)
    if space.is_short:
        return space.request
    clamped[0] = 0
    memory = _Memory(bands, flags, totals, clamped)
    for_each_matrix(batch, team, _multiply_one, (plan, operands, limits, memory))
    return clamped[0]


@inline
def _work(plan: Pointer, rows: int, columns: int, depth: int) -> int:
    words = ceil_div(depth, plan[GROUP]) * plan[A_DIGITS] * plan[B_DIGITS]
    return work_of(rows + MOVE_WORK, columns + MOVE_WORK, words + MOVE_WORK)


@inline
def _limits(plan: Pointer, sizes: Pointer, columns: int, depth: int) -> _Limits:
    width, word = plan[TILE_COLUMNS], plan[WORD_BYTES]
    deepest = max(1, min(DEEPEST, sizes[DEPTH_BYTES] // max(word, 4)))
    multiple = 4 if plan[IS_SPARSE] else plan[GROUP]
    step = even_step(depth, max(multiple, deepest * plan[GROUP] // multiple * multiple), multiple)
    panel_bytes = ceil_div(step, plan[GROUP]) * width * word
    # With few terms a band of sums, and not B, is what must fit the cache.
    panels = min(sizes[PACKED_BYTES] // panel_bytes, BAND_BYTES // (4 * width * word))
    packed_columns = round_up(even_step(columns, max(1, panels) * width, width), width)
    if plan[A_DIGITS] * plan[B_DIGITS] == 1 and (step == depth or plan[SUMS_IN_RESULT]):
        return _Limits(step, packed_columns, 0)
    widest = sizes[SUMS_BYTES] // (sizes[COPIED_ROWS] * totals_row_bytes(plan, width)) * width
    return _Limits(step, packed_columns, min(columns, max(widest, packed_columns)))


@kernel
def _multiply_one(
    batch: Batch,
    index: int,
    slot: int,
    team: Team,
    plan: Pointer,
    operands: Operands,
    limits: Any,
    memory: Any,
) -> int:
    grids = stack_array(plan, _GRIDS_WORDS)
    for operand in range(operands.count):
        fields, rest = grids + GRID_WORDS * operand, index
        fields[0], fields[1] = operands.address(operand), operands.itemsize(operand)
        fields[2], fields[3] = operands.stride(operand, 1), operands.stride(operand, 0)
        for axis in range(batch.ndim):
            rest, position = divmod(rest, batch.shape[axis])
            fields[0] += position * operands.stride(operand, axis + 2)
    a, b, result = grids, grids + GRID_WORDS, operands.inputs
    rows, columns, depth = operands.extent(result, 1), operands.extent(result, 0), operands.extent(1, 1)
    lifts_a = not (plan[A_IS_WORDS] and a[3] == a[1])
    is_symmetric = plan[MAY_MIRROR] and rows == columns and a[0] == b[0] and a[2] == b[3] and a[3] == b[2]
    step, packed = limits.step, limits.packed_columns
    job = Job(
        plan, grids, operands.count, rows, columns, depth, step, packed, lifts_a, is_symmetric, memory.clamped
    )
    _share_out(job, limits.totals_columns, team, memory, slot)
    if is_symmetric:
        threads = team.threads_for(MOVE_WORK * rows * rows)
        parallel_for(ceil_div(rows, _MIRRORED_ROWS), threads, _mirror_band, job.result, rows)
    return 0


@inline
def _first_block(job: Job, totals_columns: int, threads: int, team: Team) -> Block:
    """Return a block as large as the buffers allow, but so that each thread gets equally many."""
    is_bounded = job.lifts_a or totals_columns > 0
    down = ceil_div(job.rows, team.tuning[COPIED_ROWS]) if is_bounded else 1
    across = ceil_div(job.columns, totals_columns) if totals_columns > 0 else 1
    if job.is_symmetric and threads > 1:
        down = max(down, 4 * threads)  # the blocks differ in work
    elif down * across % threads != 0:
        if job.rows * across > 2 * job.columns * down or job.columns < threads * job.plan[TILE_COLUMNS]:
            down = round_up(down, threads)
        else:
            across = round_up(across, threads)
    rows = min(job.rows, round_up(ceil_div(job.rows, down), job.plan[TILE_ROWS]))
    columns = min(job.columns, round_up(ceil_div(job.columns, across), job.plan[TILE_COLUMNS]))
    return Block(0, 0, min(rows, team.tuning[COPIED_ROWS]) if is_bounded else rows, columns)


@kernel
def _share_out(job: Job, totals_columns: int, team: Team, memory: _Memory, first_seat: int) -> None:
    """Go by rounds, between which Ctrl-C is seen. A block that outlasts a round keeps its own memory."""
    threads = team.threads_for(_work(job.plan, job.rows, job.columns, job.depth))
    size, most_work = _first_block(job, totals_columns, threads, team), team.tuning[SIGNAL_WORK]
    step_work = _work(job.plan, 1, size.columns, job.step) // (1 + MOVE_WORK)
    size = Block(
        0, 0, min(size.rows, round_up(1 + most_work // step_work, job.plan[TILE_ROWS])), size.columns
    )
    blocks = ceil_div(job.rows, size.rows) * ceil_div(job.columns, size.columns)
    terms = min(job.depth, job.step * max(1, most_work // _work(job.plan, size.rows, size.columns, job.step)))
    work = _work(job.plan, size.rows, size.columns, terms)
    together = threads * (1 if terms < job.depth else max(1, most_work // work))
    for first in range(0, blocks, together):
        count = min(together, blocks - first)
        for start in range(0, job.depth, terms):
            span = start, min(start + terms, job.depth)
            parallel_for(count, threads, _run_block, job, size, first, span, team, memory, first_seat)
            if team.should_stop(count * work):
                return


@kernel
def _run_block(
    task: int,
    seat: int,
    job: Job,
    size: Block,
    first: int,
    span: Any,
    team: Team,
    memory: Any,
    first_seat: int,
) -> None:
    down, across = divmod(first + task, ceil_div(job.columns, size.columns))
    row, column = down * size.rows, across * size.columns
    rows, columns = min(size.rows, job.rows - row), min(size.columns, job.columns - column)
    if job.is_symmetric:
        columns = min(columns, row + rows - column)
    if columns > 0:
        room = memory.room(team, seat if span[1] - span[0] == job.depth else task, first_seat)
        multiply_block(job, Block(row, column, rows, columns), span[0], span[1], room)


@kernel
def _mirror_band(band: int, seat: int, c: Grid, order: int) -> None:
    """Copy some rows of the lower triangle to their columns."""
    start, stop = band * _MIRRORED_ROWS, min((band + 1) * _MIRRORED_ROWS, order)
    _mirror(c, start, 0, stop - start, start)
    for row in range(start + 1, stop):
        _mirror(c, row, start, 1, row - start)


@inline
def _mirror(c: Grid, row: int, column: int, rows: int, columns: int) -> None:
    source = Tile(c.corner(row, column).address, c.itemsize, rows, columns, c.row_stride, c.column_stride)
    copy_tile(source, c.corner(column, row).address, c.column_stride, c.row_stride)
