"""Which tile a product takes, and into how many parts its depth is cut. Tuned on an H100."""

from __future__ import annotations

from numr.gpu.gemm.forms import Arithmetic, Tile
from numr.gpu.gemm.recipes import DEEPEST
from numr.gpu.words import blocks_for


def _both_ways(tile: Tile, rate: float) -> dict[Tile, float]:
    turned = tile._replace(
        rows=tile.columns, columns=tile.rows, warp_rows=tile.warp_columns, warp_columns=tile.warp_rows
    )
    return {tile: rate, turned: rate}


#: By whether tensor cores work and by the bytes of a word: each tile's terms in a processor's nanosecond.
TILES: dict[tuple[bool, int], dict[Tile, float]] = {
    (False, 4): {
        Tile(128, 128, 8, 64, 64, 4, 2, 2): 175,
        Tile(64, 64, 16, 32, 32, 3, 4): 140,
        Tile(32, 32, 16, 16, 32, 4, 8): 90,
        **_both_ways(Tile(128, 16, 16, 32, 16, 4, 4), 90),
    },
    (False, 8): {Tile(64, 64, 16, 32, 32, 3, 2): 45, Tile(32, 32, 16, 16, 32, 3, 4): 35},
    (True, 1): {Tile(128, 128, 128, 64, 64, 3, 2): 3000, Tile(32, 32, 128, 16, 32, 3, 4): 800},
    (True, 2): {
        Tile(128, 128, 64, 64, 64, 3, 2): 1600,
        Tile(64, 64, 64, 32, 32, 3, 4): 900,
        Tile(32, 32, 64, 16, 32, 3, 8): 400,
        **_both_ways(Tile(64, 16, 64, 16, 16, 4, 4), 300),
    },
    (True, 4): {Tile(128, 128, 32, 64, 64, 3, 2): 700, Tile(32, 32, 32, 16, 32, 3, 8): 200},
    (True, 8): {
        Tile(128, 128, 16, 64, 32, 3, 1): 200,
        Tile(64, 64, 16, 32, 32, 3, 3): 160,
        Tile(32, 32, 16, 16, 32, 4, 6): 90,
        **_both_ways(Tile(64, 16, 16, 16, 16, 4, 4), 70),
    },
    (True, 16): {Tile(64, 64, 8, 32, 32, 4, 2): 50, Tile(32, 32, 8, 16, 16, 4, 4): 35},
}
#: A fold has too many instructions for a larger one.
_FOLD_TILES = {Tile(64, 64, 8, 16, 32, 3, 2): 40.0}
_LIMB_TILES = {Tile(32, 32, 8, 8, 16, 3, 2): 8.0}


def tiles_for(arithmetic: Arithmetic) -> dict[Tile, float]:
    if arithmetic.fold:
        return _LIMB_TILES if len(arithmetic.sums) > 1 else _FOLD_TILES
    return TILES[arithmetic.uses_tensor_cores, arithmetic.words[0].itemsize]


def choose_tile(
    arithmetic: Arithmetic, processors: int, count: int, rows: int, columns: int, depth: int, share: float
) -> tuple[Tile, int]:
    """Return the tile and the depth of a part that should be quickest. `share` of the results are wanted."""
    options = []
    for tile, rate in tiles_for(arithmetic).items():
        blocks = count * max(int(blocks_for(rows, tile.rows) * blocks_for(columns, tile.columns) * share), 1)
        filling = processors * tile.resident // blocks
        for wanted in {1, 2, 3, 4, filling // 2, filling} if filling else (1,):
            parts = max(min(wanted, depth // (2 * tile.depth)), blocks_for(depth, DEEPEST))
            turns = blocks_for(depth, parts * tile.depth)
            each = blocks_for(blocks * parts, processors)
            busy = each * tile.rows * tile.columns * tile.depth * (turns + 2) / rate
            waiting = blocks_for(each, tile.resident) * (1500 + 150 * turns)
            joining = (
                4000 + parts * count * rows * columns * arithmetic.sums[0].itemsize / 1500 if parts > 1 else 0
            )
            options.append(((busy**2 + waiting**2) ** 0.5 + joining, tile, turns * tile.depth))
    return min(options)[1:]
