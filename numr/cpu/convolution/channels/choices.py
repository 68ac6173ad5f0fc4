"""Which tile, band and block suit a convolution. Costs are rough counts of cycles. No Numba here."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from numr.contract import DType
from numr.cpu.convolution.channels.bands import Axis, Band, Taps, ceil_div, copies_of
from numr.store.target import host_target

Tile: TypeAlias = tuple[int, int]
#: Rows and vectors, by level. The sums, a row of the panel and a broadcast must all fit the registers.
_WIDE_TILES = (8, 3), (6, 4), (4, 6), (3, 6), (2, 6), (1, 8)
_OUTER_TILES = {
    "avx512": _WIDE_TILES,
    "neon": _WIDE_TILES,
    "avx2": ((6, 2), (4, 3), (3, 3), (2, 4), (1, 6)),
    "baseline": ((4, 2), (3, 3), (2, 4), (1, 6)),
}
#: Filters and terms, by the number of registers.
_INNER_TILES = {32: ((4, 5), (2, 9), (1, 9), (1, 5)), 16: ((2, 5), (1, 9), (1, 5))}
#: The terms of the channels that a band holds at once, and the bytes of a band and of a block of sums.
DEPTH, BAND_BYTES, SUMS_BYTES = 576, 160 << 10, 512 << 10
#: Thin convolutions take several groups at once, up to a band that stays in the level 1 cache.
NEAR_BYTES = 16 << 10
_LINE_BYTES = 64
#: In vectors. The level 2 cache could not keep up with more.
_WIDEST_PANEL = 4
#: Of a piece, of starting a block and of starting a strip; and the part by which unshared planes slow a tile.
_MOVE_COST, _BLOCK_COST, _STRIP_COST, _UNSHARED_COST = 4.0, 300, 50, 0.15
#: The most pixels in a block: beside light and heavy weights, and for the two forms of the weights' gradient.
_FEW_PIXELS, _MANY_PIXELS, _PANEL_PIXELS, _DOT_PIXELS = 400, 1024, 512, 1024


class Problem(NamedTuple):
    """The channels and the filters are those of one group."""

    dtype: DType
    images: int
    groups: int
    channels: int
    filters: int
    down: Axis
    across: Axis

    @property
    def lanes(self) -> int:
        return host_target().level.vector_bytes // self.dtype.itemsize

    @property
    def taps(self) -> int:
        return max(1, sum(map(len, self.down.taps)) * sum(map(len, self.across.taps)))

    @property
    def phases(self) -> int:
        return self.down.phases * self.across.phases

    @property
    def source_image(self) -> int:
        return self.groups * self.channels * self.down.source * self.across.source

    @property
    def is_padded(self) -> bool:
        return self.down.reaches_outside or self.across.reaches_outside

    def fit(self, room: int, elements: int) -> int:
        """Return how many times so many elements fit that many bytes."""
        return room // (elements * self.dtype.itemsize)

    def spread(self, length: int) -> int:
        """Return a stride of an odd number of cache lines, which spreads rows over all of a cache's sets."""
        line = self.fit(_LINE_BYTES, 1)
        return (ceil_div(length, line) | 1) * line


class Cuts(NamedTuple):
    """The most that a task takes at once."""

    groups: int
    channels: int
    filters: int
    tile_filters: int


def evenly(count: int, most: int, multiple: int = 1) -> int:
    """Return the size that cuts `count` into as few pieces as `most` does, but of nearly one size."""
    return min(count, ceil_div(ceil_div(count, ceil_div(count, max(1, most))), multiple) * multiple)


def _step_cost(rows: int, vectors: float, load_cost: float) -> float:
    """A step waits for its multiply-adds, for their latency or for its loads, and a little for each load."""
    loads = (rows + 2 + load_cost * vectors) / 2
    return max(rows * vectors / 2, 4, loads) + loads / 16


def _outer_cost(tile: Tile, rows: int, vectors: int, load_cost: float) -> float:
    """Return the cost of one term for so many rows and vectors. An unaligned load costs 2."""
    count = ceil_div(vectors, tile[1])
    return ceil_div(rows, tile[0]) * count * _step_cost(tile[0], vectors / count, load_cost)


def _outer_tile(rows: int, vectors: int, load_cost: float, widest: int = 8) -> Tile:
    tiles = (tile for tile in _OUTER_TILES[host_target().level.name] if tile[1] <= widest)
    return min(tiles, key=lambda tile: _outer_cost(tile, rows, vectors, load_cost))


def _inner_cost(tile: Tile, filters: int, terms: int) -> float:
    step = max(tile[0] * tile[1] * 0.8, sum(tile) + 1.5)
    return ceil_div(filters, tile[0]) * ceil_div(terms, tile[1]) * step


def _inner_tile(filters: int, terms: int) -> Tile:
    tiles = _INNER_TILES[host_target().level.registers]
    return min(tiles, key=lambda tile: _inner_cost(tile, filters, terms))


def _blocks(problem: Problem, pixels: int) -> Iterator[tuple[int, int, int]]:
    """Give blocks of up to about so many places: whole images, whole rows, or part of a row."""
    rows, columns = problem.down.places, problem.across.places
    if columns > pixels:
        yield 1, 1, evenly(columns, pixels, problem.lanes)
        return
    is_whole = rows * columns <= pixels
    count, most = (problem.images, pixels // (rows * columns)) if is_whole else (rows, pixels // columns)
    sizes = {evenly(count, most * eighths // 8) for eighths in range(3, 9)}
    for size in sorted(sizes | {1} if is_whole else sizes):
        yield (size, rows, columns) if is_whole else (1, size, columns)


def count_blocks(problem: Problem, band: Band) -> int:
    across = ceil_div(problem.across.places, band.columns)
    return ceil_div(problem.images, band.images) * ceil_div(problem.down.places, band.rows) * across


def _moves(band: Band, rows: int, width: int, row_stride: int, step: int) -> int:
    """Estimate the pieces of a plane. Its rows share vectors if they lie as those of the array do."""
    if band.pitch * step == row_stride:
        return band.images * ceil_div(rows * width, band.lanes)
    return band.images * rows * ceil_div(width, band.lanes)


def _target_moves(band: Band) -> int:
    down, across = band.down.axis, band.across.axis
    return _moves(band, band.rows, band.columns, down.phases * across.target, across.phases)


def _fill_cost(problem: Problem, band: Band) -> float:
    down, across = problem.down, problem.across
    moves = _moves(band, band.rows + band.down.halo, band.width, down.step * across.source, across.step)
    each = _MOVE_COST * (across.step if across.step <= 2 else band.lanes / 1.5)
    is_far = band.size * problem.dtype.itemsize > BAND_BYTES
    return problem.channels * band.planes * moves * each * (4 if is_far else 1)


def _best_band(problem: Problem, pixels: int, cost: Callable[[Band], float]) -> tuple[float, Band]:
    """Return the cost of a group, and the band that makes it least, given the cost of a block."""
    downs, acrosses = ([copies_of(axis, x) for x in (True, False)] for axis in (problem.down, problem.across))
    bands = (
        Band(down, across, *block, problem.lanes)
        for down, across, block in itertools.product(downs, acrosses, _blocks(problem, pixels))
    )
    costs = ((count_blocks(problem, band) * (cost(band) + _BLOCK_COST), band) for band in bands)
    return min(costs, key=lambda pair: pair[0])


def cut_rows(
    problem: Problem, band: Band, tile: Tile, taps: Taps, inside: tuple[range, ...], *size: int
) -> tuple[float, list[tuple[int, int, Taps]]]:
    """Return the cost of a column of taps, and a block's rows in runs that skip padding where that pays."""
    images, rows, columns = size

    def cost(runs: list[tuple[int, int, Taps]]) -> float:
        total = len(runs) * _STRIP_COST / problem.channels
        for _, count, some in runs:
            vectors = ceil_div(band.extent(images, count, columns), band.lanes)
            total += len(some) * _outer_cost(tile, problem.filters, vectors, 2)
        return total

    options = [[(0, rows, taps)]]
    if images == 1 or band.down.halo:  # otherwise a row's lanes are not consecutive
        options.append(band.down.alike(taps, inside, rows))
    return min(((cost(runs), runs) for runs in options), key=lambda pair: pair[0])


def for_images(problem: Problem) -> tuple[Band, Tile]:
    """Return the band and the tile of a convolution or its transpose."""
    filters, terms = problem.filters, problem.channels * problem.taps
    is_heavy = not problem.fit(SUMS_BYTES, filters * terms)

    def cost(band: Band) -> float:
        tile, size = _outer_tile(filters, band.vectors, 2), (band.images, band.rows, band.columns)
        inside = band.down.inside((problem.down.places - band.rows) // 2, band.rows)
        column = sum(cut_rows(problem, band, tile, taps, inside, *size)[0] for taps in problem.down.taps)
        products = column * problem.channels * sum(map(len, problem.across.taps))
        # Taps that share a plane find it in the level 1 cache.
        products *= 1 + _UNSHARED_COST * band.planes / problem.taps
        drain = 0 if band.is_in_order else filters * problem.phases * _target_moves(band) * _MOVE_COST
        at_once = max(tile[0], problem.fit(SUMS_BYTES, problem.phases * band.vectors * band.lanes))
        fetches = filters * terms / (3 if is_heavy else 8)
        return products + ceil_div(filters, at_once) * _fill_cost(problem, band) + drain + fetches

    # Each block reads all the weights, so it must be large if they are. A thin one is soon done.
    pixels = _MANY_PIXELS if is_heavy else _FEW_PIXELS
    pixels = max(pixels, problem.fit(NEAR_BYTES, problem.channels + filters))
    pixels = min(pixels, problem.fit(SUMS_BYTES, min(filters, 8) * problem.phases))
    band = _best_band(problem, max(problem.lanes, pixels), cost)[1]
    return band, _outer_tile(filters, band.vectors, 2)


def for_weights(problem: Problem) -> tuple[Band, Tile, bool]:
    """Return the band and the tile of the weights' gradient, and whether its lanes are filters."""
    filters, terms, lanes = problem.filters, problem.channels * problem.taps, problem.lanes
    vectors = ceil_div(filters, lanes)
    outer, inner = _outer_tile(terms, vectors, 1, _WIDEST_PANEL), _inner_tile(filters, terms)
    per_pixel = _outer_cost(outer, terms, vectors, 1) + filters * (0.5 if filters >= lanes else 1.5)

    def by_panels(band: Band) -> float:
        return band.pixels * per_pixel + terms * vectors * 2 + _fill_cost(problem, band)

    def by_dots(band: Band) -> float:
        products = _inner_cost(inner, filters, terms) * _target_moves(band)
        return products + filters * terms * 5 + _fill_cost(problem, band)

    panel_cost, for_panels = _best_band(problem, _PANEL_PIXELS, by_panels)
    dot_cost, for_dots = _best_band(problem, _DOT_PIXELS, by_dots)
    return (for_panels, outer, True) if panel_cost < dot_cost else (for_dots, inner, False)
