"""The primitives that reduce and scan. The bits of their statuses are named in `numr.scalar.folds`."""

from __future__ import annotations

from typing import Protocol

from numr.core.launch import Launch, Specs
from numr.scalar.expression import Expression
from numr.scalar.folds import Monoid, Scan


class ReducingPrimitives(Protocol):
    """Part of `Backend`. In each, the expression turns the broadcast inputs into the elements."""

    def reduce(
        self, monoid: Monoid, expression: Expression, axes: tuple[int, ...], inputs: Specs, outputs: Specs
    ) -> Launch:
        """Combine the elements along `axes`, in a tree of small depth.

        The output keeps those axes with length 1, or lacks them all. The last inputs are the monoid's
        parameters, each 0-d. A monoid that reads positions makes this an arg-reduction.
        """

    def scan(self, scan: Scan, expression: Expression, axis: int, inputs: Specs, outputs: Specs) -> Launch:
        """Write the result after each element along `axis`.

        An output that is one longer there starts with the result of no elements. One that is not may be
        the very view that an input is.
        """

    def segment_reduce(
        self, scan: Scan, expression: Expression, axis: int, inputs: Specs, outputs: Specs
    ) -> Launch:
        """Write the last result of scanning each segment of `axis`, which is not empty.

        The last input is the int64 vector of their starts. A segment ends where the next starts, or with
        the axis, but has at least one element. A start outside the axis gives `OUT_OF_RANGE`.
        """
