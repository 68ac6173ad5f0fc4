"""The SVD of a real upper bidiagonal matrix, by divide and conquer (LAPACK's bdsdc)."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.back_transform import fresh_lines
from numr.cpu.dense.secular import PAIR_WORK
from numr.cpu.dense.sizes import BIDIAGONAL_LEAF, MERGE_BLOCK
from numr.cpu.dense.svd.leaf import Block, solve_leaf
from numr.cpu.dense.svd.merge import LISTS, REAL_LISTS, MergeRoom, merge_halves
from numr.cpu.gemm.copying import FRESH_WORK, clear_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import tile_columns
from numr.cpu.jit import Pointer, inline, kernel, shared
from numr.cpu.simd import as_pointer, size_of
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import round_up

#: No half of a longer block is empty.
_SHORTEST_LEAF = 3
#: A row of a leaf or of a merge costs about this many multiply-adds for its chains of divisions.
_ROW_WORK = 16_000


@kernel
def whole_block(diagonal: Pointer, upper: Pointer, order: int, memory: Pointer) -> Block:
    """Return where `divide_and_conquer` leaves its results in the aligned, real `memory`."""
    left = row_major(memory, order, order)
    right = row_major(left.at(order, 0), order, order)
    return Block(diagonal, upper, left, right, as_pointer(right.at(order, 0), order), 0, order)


@kernel
def _carve(block: Block, tuning: Pointer) -> Any:
    rows = block.stop + 1
    indices = Matrix(block.order + rows, LISTS, rows, rows, 1)
    reals = Matrix(as_pointer(indices.at(LISTS, 0), block.diagonal), REAL_LISTS, rows, rows, 1)
    half, step = _row_lengths(block.left.data, rows, tuning)
    packed = Matrix(block.left.data + _words_end(block.left.data, block.stop), rows, half, half, 1)
    return MergeRoom(reals, indices, packed, Matrix(packed.at(rows, 0), rows, step, step, 1))


@inline
def _words_end(like: Pointer, order: int) -> int:
    """Return where the vectors and the lists of 8-byte words end."""
    lists = padded_length(like, (order + 1) * (LISTS + REAL_LISTS + 1) * 8 // size_of(like))
    return 2 * order * padded_length(like, order) + lists


@inline
def _row_lengths(like: Pointer, rows: int, tuning: Pointer) -> tuple[int, int]:
    return round_up(rows // 2 + 1, tile_columns(like)), min(tuning[MERGE_BLOCK], rows)


@inline
def dividing_room(like: Pointer, order: int, tuning: Pointer) -> int:
    """Return how many reals `divide_and_conquer` needs."""
    half, step = _row_lengths(like, order + 1, tuning)
    return _words_end(like, order) + (order + 1) * (half + step)


@inline
def count_leaves(order: int, team: Team) -> int:
    leaves = 1
    while order // leaves > max(team.tuning[BIDIAGONAL_LEAF], _SHORTEST_LEAF):
        leaves *= 2
    return leaves


@inline
def node_of(whole: Block, node: int, nodes: int) -> Any:
    """Return a block and its middle row. A level cuts the rows evenly, leaving out one between two blocks."""
    span = whole.stop + 1
    block = whole.part(span * node // nodes, span * (node + 1) // nodes - 1)
    return block, span * (2 * node + 1) // (2 * nodes) - 1


@shared
def divide_and_conquer(block: Block, team: Team) -> bool:
    """Solve the `whole_block`, whose largest element is about 1, and return whether that converged."""
    order, room = block.stop, _carve(block, team.tuning)
    length = block.left.row_stride
    step = fresh_lines(length, team)
    for row in range(0, 2 * order, step):  # the right vectors follow the left
        count = min(step, 2 * order - row) * length
        clear_matrix(Matrix(block.left.data + row * length, 1, count, 0, 1))
        if team.should_stop(FRESH_WORK * count):
            return False
    for at in range(order):
        block.left[at, at] = block.right[at, at] = 1
    leaves = count_leaves(order, team)
    failed = room.indices.at(LISTS - 1, 0)
    failed[0], nodes = 0, leaves
    while nodes > 0:
        size = order // nodes
        work = work_of(order, size + PAIR_WORK, size) + order * _ROW_WORK
        # Threads take whole blocks while there are enough, and each is over too soon to delay Ctrl-C.
        threads = team.threads_for(work) if nodes >= team.threads and work <= team.round_work else 1
        parallel_for(nodes, threads, _solve_node, block, nodes, leaves, room, failed, threads, team)
        if failed[0] or team.should_stop(work):
            return False
        nodes //= 2
    return True


@kernel
def _solve_node(
    node: int,
    seat: int,
    whole: Block,
    nodes: int,
    leaves: int,
    room: MergeRoom,
    failed: Pointer,
    threads: int,
    team: Team,
) -> None:
    block, middle = node_of(whole, node, nodes)
    if nodes == leaves:
        if not solve_leaf(block):
            failed[0] = 1
    else:
        merge_halves(block, middle, room, team if threads == 1 else team.alone(seat))
