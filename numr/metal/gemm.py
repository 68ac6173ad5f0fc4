"""Matrix products on Apple's GPUs: their tiles, their costs, and their quick ways with integers.

Every rate and time here is an estimate for a core of an M1, which has 128 lanes at 1.3 GHz. None is measured.
"""

from __future__ import annotations

from numr.contract import float32, int32
from numr.gpu.gemm.forms import Arithmetic, Tile
from numr.gpu.gemm.launch import Multiplying
from numr.gpu.gemm.recipes import Shortcut
from numr.gpu.gemm.tiles import Tiling, both_ways
from numr.metal.runtime import MetalRuntime

#: Floats sum so many terms, and then add them to an int32. Any products of bytes are small enough.
IN_FLOAT32 = Shortcut(float32, terms=256, greatest_sum=1 << 24, limbs=1)
#: The sum is one int64. A bit of it is spare, because the sizes are compared as floats, which round.
IN_INT64 = Shortcut(int32, terms=1 << 62, greatest_sum=1 << 62, limbs=1, greatest_element=1 << 31)

#: By the kind of the sums: each tile's terms in a core's nanosecond. Its second stage is in registers.
TILES: dict[str, dict[Tile, float]] = {
    "f": {
        Tile(64, 64, 16, 32, 32, 2, 5): 135,
        Tile(32, 32, 16, 16, 16, 2, 8): 90,
        Tile(16, 16, 32, 8, 8, 2, 8): 45,
        **both_ways(Tile(64, 16, 32, 16, 16, 2, 5), 75),
    },
    "c": {
        Tile(64, 32, 8, 32, 16, 2, 5): 34,
        Tile(16, 16, 16, 8, 8, 2, 8): 17,
        **both_ways(Tile(64, 8, 16, 16, 8, 2, 4), 19),
    },
    # A warp's share is smaller, since it keeps both floats and integers.
    "i": {Tile(64, 64, 16, 32, 16, 2, 3): 110, Tile(32, 32, 32, 16, 16, 2, 6): 85},
}
_FOLD_TILES = {Tile(32, 64, 16, 16, 32, 2, 6): 25.0}
_LIMB_TILES = {Tile(32, 32, 8, 8, 16, 2, 3): 3.0}


class AppleTiling(Tiling):
    block_time, load_time, launch_time = 2000, 500, 10_000
    join_rate = 100
    occupancy = 0.3, 0.55, 0.8, 0.95, 1.0
    copies_asynchronously = False

    def __init__(self, has_matrices: bool) -> None:
        self.has_matrices = has_matrices

    def tiles_for(self, arithmetic: Arithmetic) -> dict[Tile, float]:
        if arithmetic.fold:
            return _LIMB_TILES if len(arithmetic.sums) > 1 else _FOLD_TILES
        return TILES[arithmetic.sums[0].kind]

    def kernel_for(self, arithmetic: Arithmetic) -> tuple[str, str]:
        if self.has_matrices and not arithmetic.fold:
            return "gemm.matrices", "matrix_product"
        return super().kernel_for(arithmetic)


class MetalMultiplying(Multiplying):
    shortcuts, size_dtype = (IN_FLOAT32, IN_INT64), float32

    def __init__(self, runtime: MetalRuntime) -> None:
        super().__init__(runtime)
        self.tiling = AppleTiling(runtime.has_simdgroup_matrices)
