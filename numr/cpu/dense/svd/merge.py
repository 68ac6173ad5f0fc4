"""One merge of divide and conquer for the bidiagonal SVD (Gu and Eisenstat).

In the bases of its two solved halves a block is diagonal, with a zero in the middle, but for its middle
row z. What deflation leaves of that is a secular equation, whose vectors multiply the halves'.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.rotations import plane_rotation
from numr.cpu.dense.scaling import epsilon_of, scale_reals, unit_scale
from numr.cpu.dense.secular import PAIR_WORK, Secular, find_roots, gap_of_squares, refit_z
from numr.cpu.dense.sizes import MERGE_BLOCK
from numr.cpu.dense.svd.leaf import Block, own_columns, rotate
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SET
from numr.cpu.jit import Pointer, Variable, inline, kernel, loop, record, shared, staged
from numr.cpu.simd import (
    cast,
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

#: In which halves of the columns a vector is not zero.
_FIRST, _SECOND, _BOTH = 1, 2, 3
#: What is below this many epsilons of the block's largest element is dropped.
_DEFLATION = 4.0
LISTS = 6


@record
class MergeRoom:
    """A block uses the part of each that lies beside its own rows, so that blocks can merge at once."""

    #: `LISTS` rows of float64, and as many of int64.
    reals: Matrix
    indices: Matrix
    #: A row of half the order for each row.
    gathered: Matrix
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
    tolerance = _DEFLATION * epsilon_of(block.left.data) * largest
    count = _deflate(merge, tolerance)
    if count == 1:
        d[middle] = merge.z[middle]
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
    block, count = merge.block, equation.count
    # With the terms grouped as first, both and second, each half of the columns needs one run of them.
    poles, tops = room.reals.at(0, block.start), room.reals.at(5, block.start)
    both = _group(merge, equation, _FIRST, 0, poles, tops)
    second = _group(merge, equation, _BOTH, both, poles, tops)
    _group(merge, equation, _SECOND, second, poles, tops)
    _plan_moves(merge, count)
    split, step = merge.middle + 1 - block.start, team.tuning[MERGE_BLOCK]
    for side in range(2):
        vectors = block.left if side else block.right
        vectors = vectors.column_range(block.start, block.stop if side else block.columns_stop)
        first_half = Matrix(room.gathered.at(block.start, 0), second, split, split, 1)
        rest = vectors.columns - split
        second_half = Matrix(first_half.at(second, 0), count - both, rest, rest, 1)
        _copy_rows(first_half, vectors.column_range(0, split), merge.grouped)
        _copy_rows(second_half, vectors.corner(0, split), merge.grouped + both)
        for at in range(block.stop - block.start - count):
            old, new = merge.dropped[at], merge.moved[at]
            if old != new:
                copy_matrix(vectors.row_range(new, new + 1), vectors.row_range(old, old + 1))
        for root in range(0, count, step):
            weights = Matrix(room.weights.at(block.start, 0), min(step, count - root), count, count | 1, 1)
            threads = team.threads_for(PAIR_WORK * weights.rows * count)
            parallel_for(
                threads,
                threads,
                _form_weights,
                weights,
                equation,
                root,
                poles,
                tops,
                side == 1,
                both,
                threads,
            )
            made = vectors.row_range(block.start + root, block.start + root + weights.rows)
            multiply(made.column_range(0, split), SET, weights.column_range(0, second), first_half, team)
            multiply(made.corner(0, split), SET, weights.corner(0, both), second_half, team)
            if team.should_stop(0):
                return


@kernel
def _group(merge: _Merge, equation: Secular, halves: int, place: int, poles: Pointer, tops: Pointer) -> int:
    """List the terms that are in these halves from `place` on, and return where they end."""
    for at in range(equation.count):
        if merge.halves[merge.kept[at]] == halves:
            merge.grouped[place], poles[place], tops[place] = (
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


@kernel
def _copy_rows(target: Matrix, source: Matrix, rows: Pointer) -> None:
    for at in range(target.rows):
        copy_matrix(target.row_range(at, at + 1), source.row_range(rows[at], rows[at] + 1))


@staged
def _form_weights(
    share: int,
    seat: int,
    weights: Any,
    equation: Any,
    first_root: int,
    poles: Pointer,
    tops: Pointer,
    is_left: bool,
    middle: int,
    shares: int,
) -> None:
    """A right vector is z / (pole² - root²). A left one is that times the poles, with -1 in the middle."""
    count, lanes = equation.count, lanes_of(poles)
    with loop(weights.rows * share // shares, weights.rows * (share + 1) // shares) as row:
        origin, shift = equation.origins[first_root + row], equation.shifts[first_root + row]
        into, squares = weights.data + row * weights.row_stride, Variable(splat(0, poles))
        with loop(0, count, lanes) as at:
            pole, top = load_first(poles + at, count - at), load_first(tops + at, count - at)
            term = select(is_left, pole * top, top) / (gap_of_squares(pole, origin) - shift)
            squares.value = multiply_add(term, term, squares.value)
            store_first(into + at, cast(term, into), count - at)
        factor = cast(1 / sqrt(sum_lanes(squares.value) + cast(is_left, origin)), into)
        scale_reals(into, count, factor)
        into[middle] = select(is_left, -factor, into[middle])
