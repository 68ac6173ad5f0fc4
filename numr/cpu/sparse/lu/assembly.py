"""Moving numbers into a front and out of it."""

from __future__ import annotations

from numr.cpu.gemm.copying import copy_in_parallel
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, inline, kernel, record
from numr.cpu.simd import lanes_of, load, load_first, splat, store, store_first
from numr.cpu.sparse.lu.blocks import Block
from numr.cpu.sparse.lu.front import Front
from numr.cpu.threads.pool import parallel_for

#: What it costs to move an element, in multiply-adds.
_MOVE_WORK = 16
#: Up to this side a plain loop beats anything that needs preparing.
_SMALL_SIDE = 24
#: From this side on, threads share the moving.
_LARGE_SIDE = 192


@inline
def clear_front(front: Front, team: Team) -> None:
    if front.side < _LARGE_SIDE:
        _clear_share(0, 0, front, 1)
    else:
        threads = team.threads_for(_MOVE_WORK * front.side * front.side)
        parallel_for(threads, threads, _clear_share, front, threads)


@kernel
def _clear_share(share: int, seat: int, front: Front, shares: int) -> None:
    start, stop = front.side * share // shares, front.side * (share + 1) // shares
    for at in range(start * front.stride, stop * front.stride, lanes_of(front.data)):
        store(front.data + at, splat(0, front.data))


@record
class _Contribution:
    """A child's Schur complement. Its rows are cut into whole vectors that stay together, and singles."""

    values: Pointer
    side: int
    targets: Pointer
    vectors: Pointer
    vector_count: int
    singles: Pointer
    single_count: int


@inline
def extend_add(front: Front, values: Pointer, side: int, targets: Pointer, room: Pointer, team: Team) -> None:
    """Add a square to the rows and columns `targets` of the front. `room` holds `side` numbers."""
    if side > _SMALL_SIDE:
        _extend_add_by_vectors(front, values, side, targets, room, team)
        return
    for number in range(side):
        source, target = values + number * side, front.column(targets[number])
        for row in range(side):
            target[targets[row]] += source[row]


@kernel
def _extend_add_by_vectors(
    front: Front, values: Pointer, side: int, targets: Pointer, room: Pointer, team: Team
) -> None:
    lanes, vectors, singles, run = lanes_of(values), 0, side, 0
    for row in range(side):
        run = run + 1 if run > 0 and targets[row] == targets[row - 1] + 1 else 1
        singles -= 1
        room[singles] = row
        if run == lanes:
            room[vectors] = row + 1 - lanes
            vectors, singles, run = vectors + 1, singles + lanes, 0
    child = _Contribution(values, side, targets, room, vectors, room + singles, side - singles)
    threads = team.threads_for(_MOVE_WORK * side * side) if side >= _LARGE_SIDE else 1
    parallel_for(threads, threads, _add_share, front, child, threads)


@kernel
def _add_share(share: int, seat: int, front: Front, child: _Contribution, shares: int) -> None:
    for number in range(child.side * share // shares, child.side * (share + 1) // shares):
        source, target = child.values + number * child.side, front.column(child.targets[number])
        for at in range(child.vector_count):
            row = child.vectors[at]
            place = target + child.targets[row]
            store(place, load(place) + load(source + row))
        for at in range(child.single_count):
            row = child.singles[at]
            target[child.targets[row]] += source[row]


@inline
def empty_front(front: Front, block: Block, complement: Pointer, team: Team) -> None:
    """Copy the factors to their block, and the Schur complement to a square of its own."""
    pivots, rest, a = block.width, block.lower.length, front.matrix
    _copy_columns(block.square, a.block(0, 0, pivots, pivots), team)
    _copy_columns(block.lower.values, a.block(pivots, 0, rest, pivots), team)
    _copy_columns(complement, a.corner(pivots, pivots), team)
    if pivots >= lanes_of(complement):
        copy_in_parallel(
            Matrix(block.upper.values, pivots, rest, rest, 1), a.block(0, pivots, pivots, rest), team
        )
        return
    for row in range(pivots):
        source, target = a.at(row, pivots), block.upper.values + row * rest
        for number in range(rest):
            target[number] = source[number * front.stride]


@kernel
def _copy_columns(target: Pointer, source: Matrix, team: Team) -> None:
    rows, lanes = source.rows, lanes_of(target)
    if rows >= _LARGE_SIDE:
        copy_in_parallel(Matrix(target, source.columns, rows, rows, 1), source.T, team)
        return
    whole = (rows - 1) & -lanes
    for number in range(source.columns if rows > 0 else 0):
        column, copy = source.at(0, number), target + number * rows
        for row in range(0, whole, lanes):
            store(copy + row, load(column + row))
        store_first(copy + whole, load_first(column + whole, rows - whole), rows - whole)
