"""The backend's direct convolution. Numba is not imported here."""

from __future__ import annotations

import numpy as np

from numr.core.launch import Launch, Specs
from numr.core.shapes import Shape
from numr.cpu.memory import with_scratch
from numr.store.loader import load_entry

#: With fewer rows than this in the result, a tile runs along one row.
_FEWEST_ROWS = 4


class Convolving:
    def convolve(self, starts: Shape, inputs: Specs, outputs: Specs) -> Launch:
        """`x, taps -> y`, of one float or complex dtype: `y[i] = sum(taps[k] * x[starts + i - k])`.

        None is empty, and `y` lies within the full convolution. Terms outside `x` are left out.
        """
        (y,) = outputs
        is_planar = len(y.shape) > 1 and y.shape[-2] >= _FEWEST_ROWS
        entry = load_entry("numr.cpu.convolution.entry", "convolve", y.dtype)
        return with_scratch(entry, np.array(starts, np.int64), 2 if is_planar else 1)
