"""The backend's singular value decomposition."""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.cpu.lanes.spectral.launch import svd_in_lanes
from numr.cpu.memory import with_scratch
from numr.cpu.tuning import TUNING
from numr.store.loader import load_entry

#: QR comes first from this ratio of the sides, and this length of the longer.
OBLONG_ASPECT, OBLONG_LENGTH = 1.5, 200


class Decomposing:
    def svd(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        if launch := svd_in_lanes(lenient, inputs, outputs):
            return launch
        (a,) = inputs
        short, long = sorted(a.shape[-2:])
        is_oblong = short > 0 and long >= max(OBLONG_ASPECT * short, OBLONG_LENGTH)
        name = "svd" if len(outputs) == 3 else "values_alone"
        entry = load_entry("numr.cpu.dense.svd.entry", name, a.dtype, is_oblong)
        return with_scratch(entry, TUNING, lenient, recycles=False)
