"""The CPU's primitives that sort and select. Nothing that this module imports may import Numba."""

from __future__ import annotations


class Sorting:
    """See `SortingPrimitives`."""
