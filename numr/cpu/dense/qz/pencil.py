"""The pencil (H, T) that is being reduced, and the journal of what has been done to it.

Only the part that the next steps read is kept up to date. Q, Z and the columns beyond the *frontier* catch
up when the journal is full, a strip at a time, so that they cross the memory bus once for many runs.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.qz.runs import band_height, pad_run, run_along_rows, run_down_strip, strip_width
from numr.cpu.dense.qz.transforms import MOST_NUMBERS
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.jit import Const, Pointer, inline, kernel, record, shared
from numr.cpu.simd import CACHE_LINE_BYTES, as_pointer, lanes_of, size_of
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up

#: The journal's words: two of its own, and then four for each entry.
_ENTRIES, _FRONTIER, _HEAD_WORDS = range(3)
_LEFT, _RIGHT, _STOP, _WIDTH, _ENTRY_WORDS = range(5)
#: Transforming one element takes about as long as this many multiply-adds of a product.
ELEMENT_WORK = 8


@record
class Layout:
    """T and H share the rows of a frame, padded with zeros. The journal lies elsewhere."""

    order: int
    rows: int
    #: Where H begins.
    columns: int
    stride: int
    #: Entries in a full journal. Each has a run from the left and one from the right.
    depth: int
    run_size: int
    strip_size: int
    words_size: int
    seats: int

    @property
    def frame_size(self) -> int:
        return self.rows * self.stride

    @property
    def runs_start(self) -> int:
        return self.words_size + self.seats * self.strip_size

    def size(self, spare: int) -> int:
        """Return the elements of the journal, if it is to have so many to spare while it is idle."""
        return self.runs_start + max(2 * self.depth * self.run_size, spare)


@inline
def least_frame(like: Pointer, order: int) -> tuple[int, int, int]:
    """Return the `rows, columns, stride` of a layout."""
    columns = round_up(order + 2 + lanes_of(like), lanes_of(like))
    return round_up(order + 2, 2 * band_height(like)), columns, padded_length(like, 2 * columns)


@inline
def layout_for(like: Pointer, order: int, frame: tuple[int, int, int], depth: int, seats: int) -> Layout:
    line, strip_size = CACHE_LINE_BYTES // size_of(like), (order + 1) * strip_width(like)
    run_size = round_up(MOST_NUMBERS * (order + band_height(like)), line)
    words_size = ceil_div(8 * (_HEAD_WORDS + depth * _ENTRY_WORDS), CACHE_LINE_BYTES) * line
    return Layout(order, frame[0], frame[1], frame[2], depth, run_size, strip_size, words_size, seats)


@record
class Pencil:
    """Qᴴ (A, B) Z. Q or Z has no rows if it is not wanted."""

    frame: Pointer
    memory: Pointer
    layout: Layout
    q: Matrix
    z: Matrix
    #: False if only the blocks on the diagonal are needed.
    is_whole: bool

    @property
    def order(self) -> int:
        return self.layout.order

    @property
    def t(self) -> Matrix:
        return Matrix(self.frame, self.order, self.order, self.layout.stride, 1)

    @property
    def h(self) -> Matrix:
        return self.t.block(0, self.layout.columns, self.order, self.order)

    @property
    def frontier(self) -> int:
        return self.words[_FRONTIER]

    @property
    def words(self) -> Pointer:
        return as_pointer(self.memory, self.order)

    def entry(self, index: int) -> Pointer:
        return self.words + (_HEAD_WORDS + index * _ENTRY_WORDS)

    def log(self, index: int, side: int) -> Pointer:
        return self.memory + (self.layout.runs_start + (2 * index + side) * self.layout.run_size)

    def strip(self, seat: int) -> Pointer:
        return self.memory + (self.layout.words_size + seat * self.layout.strip_size)

    @property
    def spare(self) -> Pointer:
        """The memory of the runs, which other work may use before the first and after the last."""
        return self.log(0, 0)

    def clear(self) -> None:
        clear_matrix(Matrix(self.frame, 1, self.layout.frame_size, 0, 1))
        self.words[_ENTRIES] = 0


@kernel
def open_runs(pencil: Pencil, left: int, right: int, stop: int, width: int, bottom: int, team: Team) -> Any:
    """Return the logs for two runs, from `left` and from `right` until `stop`, for the caller to fill.

    No later run may reach beyond row or column `bottom`.
    """
    words, lanes = pencil.words, lanes_of(pencil.memory)
    if words[_ENTRIES] == pencil.layout.depth:
        catch_up(pencil, team)
    index = words[_ENTRIES]
    if index == 0:
        words[_FRONTIER] = round_up(bottom + 2 + lanes, lanes)
    words[_ENTRIES], entry = index + 1, pencil.entry(index)
    entry[_LEFT], entry[_RIGHT], entry[_STOP], entry[_WIDTH] = left, right, stop, width
    return pencil.log(index, _LEFT), pencil.log(index, _RIGHT)


@inline
def reach_of(pencil: Pencil, bottom: int) -> int:
    """Return the column at which a run that ends at row `bottom` can stop mixing rows."""
    return min(pencil.frontier, pencil.order) if pencil.is_whole else bottom + 1


@inline
def finish_columns(pencil: Pencil, log: Pointer, top: int, start: int, stop: int, width: Const) -> None:
    """Apply a run from the right, each of whose transforms has so far reached only its own band of rows.

    `top` is the first row of the block that it works on.
    """
    h, t, height = pencil.h, pencil.t, band_height(log)
    pad_run(log, stop, width)
    for row in range(0 if pencil.is_whole else top & -height, stop - height, height):
        run_along_rows(log, max(start, row + height), stop, width, h.at(row, 0), t.at(row, 0), h.row_stride)


@shared
def catch_up(pencil: Pencil, team: Team) -> None:
    """Apply the journal to all that lags, and empty it."""
    words, order = pencil.words, pencil.order
    lagging = max(0, order - pencil.frontier) if pencil.is_whole else 0
    if words[_ENTRIES] > 0:
        strips, columns = 0, 0
        for which in range(4):
            part = _lagging_part(pencil, which, lagging)
            strips, columns = strips + ceil_div(part.columns, strip_width(part.data)), columns + part.columns
        work = work_of(order, columns, ELEMENT_WORK * words[_ENTRIES])
        parallel_for(strips, team.threads_for(work), _catch_up_strip, pencil, lagging)
        team.should_stop(work)
    words[_ENTRIES] = 0


@inline
def _lagging_part(pencil: Pencil, which: int, lagging: int) -> Matrix:
    """Return one of the four matrices whose rows the journal mixes. Only the first follows its right side."""
    if which < 2:
        return pencil.z.T if which == 0 else pencil.q.H
    return (pencil.h if which == 2 else pencil.t).column_range(pencil.order - lagging, pencil.order)


@kernel
def _catch_up_strip(task: int, seat: int, pencil: Pencil, lagging: int) -> None:
    width = strip_width(pencil.memory)
    first = task * width
    for which in range(4):
        part = _lagging_part(pencil, which, lagging)
        if 0 <= first < part.columns:
            columns = part.column_range(first, min(first + width, part.columns))
            _replay(pencil, _RIGHT if which == 0 else _LEFT, columns, pencil.strip(seat))
        first -= round_up(part.columns, width)


@inline
def _replay(pencil: Pencil, side: int, target: Matrix, memory: Pointer) -> None:
    count, width, top, bottom = pencil.words[_ENTRIES], strip_width(memory), target.rows, 0
    for index in range(count):
        top, bottom = min(top, pencil.entry(index)[side]), max(bottom, pencil.entry(index)[_STOP] + 1)
    # A run's last reflector reads one more row, and leaves it as it is.
    cleared = top if target.columns < width else bottom
    clear_matrix(Matrix(memory + cleared * width, 1, (bottom + 1 - cleared) * width, 0, 1))
    rows = target.row_range(top, bottom)
    strip = Matrix(memory + top * width, rows.rows, rows.columns, width, 1)
    copy_matrix(strip, rows)
    for index in range(count):
        entry = pencil.entry(index)
        if entry[side] < entry[_STOP]:
            run_down_strip(pencil.log(index, side), entry[side], entry[_STOP], entry[_WIDTH], memory)
    if rows.conjugated:
        rows, strip = rows.conjugate, strip.conjugate
    copy_matrix(rows, strip)
