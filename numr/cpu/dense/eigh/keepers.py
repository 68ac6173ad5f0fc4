"""What divide and conquer keeps of the eigenvectors: everything, or just their ends."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.eigh.deflation import BOTTOM, TOP, Merge, copy_reals, make_way
from numr.cpu.dense.scaling import scale_reals
from numr.cpu.dense.secular import PAIR_WORK, Secular, plain_gap, refit_z
from numr.cpu.dense.sizes import MERGE_BLOCK
from numr.cpu.gemm.copying import MOVE_WORK, clear_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import SET
from numr.cpu.jit import Pointer, Variable, inline, kernel, loop, record, shared, staged
from numr.cpu.simd import (
    as_pointer,
    cast,
    first_lanes,
    lanes_of,
    load_first,
    multiply_add,
    select,
    splat,
    sqrt,
    store_first,
    sum_lanes,
)
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div


@record
class Ends:
    """The first and the last element of each vector, in float64, which is all that a later merge reads."""

    ends: Matrix

    def work(self, size: int) -> int:
        return work_of(size, size, PAIR_WORK)

    def vectors(self, start: int, stop: int) -> Matrix:
        return self.ends.row_range(start, stop)

    def open_leaf(self, start: int, stop: int) -> Matrix:
        return self.vectors(start, stop)

    def take_end(self, vectors: Matrix, row: int, half: int) -> float:
        """Return the end that is beside the cut. The merged vector has a zero in its place."""
        place = vectors.at(row, int(row < half))
        end, place[0] = place[0], 0
        return end

    def combine(self, merge: Merge, count: int, start: int, team: Team) -> None:
        ends, equation = self.vectors(start, start + merge.size), merge.equation(count)
        firsts, lasts = merge.spare(0), merge.spare(1)
        for pole in range(count):
            firsts[pole], lasts[pole] = ends[merge.rows[pole], 0], ends[merge.rows[pole], 1]
        make_way(merge, count, ends)
        if merge.size == self.ends.rows:
            return
        refit_z(equation, plain_gap, team)
        step = 1 + team.round_work // (PAIR_WORK * count + 1)
        for first in range(0, count, step):
            size = min(step, count - first)
            work = MOVE_WORK * size * count
            parallel_for(size, team.threads_for(work), _combine_ends, equation, first, firsts, lasts, ends)
            if team.should_stop(work):
                return


@staged
def _combine_ends(
    index: int, seat: int, equation: Any, first: int, firsts: Any, lasts: Any, ends: Any
) -> None:
    root, totals = first + index, [Variable(splat(0, firsts)) for _ in range(2)]

    def add(at: Any, entries: Any) -> None:
        for total, old in zip(totals, (firsts, lasts), strict=True):
            total.value = multiply_add(entries, load_first(old + at, equation.count - at), total.value)

    length = _for_each_entry(equation, root, add)
    for column, total in enumerate(totals):
        ends.data[root * ends.row_stride + column] = sum_lanes(total.value) / length


def _for_each_entry(equation: Any, root: Any, use: Any) -> Any:
    """Call `use(index, entries)` along the root's vector z / (pole - root), and return its length."""
    origin, shift, lanes = equation.origins[root], equation.shifts[root], lanes_of(equation.z)
    squares = Variable(splat(0, equation.z))
    with loop(0, equation.count, lanes) as at:
        left = equation.count - at
        distances = plain_gap(load_first(equation.poles + at, left), origin) - shift
        entries = load_first(equation.z + at, left) / select(first_lanes(left, lanes), distances, 1)
        squares.value = multiply_add(entries, entries, squares.value)
        use(at, entries)
    return sqrt(sum_lanes(squares.value))


@record
class Vectors:
    """The vectors as the rows of a square."""

    square: Matrix
    #: Of `vectors_room` elements.
    room: Pointer

    def work(self, size: int) -> int:
        return work_of(size, size, size // 2 + PAIR_WORK)

    def vectors(self, start: int, stop: int) -> Matrix:
        return self.square.block(start, start, stop - start, stop - start)

    def open_leaf(self, start: int, stop: int) -> Matrix:
        clear_matrix(self.square.row_range(start, stop))
        return self.vectors(start, stop)

    def take_end(self, vectors: Matrix, row: int, half: int) -> float:
        return float(vectors[row, half - int(row < half)])

    def combine(self, merge: Merge, count: int, start: int, team: Team) -> None:
        _combine_vectors(self, merge, count, start, team)


@inline
def vectors_room(order: int, team: Team) -> int:
    return order * (ceil_div(order, 2) + min(order // 2, team.tuning[MERGE_BLOCK]))


@kernel
def _combine_vectors(keeper: Vectors, merge: Merge, count: int, start: int, team: Team) -> None:
    """Multiply the old vectors by those of the secular equation, without the halves that are zero."""
    order, size, half = keeper.square.rows, merge.size, merge.half
    vectors, room = (
        keeper.vectors(start, start + size),
        keeper.room + start * (vectors_room(order, team) // order),
    )
    refit_z(merge.equation(count), plain_gap, team)
    grouped, rows, with_top, with_bottom = group_poles(merge, count)
    tops = Matrix(room, with_top, half, half, 1)
    bottoms = Matrix(tops.at(with_top, 0), with_bottom, size - half, size - half, 1)
    threads = min(2, team.threads_for(MOVE_WORK * count * half))
    parallel_for(2, threads, _save_halves, tops, bottoms, vectors, rows, count)
    make_way(merge, count, vectors)
    blocks = ceil_div(count, min(order // 2, team.tuning[MERGE_BLOCK]))
    for block in range(blocks):
        low, high = count * block // blocks, count * (block + 1) // blocks
        weights = Matrix(room + size * ceil_div(order, 2), high - low, count, count, 1)
        form_roots(vectors.row_range(low, high), weights, grouped, low, tops, bottoms, team)
        if team.should_stop(0):
            return


@shared
def form_roots(
    new: Matrix, weights: Matrix, grouped: Secular, first: int, tops: Matrix, bottoms: Matrix, team: Team
) -> None:
    """Make the vectors of the roots from `first` on. `weights` is room, with a column for each pole."""
    half, threads = tops.columns, team.threads_for(PAIR_WORK * weights.rows * weights.columns)
    parallel_for(threads, threads, _form_weights, weights, grouped, first, threads)
    multiply(new.column_range(0, half), SET, weights.column_range(0, tops.rows), tops, team)
    multiply(new.corner(0, half), SET, weights.corner(0, weights.columns - bottoms.rows), bottoms, team)


@kernel
def group_poles(merge: Merge, count: int) -> Any:
    """Order the poles by their vectors' halves: top, both, bottom.

    Return that equation, the rows of its vectors, and how many have a top and how many a bottom.
    """
    equation = merge.equation(count)
    grouped = Secular(count, merge.spare(0), merge.spare(1), equation.origins, equation.shifts)
    rows, with_top, with_bottom = as_pointer(merge.spare(2), merge.rows), 0, 0
    for pole in range(count):
        with_top += merge.halves[pole] != BOTTOM
        with_bottom += merge.halves[pole] != TOP
    top, both, bottom = 0, count - with_bottom, with_top
    for pole in range(count):
        is_top, is_bottom = merge.halves[pole] == TOP, merge.halves[pole] == BOTTOM
        place = top if is_top else bottom if is_bottom else both
        top, bottom, both = top + is_top, bottom + is_bottom, both + 1 - is_top - is_bottom
        rows[place] = merge.rows[pole]
        grouped.poles[place], grouped.z[place] = equation.poles[pole], equation.z[pole]
    return grouped, rows, with_top, with_bottom


@kernel
def _save_halves(
    which: int, seat: int, tops: Matrix, bottoms: Matrix, vectors: Matrix, rows: Pointer, count: int
) -> None:
    saved, column, skipped = (bottoms, tops.columns, count - bottoms.rows) if which else (tops, 0, 0)
    for at in range(saved.rows):
        copy_reals(saved.at(at, 0), vectors.at(rows[skipped + at], column), saved.columns)


@staged
def _form_weights(part: int, seat: int, weights: Any, equation: Any, first: int, parts: int) -> None:
    with loop(weights.rows * part // parts, weights.rows * (part + 1) // parts) as index:
        row, count = weights.data + index * weights.row_stride, equation.count
        length = _for_each_entry(
            equation, first + index, lambda at, x: store_first(row + at, cast(x, row), count - at)
        )
        scale_reals(row, count, 1 / length)
