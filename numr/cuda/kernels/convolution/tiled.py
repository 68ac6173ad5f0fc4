"""A correlation as a product by tiles, whose copies gather the windows straight into shared memory."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from numr.contract import int32
from numr.cuda.jit import (
    WARP,
    Arguments,
    Pointer,
    Value,
    block_index,
    convert,
    keep_resident,
    lane_index,
    minimum,
    shuffle,
)
from numr.cuda.kernels.convolution.windows import Spot, Windows
from numr.cuda.kernels.gemm.staging import Share
from numr.cuda.kernels.gemm.tiled import multiply_tiles
from numr.cuda.kernels.gemm.warps import warp_for
from numr.gpu.convolution.forms import Numbering
from numr.gpu.gemm.forms import Arithmetic, Ending, Reading, Tile


class WindowFeed:
    """A thread's pieces are a few lines by a few terms. It finds each line once, and each term once."""

    def __init__(
        self, windows: Windows, side: int, source: Pointer, corner: Value, end: Value, share: Share
    ) -> None:
        """The tiles start at line `corner`, and the last ends before term `end`."""
        self._windows, self._side, self._source, self._end, self._share = windows, side, source, end, share
        lines = sorted({line for line, _ in share.steps})
        self._lines = dict(zip(lines, windows.lines(side, corner + share.line, lines), strict=True))

    def _terms(self, first: Value) -> dict[int, Spot]:
        """If a thread has several, each lane finds one of the tile's, and the warp shares them."""
        own, steps = self._share.k, sorted({k for _, k in self._share.steps})
        if len(steps) == 1 or self._share.layout.depth > WARP:
            return {k: self._windows.term(self._side, first + own + k) for k in steps}
        offset, coordinates, _ = self._windows.term(self._side, first + lane_index())
        return {k: Spot(shuffle(offset, own + k), shuffle(coordinates, own + k)) for k in steps}

    def copies(self, stage: Pointer, depth: Value) -> list[Callable[[], None]]:
        windows, share = self._windows, self._share
        terms, depth = self._terms(self._end - depth), depth - share.k

        def copy(line: int, k: int) -> None:
            source, is_inside = windows.element(self._source, self._lines[line], terms[k])
            share.copy(stage, line, k, source, is_inside & (depth > k))

        return [partial(copy, *step) for step in share.steps]


def tiled_correlation(
    given: Arguments,
    arithmetic: Arithmetic,
    ending: Ending,
    ndim: int,
    numbering: Numbering,
    tile: Tile,
    readings: tuple[Reading, ...],
) -> None:
    """A block sums one part of the depth for one tile. Neighbouring blocks share their windows."""
    keep_resident(tile.resident)
    starts, windows = given.pointers(arithmetic.words), Windows(given, ending, ndim, numbering)
    span, part_size = given.integers(2)
    rest, down = given.divisor().divmod(block_index())
    rest, across = given.divisor().divmod(rest)
    part, number = given.divisor().divmod(rest)
    corner, end = (down * tile.rows, across * tile.columns), minimum((part + 1) * span, windows.depth)

    windows.turn_to(number, part * part_size, starts)
    warp = warp_for(arithmetic, tile, readings)
    feeds = [
        WindowFeed(windows, side, starts[side], corner[side], end, Share(readings[side], layout))
        for side, layout in enumerate(warp.layouts)
    ]
    multiply_tiles(arithmetic, ending, tile, warp, feeds, convert(end - part * span, int32), windows, corner)
