"""Matrix products."""

from __future__ import annotations

from typing import Protocol

from numr.core.launch import Launch, Specs
from numr.scalar.contractions import Contraction


class ProductPrimitives(Protocol):
    def gemm(self, contraction: Contraction, inputs: Specs, outputs: Specs) -> Launch:
        """`a, b, *extras -> a @ b`, of any dtypes, as the contraction says. The status may be `CLAMPED`.

        The extras are the epilogue's, and broadcast to the result. A 1-d `a` is a row and a 1-d `b` a
        column, and the result lacks that axis; but with an epilogue or a semiring both are matrices.
        """
