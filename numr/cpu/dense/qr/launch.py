"""The backend's QR, and least squares."""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.cpu.drivers import driver
from numr.cpu.lanes.alone import alone
from numr.cpu.lanes.launch import in_lanes
from numr.cpu.memory import with_scratch
from numr.cpu.tuning import TUNING
from numr.store.loader import load_entry


class Reflecting:
    def qr(self, inputs: Specs, outputs: Specs) -> Launch:
        name = "qr" if len(outputs) == 2 else "r_alone"
        return (
            alone("qr", inputs, outputs, variant=(len(outputs),))
            or in_lanes("qr", inputs, outputs)
            or driver("numr.cpu.dense.qr.entry", name, inputs)
        )

    def qr_pivoted(self, _: str, inputs: Specs, outputs: Specs) -> Launch:
        return driver("numr.cpu.dense.qr.pivoted_entry", "pivoted", inputs, True)

    def qr_raw(self, inputs: Specs, outputs: Specs) -> Launch:
        return driver("numr.cpu.dense.qr.pivoted_entry", "pivoted", inputs, False)

    def lstsq(self, cutoff: float, inputs: Specs, outputs: Specs) -> Launch:
        dtype, (rows, columns) = inputs[0].dtype, inputs[0].shape[-2:]
        entry = load_entry("numr.cpu.dense.qr.least_squares", "lstsq", dtype, rows < columns)
        return with_scratch(entry, TUNING, cutoff)

    def triangularize(self, inputs: Specs, outputs: Specs) -> Launch:
        return driver("numr.cpu.dense.qr.triangular_problem", "triangularize", inputs)
