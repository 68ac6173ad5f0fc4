"""The backend's singular value decomposition."""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.cpu.lanes.spectral.launch import svd_in_lanes
from numr.cpu.memory import with_scratch
from numr.cpu.tuning import TUNING
from numr.store.loader import load_entry

#: QR comes first from this ratio of the sides, unless the matrix is so small that the cache holds it.
OBLONG_ASPECT, OBLONG_BYTES = 2.0, 256 << 10


class Decomposing:
    def svd(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        if launch := svd_in_lanes(lenient, inputs, outputs):
            return launch
        (a,) = inputs
        short, long = sorted(a.shape[-2:])
        is_oblong = long >= OBLONG_ASPECT * short and long * short * a.dtype.itemsize > OBLONG_BYTES
        name = "svd" if len(outputs) == 3 else "values_alone"
        return with_scratch(load_entry("numr.cpu.dense.svd.entry", name, a.dtype, is_oblong), TUNING, lenient)
