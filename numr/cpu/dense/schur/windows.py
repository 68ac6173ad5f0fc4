"""Windows: diagonal blocks that are copied out, worked on in the cache, and put back.

A window's rows are whole, aligned vectors, and two rows of zeros follow them, so that no loop has a
remainder. To gather its transformations U, the rows go on with those of Uᴴ: what is done to the block from
the left is then done to both in one loop.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.schur.reflectors import panel_width
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length
from numr.cpu.gemm.product import EVERYWHERE, Product, sweep
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import SET, tile_columns, tile_rows
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import CACHE_LINE_BYTES, lanes_of, prefetch, size_of, splat, store
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, ceil_div, round_up

_SPARE_ROWS, _SPARE_COLUMNS = 2, 2


@inline
def window_room(like: Pointer, order: int) -> int:
    return (order + _SPARE_ROWS) * padded_length(like, 2 * order + _SPARE_COLUMNS)


@inline
def window_at(room: Pointer, order: int, gathers: bool) -> Matrix:
    length = 2 * order if gathers else order
    stride = padded_length(room, max(length, order + _SPARE_COLUMNS))
    return Matrix(room, order, round_up(length, lanes_of(room)), stride, 1)


@inline
def square_of(w: Matrix) -> Matrix:
    return w.column_range(0, w.rows)


@inline
def gathered(w: Matrix) -> Matrix:
    """Return Uᴴ."""
    return w.column_range(w.rows, 2 * w.rows)


@shared
def fill_window(w: Matrix, block: Matrix, gathers: bool) -> None:
    for at in range(0, (w.rows + _SPARE_ROWS) * w.row_stride, lanes_of(w.data)):
        store(w.data + at, splat(0, w.data))
    copy_matrix(square_of(w), block)
    if gathers:
        for at in range(w.rows):
            w[at, w.rows + at] = 1


@inline
def open_window(room: Pointer, t: Matrix, start: int, stop: int, gathers: bool) -> Matrix:
    w = window_at(room, stop - start, gathers)
    fill_window(w, t.block(start, start, w.rows, w.rows), gathers)
    return w


@inline
def panel_room(like: Pointer, order: int) -> int:
    """Return the elements that each thread needs to transform what is outside a window of this order."""
    return round_up((order + 1) * max(panel_width(like), 2 * tile_columns(like)), 16)


@kernel
def transform_outside(
    t: Matrix, z: Matrix, start: int, stop: int, job: Any, panels: Slots, team: Team
) -> None:
    """Do to the rest of `t`, and to `z`, what was done within a window.

    The columns of `z` and those above the window are turned into rows, to join those on its right. Each
    task packs `job.width` of their columns, and `job.transform(panel, ahead)` returns Uᴴ times that. It
    prefetches what lies `ahead` as it goes, or the next packing would take as long as the arithmetic.
    """
    order = stop - start
    parts = (
        z.column_range(start, stop).H,
        t.block(0, start, start, order).H,
        t.block(start, stop, order, t.columns - stop),
    )
    columns = z.rows + t.columns - order
    work = work_of(columns, job.work, 1)
    parallel_for(ceil_div(columns, job.width), team.threads_for(work), _transform_panel, parts, job, panels)
    team.should_stop(work)


@kernel
def _transform_panel(index: int, seat: int, parts: Any, job: Any, panels: Slots) -> None:
    first, rows = index * job.width, parts[0].rows
    panel = Matrix(panels[seat], rows + 1, job.width, job.width, 1)
    is_full = first + job.width <= parts[0].columns + parts[1].columns + parts[2].columns
    clear_matrix(panel.row_range(rows if is_full else 0, rows + 1))
    panel = panel.row_range(0, rows)
    _move_panel(panel, parts, first, True)
    _move_panel(job.transform(panel, _ahead(parts, first + job.width, job.width)), parts, first, False)


@inline
def _ahead(parts: Any, first: int, width: int) -> Matrix:
    """Return most of the memory that a panel is packed from, as contiguous rows."""
    part = parts[0]
    if first + width // 2 >= part.columns:
        part, first = parts[1], first - part.columns
        if first + width // 2 >= part.columns:
            part, first = parts[2], first - part.columns
    part = part.column_range(max(first, 0), min(first + width, part.columns))
    return part if part.column_stride == 1 else part.T


@kernel
def prefetch_share(a: Matrix, share: int, shares: int) -> None:
    line = CACHE_LINE_BYTES // size_of(a.data)
    for row in range(share, a.rows if a.columns > 0 else 0, shares):
        for column in range(0, a.columns + line - 1, line):
            prefetch(a.at(row, column), 2)


@kernel
def _move_panel(panel: Matrix, parts: Any, first: int, packs: bool) -> None:
    _move_part(panel, parts[0], first, packs)
    _move_part(panel, parts[1], first - parts[0].columns, packs)
    _move_part(panel, parts[2], first - parts[0].columns - parts[1].columns, packs)


@kernel
def _move_part(panel: Matrix, part: Matrix, first: int, packs: bool) -> None:
    start, stop = max(first, 0), min(first + panel.columns, part.columns)
    if start >= stop:
        return
    packed, outside = panel.column_range(start - first, stop - first), part.column_range(start, stop)
    if packs:
        copy_matrix(packed, outside)
    elif outside.conjugated:
        copy_matrix(outside.conjugate, packed.conjugate)
    else:
        copy_matrix(outside, packed)


@record
class _Multiplication:
    adjoint: Matrix
    width: int
    work: int

    def transform(self, panel: Matrix, ahead: Matrix) -> Matrix:
        result, height = panel.block(panel.rows + 1, 0, panel.rows, panel.columns), tile_rows(panel.data)
        product, strips = Product(result, self.adjoint, panel, SET, EVERYWHERE), ceil_div(panel.rows, height)
        for strip in range(strips):
            start, stop = panel.rows * strip // strips, panel.rows * (strip + 1) // strips
            prefetch_share(ahead, strip, strips)
            sweep(product.part(start, 0, stop - start, self.width), panel.data, self.width, self.width)
        return result


@shared
def close_window(t: Matrix, z: Matrix, start: int, w: Matrix, panels: Slots, team: Team) -> None:
    """Put back a window that gathered its transformations, and multiply the rest by them."""
    copy_matrix(t.block(start, start, w.rows, w.rows), square_of(w))
    job = _Multiplication(gathered(w), tile_columns(w.data), w.rows * w.rows)
    transform_outside(t, z, start, start + w.rows, job, panels, team)
