"""LU with partial pivoting (LAPACK's getrf), of a row-major matrix.

A panel is factored by halving its columns, which puts its own work in the matrix product too.
"""

from __future__ import annotations

from typing import Any

from numr.contract import int32
from numr.cpu.dense.lookahead import factor_by_panels
from numr.cpu.dense.lu.strip import (
    eliminate_strip,
    exchange_rows,
    factor_by_strips,
    strip_buffer_size,
    strip_width,
)
from numr.cpu.dense.sizes import LU_LEAF, LU_PANEL
from numr.cpu.dense.triangular.solve import Triangle, solve_columns
from numr.cpu.gemm.copying import MOVE_WORK, copy_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import SUBTRACT
from numr.cpu.jit import Pointer, inline, kernel, record, shared, staged
from numr.cpu.simd import cast, holds_complex, size_of
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up

#: A matrix is cut into about this many panels, each a whole number of any level's tiles.
_PANELS, _PANEL_MULTIPLE = 12, 32
_CROWDING_BYTES = 1024


@record
class _Job:
    a: Matrix
    swaps: Pointer
    buffer: Pointer
    width: int

    def factor(self, start: int, stop: int, team: Team) -> None:
        columns, swaps = self.a.block(start, start, self.a.rows - start, stop - start), self.swaps + start
        if _crowds_cache(columns, team):
            panel = row_major(self.buffer, columns.rows, columns.columns)
            copy_matrix(panel, columns)
            factor_panel(panel, panel.columns, swaps, panel.at(panel.rows, 0), team)
            copy_matrix(columns, panel)
        else:
            factor_panel(columns, columns.columns, swaps, self.buffer, team)
        _shift(self.swaps, start, stop)

    def update(self, start: int, stop: int, first: int, last: int, team: Team) -> None:
        eliminate(self.a.column_range(first, last), self.a, self.swaps, start, stop, team)


@staged
def swap_type() -> Any:
    return cast(0, int32)


@inline
def _panel_width(pivots: int, team: Team) -> int:
    """Wide panels make the products quicker, but leave more of the work to one thread."""
    widest = team.tuning[LU_PANEL]
    return min(widest, max(ceil_div(widest, 2), round_up(pivots // _PANELS, _PANEL_MULTIPLE)))


@inline
def _is_one_panel(a: Matrix, pivots: int, team: Team) -> bool:
    return pivots <= team.tuning[LU_PANEL] and a.columns <= 2 * team.tuning[LU_PANEL]


@inline
def _crowds_cache(a: Matrix, team: Team) -> bool:
    """Return whether many rows fall in the same few sets of a cache, so that a panel is worth copying."""
    return a.rows > 4 * team.tuning[LU_PANEL] and a.row_stride * size_of(a.data) % _CROWDING_BYTES == 0


@kernel
def buffer_size(like: Pointer, rows: int, stride: int, pivots: int, team: Team) -> int:
    """Return the elements that `factor_lu` needs, for a matrix whose rows are `stride` apart."""
    a = Matrix(like, rows, stride, stride, 1)
    is_copied = _crowds_cache(a, team) and not _is_one_panel(a, pivots, team)
    width = padded_length(like, min(pivots, _panel_width(pivots, team))) if is_copied else 0
    return rows * width + strip_buffer_size(like, rows, pivots)


@shared
def factor_lu(a: Matrix, pivots: int, swaps: Pointer, buffer: Pointer, team: Team) -> None:
    """Factor the first `pivots` columns, and carry the elimination through the rest.

    Each panel of L still lacks the later panels' exchanges: `finish_lower` makes them, if L is wanted.
    """
    if _is_one_panel(a, pivots, team):
        factor_panel(a, pivots, swaps, buffer, team)
    else:
        factor_by_panels(_Job(a, swaps, buffer, _panel_width(pivots, team)), pivots, team)


@shared
def finish_lower(a: Matrix, pivots: int, swaps: Pointer, team: Team) -> None:
    width = _panel_width(pivots, team)
    if not _is_one_panel(a, pivots, team) and not team.should_stop(0):
        threads = team.threads_for(work_of(pivots, pivots, MOVE_WORK))
        parallel_for(ceil_div(pivots, width) - 1, threads, _finish_panel, a, pivots, swaps, width)


@kernel
def _finish_panel(panel: int, seat: int, a: Matrix, pivots: int, swaps: Pointer, width: int) -> None:
    stop = (panel + 1) * width
    exchange_rows(a.column_range(stop - width, stop), swaps, stop, pivots)


@shared
def eliminate(columns: Matrix, factors: Matrix, swaps: Pointer, start: int, stop: int, team: Team) -> None:
    """Apply the exchanges and the multipliers of pivots `start` to `stop` to other columns."""
    exchange_rows(columns, swaps, start, stop)
    multipliers, top = factors.column_range(start, stop), columns.row_range(start, stop)
    if stop - start == strip_width(top.data):
        eliminate_strip(columns.corner(start, 0), multipliers.corner(start, 0))
        return
    solve_columns(Triangle(multipliers.row_range(start, stop), True, True), top, team)
    multiply(columns.corner(stop, 0), SUBTRACT, multipliers.corner(stop, 0), top, team)


@shared
def factor_panel(a: Matrix, pivots: int, swaps: Pointer, buffer: Pointer, team: Team) -> None:
    """As `factor_by_strips`, at the speed of the product."""
    leaf = team.tuning[LU_LEAF] // (2 if holds_complex(buffer) else 1)
    if a.rows <= 4 * leaf:  # strips are as quick as the product while they stay in the level 1 cache
        leaf *= 2
    if pivots <= max(leaf, strip_width(buffer)):
        factor_by_strips(a, pivots, swaps, buffer)
        return
    half = round_up(pivots // 2, strip_width(buffer))
    factor_panel(a.column_range(0, half), half, swaps, buffer, team)
    eliminate(a.column_range(half, a.columns), a, swaps, 0, half, team)
    factor_panel(a.corner(half, half), pivots - half, swaps + half, buffer, team)
    _shift(swaps, half, pivots)
    exchange_rows(a.column_range(0, half), swaps, half, pivots)


@inline
def _shift(swaps: Pointer, start: int, stop: int) -> None:
    """Renumber the exchanges of a corner that begins at `start`."""
    for at in range(start, stop):
        swaps[at] += start
