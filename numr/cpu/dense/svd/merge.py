"""One merge of divide and conquer for the bidiagonal SVD (Gu and Eisenstat).

In the bases of its two solved halves a block is diagonal, with a zero in the middle, but for its middle
row z. What deflation leaves of that is a secular equation, whose vectors multiply the halves'.
"""

from __future__ import annotations

from numr.cpu.dense.rotations import plane_rotation
from numr.cpu.dense.scaling import epsilon_of, unit_scale
from numr.cpu.dense.secular import Secular, find_roots, gap_of_squares, refit_z
from numr.cpu.dense.svd.leaf import NOTHING, Block, own_columns, rotate
from numr.cpu.dense.svd.vectors import Terms, form_vectors, pack_row, save_vectors
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import tile_columns
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import sqrt

#: In which halves of the columns a vector is not zero.
_FIRST, _SECOND, _BOTH = 1, 2, 3
#: What is below this many epsilons of the block's largest element is dropped.
_DEFLATION = 4.0
#: Rows of int64, and of float64, in the room.
LISTS, REAL_LISTS = 6, 9
_NO_ROW = -1


@record
class MergeRoom:
    """A block uses the part of each that lies beside its own rows, so that blocks can merge at once."""

    reals: Matrix
    indices: Matrix
    #: A row of half the order, in whole tiles, for each row.
    packed: Matrix
    #: A row of `MERGE_BLOCK` for each row.
    weights: Matrix


@record
class Merge:
    block: Block
    middle: int
    #: By row.
    z: Pointer
    halves: Pointer
    #: Lists of rows: those in the equation and those deflated, by ascending value, and the first by halves.
    kept: Pointer
    dropped: Pointer
    grouped: Pointer
    #: Where each dropped row goes, to make way for the new vectors. The block's last word is `count`.
    moved: Pointer
    #: From the block's start: z again, the equation's four lists, one more, and the three of `turns`.
    reals: Matrix

    @property
    def size(self) -> int:
        return self.block.stop - self.block.start

    @property
    def count(self) -> int:
        return self.moved[self.size - 1]

    @property
    def equation(self) -> Secular:
        reals = self.reals
        return Secular(self.count, reals.at(1, 0), reals.at(2, 0), reals.at(3, 0), reals.at(4, 0))

    @property
    def turns(self) -> Matrix:
        """For each dropped row: the row that it was rotated into, if any, the cosine and the sine.

        The last is for the null vector.
        """
        return self.reals.block(6, 0, 3, self.size).T

    def note_turn(self, at: int, row: int, cosine: float, sine: float) -> None:
        turns = self.turns
        turns[at, 0], turns[at, 1], turns[at, 2] = row, cosine, sine


@inline
def open_merge(block: Block, middle: int, reals: Matrix, indices: Matrix) -> Merge:
    lists = indices.corner(0, block.start)
    rows = lists.at(1, 0), lists.at(2, 0), lists.at(3, 0), lists.at(4, 0)
    return Merge(block, middle, reals.data, indices.data, *rows, reals.corner(0, block.start))


@shared
def merge_halves(block: Block, middle: int, room: MergeRoom, team: Team) -> None:
    """Solve a block, given the blocks above and below its `middle` row."""
    merge, d, right = open_merge(block, middle, room.reals, room.indices), block.diagonal, block.right
    scale = solve_equation(merge, right.corner(0, middle), right.corner(0, middle + 1), team)
    if team.should_stop(0):
        return
    for side in range(2):
        replay_turns(merge, own_columns(block.left if side else right, block), side == 1, False)
    if merge.count > 1:
        _multiply_vectors(merge, merge.equation, room, team)
        for at in range(merge.size - merge.count):
            d[merge.moved[at]], merge.dropped[at] = d[merge.dropped[at]], merge.moved[at]
        for at in range(merge.count):
            merge.kept[at] = block.start + at
    write_roots(merge, scale)
    list_in_order(merge)


@kernel
def solve_equation(merge: Merge, lasts: Matrix, firsts: Matrix, team: Team) -> float:
    """Deflate and find the roots, and return their scale. No vector is changed.

    The first columns of `lasts` and `firsts` hold the right vectors' elements before and after the cut.
    """
    d, middle, largest = merge.block.diagonal, merge.middle, _form_z(merge, lasts, firsts)
    tolerance = max(_DEFLATION * epsilon_of(lasts.data) * largest, NOTHING)
    merge.moved[merge.size - 1] = _deflate(merge, tolerance)
    equation, scale = merge.equation, unit_scale(largest, largest)
    if equation.count > 1:
        merge.z[middle] = max(merge.z[middle], tolerance)
        for at in range(equation.count):
            equation.poles[at], equation.z[at] = scale * d[merge.kept[at]], scale * merge.z[merge.kept[at]]
        find_roots(equation, gap_of_squares, team)
        refit_z(equation, gap_of_squares, team)
    return scale


@inline
def write_roots(merge: Merge, scale: float) -> None:
    """Make them the values of the `kept` rows."""
    d, equation = merge.block.diagonal, merge.equation
    if equation.count == 1:
        d[merge.middle] = abs(merge.z[merge.middle])  # never -0.0
        return
    for at in range(equation.count):
        origin = equation.origins[at]
        d[merge.kept[at]] = sqrt(origin * origin + equation.shifts[at]) / scale


@inline
def list_in_order(merge: Merge) -> None:
    block, count = merge.block, merge.count
    _interleave(
        block.order + block.start, block.diagonal, merge.kept, count, merge.dropped, merge.size - count
    )


@inline
def _form_z(merge: Merge, lasts: Matrix, firsts: Matrix) -> float:
    """Fill z, whose middle is not negative, and return the size of the block."""
    block, middle, z = merge.block, merge.middle, merge.z
    d = block.diagonal
    alpha, beta = d[middle], block.upper[middle]
    for row in range(block.start, block.columns_stop):
        if row <= middle:
            z[row], merge.halves[row] = alpha * lasts[row, 0], _FIRST
        else:
            z[row], merge.halves[row] = beta * firsts[row, 0], _SECOND
    d[middle], merge.halves[middle] = 0, _BOTH
    if block.columns_stop > block.stop:
        # Of the two halves' null vectors, one combination is the block's.
        cosine, sine, z[middle] = plane_rotation(z[middle], z[block.stop])
        merge.note_turn(merge.size - 1, block.stop, cosine, sine)
    else:
        # A half turn with itself negates a row.
        merge.note_turn(merge.size - 1, middle if z[middle] < 0 else _NO_ROW, -1.0, 0.0)
        z[middle] = abs(z[middle])
    return max(max(abs(alpha), abs(beta)), max(d[block.order[middle - 1]], d[block.order[block.stop - 1]]))


@kernel
def replay_turns(merge: Merge, rows: Matrix, is_left: bool, is_back: bool) -> None:
    """Rotate the rows as the left or the right vectors were to be, or else undo that."""
    turns, dropped = merge.turns, merge.size - merge.count
    for step in range(dropped + 1):
        at = dropped - 1 - step if is_back else step - 1
        turn = at if at >= 0 else merge.size - 1
        other = int(turns[turn, 0])
        first, second = (other, merge.dropped[at]) if at >= 0 else (merge.middle, other)
        if other != _NO_ROW and not (is_left and first == merge.middle):
            rotate(rows, first, second, turns[turn, 1], -turns[turn, 2] if is_back else turns[turn, 2])


@kernel
def _interleave(
    into: Pointer, d: Pointer, first: Pointer, firsts: int, second: Pointer, seconds: int
) -> None:
    """Join two lists of rows that ascend by `d`."""
    one = other = 0
    for at in range(firsts + seconds):
        if other == seconds or (one < firsts and d[first[one]] <= d[second[other]]):
            into[at], one = first[one], one + 1
        else:
            into[at], other = second[other], other + 1


@inline
def _deflate(merge: Merge, tolerance: float) -> int:
    """Drop each row whose z is negligible, or can be rotated into a row of the same value; count the rest."""
    block, middle, z = merge.block, merge.middle, merge.z
    d, order, rows = block.diagonal, block.order, merge.grouped
    _interleave(
        rows, d, order + block.start, middle - block.start, order + (middle + 1), block.stop - middle - 1
    )
    merge.kept[0], count = middle, 1
    for at in range(block.stop - block.start - 1):
        row, last = rows[at], merge.kept[count - 1]
        merge.turns[at + 1 - count, 0] = _NO_ROW
        if abs(z[row]) > tolerance:
            if d[row] - d[last] > tolerance:
                merge.kept[count] = row
                count += 1
                continue
            cosine, sine, z[last] = plane_rotation(z[last], z[row])
            merge.note_turn(at + 1 - count, last, cosine, sine)
            merge.halves[last] |= merge.halves[row]
        merge.dropped[at + 1 - count] = row
    return count


@inline
def _multiply_vectors(merge: Merge, equation: Secular, room: MergeRoom, team: Team) -> None:
    """Put the new vectors in the block's first rows, skipping the halves of old ones that are zero."""
    block, count, start = merge.block, equation.count, merge.block.start
    # The list of z by row is no longer needed.
    poles, z = room.reals.at(0, start), room.reals.at(5, start)
    both = _group(merge, equation, _FIRST, 0, poles, z)
    second = _group(merge, equation, _BOTH, both, poles, z)
    _group(merge, equation, _SECOND, second, poles, z)
    _plan_moves(merge, count)
    split, packed, weights = merge.middle + 1 - start, room.packed.at(start, 0), room.weights.at(start, 0)
    terms = Terms(equation, merge.grouped, poles, z, both, second, split, packed, weights)
    for side in range(2):
        whole = block.left if side else block.right
        vectors, rows = (
            whole.column_range(start, block.stop if side else block.columns_stop),
            own_columns(whole, block),
        )
        save_vectors(vectors, terms)
        for at in range(block.stop - start - count):
            old, new = merge.dropped[at], merge.moved[at]
            if old != new:
                pack_row(rows.at(new, 0), tile_columns(packed), rows.at(old, 0), rows.columns)
        form_vectors(vectors.row_range(start, start + count), terms, side == 1, team)


@kernel
def _group(merge: Merge, equation: Secular, halves: int, place: int, poles: Pointer, z: Pointer) -> int:
    """List the terms that are in these halves from `place` on, and return where they end."""
    for at in range(equation.count):
        if merge.halves[merge.kept[at]] == halves:
            merge.grouped[place], poles[place], z[place] = (
                merge.kept[at],
                equation.poles[at],
                equation.z[at],
            )
            place += 1
    return place


@inline
def _plan_moves(merge: Merge, count: int) -> None:
    boundary, free = merge.block.start + count, 0
    for at in range(merge.block.stop - boundary):
        merge.moved[at] = merge.dropped[at]
        if merge.dropped[at] < boundary:
            while merge.kept[free] < boundary:
                free += 1
            merge.moved[at] = merge.kept[free]
            free += 1
