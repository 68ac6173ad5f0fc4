"""Matrix products."""

from __future__ import annotations

from typing import Protocol

from numr.core.launch import Launch, Specs


class ProductPrimitives(Protocol):
    def gemm(self, inputs: Specs, outputs: Specs) -> Launch:
        """`a, b -> a @ b`. A 1-d `a` is a row and a 1-d `b` a column, and the result lacks that axis."""
