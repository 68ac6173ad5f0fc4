"""A tile and its readings, as the shaders take them."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from numr.contract import float32
from numr.gpu.gemm.forms import BAND, Arithmetic, Ending, Reading, Tile
from numr.metal.parameters.gemm_direct import terms_of
from numr.scalar import record
from numr.scalar.contractions import SELECTIVE


class Side(NamedTuple):
    """Of one operand: the lines of a block and of a warp, and how they lie in memory."""

    lines: int
    warp_lines: int
    is_along: bool
    is_aligned: bool


class Tiles(NamedTuple):
    sides: tuple[Side, Side]
    depth: int
    rows_together: int = BAND


def tiled_product(
    arithmetic: Arithmetic, ending: Ending, ndim: int, tile: Tile, readings: tuple[Reading, ...]
) -> tuple[Hashable, ...]:
    terms, (a, b) = terms_of(arithmetic), readings
    if terms.fold and arithmetic.picking:
        step = SELECTIVE[arithmetic.picking].step
        absorb = record(lambda total, x, y: step(x, y, total), float32, float32, float32)
        terms = terms._replace(fold=terms.fold._replace(absorb=absorb), watches_for_nan=True)
    rows = Side(tile.rows, tile.warp_rows, a.is_along, a.width > 1)
    columns = Side(tile.columns, tile.warp_columns, b.is_along, b.width > 1)
    return terms, ending, ndim, Tiles((rows, columns), tile.depth)
