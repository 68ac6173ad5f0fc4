"""The launch of a counter-based generator."""

from __future__ import annotations

from numr.core.backend import Launch, Specs
from numr.gpu.base import GpuBase
from numr.gpu.views import View
from numr.gpu.words import blocks_for
from numr.scalar.expression import Expression

THREADS = 256


class Drawing(GpuBase):
    def counter_blocks(self, cipher: Expression, inputs: Specs, outputs: Specs) -> Launch:
        """`state -> blocks`, both contiguous: row `i` is `cipher(i, *state)`."""
        kernel, count = self.kernel("random", "counter_blocks", THREADS, cipher), outputs[0].shape[0]

        def launch(state: View, blocks: View) -> int:
            kernel(blocks_for(count, THREADS), state, blocks, count)
            return 0

        return launch
