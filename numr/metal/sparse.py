"""What sparse products and triangular solves do differently on Metal."""

from __future__ import annotations

from numr.core.primitives.sparse import BAD_PIVOT
from numr.gpu.sparse.launch import VECTOR_SHARE, SparseMultiplying
from numr.gpu.sparse.regrouping import Rows, Types
from numr.gpu.sparse.terms import Tiling
from numr.gpu.views import View
from numr.gpu.words import blocks_for

#: The rows whose levels one block finds at a time.
WINDOW = 512
#: The rows and entries of one launch that finds levels. macOS ends a command buffer that takes seconds.
SWEPT_STEPS = 1 << 16
#: The status of a bad pivot must fit 32 bits.
MOST_SOLVED_ROWS = (1 << 32) // BAD_PIVOT - 1


class MetalSparse(SparseMultiplying):
    most_levels = 512

    def vector_share(self, sum_bytes: int) -> int:
        """A tile's products take about 8 KiB, so that a core has room for several."""
        return max(VECTOR_SHARE * 4 // max(sum_bytes, 4), 2)

    def find_levels(
        self, rows: Rows, types: Types, lower: bool, slot: View, levels: View, counters: View
    ) -> None:
        """No block can wait for another, so one sweeps the triangle, in launches of bounded work."""
        if levels.size > MOST_SOLVED_ROWS:
            raise ValueError(
                f"a sparse triangular solve on Metal takes at most {MOST_SOLVED_ROWS} rows, "
                f"not {levels.size}; use the CPU"
            )
        tiling = Tiling(SWEPT_STEPS, slack=0)
        find = self.kernel("sparse.levels", "find_levels", WINDOW, types.indices, types.key, tiling)
        tiles = range(blocks_for(levels.size + rows.indices.size, tiling.steps))
        for tile in tiles if lower else reversed(tiles):
            find(1, *rows.pattern, slot, levels, counters, lower, tile)
