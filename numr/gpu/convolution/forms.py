"""What the kernels of a convolution are specialised on, beyond what those of a product are."""

from __future__ import annotations

from typing import NamedTuple

from numr.contract import DType


class Numbering(NamedTuple):
    """How a kernel finds its terms. See `numr.gpu.convolution.correlations.Correlation`."""

    #: The unsigned integer that holds every position and offset. Most fit the quicker 32 bits.
    index_dtype: DType
    #: Whether neighbouring terms differ in their layer, rather than in their column.
    has_layers_last: bool


class Strip(NamedTuple):
    """The results that a thread of the sliding kernel sums, one below the other."""

    height: int
    #: The rows of a window, and those from one window to the next.
    taps: int
    step: int

    @property
    def reach(self) -> int:
        """The rows of the image that they need."""
        return (self.height - 1) * self.step + self.taps
