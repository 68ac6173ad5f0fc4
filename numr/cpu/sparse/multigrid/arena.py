"""Working memory that all steps and levels of one set-up share, since fresh pages cost more than they do."""

from __future__ import annotations

import numpy as np

from numr.core.backend import HostArray
from numr.cpu.sparse.symbolic.analysis import vector

_LINE_BYTES = 64
_MOST_POOLED_BYTES = 16 << 20


def passing(length: int, dtype: np.dtype[np.generic]) -> HostArray:
    """Return a vector for the set-up alone. A large one would lie idle in the pool, and add to the peak."""
    return vector(length, dtype) if length * dtype.itemsize <= _MOST_POOLED_BYTES else np.empty(length, dtype)


class Arena:
    """Hands out one block from its start. What is taken from `rest()` is void once more is taken here."""

    def __init__(self, block: HostArray) -> None:
        self._block = block

    def rest(self) -> Arena:
        return Arena(self._block)

    def take(self, length: int, dtype: np.dtype[np.generic]) -> HostArray:
        size = length * dtype.itemsize
        if size > len(self._block):
            return passing(length, dtype)
        piece, self._block = self._block[:size], self._block[size + -size % _LINE_BYTES :]
        return piece.view(dtype)
