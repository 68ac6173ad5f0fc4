"""The backend's QR, and least squares."""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.cpu.drivers import driver
from numr.cpu.lanes.launch import in_lanes


class Reflecting:
    def qr(self, inputs: Specs, outputs: Specs) -> Launch:
        name = "qr" if len(outputs) == 2 else "r_alone"
        return in_lanes("qr", inputs, outputs) or driver("numr.cpu.dense.qr.entry", name, inputs)
