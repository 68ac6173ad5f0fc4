"""All the launches that select: by indices, by masks, and by bins."""

from __future__ import annotations

from numr.core.backend import Launch, Specs
from numr.gpu.compacting import Compacting
from numr.gpu.scattering import THREADS, Scattering
from numr.gpu.views import View
from numr.gpu.words import blocks_for


class Indexing(Scattering, Compacting):
    #: The counts that a block keeps in shared memory: so few that many blocks fit, or else all that one may.
    shared_bins: tuple[int, ...] = 4096, 24576

    def histogram(self, inputs: Specs, outputs: Specs) -> Launch | None:
        """`x, edges -> counts`: contiguous vectors. Weights are left to a scatter, which adds in order."""
        if len(inputs) > 2:
            return None
        count, bins = inputs[0].size, outputs[0].size
        room = next((each for each in self.shared_bins if bins <= each), 0)
        span = self.span_for(count, bins if room else 1)
        kernel = self.kernel("index.histogram", "count_in_bins", THREADS, inputs[0].dtype, room)

        def launch(x: View, edges: View, totals: View) -> int:
            self.runtime.clear(totals)
            if bins:
                kernel(blocks_for(count, span), x, edges, totals, count, span, bins)
            return 0

        return launch
