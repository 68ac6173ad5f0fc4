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
from numr.cpu.memory import with_scratch
from numr.cpu.tuning import TUNING
from numr.store.loader import load_entry

_DENSE, _TRIDIAGONAL = "numr.cpu.dense.eigh.entry", "numr.cpu.dense.eigh.tridiagonal_entry"
#: From this size a matrix is too far from the processor to be read once for each column.
TWO_STAGE_BYTES = 4 << 20
#: Up to one in this many eigenvalues are found singly.
_FEW = 16
#: From this order, so are up to a quarter of the vectors, as divide and conquer needs more memory.
SPARING_ORDER = 64


class Diagonalising:
    def eigh(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        if launch := eigh_in_lanes(lenient, inputs, outputs):
            return launch
        if len(outputs) == 2:
            return _dense("pairs", inputs, lenient, 0, -math.inf, math.inf, True)
        return _dense(_route_for_values(inputs), inputs, lenient)

    def eigh_subset(
        self, lenient: bool, first: int, low: float, high: float, kind: int, inputs: Specs, outputs: Specs
    ) -> Launch | None:
        """`a -> w, Vᵀ` for the eigenpairs from rank `first`, or `a -> w` for all the values.

        A vector well outside the bounds may hold anything. With `a, b` the problem is generalised, of the
        type `kind`, and the status counts as `Pencil` says.
        """
        a, values = inputs[0], outputs[0].replace((*outputs[0].shape[:-1], inputs[0].shape[-1]))
        stack = a.replace((*values.shape, a.shape[-1]))
        if a.size == 0 or eigh_in_lanes(lenient, (stack,), (values, stack)[: len(outputs)]):
            return None  # finding them all is quicker

        def route(name: str, *options: float) -> Launch:
            return _dense(name, inputs, lenient, *options, *[kind] * (len(inputs) - 1))

        if len(outputs) == 1:
            return route(_route_for_values(inputs))
        surely = partial(route, "pairs", first, low, high, False)
        if _is_large(a) and _are_few(inputs, outputs):
            return _with_fallback(route("few_pairs_in_two_stages", first), surely)
        if _spares_memory(inputs, outputs):
            return _with_fallback(route("few_pairs", first), surely)
        return surely()

    def eigh_tridiagonal(self, options: tuple[Any, range, bool], inputs: Specs, outputs: Specs) -> Launch:
        """`d, e -> w` or `d, e -> w, Vᵀ`, for the eigenvalues of some ranks. The status is that of `eigh`."""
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


def _dense(name: str, inputs: Specs, *options: float) -> Launch:
    entry = load_entry(_DENSE, name, inputs[0].dtype, len(inputs) == 2)
    return with_scratch(entry, TUNING, *options, recycles=False)


def _route_for_values(inputs: Specs) -> str:
    return "values_in_two_stages" if _is_large(inputs[0]) else "values_alone"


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
