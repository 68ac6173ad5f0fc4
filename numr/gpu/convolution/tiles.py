"""The tiles of a correlation on CUDA. Their rates are estimates, as those of `numr.gpu.gemm.tiles` are."""

from __future__ import annotations

from numr.gpu.gemm.forms import Arithmetic, Tile
from numr.gpu.gemm.tiles import Tiling

#: A thread keeps three registers for each of its windows, for which a product's largest tiles have no room.
TILES: dict[tuple[bool, int], dict[Tile, float]] = {
    (False, 4): {
        Tile(128, 64, 16, 32, 64, 3, 3): 165,
        Tile(64, 128, 16, 32, 64, 3, 3): 160,
        Tile(64, 64, 16, 32, 32, 3, 4): 135,
        Tile(32, 64, 16, 32, 32, 3, 8): 115,
        Tile(32, 32, 16, 16, 32, 4, 8): 85,
        Tile(16, 32, 16, 16, 32, 4, 16): 70,
    },
    (True, 2): {
        Tile(128, 128, 32, 64, 64, 4, 2): 1400,
        Tile(64, 64, 64, 32, 32, 3, 4): 800,
        Tile(32, 32, 64, 16, 16, 4, 4): 320,
    },
    (True, 4): {Tile(64, 64, 32, 32, 32, 3, 3): 280, Tile(32, 32, 32, 16, 16, 4, 4): 130},
    (True, 8): {Tile(64, 64, 16, 32, 32, 3, 3): 150, Tile(32, 32, 16, 16, 16, 4, 4): 80},
}


class WindowTiling(Tiling):
    def tiles_for(self, arithmetic: Arithmetic) -> dict[Tile, float]:
        return TILES[arithmetic.uses_tensor_cores, arithmetic.words[0].itemsize]

    def kernel_for(self, arithmetic: Arithmetic) -> tuple[str, str]:
        return "convolution.tiled", "tiled_correlation"
