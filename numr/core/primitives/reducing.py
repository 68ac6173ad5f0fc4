"""The primitives that reduce and scan."""

from __future__ import annotations

from typing import Protocol

from numr.core.launch import Launch, Specs
from numr.scalar.expression import Expression
from numr.scalar.monoids import Monoid


class ReducingPrimitives(Protocol):
    """Part of `Backend`."""

    def reduce(
        self, monoid: Monoid, expression: Expression, axes: tuple[int, ...], inputs: Specs, outputs: Specs
    ) -> Launch:
        """Combine the expression's values along `axes` of the broadcast inputs, in a tree of small depth.

        The output keeps those axes with length 1, or lacks them all. A monoid that reads positions makes
        this an arg-reduction. The status is 1 if a result was clamped.
        """
