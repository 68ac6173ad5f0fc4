"""The backend's histogram. Numba is not imported here."""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.cpu.memory import with_scratch
from numr.store.loader import load_entry


class Binning:
    def histogram(self, inputs: Specs, outputs: Specs) -> Launch:
        """`x, edges[, weights] -> totals`: contiguous vectors. The first two are of one float dtype.

        The edges do not fall. A bin includes its left edge, and the last its right one too.
        """
        launch = with_scratch(
            load_entry("numr.cpu.histogram.entry", "histogram", inputs[0].dtype, outputs[0].dtype)
        )
        if len(inputs) == 3:
            return launch
        return lambda x, edges, totals: launch(x, edges, totals, totals)  # the weights are never read
