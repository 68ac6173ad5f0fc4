"""What the pooling operations tell a backend that overrides them."""

from __future__ import annotations

from typing import NamedTuple

from numr.core.primitives.windows import Pair


class Pooling(NamedTuple):
    """Windows over the last two axes. Each holds at least one element."""

    size: Pair
    stride: Pair
    #: Before each axis and after it.
    padding: Pair
    dilation: Pair = (1, 1)
    #: Whether a last window is kept that overhangs the padding, if it starts within the image.
    overhangs: bool = False
    #: Whether the padding is among what an average divides by. An overhang never is.
    counts_padding: bool = True
    #: What an average divides by instead, unless it is 0.
    divisor: int = 0

    def span(self, axis: int) -> int:
        return (self.size[axis] - 1) * self.dilation[axis] + 1

    def windows(self, axis: int, length: int) -> int:
        """Return how many windows lie along an axis of that length."""
        step, padding = self.stride[axis], self.padding[axis]
        count = (length + 2 * padding - self.span(axis) + (step - 1) * self.overhangs) // step + 1
        return count - ((count - 1) * step >= length + padding)

    def after(self, axis: int, length: int) -> int:
        """Return how far the last window reaches beyond the axis. It is negative if it stops short."""
        return (
            (self.windows(axis, length) - 1) * self.stride[axis]
            + self.span(axis)
            - self.padding[axis]
            - length
        )

    def reaching(self, axis: int, phase: int) -> list[tuple[int, int]]:
        """Return each `(tap, shift)` such that window `q + shift` has place `q * stride + phase` at `tap`."""
        starts = (phase + self.padding[axis] - tap * self.dilation[axis] for tap in range(self.size[axis]))
        step = self.stride[axis]
        return [(tap, start // step) for tap, start in enumerate(starts) if start % step == 0]

    def shifts(self, axis: int) -> range:
        """Return a range that holds every shift that `reaching` gives."""
        step, padding = self.stride[axis], self.padding[axis]
        return range(-((self.span(axis) - 1 - padding) // step), (step - 1 + padding) // step + 1)
