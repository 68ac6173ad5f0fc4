"""Which tile a product takes, and into how many parts its depth is cut.

Every rate and time here is an estimate for an H100, from its data sheet and the kernels' machine code.
None is measured.
"""

from __future__ import annotations

import math

from numr.gpu.gemm.forms import WARP, Arithmetic, Tile
from numr.gpu.gemm.recipes import DEEPEST
from numr.gpu.words import blocks_for


def both_ways(tile: Tile, rate: float) -> dict[Tile, float]:
    turned = Tile(tile.columns, tile.rows, tile.depth, tile.warp_columns, tile.warp_rows, *tile[5:])
    return {tile: rate, turned: rate}


#: By whether tensor cores work and by the bytes of a word: each tile's terms in a processor's nanosecond.
TILES: dict[tuple[bool, int], dict[Tile, float]] = {
    (False, 4): {
        Tile(128, 128, 16, 32, 64, 3, 2): 190,
        Tile(128, 64, 16, 32, 64, 3, 3): 180,
        Tile(64, 64, 16, 32, 32, 3, 4): 155,
        Tile(32, 32, 16, 16, 32, 4, 8): 105,
        Tile(16, 16, 16, 16, 16, 4, 16): 65,
        **both_ways(Tile(128, 16, 32, 32, 16, 3, 3), 90),
    },
    (False, 8): {
        Tile(64, 64, 16, 32, 32, 3, 2): 43,
        Tile(32, 32, 16, 16, 16, 3, 4): 35,
        **both_ways(Tile(64, 8, 16, 16, 8, 4, 4), 20),
    },
    (True, 1): {
        Tile(128, 128, 128, 64, 64, 3, 2): 3200,
        Tile(64, 64, 128, 32, 32, 3, 4): 1800,
        Tile(32, 32, 128, 16, 16, 4, 4): 700,
    },
    (True, 2): {
        Tile(128, 128, 64, 64, 64, 3, 2): 1600,
        Tile(64, 64, 64, 32, 32, 3, 4): 900,
        Tile(32, 32, 64, 16, 16, 4, 4): 350,
        **both_ways(Tile(64, 16, 64, 16, 16, 4, 4), 300),
    },
    (True, 4): {
        Tile(128, 128, 32, 64, 64, 3, 2): 650,
        Tile(64, 64, 32, 32, 32, 3, 3): 400,
        Tile(32, 32, 32, 16, 16, 4, 4): 170,
    },
    (True, 8): {
        Tile(128, 128, 16, 64, 32, 3, 1): 205,
        Tile(64, 64, 16, 32, 32, 3, 3): 165,
        Tile(32, 32, 16, 16, 16, 4, 4): 90,
        Tile(16, 16, 16, 16, 16, 4, 12): 50,
        **both_ways(Tile(64, 16, 16, 16, 16, 4, 4), 70),
    },
    (True, 16): {
        Tile(64, 64, 8, 32, 32, 4, 2): 52,
        Tile(32, 32, 8, 16, 16, 4, 4): 38,
        Tile(16, 16, 8, 16, 16, 4, 12): 24,
    },
}
#: A fold has too many instructions for larger tiles.
_FOLD_TILES = {Tile(64, 64, 8, 32, 32, 3, 2): 50.0}
_LIMB_TILES = {Tile(32, 32, 8, 8, 16, 3, 2): 8.0}


class Tiling:
    """What a plan must know of a GPU's tiled kernel. Another kind of GPU overrides it."""

    #: Nanoseconds: for a block to start and end, for a load to arrive, and for one more launch.
    block_time, load_time, launch_time = 1500, 600, 5000
    #: The bytes of partial sums that are written, and read again, in a nanosecond.
    join_rate = 1500
    #: The share of a processor's speed that so many warps reach, by fours.
    occupancy: tuple[float, ...] = 0.45, 0.8, 0.95, 1.0
    #: Such copies take aligned pieces of four bytes or more. Registers can take any element.
    copies_asynchronously = True

    def tiles_for(self, arithmetic: Arithmetic) -> dict[Tile, float]:
        if arithmetic.fold:
            return _LIMB_TILES if len(arithmetic.sums) > 1 else _FOLD_TILES
        return TILES[arithmetic.uses_tensor_cores, arithmetic.words[0].itemsize]

    def kernel_for(self, arithmetic: Arithmetic) -> tuple[str, str]:
        return "gemm.tiled", "tiled_product"

    def choose_tile(
        self, arithmetic: Arithmetic, processors: int, sizes: tuple[int, int, int, int], share: float
    ) -> tuple[Tile, int]:
        """Return the tile and the depth of a part that should be quickest, if that share is wanted."""
        (count, rows, columns, depth), options = sizes, []
        part_time = count * rows * columns * sum(x.itemsize for x in arithmetic.sums) / self.join_rate
        for tile, rate in self.tiles_for(arithmetic).items():
            tiles = blocks_for(rows, tile.rows) * blocks_for(columns, tile.columns)
            blocks = count * math.ceil(tiles * share)
            filling = processors * tile.resident // blocks
            for wanted in {1, 2, 3, filling // 4, filling // 2, filling} if blocks < 4 * processors else (1,):
                parts = max(min(wanted, depth // (2 * tile.depth)), blocks_for(depth, DEEPEST))
                turns = blocks_for(depth, parts * tile.depth)
                time = self._time(tile, rate, blocks_for(blocks * parts, processors), turns)
                time += (parts > 1) * (self.launch_time + parts * part_time)
                options.append((time, tile, turns * tile.depth))
        return min(options)[1:]

    def _time(self, tile: Tile, rate: float, blocks: int, turns: int) -> float:
        """Return the nanoseconds that one processor takes for so many blocks."""
        warps = min(blocks, tile.resident) * tile.threads // WARP
        rate *= self.occupancy[min(warps // 4, len(self.occupancy) - 1)]
        # Writing a tile takes about as long as two turns, and only other blocks can hide it.
        busy = blocks * tile.rows * tile.columns * tile.depth * (turns + 2 / tile.resident) / rate
        alone = self.block_time + turns * self.load_time / (tile.stages - 1)
        waiting = blocks_for(blocks, tile.resident) * alone
        return max(busy, waiting) + min(busy, waiting) / 8
