"""The backend's overrides for the gradients of dense factorisations. They trust the swaps."""

from __future__ import annotations

import math

from numr.core.launch import Launch, Specs
from numr.cpu.drivers import driver
from numr.cpu.lanes.launch import in_lanes, in_lanes_with_swaps

_PACKAGE = "numr.cpu.dense.pulling."
#: Up to these orders a stack is quicker by the composed form, whose steps put one matrix in each lane.
_SMALL_TRIANGLE, _SMALL_EXPONENTIAL = 16, 5
_LONG_STACK = 16


def _is_small_stack(outputs: Specs, order: int) -> bool:
    shape = outputs[0].shape
    return shape[-1] <= order and math.prod(shape[:-2]) >= _LONG_STACK


class PullingBack:
    def triangle_gradient(self, lower: bool, unit: bool, inputs: Specs, outputs: Specs) -> Launch | None:
        """`g_b, x -> -g_b xᴴ`, with zeros wherever the solve did not read its matrix."""
        if _is_small_stack(outputs, _SMALL_TRIANGLE):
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

    def det_factored(self, inputs: Specs, outputs: Specs) -> Launch:
        """`a, factors, swaps -> determinant`."""
        return driver(_PACKAGE + "determinants", "det_factored", inputs)

    def slogdet_factored(self, inputs: Specs, outputs: Specs) -> Launch:
        """`a, factors, swaps -> sign, logarithm of the magnitude`."""
        return driver(_PACKAGE + "determinants", "slogdet_factored", inputs)

    def cofactors(self, is_relative: bool, inputs: Specs, outputs: Specs) -> Launch:
        """`a, factors, swaps -> cofactors`. Relative ones are divided by the determinant, or else NaN."""
        return driver(_PACKAGE + "determinants", "cofactors", inputs, is_relative)

    def expm_frechet(self, inputs: Specs, outputs: Specs) -> Launch | None:
        """`a, direction -> slope`. A status says that one is not finite, or that `a` needs more care."""
        if _is_small_stack(outputs, _SMALL_EXPONENTIAL):
            return None
        return driver(_PACKAGE + "exponential", "expm_frechet", inputs)
