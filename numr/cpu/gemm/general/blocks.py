"""One thread's block of a product: lift, fold and finish."""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.general.plan import (
    A_DIGIT_BITS,
    A_DIGITS,
    ABSORB,
    B_DIGIT_BITS,
    B_DIGITS,
    FINISH,
    GROUP,
    IS_SPARSE,
    LIFT_A,
    LIFT_B,
    ONLY_SUMS,
    REPORTS,
    STRIP,
    SUMS_IN_RESULT,
    TILE_COLUMNS,
    TILE_ROWS,
    WORD_BYTES,
)
from numr.cpu.gemm.general.stages import Call, Grid, everywhere, holds_a_one, open_call, rows_at
from numr.cpu.gemm.matrix import padded_length
from numr.cpu.jit import Pointer, inline, kernel, record, staged
from numr.cpu.map.loops import call_native
from numr.cpu.map.tiles import zero_bytes
from numr.cpu.simd import as_bytes, cast, stack_array
from numr.cpu.threads.workspace import ceil_div, round_up
from numr.scalar.contractions import LIMBS

#: The sums that are finished together fill about this much of the level 1 cache.
BAND_BYTES = 16 << 10
GRID_WORDS = 4
_PACKED_ROWS = 32


@record
class Job:
    """One product of a stack, and how it is cut up."""

    plan: Pointer
    #: The fields of the grids of A, B, the extras and the result.
    grids: Pointer
    count: int
    rows: int
    columns: int
    depth: int
    #: The terms that a strip sums at once, and the columns of B that are packed at once.
    step: int
    packed_columns: int
    lifts_a: bool
    #: Whether the result is symmetric, so that its lower triangle will do.
    is_symmetric: bool
    clamped: Pointer

    def grid(self, operand: int) -> Grid:
        fields = self.grids + GRID_WORDS * operand
        return Grid(fields[0], fields[1], fields[2], fields[3])

    @property
    def result(self) -> Grid:
        return self.grid(self.count - 1)

    @property
    def has_digits(self) -> bool:
        return self.plan[A_DIGITS] * self.plan[B_DIGITS] > 1


@record
class Room:
    """The addresses of a thread's working memory."""

    a: int
    b: int
    #: For the sums of one band, and for its flags.
    band: int
    flags: int
    #: For the block's totals, between steps.
    totals: int


@record
class Block:
    row: int
    column: int
    rows: int
    columns: int


@record
class _Pass:
    """Some terms, and one digit of each operand."""

    start: int
    terms: int
    a_digit: int
    b_digit: int


@kernel
def multiply_block(job: Job, block: Block, start: int, stop: int, room: Room) -> None:
    """Take in the terms from `start` to `stop`. The last of all finish the block."""
    for first in range(start, stop, job.step):
        terms = min(job.step, job.depth - first)
        for a_digit in range(job.plan[A_DIGITS]):
            a = job.grid(0).corner(block.row, first)
            if job.lifts_a:
                a = _lift_a(job, block, _Pass(first, terms, a_digit, 0), room.a)
            for left in range(0, block.columns, job.packed_columns):
                columns = min(job.packed_columns, block.columns - left)
                for b_digit in range(job.plan[B_DIGITS]):
                    now = _Pass(first, terms, a_digit, b_digit)
                    _pack_b(job, block.column + left, columns, now, room.b)
                    _sweep(job, block, left, columns, now, a, room)


@inline
def _with_digit(call: Call, job: Job, digit: int, digits: int, bits: int, words: Pointer) -> Call:
    """A lift that takes a digit also reads a shift and a mask. The top digit keeps its sign."""
    if not job.has_digits:
        return call
    words[0], words[1] = digit * bits, -1 if digit == digits - 1 else (1 << bits) - 1
    return call.reading(everywhere(words)).reading(everywhere(words + 1))


@kernel
def _lift_a(job: Job, block: Block, now: _Pass, buffer: int) -> Grid:
    plan, word = job.plan, job.plan[WORD_BYTES]
    size, planes, first, terms = word // plan[GROUP], 1, now.start, now.terms
    if plan[IS_SPARSE]:
        planes, first, terms = 2, first // 4, terms // 4
    lifted = rows_at(buffer, size, padded_length(as_bytes(plan), planes * terms * size))
    if terms % plan[GROUP] != 0:  # zeros fill the last word, so whatever fills B's does no harm
        for row in range(block.rows):
            zero_bytes(lifted.corner(row, terms - terms % plan[GROUP]).address, word)
    a = job.grid(0).corner(block.row, first)
    call = open_call(planes, block.rows, terms).reading(a, job.depth // 4 * a.column_stride)
    call = _with_digit(call, job, now.a_digit, plan[A_DIGITS], plan[A_DIGIT_BITS], stack_array(plan, 2))
    call.writing(lifted, terms * size).run(plan + LIFT_A)
    return lifted


@kernel
def _pack_b(job: Job, column: int, columns: int, now: _Pass, buffer: int) -> None:
    """Lift into panels a tile wide. Rows that lie along memory go a few at a time, for the prefetcher."""
    b, group, width = job.grid(1).corner(now.start, column), job.plan[GROUP], job.plan[TILE_COLUMNS]
    word, words, whole = job.plan[WORD_BYTES], ceil_div(now.terms, group), now.terms // group
    packed, panel_bytes, panels = rows_at(buffer, word, width * word), words * width * word, columns // width
    if panels * width < columns:  # left-overs could be subnormal, and slow
        zero_bytes(buffer + panels * panel_bytes, panel_bytes)
    is_streamed = abs(b.column_stride) < abs(b.row_stride) and panels > 1
    row = 0
    while row < words:
        rows = min(_PACKED_ROWS // group if is_streamed else words, max(whole - row, 1))
        source, target = b.corner(row * group, 0), packed.corner(row, 0)
        _lift_b(job, now, source, target, panel_bytes, (panels, rows, width), now.terms - row * group)
        source, target = source.corner(0, panels * width), target.corner(panels * words, 0)
        _lift_b(job, now, source, target, 0, (1, rows, columns - panels * width), now.terms - row * group)
        row += rows


@kernel
def _lift_b(job: Job, now: _Pass, b: Grid, packed: Grid, panel_bytes: int, shape: Any, terms: int) -> None:
    """A last word that lacks terms repeats one."""
    plan, (panels, rows, columns) = job.plan, shape
    if panels * columns == 0:
        return
    call = open_call(panels, rows, columns)
    for term in range(plan[GROUP]):
        first = b.corner(min(term, terms - 1), 0).address
        spaced = Grid(first, b.itemsize, plan[GROUP] * b.row_stride, b.column_stride)
        call = call.reading(spaced, columns * b.column_stride)
    call = _with_digit(call, job, now.b_digit, plan[B_DIGITS], plan[B_DIGIT_BITS], stack_array(plan, 2))
    call.writing(packed, panel_bytes).run(plan + LIFT_B)


@kernel
def _sweep(job: Job, block: Block, left: int, columns: int, now: _Pass, a: Grid, room: Room) -> None:
    """Pass the rows of A over the packed B, and finish each band of sums while it is at hand."""
    plan, word = job.plan, job.plan[WORD_BYTES]
    row_bytes, words = sums_row_bytes(plan, columns), ceil_div(now.terms, plan[GROUP])
    height = max(1, BAND_BYTES // (plan[TILE_ROWS] * row_bytes)) * plan[TILE_ROWS]
    is_last = now.start + now.terms == job.depth
    for top in range(0, block.rows, height):
        band = Block(block.row + top, block.column + left, min(height, block.rows - top), columns)
        if job.is_symmetric:
            band = Block(band.row, band.column, band.rows, min(columns, band.row + band.rows - band.column))
            if band.columns <= 0:
                continue
        size = 8 if job.has_digits else word
        totals = rows_at(room.totals, size, totals_row_bytes(plan, block.columns)).corner(top, left)
        sums = rows_at(room.band, word, row_bytes)
        if plan[SUMS_IN_RESULT]:
            sums = job.result.corner(band.row, band.column)
        elif job.step < job.depth and not job.has_digits:
            sums = totals
        positions = job.grid(job.count - 2).corner(band.row, now.start // 4)
        _fold(plan, band, sums, now.start == 0 or job.has_digits, a.corner(top, 0), room.b, words, positions)
        if job.has_digits:
            _absorb(job, band, now, sums, totals)
            if is_last and now.a_digit == plan[A_DIGITS] - 1 and now.b_digit == plan[B_DIGITS] - 1:
                _finish(job, band, totals, LIMBS, room.flags)
        elif is_last and not (plan[SUMS_IN_RESULT] and plan[ONLY_SUMS]):
            _finish(job, band, sums, 1, room.flags)


@staged
def _fold(
    plan: Any, band: Any, sums: Any, is_fresh: bool, a: Any, b: int, words: int, positions: Any
) -> None:
    target = sums.address, sums.row_stride, band.rows, band.columns, cast(is_fresh, words)
    operands = a.address, a.row_stride, b, words, positions.address, positions.row_stride
    call_native(plan[STRIP], *target, *operands)


@inline
def sums_row_bytes(plan: Pointer, columns: int) -> int:
    return padded_length(as_bytes(plan), round_up(columns, plan[TILE_COLUMNS]) * plan[WORD_BYTES])


@inline
def totals_row_bytes(plan: Pointer, columns: int) -> int:
    """A row of totals in limbs holds all their first limbs, then all their second, and then the third."""
    limbs = LIMBS if plan[A_DIGITS] * plan[B_DIGITS] > 1 else 1
    return limbs * sums_row_bytes(plan, columns)


@inline
def _limb(totals: Grid, limb: int) -> Grid:
    return rows_at(totals.address + limb * (totals.row_stride // LIMBS), totals.itemsize, totals.row_stride)


@kernel
def _absorb(job: Job, band: Block, now: _Pass, sums: Grid, totals: Grid) -> None:
    words = stack_array(job.plan, 2)
    words[0], words[1] = now.a_digit * job.plan[A_DIGIT_BITS] + now.b_digit * job.plan[B_DIGIT_BITS], 0
    is_first = now.start + now.a_digit + now.b_digit == 0
    call = open_call(1, band.rows, band.columns).reading(sums).reading(everywhere(words))
    for limb in range(LIMBS):
        call = call.reading(everywhere(words + 1) if is_first else _limb(totals, limb))
    for limb in range(LIMBS):
        call = call.writing(_limb(totals, limb))
    call.run(job.plan + ABSORB)


@kernel
def _finish(job: Job, band: Block, sums: Grid, limbs: int, flags: int) -> None:
    call = open_call(1, band.rows, band.columns)
    for limb in range(limbs):
        call = call.reading(_limb(sums, limb))
    for extra in range(2, job.count - 1 - job.plan[IS_SPARSE]):
        call = call.reading(job.grid(extra).corner(band.row, band.column))
    call = call.writing(job.result.corner(band.row, band.column))
    if job.plan[REPORTS]:
        call = call.writing(rows_at(flags, 1, band.columns))
    call.run(job.plan + FINISH)
    if job.plan[REPORTS] and holds_a_one(flags, band.rows * band.columns):
        job.clamped[0] = 1
