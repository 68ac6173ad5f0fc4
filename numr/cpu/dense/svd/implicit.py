"""The singular vectors of a bidiagonal matrix, applied without being formed (as in LAPACK's lalsd).

Divide and conquer keeps the leaves' vectors, and each merge's rotations and secular equation, which is
O(n log n) numbers. A merge needs only the two ends of its halves' right vectors.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.secular import PAIR_WORK
from numr.cpu.dense.sizes import REFLECTOR_BLOCK
from numr.cpu.dense.svd.divide import count_leaves, node_of
from numr.cpu.dense.svd.leaf import Block, solve_leaf
from numr.cpu.dense.svd.merge import (
    LISTS,
    REAL_LISTS,
    Merge,
    list_in_order,
    open_merge,
    replay_turns,
    solve_equation,
    write_roots,
)
from numr.cpu.dense.svd.vectors import Terms, form_weights
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import ADD, SET
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import CACHE_LINE_BYTES, as_pointer, lanes_of, size_of
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import round_up

#: The roots' vectors are formed at least so many at a time.
_FEWEST_ROOTS = 16


@record
class Tree:
    #: Its vectors are the leaves', of which only a strip along the diagonal exists.
    whole: Block
    leaves: int
    #: The lists of each level's merges, from the root down.
    lists: Matrix
    ends: Matrix
    #: Room for some roots' vectors, for those roots' rows, and for all the rows.
    weights: Matrix
    few: Pointer
    many: Pointer

    def merge(self, level: int, node: int) -> Merge:
        block, middle = node_of(self.whole, node, 1 << level)
        reals = self.lists.corner(level * (REAL_LISTS + LISTS), 0)
        indices = Matrix(as_pointer(reals.at(REAL_LISTS, 0), level), LISTS, reals.columns, reals.columns, 1)
        return open_merge(block, middle, reals, indices)

    @property
    def levels(self) -> int:
        return self.lists.rows // (REAL_LISTS + LISTS)


@kernel
def carve_tree(diagonal: Pointer, upper: Pointer, order: int, sides: int, room: Pointer, team: Team) -> Any:
    """Return the tree for up to so many real columns, and the reals of aligned room that it takes."""
    leaves, levels, lanes = count_leaves(order, team), 0, lanes_of(room)
    while 1 << levels < leaves:
        levels += 1
    stride, sides = round_up(order // leaves + 2 * lanes, lanes), max(sides, 2)
    strip = round_up((order + 1) * (stride + 1), CACHE_LINE_BYTES)
    left, right = Matrix(room, order, order, stride, 1), Matrix(room + strip, order, order, stride, 1)
    lists = Matrix(as_pointer(room + 2 * strip, diagonal), levels * (REAL_LISTS + LISTS), order, order, 1)
    whole = Block(diagonal, upper, left, right, as_pointer(lists.at(lists.rows, 0), order), 0, order)
    start = 2 * strip + (lists.rows + 1) * order * (8 // size_of(room))
    roots = min(max(sides, _FEWEST_ROOTS), team.tuning[REFLECTOR_BLOCK])
    ends = Matrix(room + start, order, 2, 2, 1)
    weights = Matrix(ends.at(order, 0), roots, order, order | 1, 1)
    few = weights.at(roots, 0)
    size = start + 2 * order + roots * weights.row_stride + (roots + order) * sides
    return Tree(whole, leaves, lists, ends, weights, few, few + roots * sides), size


@shared
def grow_tree(tree: Tree, team: Team) -> bool:
    """As `divide_and_conquer`, which leaves the values and their order in `tree.whole`."""
    whole, ends = tree.whole, tree.ends
    for side in range(2):
        strip = whole.left if side else whole.right
        clear_matrix(Matrix(strip.data, 1, (whole.stop + 1) * (strip.row_stride + 1), 0, 1))
    for at in range(whole.stop):
        whole.left[at, at] = whole.right[at, at] = 1
    for node in range(tree.leaves):
        leaf = node_of(whole, node, tree.leaves)[0]
        if not solve_leaf(leaf):
            return False
        for row in range(leaf.start, leaf.columns_stop):
            ends[row, 0], ends[row, 1] = leaf.right[row, leaf.start], leaf.right[row, leaf.columns_stop - 1]
    for level in range(tree.levels - 1, -1, -1):
        for node in range(1 << level):
            merge = tree.merge(level, node)
            scale = solve_equation(merge, ends.column_range(1, 2), ends.column_range(0, 1), team)
            if team.should_stop(0):
                return False
            for row in range(merge.block.start, merge.block.columns_stop):
                ends[row, int(row <= merge.middle)] = 0
            if level > 0:
                _apply_merge(ends, tree, merge, False, False, team)
            write_roots(merge, scale)
            list_in_order(merge)
    return not team.should_stop(0)


@shared
def apply_vectors(x: Matrix, tree: Tree, is_left: bool, is_back: bool, team: Team) -> None:
    """Multiply the real, row-major `x` by the matrix whose rows are the vectors, or by its transpose."""
    for step in range(tree.levels + 1):
        level = step if is_back else tree.levels - step
        for node in range(1 << level):
            if team.should_stop(0):
                return
            if level < tree.levels:
                _apply_merge(x, tree, tree.merge(level, node), is_left, is_back, team)
                continue
            leaf = node_of(tree.whole, node, tree.leaves)[0]
            size = (leaf.stop if is_left else leaf.columns_stop) - leaf.start
            vectors = (leaf.left if is_left else leaf.right).block(leaf.start, leaf.start, size, size)
            rows, old = x.row_range(leaf.start, leaf.start + size), _rows_like(tree.many, size, x)
            copy_matrix(old, rows)
            multiply(rows, SET, vectors.T if is_back else vectors, old, team)


@kernel
def _apply_merge(x: Matrix, tree: Tree, merge: Merge, is_left: bool, is_back: bool, team: Team) -> None:
    if not is_back:
        replay_turns(merge, x, is_left, False)
    if merge.count > 1:
        _apply_roots(x, tree, merge, is_left, is_back, team)
    if is_back:
        replay_turns(merge, x, is_left, True)


@inline
def _apply_roots(x: Matrix, tree: Tree, merge: Merge, is_left: bool, is_back: bool, team: Team) -> None:
    """Each root has the row of the pole before it."""
    equation, count = merge.equation, merge.count
    terms = Terms(equation, merge.kept, equation.poles, equation.z, 0, 0, 0, tree.few, tree.few)
    by_pole = _rows_like(tree.many, count, x)
    if not is_back:
        _move(by_pole, x, merge.kept, False)
    for root in range(0, count, tree.weights.rows):
        weights = tree.weights.block(0, 0, min(tree.weights.rows, count - root), count)
        by_root, work = _rows_like(tree.few, weights.rows, x), work_of(weights.rows, count, PAIR_WORK)
        threads = team.threads_for(work)
        parallel_for(threads, threads, form_weights, weights, terms, root, is_left, threads)
        if is_back:
            _move(by_root, x, merge.kept + root, False)
            multiply(by_pole, ADD if root else SET, weights.T, by_root, team)
        else:
            multiply(by_root, SET, weights, by_pole, team)
            _move(by_root, x, merge.kept + root, True)
        if team.should_stop(work):
            return
    if is_back:
        _move(by_pole, x, merge.kept, True)


@inline
def _rows_like(memory: Pointer, rows: int, x: Matrix) -> Matrix:
    return Matrix(memory, rows, x.columns, x.columns, 1)


@kernel
def _move(packed: Matrix, x: Matrix, rows: Pointer, is_returning: bool) -> None:
    """Fetch the listed rows of `x`, or return them."""
    for at in range(packed.rows):
        here, there = packed.row_range(at, at + 1), x.row_range(rows[at], rows[at] + 1)
        copy_matrix(there if is_returning else here, here if is_returning else there)
