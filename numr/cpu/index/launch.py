"""The CPU's primitives that gather and scatter. Nothing that this module imports may import Numba."""

from __future__ import annotations


class Indexing:
    """See `IndexingPrimitives`."""
