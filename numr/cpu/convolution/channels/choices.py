"""Which tile, band and block suit a convolution. Costs are rough counts of cycles. No Numba here."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from numr.contract import DType
from numr.cpu.convolution.channels.bands import Axis, Band, copies_of
from numr.store.target import host_target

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
DEPTH, BAND_BYTES, SUMS_BYTES = 576, 384 << 10, 512 << 10
#: Thin convolutions take several groups at once, up to a band that stays in the level 1 cache.
NEAR_BYTES = 16 << 10
MOVE_COST, BLOCK_COST = 3.0, 300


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


def pieces(count: int, size: int) -> int:
    return -(-count // size)


def evenly(count: int, most: int, multiple: int = 1) -> int:
    """Return the size that cuts `count` into as few pieces as `most` does, but of nearly one size."""
    return min(count, pieces(pieces(count, pieces(count, max(1, most))), multiple) * multiple)


def _step_cost(rows: int, vectors: int, load_cost: float) -> float:
    """A step waits for its multiply-adds, for their latency or for its loads, and a little for each load."""
    loads = (rows + 2 + load_cost * vectors) / 2
    return max(rows * vectors / 2, 4, loads) + loads / 16


def outer_cost(tile: tuple[int, int], rows: int, vectors: int, load_cost: float) -> float:
    """Return the cost of one term for so many rows and vectors."""
    count = pieces(vectors, tile[1])
    return pieces(rows, tile[0]) * count * _step_cost(tile[0], vectors / count, load_cost)


def outer_tile(rows: int, vectors: int, load_cost: float) -> tuple[int, int]:
    tiles = _OUTER_TILES[host_target().level.name]
    return min(tiles, key=lambda tile: outer_cost(tile, rows, vectors, load_cost))


def inner_cost(tile: tuple[int, int], filters: int, terms: int) -> float:
    step = max(tile[0] * tile[1] / 2, sum(tile) + 1.5)
    return pieces(filters, tile[0]) * pieces(terms, tile[1]) * step


def inner_tile(filters: int, terms: int) -> tuple[int, int]:
    return min(_INNER_TILES[host_target().level.registers], key=lambda tile: inner_cost(tile, filters, terms))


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
    across = pieces(problem.across.places, band.columns)
    return pieces(problem.images, band.images) * pieces(problem.down.places, band.rows) * across


def _moves(band: Band, rows: int, width: int, row_stride: int, step: int) -> int:
    """Estimate the pieces of a plane. Its rows share vectors if they lie as those of the array do."""
    if band.pitch * step == row_stride:
        return band.images * pieces(rows * width, band.lanes)
    return band.images * rows * pieces(width, band.lanes)


def target_moves(band: Band) -> int:
    down, across = band.down.axis, band.across.axis
    return _moves(band, band.rows, band.columns, down.phases * across.target, across.phases)


def fill_cost(problem: Problem, band: Band) -> float:
    down, across = problem.down, problem.across
    moves = _moves(band, band.rows + band.down.halo, band.width, down.step * across.source, across.step)
    each = MOVE_COST * (across.step if across.step <= 2 else band.lanes / 2)
    return problem.channels * band.planes * moves * each


def best_band(problem: Problem, pixels: int, cost: Callable[[Band], float]) -> tuple[float, Band]:
    """Return the cost of a group, and the band that makes it least, given the cost of a block."""
    downs, acrosses = ([copies_of(axis, x) for x in (True, False)] for axis in (problem.down, problem.across))
    bands = (
        Band(down, across, *block, problem.lanes)
        for down, across, block in itertools.product(downs, acrosses, _blocks(problem, pixels))
    )
    costs = ((count_blocks(problem, band) * (cost(band) + BLOCK_COST), band) for band in bands)
    return min(costs, key=lambda pair: pair[0])


def is_in_order(band: Band) -> bool:
    """Return whether a block's lanes are consecutive pixels of the target."""
    phases = band.down.axis.phases * band.across.axis.phases
    return phases == band.images == 1 and (band.rows == 1 or band.across.halo == 0)


def vectors_of(band: Band) -> int:
    return pieces(band.extent(band.images, band.rows, band.columns), band.lanes)


def for_images(problem: Problem) -> tuple[Band, tuple[int, int]]:
    """Return the band and the tile of a convolution or its transpose."""
    filters, terms = problem.filters, problem.channels * problem.taps

    def cost(band: Band) -> float:
        vectors = vectors_of(band)
        products = outer_cost(outer_tile(filters, vectors, 2), filters, vectors, 2) + filters / 8
        drain = 0 if is_in_order(band) else filters * problem.phases * target_moves(band) * MOVE_COST
        return terms * products + fill_cost(problem, band) + drain

    pixels = max(PIXELS, min(4096, NEAR_BYTES // problem.dtype.itemsize // (problem.channels + filters)))
    band = best_band(problem, max(problem.lanes, pixels * 4 // max(4, problem.phases)), cost)[1]
    return band, outer_tile(filters, vectors_of(band), 2)


PIXELS = 1024
PANEL_PIXELS = 512


def for_weights(problem: Problem) -> tuple[Band, tuple[int, int], bool]:
    """Return the band and the tile of the weights' gradient, and whether its lanes are filters."""
    filters, terms, lanes = problem.filters, problem.channels * problem.taps, problem.lanes
    vectors = pieces(filters, lanes)
    outer, inner = outer_tile(terms, vectors, 1), inner_tile(filters, terms)
    per_pixel = outer_cost(outer, terms, vectors, 1) + filters * (0.5 if filters >= lanes else 1.5)

    def by_panels(band: Band) -> float:
        return (
            band.images * band.rows * band.columns * per_pixel
            + terms * vectors * 2
            + fill_cost(problem, band)
        )

    def by_dots(band: Band) -> float:
        return (
            inner_cost(inner, filters, terms) * target_moves(band)
            + filters * terms * 5
            + fill_cost(problem, band)
        )

    panel_cost, for_panels = best_band(problem, PANEL_PIXELS, by_panels)
    dot_cost, for_dots = best_band(problem, 2048, by_dots)
    return (for_panels, outer, True) if panel_cost < dot_cost else (for_dots, inner, False)
