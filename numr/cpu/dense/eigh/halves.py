"""The eigenvectors of a tridiagonal matrix, in half a square of room beside the result.

Divide and conquer solves each half in a square of its own. The last merge forms only the wanted vectors,
straight into the result, which until then lends its memory to the work.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.eigh.conquer import Tridiagonal, divide_and_conquer, leaf_order
from numr.cpu.dense.eigh.deflation import TURN_WORDS, Merge, copy_reals, deflate, make_way, open_merge
from numr.cpu.dense.eigh.keepers import Vectors, form_roots, group_poles, vectors_room
from numr.cpu.dense.eigh.squares import permute_rows
from numr.cpu.dense.rotations import rotate_rows
from numr.cpu.dense.secular import find_roots, plain_gap, refit_z
from numr.cpu.dense.sizes import MERGE_BLOCK
from numr.cpu.gemm.copying import clear_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import as_pointer, copysign, size_of

#: Rows as long as a vector, for the weights of the last roots, when the result has no more to lend.
_SPARE_ROWS = 16
#: Lists of int64, with a word for each row.
_LISTS = 5
_NOWHERE = -1


@record
class Wanted:
    """The eigenvalues from rank `first` to before `last` that are not outside `low` and `high`."""

    first: int
    last: int
    low: float
    high: float

    def ranks(self, values: Pointer, ranking: Pointer) -> tuple[int, int]:
        first, last = self.first, self.last
        while first < last and values[ranking[first]] < self.low:
            first += 1
        while first < last and values[ranking[last - 1]] > self.high:
            last -= 1
        return first, last


@record
class _Halves:
    """The vectors of the two halves, as rows, and the room to join them."""

    top: Matrix
    bottom: Matrix
    #: As `deflate` notes them.
    turns: Matrix
    lists: Matrix
    spare: Matrix

    def part(self, side: int) -> Matrix:
        return self.bottom if side else self.top

    def homes(self, side: int) -> Pointer:
        """For each vector, the row of `part(side)` that holds that half of it, unless it is zero."""
        return self.lists.at(side, 0)

    @property
    def places(self) -> Pointer:
        """For each deflated vector, the row of the result that it is written to, if it is wanted."""
        return self.lists.at(2, 0)

    @property
    def ranks(self) -> Pointer:
        """For each row of the result, the row that it belongs in."""
        return self.lists.at(3, 0)

    @property
    def passing(self) -> Pointer:
        return self.lists.at(4, 0)


@kernel
def _carve(room: Pointer, order: int, team: Team) -> Any:
    """Return the halves, and the reals before their `spare`. A leaf is not cut."""
    half = order if order <= leaf_order(team) else order // 2
    top = row_major(room, half, half)
    bottom = row_major(top.at(half, 0), order - half, order - half)
    turns = Matrix(as_pointer(bottom.at(bottom.rows, 0), 0.0), order, TURN_WORDS, TURN_WORDS, 1)
    lists = Matrix(as_pointer(turns.at(order, 0), order), _LISTS, order, order, 1)
    words = padded_length(room, (TURN_WORDS + _LISTS) * order * 8 // size_of(room))
    size = half * top.row_stride + bottom.rows * bottom.row_stride + words
    return _Halves(top, bottom, turns, lists, Matrix(room + size, _SPARE_ROWS, order, order, 1)), size


@kernel
def halves_room(like: Pointer, order: int, lent: int, team: Team) -> int:
    """Return the reals of room that `solve_by_halves` needs, for a result of `lent` reals."""
    halves, size = _carve(like, order, team)
    merging = vectors_room(halves.bottom.rows, team)
    return size + max(_SPARE_ROWS * order, merging if merging > lent else 0)


@shared
def solve_by_halves(matrix: Tridiagonal, wanted: Wanted, vectors: Matrix, room: Pointer, team: Team) -> bool:
    """As `divide_and_conquer`. Row `i` of `vectors` is for the rank `wanted.first + i`, if that is wanted."""
    halves = _carve(room, matrix.order, team)[0]
    half, rest = halves.top.rows, halves.bottom.rows
    can_lend = vectors_room(rest, team) <= vectors.rows * vectors.row_stride
    merging = vectors.data if can_lend else halves.spare.data
    if rest > 0:
        matrix.values[half] -= abs(matrix.off_diagonal[half - 1])  # a leaf does so for every other cut
    for side in range(2 if rest > 0 else 1):
        square = halves.part(side)
        if not divide_and_conquer(matrix.part(side * half, square.rows), Vectors(square, merging), team):
            return False
    if rest > 0:
        _join(matrix, halves, wanted, vectors, team)
    else:
        for row in range(vectors.rows):
            copy_reals(vectors.at(row, 0), halves.top.at(matrix.ranking[wanted.first + row], 0), half)
    return not team.should_stop(0)


@inline
def _join(matrix: Tridiagonal, halves: _Halves, wanted: Wanted, vectors: Matrix, team: Team) -> None:
    """Deflate by the numbers alone, as no vector has a place in the result until the roots are ranked."""
    order, half, nothing = matrix.order, halves.top.rows, vectors.column_range(0, 0)
    merge = open_merge(order, half, matrix.off_diagonal[half - 1], matrix.values, matrix.ranking, matrix.room)
    ends, sign = merge.spare(0), copysign(1.0, merge.coupling)
    for row in range(order):
        ends[row] = halves.top[row, half - 1] if row < half else sign * halves.bottom[row - half, 0]
        halves.homes(0)[row], halves.homes(1)[row] = (
            row if row < half else _NOWHERE,
            max(row - half, _NOWHERE),
        )
        halves.turns[row, 0], halves.places[row] = _NOWHERE, _NOWHERE
    count = deflate(merge, nothing, halves.turns)
    find_roots(merge.equation(count), plain_gap, team)
    refit_z(merge.equation(count), plain_gap, team)
    if team.should_stop(0):
        return
    grouped, rows, with_top, with_bottom = group_poles(merge, count)
    for at in range(count, order):
        halves.passing[at] = merge.rows[at]
    make_way(merge, count, nothing)
    first, last = wanted.ranks(merge.values, merge.ranking)
    made = vectors.row_range(first - wanted.first, last - wanted.first)
    deflated, first_root = _plan(merge, count, halves, first, last)
    _write_deflated(halves, made)
    tops, bottoms = (
        _arrange(halves, 0, rows, with_top),
        _arrange(halves, 1, rows + (count - with_bottom), with_bottom),
    )
    row = deflated
    while row < made.rows and not team.should_stop(0):
        left = made.rows - row
        size = min(max(left // 2, min(left, _SPARE_ROWS)), team.tuning[MERGE_BLOCK])
        weights = made.corner(row + size, 0) if 2 * size <= left else halves.spare
        root = first_root + row - deflated
        form_roots(
            made.row_range(row, row + size),
            weights.block(0, 0, size, count),
            grouped,
            root,
            tops,
            bottoms,
            team,
        )
        row += size
    if not team.should_stop(0):
        permute_rows(made, halves.ranks)


@inline
def _plan(merge: Merge, count: int, halves: _Halves, first: int, last: int) -> tuple[int, int]:
    """Give the first rows to the wanted vectors that are deflated. Return how many, and the first root."""
    deflated = first_root = 0
    for rank in range(last):
        deflated += rank >= first and merge.ranking[rank] >= count
        first_root += rank < first and merge.ranking[rank] < count
    early, late, at = 0, deflated, merge.size - 1 - (first - first_root)
    for rank in range(first, last):
        if merge.ranking[rank] < count:
            halves.ranks[late] = rank - first
            late += 1
        else:
            halves.places[halves.passing[at]], halves.ranks[early] = early, rank - first
            early, at = early + 1, at - 1
    return deflated, first_root


@inline
def _write_deflated(halves: _Halves, made: Matrix) -> None:
    """Make the noted rotations. One vector of each leaves, so the other has a home for both its halves."""
    order, turns = made.columns, halves.turns
    for turn in range(order):
        if turns[turn, 0] == _NOWHERE:
            continue
        kept, leaving = int(turns[turn, 0]), int(turns[turn, 1])
        place, whole = halves.places[leaving], halves.spare.data
        other = halves.spare.at(1, 0) if place == _NOWHERE else made.at(place, 0)
        _fetch(whole, halves, kept)
        _fetch(other, halves, leaving)
        rotate_rows(whole, other, order, turns[turn, 2], turns[turn, 3])
        halves.places[leaving] = _NOWHERE
        for side in range(2):
            part, homes = halves.part(side), halves.homes(side)
            homes[kept] = max(homes[kept], homes[leaving])
            if homes[kept] != _NOWHERE:
                copy_reals(part.at(homes[kept], 0), whole + side * halves.top.rows, part.columns)
    for row in range(order):
        if halves.places[row] != _NOWHERE:
            _fetch(made.at(halves.places[row], 0), halves, row)


@kernel
def _fetch(whole: Pointer, halves: _Halves, row: int) -> None:
    for side in range(2):
        part, home, target = halves.part(side), halves.homes(side)[row], whole + side * halves.top.rows
        if home == _NOWHERE:
            clear_matrix(Matrix(target, 1, part.columns, 0, 1))
        else:
            copy_reals(target, part.at(home, 0), part.columns)


@kernel
def _arrange(halves: _Halves, side: int, rows: Pointer, count: int) -> Matrix:
    """Return one half of each of these vectors, in their order."""
    part, targets = halves.part(side), halves.passing
    for home in range(part.rows):
        targets[home] = _NOWHERE
    for at in range(count):
        targets[halves.homes(side)[rows[at]]] = at
    permute_rows(part, targets)
    return part.row_range(0, count)
