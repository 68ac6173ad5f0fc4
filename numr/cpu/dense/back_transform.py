"""From the real, unsorted vectors that divide and conquer leaves, to those of the matrix that was reduced."""

from __future__ import annotations

from numr.cpu.dense.qr.apply import apply_reflectors
from numr.cpu.gemm.copying import FRESH_WORK, MOVE_WORK, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, inline, kernel, shared
from numr.cpu.simd import cast, lanes_of, load_first, stack_array, store
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up

#: Vectors are gathered and transposed by tiles of this many, and of this length.
_TILE_VECTORS, _TILE_LENGTH = 32, 64
_TILE_ELEMENTS = _TILE_VECTORS * _TILE_LENGTH


@shared
def gather_vectors(vectors: Matrix, source: Matrix, rows: Matrix, team: Team) -> None:
    """Make column `i` of `vectors`, which may be complex, the row `rows[i, 0]` of the row-major `source`."""
    threads = team.threads_for(MOVE_WORK * vectors.rows * vectors.columns)
    by_rows = abs(vectors.row_stride) > abs(vectors.column_stride)
    lines, length = (vectors.rows, vectors.columns) if by_rows else (vectors.columns, vectors.rows)
    step = round_up(fresh_lines(length, team), _TILE_LENGTH)
    for start in range(0, lines, step):
        stop = min(start + step, lines)
        if by_rows:
            part, given, chosen = vectors.row_range(start, stop), source.corner(0, start), rows
        else:
            part, given, chosen = vectors.column_range(start, stop), source, rows.corner(start, 0)
        parallel_for(ceil_div(part.columns, _TILE_VECTORS), threads, _gather_band, part, given, chosen)
        if team.should_stop(FRESH_WORK * part.rows * part.columns):
            return


@inline
def fresh_lines(length: int, team: Team) -> int:
    """Return how many lines of this length to write to fresh memory between looks for Ctrl-C."""
    return max(1, team.round_work // (FRESH_WORK * max(length, 1)))


@kernel
def _gather_band(band: int, seat: int, vectors: Matrix, source: Matrix, rows: Matrix) -> None:
    first, lanes = band * _TILE_VECTORS, lanes_of(vectors.data)
    count, tile = min(_TILE_VECTORS, vectors.columns - first), stack_array(vectors.data, _TILE_ELEMENTS)
    for start in range(0, vectors.rows, _TILE_LENGTH):
        length = min(_TILE_LENGTH, vectors.rows - start)
        for index in range(count):
            row = source.at(rows[first + index, 0], start)
            for at in range(0, length, lanes):
                entries = load_first(row + at, length - at, lanes_of(tile))
                store(tile + (index * _TILE_LENGTH + at), cast(entries, tile))
        copy_matrix(vectors.block(start, first, length, count), Matrix(tile, length, count, 1, _TILE_LENGTH))


@kernel
def reflect_back(vectors: Matrix, reflectors: Matrix, taus: Pointer, room: Pointer, team: Team) -> None:
    """As `apply_reflectors`, without the last ones if they do nothing, as in a matrix that came reduced."""
    count = reflectors.columns
    while count > 0 and taus[count - 1] == 0:
        count -= 1
    apply_reflectors(
        vectors, reflectors.column_range(0, count), Matrix(taus, count, 1, 1, 1), False, room, team
    )
