"""The backend's functions of a matrix."""

from __future__ import annotations

import math

from numr.core.launch import Launch, Specs
from numr.cpu.drivers import driver
from numr.cpu.lanes.calling import lanes_launch

_PACKAGE = "numr.cpu.dense.functions."
#: Up to this order `expm` puts one matrix in each lane. Empty lanes cost as much as full ones, so the stack
#: needs a matrix for each so many rows.
_GREATEST_LANE_ORDER, _ROWS_PER_MATRIX = 20, 2


class Evaluating:
    def expm(self, inputs: Specs, outputs: Specs) -> Launch:
        """`a -> exponential`, which is NaN if `a` is not finite."""
        (a,) = inputs
        order, count = a.shape[-1], math.prod(a.shape[:-2])
        if count < 2 or not 0 < order <= min(_GREATEST_LANE_ORDER, count * _ROWS_PER_MATRIX):
            return driver(_PACKAGE + "exponential", "expm", inputs)
        work = order**2 * (order + 8) * a.dtype.itemsize
        return lanes_launch("numr.cpu.lanes.exponential", "expm", (a.dtype,), a.ndim - 2, work, True)
