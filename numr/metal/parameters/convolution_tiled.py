"""A correlation's tiles are a product's."""

from __future__ import annotations

from collections.abc import Hashable

from numr.gpu.convolution.forms import Numbering
from numr.gpu.gemm.forms import Arithmetic, Ending, Reading, Tile
from numr.metal.parameters.gemm_tiled import tiled_product


def tiled_correlation(
    arithmetic: Arithmetic,
    ending: Ending,
    ndim: int,
    numbering: Numbering,
    tile: Tile,
    readings: tuple[Reading, ...],
) -> tuple[Hashable, ...]:
    return *tiled_product(arithmetic, ending, ndim, tile, readings), numbering
