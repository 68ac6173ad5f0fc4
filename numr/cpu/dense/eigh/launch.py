"""The backend's Hermitian eigenproblems."""

from __future__ import annotations

import math

from numr.core.launch import Launch, Specs
from numr.cpu.drivers import driver
from numr.cpu.lanes.spectral.launch import eigh_in_lanes

_DENSE = "numr.cpu.dense.eigh.entry"


class Diagonalising:
    def eigh(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        if launch := eigh_in_lanes(lenient, inputs, outputs):
            return launch
        if len(outputs) == 1:
            return driver(_DENSE, "values_alone", inputs, lenient)
        return self.eigh_subset(lenient, 0, -math.inf, math.inf, inputs, outputs)

    def eigh_subset(
        self, lenient: bool, first: int, low: float, high: float, inputs: Specs, outputs: Specs
    ) -> Launch:
        """As `eigh`, for the eigenpairs from rank `first`. A vector well outside the bounds is left zero."""
        return driver(_DENSE, "eigh", inputs, lenient, first, low, high)
