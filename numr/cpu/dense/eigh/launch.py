"""The backend's Hermitian eigenproblems."""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.cpu.drivers import driver
from numr.cpu.lanes.spectral.launch import eigh_in_lanes


class Diagonalising:
    def eigh(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        name = "eigh" if len(outputs) == 2 else "values_alone"
        return eigh_in_lanes(lenient, inputs, outputs) or driver(
            "numr.cpu.dense.eigh.entry", name, inputs, lenient
        )
