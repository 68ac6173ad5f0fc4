"""One round of block Jacobi: solve for pairs of blocks, and then apply their rotations to everything else.

In round `r` of `m`, the blocks whose numbers add up to `r` modulo `m` meet (Luk and Park's modulus order).
With the diagonal sorted between sweeps, it needs far fewer of them on clusters than a round robin does.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from numr.contract import DType, bool_, int32, int64
from numr.cuda.jit import (
    Arguments,
    Matrix,
    Number,
    Pointer,
    Value,
    Variable,
    Variables,
    barrier,
    block_index,
    block_size,
    constant,
    convert,
    fma,
    leave_if,
    loop,
    select,
    shared_matrix,
    thread_index,
    when,
    wide,
)
from numr.cuda.jit.memory import VECTOR_BYTES
from numr.cuda.kernels.dense.jacobi_tiles import Tile, round_robin

#: Diagonal elements count as at least this large, in a matrix whose largest element was scaled to 1.
LEAST_DIAGONAL = 1 / 16
#: Gives the address of a row and column.
Place = Callable[[Value, Value], Pointer]


class Planes(NamedTuple):
    """For each matrix, `depth` row-major squares: itself, and then each side's vectors' adjoint."""

    start: Pointer
    order: Value
    depth: Value

    @classmethod
    def read(cls, given: Arguments, dtype: DType) -> Planes:
        return cls(given.pointer(dtype), *given.integers(2, int32))

    def plane(self, number: Value, plane: Number) -> Matrix:
        order, item = wide(self.order), self.start.dtype.itemsize
        return Matrix(self.start + (wide(number) * self.depth + plane) * order * order, order * item, item)


class _Meeting(NamedTuple):
    """Two blocks, as one run of indices. Two that would each meet itself go together, but do not mix."""

    first: Value
    second: Value
    are_apart: Value
    half: int

    @classmethod
    def at(cls, round_: Value, table: Value, tables: Value, size: int) -> _Meeting:
        first, second, blocks = ((round_ + 1) >> 1) + table, (round_ >> 1) - table, 2 * tables
        are_apart = first == second
        second = select(are_apart, first + tables, select(second < 0, second + blocks, second))
        return cls(first, second, are_apart, size // 2)

    def outer(self, local: Value) -> Value:
        """Return the matrix's index for one of the run's."""
        return select(local < self.half, self.first, self.second - 1) * self.half + local

    def pair(self, step: Value, table: Value) -> list[Value]:
        half = self.half
        within = round_robin(select(step == half - 1, 0, step), table & half // 2 - 1, half)
        across = [table, half + (table + step & half - 1)]
        return select(self.are_apart, [x + 2 * (table & half // 2) for x in within], across)


def _rotations(start: Pointer, meeting: Value, side: Number, is_hermitian: bool, size: int) -> Matrix:
    square = wide(meeting) if is_hermitian else wide(meeting) * 2 + side
    return Matrix(start + square * size**2, size * start.dtype.itemsize, start.dtype.itemsize)


def solve_meetings(given: Arguments, dtype: DType, is_hermitian: bool, size: int, groups: int) -> None:
    """A block rotates each index of one block against each of another, and keeps the rotations' product."""
    planes, products, has_moved = Planes.read(given, dtype), given.pointer(dtype), given.pointer(bool_)
    round_, sweeps_needed, sweep = given.integer(int32), given.pointer(int64), given.integer()
    at, tables = convert(block_index(), int32), planes.order // size
    number = at // tables
    with when(is_done := sweeps_needed[number] <= sweep), when(thread_index() == 0):
        has_moved[at] = False
    leave_if(is_done)

    meeting, matrix = _Meeting.at(round_, at % tables, tables, size), planes.plane(number, 0)
    tile, moved = Tile(dtype, is_hermitian, size, groups, True), Variable(constant(bool_, False))
    for row, column in tile.places():
        tile.matrix[row, column] = matrix[meeting.outer(row), meeting.outer(column)]
    tile.start_sides()
    barrier()
    for step in loop(0, tile.tables):
        moved.value |= tile.step(partial(meeting.pair, step), tile.tables, LEAST_DIAGONAL)

    for row, column in tile.places():
        x = tile.matrix[row, column]
        if is_hermitian:  # the two triangles round differently
            x = select(row < column, tile.matrix[column, row].conj(), x)
        matrix[meeting.outer(row), meeting.outer(column)] = x
        for side, product in enumerate(tile.sides):
            _rotations(products, at, side, is_hermitian, size)[row, column] = product[row, column]
    with when(thread_index() == 0):
        has_moved[at] = moved.value


class _Share(NamedTuple):
    """A thread's part of a square product: runs of `width` rows and columns, given by their first."""

    rows: Sequence[Value]
    columns: Sequence[Value]
    width: int

    @classmethod
    def of(cls, dtype: DType, size: int, height: int, breadth: int) -> _Share:
        width, across = VECTOR_BYTES // dtype.itemsize, size // breadth

        def runs(place: Value, count: int) -> list[Value]:
            return [place * width + start for start in range(0, size, size * width // count)]

        return cls(runs(thread_index() // across, height), runs(thread_index() % across, breadth), width)

    def product(self, x: Matrix, y: Matrix, size: int) -> list[list[Number]]:
        """Return this share of `xᴴ @ y`, for which both are read along their rows."""
        height, breadth = len(self.rows) * self.width, len(self.columns) * self.width
        sums = [Variables([constant(x.start.dtype, 0)] * breadth) for _ in range(height)]
        for depth in loop(0, size, unroll=8):
            left = [each for start in self.rows for each in x.at(depth, start).load(self.width)]
            right = [each for start in self.columns for each in y.at(depth, start).load(self.width)]
            for row, a in zip(sums, left, strict=True):
                row.values = [fma(a.conj(), b, total) for b, total in zip(right, row.values, strict=True)]
        return [row.values for row in sums]

    def store(self, elements: Sequence[Sequence[Number]], place: Place) -> None:
        rows = [start + offset for start in self.rows for offset in range(self.width)]
        for row, each in zip(rows, elements, strict=True):
            for run, column in enumerate(self.columns):
                place(row, column).store(each[run * self.width : (run + 1) * self.width])

    def store_adjoint(self, elements: Sequence[Sequence[Number]], place: Place) -> None:
        adjoint = [[x.conj() for x in column] for column in zip(*elements, strict=True)]
        _Share(self.columns, self.rows, self.width).store(adjoint, place)


def apply_meetings(
    given: Arguments, dtype: DType, is_hermitian: bool, size: int, height: int, breadth: int
) -> None:
    """A block updates the tile where two meetings cross: on both sides, or for vectors on the left."""
    planes, products, has_moved = Planes.read(given, dtype), given.pointer(dtype), given.pointer(bool_)
    round_, at, tables = given.integer(int32), convert(block_index(), int32), planes.order // size
    square, down, across = at // (tables * tables), at // tables % tables, at % tables
    number, plane = square // planes.depth, square % planes.depth
    is_matrix, first = plane == 0, number * tables
    leave_if(is_matrix & (down <= across if is_hermitian else down == across))
    leave_if(~(has_moved[first + down] | is_matrix & has_moved[first + across]))

    rows, columns = (_Meeting.at(round_, table, tables, size) for table in (down, across))
    matrix, share = planes.plane(number, plane), _Share.of(dtype, size, height, breadth)
    x, y, right = (shared_matrix(dtype, size, size) for _ in range(3))

    def place(row: Value, column: Value) -> Pointer:
        return matrix.at(rows.outer(row), columns.outer(column))

    tile = _fetch(place, size, share.width)
    rotation = _fetch(
        _rotations(products, first + down, wide(plane == 2), is_hermitian, size).at, size, share.width
    )
    with when(is_matrix):
        _put(
            right,
            _fetch(_rotations(products, first + across, 1, is_hermitian, size).at, size, share.width),
            size,
        )
    _put(x, select(is_matrix, tile, rotation), size)
    _put(y, select(is_matrix, rotation, tile), size)
    barrier()
    result = share.product(x, y, size)
    with when(~is_matrix):
        share.store(result, place)
    leave_if(~is_matrix)

    # That was the adjoint of the left product, which is just what the right one reads.
    barrier()
    share.store(result, x.at)
    barrier()
    share.store(result := share.product(x, right, size), place)
    if is_hermitian:
        share.store_adjoint(result, lambda row, column: matrix.at(columns.outer(row), rows.outer(column)))


def _runs(size: int, width: int) -> list[tuple[Value, Value]]:
    """Return where this thread's runs of a square start, when the block copies it."""
    row, column = thread_index() * width // size, thread_index() * width % size
    return [(row + start, column) for start in range(0, size, block_size() * width // size)]


def _fetch(place: Place, size: int, width: int) -> list[list[Number]]:
    return [place(*start).load(width) for start in _runs(size, width)]


def _put(target: Matrix, runs: Sequence[Sequence[Number]], size: int) -> None:
    for start, run in zip(_runs(size, len(runs[0])), runs, strict=True):
        target.at(*start).store(run)
