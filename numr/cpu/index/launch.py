"""The CPU's primitives that gather and scatter. Nothing that this module imports may import Numba."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from numr.contract import INTEGERS, DType, int64
from numr.core.launch import HostArray, Launch, Specs
from numr.core.primitives.indexing import Selection
from numr.cpu.index.plan import CLIP, GATHER, RAISE, SCATTER, SCATTER_IN_PLACE, WRAP
from numr.cpu.memory import SMALLEST_POOLED_BYTES, allocator
from numr.scalar import Expression, record
from numr.store.loader import load_entry

_MODES = {"raise": RAISE, "wrap": WRAP, "clip": CLIP}
_MASKS, _MOVERS = "numr.cpu.index.masks", "numr.cpu.index.movers"
_INT64 = int64.storage
#: Room for the start of each block of a mask, and for the total.
_new_starts = partial(np.empty, 65, _INT64)


class Indexing:
    """See `IndexingPrimitives`."""

    def gather(self, selection: Selection, inputs: Specs, outputs: Specs) -> Launch:
        dtypes = tuple([x.dtype for x in inputs[1:]])
        return _planned(selection, dtypes, GATHER, inputs[0].dtype.itemsize)

    def scatter(
        self, selection: Selection, update: Expression | None, inputs: Specs, outputs: Specs
    ) -> Launch:
        return _scatterer(selection, update, inputs[0].dtype, tuple([x.dtype for x in inputs[2:]]))

    def nonzero(self, inputs: Specs, outputs: Specs) -> Launch:
        count, positions = load_entry(_MASKS, "count"), load_entry(_MASKS, "positions")

        def launch(mask: HostArray, out: HostArray) -> int:
            starts = _new_starts()
            if count(starts, mask) != out.shape[-1]:
                raise RuntimeError("nonzero: another thread changed the mask while it was read")
            return positions(starts, mask, out)

        return launch

    def find_true(self, flat: bool, inputs: Specs, outputs: Specs) -> Callable[[HostArray], HostArray]:
        """As `nonzero`, but the launch counts, and returns an output of its own."""
        return _finder(() if flat else (inputs[0].ndim,))

    def fill_true(self, inputs: Specs, outputs: Specs) -> Launch:
        """`x, mask, value -> where(mask, value, x)`, for a mask of the shape of `x` and a value of its dtype.

        The output may be the very storage of `x`, and then long false stretches are not touched.
        """
        dtype = inputs[0].dtype
        fill = load_entry(_MASKS, "fill", dtype.itemsize)

        def launch(x: HostArray, mask: HostArray, value: HostArray, out: HostArray) -> int:
            if out is not x:
                _copier(dtype)(x, out)
            return fill(_new_starts(), mask, out, value)

        return launch

    def assign_true(self, inputs: Specs, outputs: Specs) -> Callable[[HostArray, HostArray, HostArray], bool]:
        """The launch does `x[mask] = values` if there is one contiguous value for each, and says whether."""
        count, expand = load_entry(_MASKS, "count"), load_entry(_MASKS, "expand", inputs[0].dtype.itemsize)

        def launch(x: HostArray, mask: HostArray, values: HostArray) -> bool:
            starts = _new_starts()
            fits = count(starts, mask) == len(values)
            if fits:
                expand(starts, mask, x, values)
            return fits

        return launch

    def select_true(self, inputs: Specs, outputs: Specs) -> Callable[[HostArray, HostArray], HostArray]:
        """The launch returns `x[mask]`, for a mask that has the shape of `x` or of its first axis."""
        x, mask = inputs
        if x.ndim == mask.ndim:
            return _compressor(x.dtype.itemsize)
        rows = Selection((0,), tuple((axis, axis) for axis in range(1, x.ndim)), x.ndim, x.ndim - 1)
        find, gather = _finder(()), _planned(rows, (int64,), GATHER, x.dtype.itemsize)

        def launch(x: HostArray, mask: HostArray) -> HostArray:
            positions = find(mask)
            out = allocator((len(positions), *x.shape[1:]), x.dtype)()
            gather(x, positions, out)
            return out

        return launch


@lru_cache(maxsize=1024)
def _planned(
    selection: Selection, dtypes: tuple[DType, ...], direction: int, work: int | Expression
) -> Launch:
    """Return the driver with its plan, for any shapes. `work` is an update, or the item size to copy."""
    if isinstance(work, int):
        writes = direction != GATHER
        movers = (
            load_entry(_MOVERS, "copier", work, writes)(),
            load_entry(_MOVERS, "slice_copier", writes)(),
            work,
        )
    else:
        movers = load_entry(_MOVERS, "updater", work)(), 0, 0
    words = [*movers, _MODES[selection.mode], direction, selection.ndim, selection.trailing]
    for axis, dtype in zip(selection.indexed, dtypes, strict=True):
        words += axis, INTEGERS.index(dtype)
    along = {place: axis for axis, place in selection.kept}
    words += [along.get(place, -1) for place in reversed(range(selection.ndim))]
    return partial(load_entry("numr.cpu.index.driver", "entry", len(dtypes)), np.array(words, _INT64))


@lru_cache(maxsize=1024)
def _scatterer(
    selection: Selection, update: Expression | None, dtype: DType, dtypes: tuple[DType, ...]
) -> Launch:
    in_place = _planned(selection, dtypes, SCATTER_IN_PLACE, update or dtype.itemsize)
    fresh = _planned(selection, dtypes, SCATTER, update or dtype.itemsize)

    def launch(x: HostArray, values: HostArray, *rest: HostArray) -> int:
        if rest[-1] is x:
            return in_place(x, *rest[:-1], values)
        _copier(dtype)(x, rest[-1])
        return fresh(rest[-1], *rest[:-1], values)

    return launch


@lru_cache
def _copier(dtype: DType) -> Launch:
    return load_entry("numr.cpu.map.kernel", "map_entry", record(lambda x: x, dtype))


@lru_cache
def _finder(leading: tuple[int, ...]) -> Callable[[HostArray], HostArray]:
    count, positions = load_entry(_MASKS, "count"), load_entry(_MASKS, "positions")

    def launch(mask: HostArray) -> HostArray:
        starts = _new_starts()
        out = _allocate(leading, count(starts, mask), _INT64)
        positions(starts, mask, out)
        return out

    return launch


@lru_cache
def _compressor(size: int) -> Callable[[HostArray, HostArray], HostArray]:
    count, compress = load_entry(_MASKS, "count"), load_entry(_MASKS, "compress", size)

    def launch(x: HostArray, mask: HostArray) -> HostArray:
        starts = _new_starts()
        out = _allocate((), count(starts, mask), x.dtype)
        compress(starts, mask, x, out)
        return out

    return launch


def _allocate(leading: tuple[int, ...], length: int, dtype: np.dtype[Any]) -> HostArray:
    if length < SMALLEST_POOLED_BYTES // 16 and not leading:
        return np.empty(length, dtype)
    return allocator((*leading, length), dtype)()
