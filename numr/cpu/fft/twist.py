"""Between a grid's two sweeps: multiply by the twiddles, and transpose so that rows fill the lanes.

Each function takes one transformed group of the first sweep, and writes its columns into every group
of the second, in `middle`. Real columns travel in pairs, as the two parts of a complex column.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.cpu.fft.layout import Sweep, group_start
from numr.cpu.fft.split import Split, broadcast, lane_order, load_cell, store_cell
from numr.cpu.jit import Pointer, loop, shared, staged, when
from numr.cpu.simd import select, transpose


@shared
def twist(first: Sweep, group: int, cells: Pointer, second: Sweep, middle: Pointer) -> None:
    _twist(first, group, cells, second, middle)


@staged
def _twist(first: Sweep, group: int, cells: Pointer, second: Sweep, middle: Pointer) -> None:
    tiles = _Tiles(first, group, cells)

    def emit(top: Any, target: Pointer) -> None:
        rows = [load_cell(cells, top + row) * tiles.twiddle(top + row, top + row) for row in tiles.order]
        tiles.store(target, rows, lambda column: column)

    _for_each_group(second, middle, emit)


@staged
def twist_from_real(first: Sweep, group: int, cells: Pointer, second: Sweep, middle: Pointer) -> None:
    """Part each pair of real columns, doubling them. Their upper rows mirror the lower, and are dropped."""
    tiles, length = _Tiles(first, group, cells), first.schedule.length
    store_cell(cells, length, load_cell(cells))

    def emit(top: Any, target: Pointer) -> None:
        for odd in (0, 1):
            rows = []
            for row in (top + offset for offset in tiles.order):
                own, mirror = load_cell(cells, row), load_cell(cells, length - row).conj()
                parted = (mirror - own).times_i() if odd else own + mirror
                rows.append(parted * tiles.twiddle(row, 2 * row + odd))
            tiles.store(target, rows, lambda column: column, spacing=2, offset=odd)

    _for_each_group(second, middle, emit)


@staged
def twist_to_real(first: Sweep, group: int, cells: Pointer, second: Sweep, middle: Pointer) -> None:
    """Join each pair of rows, whose transforms will be real, and supply the columns that mirror them."""
    tiles, length = _Tiles(first, group, cells), second.schedule.length

    def emit(top: Any, target: Pointer) -> None:
        evens, odds = (
            [
                load_cell(cells, row) * tiles.twiddle(row, row)
                for row in (top + 2 * x + odd for x in tiles.order)
            ]
            for odd in (0, 1)
        )
        pairs = list(zip(evens, odds, strict=True))
        # The mirror of column 0 lands in the spare cell.
        tiles.store(target, [a.conj() + b.conj().times_i() for a, b in pairs], lambda column: length - column)
        tiles.store(target, [a + b.times_i() for a, b in pairs], lambda column: column)

    _for_each_group(second, middle, emit)


def _for_each_group(second: Sweep, middle: Pointer, emit: Callable[[Any, Pointer], None]) -> None:
    pitch, reach, last = second.schedule.pitch, second.reach, second.columns - second.reach
    with loop(0, second.groups) as group:
        emit(select(group * reach < last, group * reach, last), middle + group * pitch)


class _Tiles:
    """The twiddles and the columns of one group of the first sweep."""

    def __init__(self, sweep: Sweep, group: Any, like: Pointer) -> None:
        self.order = lane_order(like)
        self._start = group_start(sweep, group)
        self._overlap = group * sweep.reach - self._start
        self._coarse, self._fine = sweep.coarse + 2 * group * sweep.twisted_rows, sweep.fine

    def twiddle(self, row: Any, cell: Any) -> Split:
        coarse, fine = broadcast(self._coarse, row), load_cell(self._fine, cell)
        return coarse.plus_scaled(fine.times_i(), coarse.imag).plus_scaled(fine, coarse.real)

    def store(
        self,
        target: Pointer,
        rows: list[Split],
        place: Callable[[Any], Any],
        spacing: int = 1,
        offset: int = 0,
    ) -> None:
        reals, imags = transpose([x.real for x in rows]), transpose([x.imag for x in rows])
        for number, real, imag in zip(self.order, reals, imags, strict=True):
            column = spacing * number + offset
            # The group before rounds a shared column differently, and may be on another thread.
            with when(self._overlap <= column, likely=True):
                store_cell(target, place(self._start + column), Split(real, imag))
