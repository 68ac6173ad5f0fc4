"""Between a grid's two sweeps: multiply by the twiddles, and transpose so that rows fill the lanes.

Each function takes one transformed group of the first sweep, and writes its columns into every group
of the second, in `middle`. Real columns travel in pairs, as the two parts of a complex column.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.cpu.fft.layout import Sweep, group_start
from numr.cpu.fft.split import Split, broadcast, cell_size, lane_order, load_cell, prefetch_cell, store_cell
from numr.cpu.jit import Pointer, loop, shared, staged, when
from numr.cpu.simd import select, transpose


@shared
def twist(first: Sweep, group: int, cells: Pointer, second: Sweep, middle: Pointer) -> None:
    _twist(first, group, cells, second, middle)


@staged
def _twist(first: Sweep, group: int, cells: Pointer, second: Sweep, middle: Pointer) -> None:
    def emit(columns: _Columns, top: Any, target: Pointer) -> None:
        own, twiddle = cells + top * cell_size(cells), columns.twiddles(top)
        columns.store(target, [load_cell(own, row) * twiddle(row) for row in lane_order(cells)])

    _for_each_square(first, group, second, middle, emit)


@staged
def twist_back(first: Sweep, group: int, cells: Pointer, second: Sweep, middle: Pointer) -> None:
    """Fill a group of the first sweep from `middle`, for a transform that takes the sweeps in reverse."""

    def emit(columns: _Columns, top: Any, source: Pointer) -> None:
        own, twiddle = cells + top * cell_size(cells), columns.twiddles(top)
        for row, value in zip(lane_order(cells), columns.load(source, second.schedule.pitch), strict=True):
            store_cell(own, row, value * twiddle(row))

    _for_each_square(first, group, second, middle, emit)


@staged
def twist_from_real(first: Sweep, group: int, cells: Pointer, second: Sweep, middle: Pointer) -> None:
    """Part each pair of real columns, doubling them. Their upper rows mirror the lower, and are dropped."""
    length = first.schedule.length
    store_cell(cells, length, load_cell(cells))

    def emit(columns: _Columns, top: Any, target: Pointer) -> None:
        lower, upper = (cells + row * cell_size(cells) for row in (top, length - top))
        for odd in (0, 1):
            twiddle, rows = columns.twiddles(top, spacing=2, offset=odd), []
            for row in lane_order(cells):
                own, mirror = load_cell(lower, row), load_cell(upper, -row).conj()
                rows.append(((mirror - own).times_i() if odd else own + mirror) * twiddle(row))
            columns.store(target, rows, spacing=2, offset=odd)

    _for_each_square(first, group, second, middle, emit)


@staged
def twist_to_real(first: Sweep, group: int, cells: Pointer, second: Sweep, middle: Pointer) -> None:
    """Join each pair of rows, whose transforms will be real, and supply the columns that mirror them."""
    length = second.schedule.length

    def emit(columns: _Columns, top: Any, target: Pointer) -> None:
        own, twiddle = cells + top * cell_size(cells), columns.twiddles(top)
        joined, mirrored = [], []
        for pair in lane_order(cells):
            even, odd = (load_cell(own, row) * twiddle(row) for row in (2 * pair, 2 * pair + 1))
            joined.append(even + odd.times_i())
            mirrored.append(even.conj() + odd.conj().times_i())
        # The mirror of column 0 lands in the spare cell.
        columns.store(target + length * cell_size(cells), mirrored, direction=-1)
        columns.store(target, joined)

    _for_each_square(first, group, second, middle, emit)


def _for_each_square(
    first: Sweep, group: Any, second: Sweep, middle: Pointer, emit: Callable[[_Columns, Any, Pointer], None]
) -> None:
    """Run `emit` with the top row and the cells of each group of the second sweep."""
    pitch, reach, last = second.schedule.pitch, second.reach, second.columns - second.reach
    for is_factored in (False, True):
        with when(first.is_factored == int(is_factored)):
            columns = _Columns(first, group, is_factored)
            with loop(0, second.groups) as index:
                emit(columns, select(index * reach < last, index * reach, last), middle + index * pitch)


class _Columns:
    """A group of the first sweep. Its lanes hold every `spacing`-th of its columns, from `offset` on."""

    def __init__(self, sweep: Sweep, group: Any, is_factored: bool) -> None:
        self._start, self._is_factored = group_start(sweep, group), is_factored
        self._coarse, self._fine = sweep.coarse + 2 * group * sweep.twisted_rows, sweep.fine
        if not is_factored:
            self._fine += 2 * group * sweep.twisted_rows * sweep.reach

    def twiddles(self, top: Any, spacing: int = 1, offset: int = 0) -> Callable[[int], Split]:
        """Return the function that gives the twiddles of a row, counted from `top`."""
        coarse_rows, fine_rows = self._coarse + 2 * top, self._fine + top * (spacing * cell_size(self._fine))

        def twiddle(row: int) -> Split:
            fine = load_cell(fine_rows, spacing * row + offset)
            if not self._is_factored:
                return fine
            coarse = broadcast(coarse_rows, row)
            return coarse.plus_scaled(fine.times_i(), coarse.imag).plus_scaled(fine, coarse.real)

        return twiddle

    def load(self, source: Pointer, ahead: Any) -> list[Split]:
        """Undo `store`, and ask for the square that is `ahead` reals further on."""
        first = source + self._start * cell_size(source)
        for number in lane_order(source):
            prefetch_cell(first + ahead + number * cell_size(source))
        columns = [load_cell(first, number) for number in lane_order(source)]
        reals, imags = transpose([x.real for x in columns]), transpose([x.imag for x in columns])
        return list(map(Split, reals, imags))

    def store(
        self, target: Pointer, rows: list[Split], spacing: int = 1, offset: int = 0, direction: int = 1
    ) -> None:
        """Transpose a square of rows, and put each column in the cell of its number."""
        first = target + self._start * (direction * cell_size(target))
        reals, imags = transpose([x.real for x in rows]), transpose([x.imag for x in rows])
        for number, real, imag in zip(lane_order(target), reals, imags, strict=True):
            store_cell(first, direction * (spacing * number + offset), Split(real, imag))
