"""The primitives that sort and select."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from numr.core.launch import Launch, Specs


class Ordering(NamedTuple):
    """How each line along `axis` is to be arranged.

    The order is the contract's: NaN after +inf, NaNs equal, and -0.0 equal to 0.0.
    """

    axis: int
    descending: bool = False
    #: Ties keep their order, descending or not.
    stable: bool = False
    #: Ascending, disjoint `(start, stop)` ranges, or None for the whole line. Only these places must hold
    #: what a full sort puts there, with the other elements on the right sides of them.
    ranks: tuple[tuple[int, int], ...] | None = None


class SortingPrimitives(Protocol):
    """Part of `Backend`. A backend may always sort stably and completely, whatever is asked."""

    def sort(self, ordering: Ordering, inputs: Specs, outputs: Specs) -> Launch:
        """`x -> y`, real: each line's elements, bit for bit, rearranged. `stable` comes without `ranks`."""

    def argsort(self, ordering: Ordering, inputs: Specs, outputs: Specs) -> Launch:
        """`x -> positions`, int64: where each element of the arranged line comes from. It is always stable.

        Complex numbers go by real and then imaginary part, and those with a NaN come last: first a NaN in
        the imaginary part, then one in the real part, then both.
        """
