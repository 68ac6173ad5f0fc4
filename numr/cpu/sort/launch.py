"""The CPU's primitives that sort and select. Nothing that this module imports may import Numba."""

from __future__ import annotations

from functools import partial

import numpy as np

from numr.contract import DType, int32, int64, real_dtype
from numr.core.launch import Launch, Specs
from numr.core.primitives.sorting import Ordering
from numr.core.spec import Spec
from numr.cpu.memory import with_scratch
from numr.cpu.sort import tuning
from numr.store.loader import load_entry
from numr.store.target import host_target

#: The bits of the greatest value that is not NaN.
_LARGEST = {
    "float8_e4m3fn": 0x7E,
    "float8_e5m2": 0x7C,
    "bfloat16": 0x7F80,
    "float16": 0x7C00,
    "float32": 0xFF << 23,
    "float64": 0x7FF << 52,
}


class Sorting:
    """See `SortingPrimitives`."""

    def sort(self, ordering: Ordering, inputs: Specs, outputs: Specs) -> Launch:
        (source,) = inputs
        if _is_short(ordering, source, tuning.SHORT_VALUES_PER_LANE):
            return _launch(ordering, source, "short", "rank_lines", False)
        return _launch(ordering, source, "values", "sort_lines", int64 if source.dtype.bits == 64 else int32)

    def argsort(self, ordering: Ordering, inputs: Specs, outputs: Specs) -> Launch:
        (source,) = inputs
        if source.dtype.kind != "c" and _is_short(ordering, source, tuning.SHORT_POSITIONS_PER_LANE):
            return _launch(ordering, source, "short", "rank_lines", True)
        return _launch(ordering, source, "positions", "argsort_lines")


def _is_short(ordering: Ordering, source: Spec, per_lane: int) -> bool:
    length, lanes = source.shape[ordering.axis], max(4, host_target().level.vector_bytes // 8)
    return length <= (per_lane * lanes if source.size >= 2 * lanes * length else tuning.SHORT_ALONE)


def _launch(ordering: Ordering, source: Spec, module: str, factory: str, *parameters: object) -> Launch:
    """Return the launch of a driver, whose request is in the words that `lines.read_request` reads."""
    if source.size == 0:
        return lambda source, target: 0
    ranks = ((0, source.shape[ordering.axis]),) if ordering.ranks is None else ordering.ranks
    words = [ordering.axis, ordering.stable, *_order_words(source.dtype, ordering.descending), len(ranks)]
    request = np.array([*words, *(bound for pair in ranks for bound in pair)], np.uint64)
    entry = load_entry(f"numr.cpu.sort.{module}", factory, *parameters)
    if module == "short":  # it works on the stack, and never reads its scratch
        return partial(entry, request, tuning.TUNING, request)
    return with_scratch(entry, tuning.TUNING, request)


def _order_words(dtype: DType, descending: bool) -> tuple[int, ...]:
    """Return the fields of `keys.Order`."""
    part = real_dtype(dtype)
    sign, unit = 1 << 63, 1 << (64 - part.bits)
    flip = (sign if part.kind in "bu" else 0) ^ (2 * sign - unit if descending else 0)
    floating = (sign - unit, _LARGEST[part.name] * unit, unit) if part.kind == "f" else (0, 0, 0)
    return part.itemsize, dtype.bits // part.bits, flip, *floating
