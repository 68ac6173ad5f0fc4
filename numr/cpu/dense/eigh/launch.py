"""The backend's Hermitian eigenproblems. Each route is its own driver, so that a call compiles only one."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from numr.core.launch import Launch, Specs
from numr.core.spec import Spec
from numr.cpu.drivers import driver
from numr.cpu.lanes.spectral.launch import eigh_in_lanes

_DENSE, _TRIDIAGONAL = "numr.cpu.dense.eigh.entry", "numr.cpu.dense.eigh.tridiagonal_entry"
#: From this size a matrix is too far from the processor to be read once for each column.
TWO_STAGE_BYTES = 4 << 20
#: Up to one in this many eigenvalues are found singly.
_FEW = 16
#: From this order, so are up to a quarter of the vectors, as divide and conquer needs two squares of memory.
SPARING_ORDER = 64


class Diagonalising:
    def eigh(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        if launch := eigh_in_lanes(lenient, inputs, outputs):
            return launch
        if len(outputs) == 2:
            return driver(_DENSE, "pairs", inputs, lenient, 0, -math.inf, math.inf)
        return driver(
            _DENSE, "values_in_two_stages" if _is_large(*inputs) else "values_alone", inputs, lenient
        )

    def eigh_subset(
        self, lenient: bool, first: int, low: float, high: float, inputs: Specs, outputs: Specs
    ) -> Launch | None:
        """As `eigh`, for the eigenpairs from rank `first`. A vector well outside the bounds may be zero."""
        (a,) = inputs
        if eigh_in_lanes(lenient, inputs, (a.replace(a.shape[:-1], outputs[0].dtype), a)):
            return None  # finding them all is quicker
        surely = partial(driver, _DENSE, "pairs", inputs, lenient, first, low, high)
        if _is_large(a) and _are_few(inputs, outputs):
            return _with_fallback(driver(_DENSE, "few_pairs_in_two_stages", inputs, lenient, first), surely)
        if _spares_memory(inputs, outputs):
            return _with_fallback(driver(_DENSE, "few_pairs", inputs, lenient, first), surely)
        return surely()

    def eigh_tridiagonal(self, options: tuple[Any, range, bool], inputs: Specs, outputs: Specs) -> Launch:
        """`d, e -> w` or `d, e -> w, V`, for the eigenvalues of some ranks. The status is that of `eigh`."""
        problem, ranks, must_bisect = options

        def route(name: str) -> Launch:
            return driver(_TRIDIAGONAL, name, inputs, problem.lenient, ranks.start)

        is_few = must_bisect or _are_few(inputs, outputs)
        if len(outputs) == 1:
            return route("few_values" if is_few else "values_alone")
        if is_few or _spares_memory(inputs, outputs):
            return _with_fallback(route("few_pairs"), partial(route, "pairs"))
        return route("pairs")

    def count_eigenvalues(self, options: tuple[Any, float, float], inputs: Specs, outputs: Specs) -> Launch:
        """`d, e -> counts`: how many eigenvalues of a tridiagonal matrix are not above each of two bounds."""
        return driver(_TRIDIAGONAL, "counts", inputs, options[0].lenient, *options[1:])


def _is_large(a: Spec) -> bool:
    return a.shape[-1] ** 2 * a.dtype.bits // 8 >= TWO_STAGE_BYTES


def _are_few(inputs: Specs, outputs: Specs) -> bool:
    return _FEW * outputs[0].shape[-1] <= inputs[0].shape[-1]


def _spares_memory(inputs: Specs, outputs: Specs) -> bool:
    return inputs[0].shape[-1] >= max(SPARING_ORDER, 4 * outputs[0].shape[-1])


def _with_fallback(quick: Launch, prepare_sure: Callable[[], Launch]) -> Launch:
    """`quick` reports a matrix that did not converge even if it is lenient."""

    def launch(*arrays: Any) -> int:
        status = quick(*arrays)
        return prepare_sure()(*arrays) if status > 0 and status % 2 == 0 else status

    return launch
