"""The backend's singular value decomposition."""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.cpu.drivers import driver
from numr.cpu.lanes.spectral.launch import svd_in_lanes


class Decomposing:
    def svd(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        name = "svd" if len(outputs) == 3 else "values_alone"
        return svd_in_lanes(lenient, inputs, outputs) or driver(
            "numr.cpu.dense.svd.entry", name, inputs, lenient
        )
