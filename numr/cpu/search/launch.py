"""The CPU's primitives that search sorted values. Nothing that this module imports may import Numba."""

from __future__ import annotations


class Searching:
    """See `SearchingPrimitives`."""
