"""The backend's overrides for the gradients of dense factorisations. They trust the swaps."""

from __future__ import annotations

import math

from numr.core.launch import Launch, Specs
from numr.cpu.drivers import driver
from numr.cpu.lanes.calling import lanes_launch
from numr.cpu.lanes.launch import in_lanes, in_lanes_with_swaps

_PACKAGE = "numr.cpu.dense.pulling."
#: Up to this order so many triangles are quicker by the composed form, whose product takes stacks well.
_SMALL_TRIANGLE, _LONG_STACK = 16, 16
#: Up to this order the slope of `expm` puts one matrix in each lane, given one for each row.
_GREATEST_LANE_ORDER = 16


def _of_factors(routine: str, inputs: Specs, outputs: Specs, *options: int) -> Launch:
    """The first input is the matrix itself, which only derivatives need."""
    launch = in_lanes_with_swaps(routine, inputs[1:], outputs, *options) or driver(
        _PACKAGE + "determinants", routine, inputs, *options
    )
    return lambda a, *arrays: launch(*arrays)


class PullingBack:
    def triangle_gradient(self, lower: bool, unit: bool, inputs: Specs, outputs: Specs) -> Launch | None:
        """`g_b, x -> -g_b xᴴ`, with zeros wherever the solve did not read its matrix."""
        *stack, order, _ = outputs[0].shape
        if order <= _SMALL_TRIANGLE and math.prod(stack) >= _LONG_STACK:
            return None
        return driver(_PACKAGE + "triangles", "triangle_gradient", inputs, lower, unit)

    def cholesky_gradient(self, inputs: Specs, outputs: Specs) -> Launch:
        """`factor, its gradient -> that of the matrix's lower triangle`."""
        return in_lanes("cholesky_gradient", inputs, outputs) or driver(
            _PACKAGE + "cholesky", "cholesky_gradient", inputs
        )

    def lu_gradient(self, inputs: Specs, outputs: Specs) -> Launch:
        """`factors, swaps, the factors' gradient -> the matrix's`."""
        return in_lanes_with_swaps("lu_gradient", inputs, outputs) or driver(
            _PACKAGE + "lu", "lu_gradient", inputs
        )

    def qr_gradient(self, has_q: bool, has_r: bool, inputs: Specs, outputs: Specs) -> Launch | None:
        """`q, r, the gradients that they have -> the matrix's`, or NaN if it has none. R is square."""
        rows, columns = outputs[0].shape[-2:]
        return in_lanes("qr_gradient", inputs, outputs, has_q, has_r, has_q and rows > columns, True)

    def det_factored(self, inputs: Specs, outputs: Specs) -> Launch:
        """`a, factors, swaps -> determinant`."""
        return _of_factors("det_factored", inputs, outputs)

    def slogdet_factored(self, inputs: Specs, outputs: Specs) -> Launch:
        """`a, factors, swaps -> sign, logarithm of the magnitude`."""
        return _of_factors("slogdet_factored", inputs, outputs)

    def cofactors(self, is_relative: bool, inputs: Specs, outputs: Specs) -> Launch:
        """`a, factors, swaps -> cofactors`. Relative ones are divided by the determinant, or else NaN."""
        return _of_factors("cofactors", inputs, outputs, is_relative)

    def expm_frechet(self, inputs: Specs, outputs: Specs) -> Launch:
        """`a, direction -> slope`. A status says that one is not finite, or that `a` needs more care."""
        a, order = inputs[0], inputs[0].shape[-1]
        if not 1 < order <= min(_GREATEST_LANE_ORDER, math.prod(a.shape[:-2])):
            return driver(_PACKAGE + "exponential", "expm_frechet", inputs)
        work = 3 * order**2 * (order + 8) * a.dtype.itemsize
        return lanes_launch("numr.cpu.lanes.exponential", "expm_frechet", (a.dtype,), a.ndim - 2, work)
