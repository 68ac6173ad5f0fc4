"""Two-sided Jacobi steps on a matrix in shared memory, by a team of threads.

A step rotates disjoint pairs of indices at once, which cuts the matrix into independent 2 by 2 cells. Each
thread has one pair of columns, and works out its rotation; a shuffle brings that of a pair of rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from numr.contract import DType
from numr.cuda.jit import (
    WARP,
    Matrix,
    Number,
    Value,
    ballot,
    barrier,
    block_size,
    constant,
    lane_index,
    loop,
    maximum,
    select,
    shared,
    shuffle,
    thread_index,
    when,
)
from numr.cuda.kernels.dense.jacobi_rotations import (
    Rotation,
    Solution,
    matters,
    solve_general,
    solve_hermitian,
)
from numr.cuda.kernels.dense.jacobi_scalars import size_of

#: Gives the two indices that meet at a numbered table.
Pairing = Callable[[Value], Sequence[Value]]
_ALL_BANKS_BYTES = 128


def round_robin(step: Value, table: Value, count: Number) -> list[Value]:
    """In `count - 1` steps each of an even count of indices meets every other. The last one stays put."""
    ahead, behind, last = step + table, step - table, count - 1
    behind = select(table == 0, last, select(behind < 0, behind + last, behind))
    return [select(ahead >= last, ahead - last, ahead), behind]


class Tile:
    """A square `matrix`, and in `sides` the products of its left and right rotations, if they are kept.

    The team is `groups` times `size / 2` threads. It is a whole block, or the block is one warp of teams.
    """

    def __init__(self, dtype: DType, is_hermitian: bool, size: int, groups: int, has_sides: bool) -> None:
        self.dtype, self.is_hermitian, self.size, self.groups = dtype, is_hermitian, size, groups
        self.tables = size // 2
        self.threads = self.tables * groups
        self.teams = block_size() // self.threads
        self.team, self.member = thread_index() // self.threads, thread_index() % self.threads
        self.group, self.table = self.member // self.tables, self.member % self.tables
        self.matrix = self._square()
        self.sides = [self._square() for _ in range(has_sides * (1 if is_hermitian else 2))]

    def _square(self) -> Matrix:
        """The padding gives different banks to the groups and teams of a warp."""
        item = self.dtype.itemsize
        pitch = self.size + self.tables * (self.groups > 1 and self.tables * item < _ALL_BANKS_BYTES)
        room = self.size * pitch + self.threads * (self.threads * item < _ALL_BANKS_BYTES)
        return Matrix(shared(self.dtype, self.teams * room) + self.team * room, pitch * item, item)

    def places(self) -> Iterator[tuple[Value, Value]]:
        """Loop over this thread's share of the rows and columns."""
        for turn in loop(0, self.size**2 // self.threads, unroll=8):
            at = turn * self.threads + self.member
            yield at >> self.size.bit_length() - 1, at & self.size - 1

    def start_sides(self) -> None:
        for row, column in self.places():
            for side in self.sides:
                side[row, column] = select(row == column, constant(self.dtype, 1), 0)

    def step(self, pairing: Pairing, tables: Number, least: float) -> Value:
        """Rotate the pairs at the first `tables`, and return whether any of the team's needed it.

        The pairing must cover the other tables too, with indices whose rows and columns are zero.
        """
        matrix, (p, q) = self.matrix, pairing(self.table)
        first, second, upper = matrix[p, p], matrix[q, q], matrix[p, q]
        if self.is_hermitian:
            first, second, off = first.real, second.real, size_of(upper)
        else:
            off = maximum(size_of(upper), size_of(lower := matrix[q, p]))
        moves = matters(off, size_of(first), size_of(second), least)
        votes = ballot(moves)  # all the warps of a team see the same
        with when(votes != 0):
            barrier()
            if self.is_hermitian:
                left, right, diagonal = solve_hermitian(first, second, upper)
            else:
                left, right, diagonal = solve_general(first, upper, lower, second)
            solution = Solution(left.only_if(moves), right.only_if(moves), diagonal)
            for start in loop(0, tables, self.groups, unroll=2):
                self._rotate_cell(solution, start + self.group, pairing, (p, q))
            with when(moves & (self.table % self.groups == self.group)):
                matrix[p, p], matrix[q, q] = diagonal
                matrix[p, q] = matrix[q, p] = 0
            barrier()
        return (votes >> (lane_index() & WARP - self.tables)) & (1 << self.tables) - 1 != 0

    def _rotate_cell(self, own: Solution, table: Value, pairing: Pairing, columns: Sequence[Value]) -> None:
        rows, squares = pairing(table), [self.matrix, *self.sides]
        cells = [[[x[row, column] for column in columns] for row in rows] for x in squares]
        theirs = Rotation(*shuffle(own.left, (lane_index() & WARP - self.tables) + table))
        cells[0] = [list(x) for x in zip(*map(theirs.of_rows, *cells[0]), strict=True)]
        for square, cell, rotation in zip(squares, cells, (own.right, own.left, own.right), strict=False):
            for row, pair in zip(rows, cell, strict=True):
                square[row, columns[0]], square[row, columns[1]] = rotation.of_columns(*pair)
