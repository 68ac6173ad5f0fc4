"""The backend's Hermitian eigenproblems."""

from __future__ import annotations

import math
from typing import Any

from numr.core.launch import Launch, Specs
from numr.cpu.drivers import driver
from numr.cpu.lanes.spectral.launch import eigh_in_lanes

_DENSE, _TRIDIAGONAL = "numr.cpu.dense.eigh.entry", "numr.cpu.dense.eigh.tridiagonal_entry"
#: From this size a matrix is too far from the processor to be read once for each column.
TWO_STAGE_BYTES = 4 << 20
#: Up to one in this many eigenvalues of a tridiagonal matrix are found singly.
_FEW = 16


class Diagonalising:
    def eigh(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        if launch := eigh_in_lanes(lenient, inputs, outputs):
            return launch
        if len(outputs) == 1:
            (a,) = inputs
            is_large = a.shape[-1] ** 2 * a.dtype.bits // 8 >= TWO_STAGE_BYTES
            return driver(_DENSE, "values_in_two_stages" if is_large else "values_alone", inputs, lenient)
        return self.eigh_subset(lenient, 0, -math.inf, math.inf, inputs, outputs)

    def eigh_subset(
        self, lenient: bool, first: int, low: float, high: float, inputs: Specs, outputs: Specs
    ) -> Launch:
        """As `eigh`, for the eigenpairs from rank `first`. A vector well outside the bounds is left zero."""
        return driver(_DENSE, "eigh", inputs, lenient, first, low, high)

    def eigh_tridiagonal(self, options: tuple[Any, range, bool], inputs: Specs, outputs: Specs) -> Launch:
        """`d, e -> w` or `d, e -> w, V`, for the eigenvalues of some ranks. The status is that of `eigh`."""
        problem, ranks, must_bisect = options
        lenient, first = problem.lenient, ranks.start
        is_few = must_bisect or _FEW * len(ranks) <= inputs[0].shape[-1]
        if len(outputs) == 1:
            return driver(_TRIDIAGONAL, "few_values" if is_few else "values_alone", inputs, lenient, first)
        if not is_few:
            return driver(_TRIDIAGONAL, "pairs", inputs, lenient, first)
        singly = driver(_TRIDIAGONAL, "few_pairs", inputs, lenient, first)

        def launch(*arrays: Any) -> int:
            status = singly(*arrays)
            is_unconverged = status > 0 and status % 2 == 0
            return (
                driver(_TRIDIAGONAL, "pairs", inputs, lenient, first)(*arrays) if is_unconverged else status
            )

        return launch

    def count_eigenvalues(self, options: tuple[Any, float, float], inputs: Specs, outputs: Specs) -> Launch:
        """`d, e -> counts`: how many eigenvalues of a tridiagonal matrix are not above each of two bounds."""
        return driver(_TRIDIAGONAL, "counts", inputs, options[0].lenient, *options[1:])
