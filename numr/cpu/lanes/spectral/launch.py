"""Which stacks go one matrix to a lane."""

from __future__ import annotations

import math

from numr.contract import real_dtype
from numr.core.launch import Launch, Specs
from numr.cpu.lanes.calling import lanes_launch

_ENTRIES = "numr.cpu.lanes.spectral.entry"
#: An iteration fails after this many sweeps for each value. About two are usual.
MOST_SWEEPS = 30
#: Beyond these a group leaves the cache, or divide and conquer finds the vectors sooner.
_MOST_ELEMENTS, _GREATEST_ORDER_WITH_VECTORS = 2048, 32
#: A group takes as long however few lanes are filled, so it needs a matrix for each so many rows.
_ROWS_FOR_EACH_MATRIX = 3
#: Over the square of the order, the iteration's time for each output, in multiply-adds of a large product.
_ITERATION_WORK = 150
_MOVE_WORK = 12


def eigh_in_lanes(lenient: bool, inputs: Specs, outputs: Specs) -> Launch | None:
    return _in_lanes("eigh", lenient, inputs, outputs)


def svd_in_lanes(lenient: bool, inputs: Specs, outputs: Specs) -> Launch | None:
    return _in_lanes("svd", lenient, inputs, outputs)


def _in_lanes(routine: str, lenient: bool, inputs: Specs, outputs: Specs) -> Launch | None:
    (a,) = inputs
    axes, order = len(a.shape) - 2, min(a.shape[-2:])
    count, sizes = math.prod(a.shape[:axes]), [math.prod(spec.shape[axes:]) for spec in (a, *outputs)]
    with_vectors = len(outputs) > 1
    if order == 0 or count < max(2, order / _ROWS_FOR_EACH_MATRIX):
        return None
    if max(sizes) > _MOST_ELEMENTS or (with_vectors and order > _GREATEST_ORDER_WITH_VECTORS):
        return None
    work = _ITERATION_WORK * len(outputs) * order**2 + 2 * (order + _MOVE_WORK) * sum(sizes)
    work = work * real_dtype(a.dtype).itemsize // 8
    return lanes_launch(_ENTRIES, routine, (a.dtype, with_vectors), axes, work, lenient, MOST_SWEEPS * order)
