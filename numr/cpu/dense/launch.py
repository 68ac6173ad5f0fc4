"""The backend's triangular factorisations, and what is solved with them."""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.cpu.drivers import driver
from numr.cpu.lanes.launch import in_lanes


class Eliminating:
    def triangular_solve(
        self, lower: bool, unit_diagonal: bool, lenient: bool, inputs: Specs, outputs: Specs
    ) -> Launch:
        return in_lanes("triangular_solve", inputs, outputs, lower, unit_diagonal, lenient) or driver(
            "numr.cpu.dense.triangular.entry", "triangular_solve", inputs, lower, unit_diagonal
        )

    def cholesky(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        return in_lanes("cholesky", inputs, outputs, lenient) or driver(
            "numr.cpu.dense.cholesky.entry", "cholesky", inputs
        )

    def lu(self, inputs: Specs, outputs: Specs) -> Launch:
        return in_lanes("lu", inputs, outputs) or driver("numr.cpu.dense.lu.entry", "lu", inputs)

    def solve(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        return in_lanes("solve", inputs, outputs, lenient) or driver(
            "numr.cpu.dense.lu.entry", "solve", inputs
        )
