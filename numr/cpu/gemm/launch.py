"""The backend's matrix products."""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.cpu.drivers import driver
from numr.cpu.lanes.launch import in_lanes


class Multiplying:
    def gemm(self, inputs: Specs, outputs: Specs) -> Launch:
        return in_lanes("gemm", inputs, outputs) or driver("numr.cpu.gemm.entry", "matmul", inputs)
