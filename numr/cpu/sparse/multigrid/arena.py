"""Working memory that all steps and levels of one set-up share, since fresh pages cost more than they do."""

from __future__ import annotations

import numpy as np

from numr.core.backend import HostArray
from numr.cpu.sparse.symbolic.analysis import vector

_LINE_BYTES = 64


class Arena:
    """Hands out one block from its start. What is taken from `rest()` is void once more is taken here."""

    def __init__(self, block: HostArray) -> None:
        self._block = block

    def rest(self) -> Arena:
        return Arena(self._block)

    def take(self, length: int, dtype: np.dtype[np.generic]) -> HostArray:
        size = length * dtype.itemsize
        if size > len(self._block):
            return vector(length, dtype)
        piece, self._block = self._block[:size], self._block[size + -size % _LINE_BYTES :]
        return piece.view(dtype)
