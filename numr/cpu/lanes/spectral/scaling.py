"""Each matrix is scaled once, by a power of two, so that all that follows may square without overflow."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from numr.cpu.jit import Variable
from numr.cpu.lanes.matrices import Lanes, span
from numr.cpu.lanes.numbers import choose, exponent_of, greater, parts_of, times_power_of_two, unit_scale
from numr.cpu.simd import multiply_add, size_of


def limits_of(matrix: Lanes) -> tuple[float, float]:
    """Return the precision's epsilon and its least normal number."""
    information = np.finfo(f"f{size_of(matrix.data)}")
    return float(information.eps), float(information.tiny)


class Scaling:
    """Brings the largest element near the fourth root of overflow, and clears a matrix that is not finite.

    That leaves room above to square a quotient by epsilon, and far more below for small elements.
    """

    def __init__(self, matrix: Lanes, is_hermitian: bool) -> None:
        def places() -> Any:
            for row in span(0, matrix.rows):
                for column in span(0, row + 1 if is_hermitian else matrix.columns):
                    yield row, column

        largest, poison = Variable(matrix.zero.real), Variable(matrix.zero.real)
        for place in places():
            for part in parts_of(matrix[place]):
                largest.value = greater(largest.value, abs(part))
                poison.value = multiply_add(part, 0, poison.value)
        self.is_invalid = poison.value != 0
        # A subnormal number takes two steps to reach 1.
        first = unit_scale(largest.value)
        second = unit_scale(greater(largest.value * first, limits_of(matrix)[0]))
        headroom = -round(math.log2(limits_of(matrix)[1])) // 4 - 6
        self._exponent = exponent_of(first) + exponent_of(second) + headroom
        for place in places():
            matrix[place] = choose(self.is_invalid, 0, times_power_of_two(matrix[place], self._exponent))

    def undo(self, values: Lanes) -> None:
        for at in span(0, values.size):
            # Adding 0 clears the sign of a zero, which may depend on the other lanes.
            values[at] = times_power_of_two(values[at], -self._exponent) + 0
