"""What Metal's gathers and scatters have less of: buffers, threadgroup memory, and bits in an atomic."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numr.contract import as_dtype, int64
from numr.core.backend import Launch, Specs
from numr.core.primitives.indexing import Selection
from numr.gpu.indexing import Indexing
from numr.gpu.views import View
from numr.metal.sources import MOST_BUFFERS

#: Besides its index arrays, a kernel takes up to three views.
_MOST_INDEX_BUFFERS = MOST_BUFFERS - 3


class MetalIndexing(Indexing):
    atomic_bits = 32
    shared_totals = 2048
    shared_bins = 2048, 8192

    def gather(self, selection: Selection, inputs: Specs, outputs: Specs) -> Launch:
        return self._within_buffers(super().gather(selection, inputs, outputs), selection)

    def _scatterer(self, selection: Selection, *arguments: Any, **options: Any) -> Launch:
        return self._within_buffers(super()._scatterer(selection, *arguments, **options), selection)

    def _within_buffers(self, launch: Launch, selection: Selection) -> Launch:
        """The index arrays come before the one output. Those that might find no place share the last."""
        excess = len(selection.indexed) - _MOST_INDEX_BUFFERS
        if excess <= 0:
            return launch
        first = -2 - excess
        return lambda *views: launch(*views[:first], *self._in_one_block(views[first:-1]), views[-1])

    def _in_one_block(self, views: Sequence[View]) -> list[View]:
        block, copies = self.empty((len(views), max(x.size for x in views)), int64), []
        for at, view in enumerate(views):
            room = self.reinterpret(block[at], as_dtype(view.dtype))
            self.copy(view, copy := room[: view.size].reshape(view.shape))
            copies.append(copy)
        return copies
