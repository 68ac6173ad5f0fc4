"""Triangular solves and Cholesky panels in one launch, with a block to each tile of the result.

A block subtracts the products of earlier tiles as they are finished, and then solves with a diagonal tile.
"""

from __future__ import annotations

from collections.abc import Iterator

from numr.contract import DType, int32
from numr.cuda.jit import (
    WARP,
    Arguments,
    Matrix,
    Number,
    Pointer,
    Value,
    Variables,
    barrier,
    block_size,
    convert,
    either,
    lane_index,
    leave_if,
    loop,
    minimum,
    select,
    shared_matrix,
    warp_index,
    when,
    wide,
)
from numr.cuda.kernels.dense.quotients import Pivot
from numr.cuda.kernels.dense.relay import advance, take_ticket, wait_beyond
from numr.cuda.kernels.dense.small import factor_definite
from numr.cuda.kernels.dense.substitution import Diagonal, solve_own_column, subtract_products
from numr.cuda.kernels.dense.teams import Team, pitch_of, walk

TILE = WARP


def transposed(matrix: Matrix) -> Matrix:
    return Matrix(matrix.start, matrix.column_stride, matrix.row_stride)


class _Tiled:
    """A matrix in global memory. A warp moves a row of a tile at a time, or a column if that lies closer."""

    def __init__(self, matrix: Matrix, rows: Value, columns: Value) -> None:
        self._matrix, self._rows, self._columns = matrix, rows, columns
        self._by_rows, self._warps = abs(matrix.column_stride) <= abs(matrix.row_stride), block_size() // WARP
        self._first = select(self._by_rows, [warp_index(), lane_index()], [lane_index(), warp_index()])

    def _places(self, tile: Matrix) -> list[Pointer]:
        step = select(self._by_rows, tile.row_stride, tile.column_stride) * self._warps
        return walk(tile.at(*self._first), step, TILE // self._warps)

    def _inside(self, down: Number, across: Number) -> Iterator[tuple[Pointer, Value]]:
        row, column = self._first
        below, beside = self._rows - down * TILE - row, self._columns - across * TILE - column
        lines, length = select(self._by_rows, [below, beside], [beside, below])
        lines = select(length > 0, lines, 0)
        for at, place in enumerate(self._places(self._matrix.from_(down * TILE, across * TILE))):
            yield place, at * self._warps < lines

    def read(self, down: Number, across: Number) -> list[Number]:
        """Return the thread's share of a tile."""
        return [place.get(0, is_inside) for place, is_inside in self._inside(down, across)]

    def stage(self, share: list[Number], staged: Matrix) -> None:
        for place, x in zip(self._places(staged), share, strict=True):
            place[0] = x

    def write(self, down: Number, across: Number, staged: Matrix) -> None:
        for (place, is_inside), source in zip(self._inside(down, across), self._places(staged), strict=True):
            with when(is_inside):
                place[0] = source[0]


class _Workspace:
    """A tile of the triangle and one of the solution. Each warp sums a band of rows, a column to a lane."""

    def __init__(self, dtype: DType, solution: _Tiled, down: Number, across: Number) -> None:
        padding = pitch_of(dtype, TILE) - TILE
        self.left, self.right = (
            transposed(shared_matrix(dtype, TILE, TILE, padding)),
            shared_matrix(dtype, TILE, TILE, padding),
        )
        self._height = TILE * WARP // block_size()
        self._top, self._column = warp_index() * self._height, self.right.from_(0, lane_index())
        solution.stage(solution.read(down, across), self.right)
        barrier()
        self._sums = Variables(self._column[self._top + row, 0] for row in range(self._height))

    def subtract(self) -> None:
        barrier()
        subtract_products(self._sums, self.left.from_(self._top, 0), self._column, 0, TILE)

    def gather(self) -> None:
        """Put the sums in the right tile."""
        barrier()
        for row, x in enumerate(self._sums.values):
            self._column[self._top + row, 0] = x

    def solve(self, triangle: Matrix, diagonal: Diagonal, order: Number) -> None:
        solve_own_column(triangle, diagonal, self._column, order, TILE, True)


def solve_tiles(given: Arguments, dtype: DType) -> None:
    """Overwrite `x` with the solution for a lower triangle. Each column of tiles counts its finished ones."""
    a, x, counters = given.stack(dtype), given.stack(dtype), given.pointer(int32)
    columns, (order, count, breadth, is_unit) = given.integer(), given.integers(4, int32)
    ticket, team = take_ticket(counters)[0], Team(TILE)
    down, chain = ticket // (count * breadth), ticket % (count * breadth)
    number, across, finished = chain // breadth, chain % breadth, counters + 1 + chain
    triangle = _Tiled(a.matrix(number), order, order)
    solution = _Tiled(x.matrix(number).from_(0, wide(across) * TILE), order, _part(columns, across))
    corner = transposed(shared_matrix(dtype, TILE, TILE, pitch_of(dtype, TILE) - TILE))
    triangle.stage(triangle.read(down, down), corner)
    work = _Workspace(dtype, solution, down, 0)
    diagonal = Diagonal(team, dtype, Pivot.of(select(is_unit == 0, corner[team.member, team.member], 1)))
    for earlier in loop(0, down):
        share = triangle.read(down, earlier)
        wait_beyond(earlier, finished)
        solution.stage(solution.read(earlier, 0), work.right)
        triangle.stage(share, work.left)
        work.subtract()
    work.gather()
    barrier()
    with when(warp_index() == 0):
        work.solve(corner, diagonal, minimum(order - down * TILE, TILE))
    barrier()
    solution.write(down, 0, work.right)
    advance(finished)


def _part(length: Value, tile: Value) -> Value:
    return convert(minimum(length - wide(tile) * TILE, TILE), int32)


def cholesky_tiles(given: Arguments, dtype: DType) -> None:
    """Factor the leading columns of a lower triangle. Each row of tiles counts its finished ones.

    The transpose of a tile of L solves a system with the conjugate of the rows of L above it.
    """
    a, counters = given.stack(dtype), given.pointer(int32)
    rows, columns, count, height = given.integers(4, int32)
    ticket, team = take_ticket(counters)[0], Team(TILE)
    across, chain = ticket // (count * height), ticket % (count * height)
    number, down = chain // height, chain % height
    leave_if(down < across)
    own, above = counters + 1 + chain, counters + 1 + (chain - down + across)
    factor, turned = (
        _Tiled(a.matrix(number), rows, columns),
        _Tiled(transposed(a.matrix(number)), columns, rows),
    )
    work, order = _Workspace(dtype, turned, across, down), minimum(columns - across * TILE, TILE)
    for earlier in loop(0, across):
        wait_beyond(earlier, above, own)
        left, right = factor.read(across, earlier), turned.read(earlier, down)
        factor.stage([x.conj() for x in left], work.left)
        turned.stage(right, work.right)
        work.subtract()
    work.gather()
    with either(down == across) as (on_diagonal, below):
        with on_diagonal:
            barrier()
            with when(warp_index() == 0):
                factor_definite(team, transposed(work.right), order)
        with below:
            wait_beyond(across, above)
            factor.stage([x.conj() for x in factor.read(across, across)], work.left)
            barrier()
            with when(warp_index() == 0):
                diagonal = Diagonal(team, dtype, Pivot.of(work.left[team.member, team.member]))
                team.wait()
                work.solve(work.left, diagonal, order)
    barrier()
    turned.write(across, down, work.right)
    advance(own)
