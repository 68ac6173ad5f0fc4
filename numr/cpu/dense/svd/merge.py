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
#: Rows of float64, and of int64, in the room.
LISTS = 6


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
class _Merge:
    block: Block
    middle: int
    #: By row.
    z: Pointer
    halves: Pointer
    #: Lists of rows: those in the equation and those deflated, by ascending value, and the first by halves.
    kept: Pointer
    dropped: Pointer
    grouped: Pointer
    #: Where each dropped row goes, to make way for the new vectors.
    moved: Pointer


@shared
def merge_halves(block: Block, middle: int, room: MergeRoom, team: Team) -> None:
    """Solve a block, given the blocks above and below its `middle` row."""
    start, d, lists = block.start, block.diagonal, room.indices.corner(0, block.start)
    rows = lists.at(1, 0), lists.at(2, 0), lists.at(3, 0), lists.at(4, 0)
    merge = _Merge(block, middle, room.reals.data, room.indices.data, *rows)
    largest = _form_z(merge)
    tolerance = max(_DEFLATION * epsilon_of(block.left.data) * largest, NOTHING)
    count = _deflate(merge, tolerance)
    if count == 1:
        d[middle] = abs(merge.z[middle])  # never -0.0
    else:
        reals, scale = room.reals.corner(0, start), unit_scale(largest, largest)
        equation = Secular(count, reals.at(1, 0), reals.at(2, 0), reals.at(3, 0), reals.at(4, 0))
        merge.z[middle] = max(merge.z[middle], tolerance)
        for at in range(count):
            equation.poles[at], equation.z[at] = scale * d[merge.kept[at]], scale * merge.z[merge.kept[at]]
        find_roots(equation, gap_of_squares, team)
        refit_z(equation, gap_of_squares, team)
        if team.should_stop(0):
            return
        _multiply_vectors(merge, equation, room, team)
        for at in range(block.stop - start - count):
            d[merge.moved[at]], merge.dropped[at] = d[merge.dropped[at]], merge.moved[at]
        for at in range(count):
            origin = equation.origins[at]
            d[start + at], merge.kept[at] = sqrt(origin * origin + equation.shifts[at]) / scale, start + at
    _interleave(block.order + start, d, merge.kept, count, merge.dropped, block.stop - start - count)


@inline
def _form_z(merge: _Merge) -> float:
    """Fill z, whose middle is not negative, and return the size of the block."""
    block, middle, z = merge.block, merge.middle, merge.z
    d, right = block.diagonal, block.right
    alpha, beta = d[middle], block.upper[middle]
    for row in range(block.start, block.columns_stop):
        if row <= middle:
            z[row], merge.halves[row] = alpha * right[row, middle], _FIRST
        else:
            z[row], merge.halves[row] = beta * right[row, middle + 1], _SECOND
    d[middle], merge.halves[middle] = 0, _BOTH
    if block.columns_stop > block.stop:
        # Of the two halves' null vectors, one combination is the block's.
        cosine, sine, z[middle] = plane_rotation(z[middle], z[block.stop])
        rotate(own_columns(right, block), middle, block.stop, cosine, sine)
    elif z[middle] < 0:
        z[middle] = -z[middle]
        for column in range(block.start, middle + 1):
            right[middle, column] = -right[middle, column]
    return max(max(abs(alpha), abs(beta)), max(d[block.order[middle - 1]], d[block.order[block.stop - 1]]))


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
def _deflate(merge: _Merge, tolerance: float) -> int:
    """Drop each row whose z is negligible, or can be rotated into a row of the same value; count the rest."""
    block, middle, z = merge.block, merge.middle, merge.z
    d, order, rows = block.diagonal, block.order, merge.grouped
    _interleave(
        rows, d, order + block.start, middle - block.start, order + (middle + 1), block.stop - middle - 1
    )
    merge.kept[0], count = middle, 1
    for at in range(block.stop - block.start - 1):
        row, last = rows[at], merge.kept[count - 1]
        if abs(z[row]) > tolerance:
            if d[row] - d[last] > tolerance:
                merge.kept[count] = row
                count += 1
                continue
            cosine, sine, z[last] = plane_rotation(z[last], z[row])
            rotate(own_columns(block.right, block), last, row, cosine, sine)
            if last != middle:
                rotate(own_columns(block.left, block), last, row, cosine, sine)
            merge.halves[last] |= merge.halves[row]
        merge.dropped[at + 1 - count] = row
    return count


@inline
def _multiply_vectors(merge: _Merge, equation: Secular, room: MergeRoom, team: Team) -> None:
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
def _group(merge: _Merge, equation: Secular, halves: int, place: int, poles: Pointer, z: Pointer) -> int:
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
def _plan_moves(merge: _Merge, count: int) -> None:
    boundary, free = merge.block.start + count, 0
    for at in range(merge.block.stop - boundary):
        merge.moved[at] = merge.dropped[at]
        if merge.dropped[at] < boundary:
            while merge.kept[free] < boundary:
                free += 1
            merge.moved[at] = merge.kept[free]
            free += 1
