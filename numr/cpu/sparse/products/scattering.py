"""A csc or coo matrix times a dense operand: each entry adds to a running sum in memory.

Where the entries far outnumber the results, they are cut into parts by shape alone. Each part has sums of
its own, and these are joined pairwise. Threads also share a part by bands of the result's rows: each passes
over what is not in its band, so that every sum takes its terms in the same order, whoever does the work.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Const, Pointer, Variable, inline, kernel, loop, record, staged, when
from numr.cpu.jit.types import element_type
from numr.cpu.simd import lanes_of, load, select, size_of
from numr.cpu.simd.lanes import fold_lanes
from numr.cpu.sparse.products.entries import Guard, Sparse, each_entry, is_within, out_of_line
from numr.cpu.sparse.products.sums import Sums, add, add_product, least
from numr.cpu.sparse.products.tiles import ONE_ELEMENT, Tile, each_tile, widest_lanes

#: A part has at least this many entries, and this many for each row of the result.
_PART_ENTRIES, _PART_DEPTH = 4096, 8
_MOST_PARTS, _MOST_PARTS_BYTES = 4096, 32 << 20
#: The lines of csc, or the entries of coo, that a band takes or passes over together.
_STRETCH_LINES, _STRETCH_ENTRIES = 64, 512
_SAMPLES, _SAMPLE_ENTRIES = 16, 64


@record
class Band:
    """The rows of the result that a task adds to."""

    top: int
    bottom: int


@inline
def part_count(a: Sparse, sums: Pointer, columns: int) -> int:
    """Return a power of two."""
    most = min(_MOST_PARTS, a.capacity // max(_PART_ENTRIES, _PART_DEPTH * a.line_length))
    most = min(most, _MOST_PARTS_BYTES // size_of(sums) // max(1, a.line_length * columns))
    parts = 1
    while 2 * parts <= most:
        parts *= 2
    return parts


@kernel
def is_banded(a: Sparse, bands: int) -> bool:
    """Guess whether neighbouring entries mostly share a band. If not, each thread would visit them all."""
    narrow = 0
    for sample in range(_SAMPLES):
        start = a.capacity // _SAMPLES * sample
        low, high = _extremes(a.indices, start, min(start + _SAMPLE_ENTRIES, a.capacity))
        narrow += low >= 0 and high - low < a.line_length // (4 * bands)
    return 4 * narrow >= 3 * _SAMPLES


@staged
def _extremes(indices: Pointer, start: int, stop: int) -> Any:
    """Return the least and the greatest of a range of indices, or for a short range, of all integers."""
    lanes, element = lanes_of(indices), element_type(indices.type)
    low, high = Variable(int(element.minval)), Variable(int(element.maxval))
    with when(stop - start >= lanes):
        lows, highs = (Variable(load(indices + (stop - lanes))) for _ in range(2))
        with loop(start, stop - lanes, lanes) as at:
            vector = load(indices + at)
            lows.value, highs.value = least(lows.value, vector), _greatest(highs.value, vector)
        low.value, high.value = fold_lanes(lows.value, least), fold_lanes(highs.value, _greatest)
    return low.value, high.value


def _greatest(a: Any, b: Any) -> Any:
    return select(a > b, a, b)


@staged
def scatter(
    a: Sparse, x: Matrix, sums: Pointer, first: int, last: int, band: Band, is_coo: Const, is_vector: Const
) -> int:
    """Add the products of some lines of csc, or some entries of coo, to one band of row-major sums."""
    stretch, is_whole = (
        _STRETCH_ENTRIES if is_coo else _STRETCH_LINES,
        band.bottom - band.top == a.line_length,
    )

    def everywhere(guard: Guard, a: Sparse, x: Matrix, sums: Pointer, first: Any, last: Any) -> Sums:
        _Scatterer(guard, a, x, sums, None, is_coo).take(ONE_ELEMENT, first, last)
        return []

    with Guard() as guard:
        if is_vector:  # for which even the test of the band costs much
            with when(is_whole):
                out_of_line(guard, everywhere, [], a, x, sums, first, last)
            first = select(is_whole, last, first)
        scatterer = _Scatterer(guard, a, x, sums, band, is_coo)
        with loop(first, last, stretch) as begin:
            end, may_meet = least(begin + stretch, last), Variable(is_whole)
            with when(~is_whole):
                span = (begin, end) if is_coo else (guard.pointer(a, begin), guard.pointer(a, end))
                low, high = _extremes(a.indices, *span)
                may_meet.value = (
                    (low < 0) | (high >= a.line_length) | ((high >= band.top) & (low < band.bottom))
                )
            with when(may_meet.value):
                if is_vector:
                    scatterer.take(ONE_ELEMENT, begin, end)
                else:
                    each_tile(0, x.columns, a.sum_type, lambda tile: scatterer.take(tile, begin, end))
    return guard.status


@dataclass
class _Scatterer:
    guard: Guard
    a: Sparse
    x: Matrix
    sums: Pointer
    band: Band | None
    is_coo: bool

    def take(self, tile: Tile, first: Any, last: Any) -> None:
        guard, a, x = self.guard, self.a, self.x
        step, unrolled = (1, 8) if tile is ONE_ELEMENT else (x.row_stride, 1)

        def take_line(line: Any, start: Any, stop: Any) -> None:
            values = tile.load(x.data + line * step)
            each_entry(start, stop, lambda at: self._take_entry(tile, at, values), unrolled)

        if self.is_coo:
            with loop(first, last) as at:
                self._take_entry(tile, at, tile.load(x.data + guard.below(a.pointers[at], a.lines) * step))
        else:
            guard.each_line(a, first, last, take_line)

    def _take_entry(self, tile: Tile, at: Any, values: Sums) -> None:
        row, band, is_one = self.guard.index(self.a, at), self.band, tile is ONE_ELEMENT
        with when(band is None or is_within(row - band.top, band.bottom - band.top), likely=True):
            target, entry = self.sums + row * (1 if is_one else self.x.columns), self.a.data[at]
            pairs = zip(tile.load(target), values, strict=True)
            tile.store(target, [add_product(total, entry, value, fuses=not is_one) for total, value in pairs])


def _each_run(start: Any, stop: Any, sums: Pointer, body: Callable[[Tile], None]) -> None:
    """Run `body(tile)` over consecutive sums."""
    lanes = widest_lanes(element_type(sums.type))
    middle = start + ((stop - start) & -lanes)
    with loop(start, middle, lanes) as at:
        body(Tile((at,), lanes))
    if lanes > 1:
        with loop(middle, stop) as at:
            body(Tile((at,), 1))


@staged
def clear(sums: Pointer, start: int, stop: int) -> None:
    _each_run(start, stop, sums, lambda tile: tile.store(sums, tile.zeros(element_type(sums.type))))


@staged
def add_part(sums: Pointer, others: Pointer, start: int, stop: int) -> None:
    _each_run(
        start, stop, sums, lambda tile: tile.store(sums, [*map(add, tile.load(sums), tile.load(others))])
    )


@staged
def finish(out: Pointer, sums: Pointer, start: int, stop: int) -> int:
    with Guard() as guard:
        _each_run(start, stop, sums, lambda tile: tile.store_finished(out, tile.load(sums), guard))
    return guard.status
