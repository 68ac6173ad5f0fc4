"""The backend's direct convolutions. Numba is not imported here."""

from __future__ import annotations

import numpy as np

from numr.core.launch import Launch, Specs
from numr.core.numerics import is_exact
from numr.core.primitives.windows import Convolution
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

    def convolve_images(self, convolution: Convolution, inputs: Specs, outputs: Specs) -> Launch | None:
        return _over_channels("forward", convolution, inputs, outputs)

    def convolve_transposed(self, convolution: Convolution, inputs: Specs, outputs: Specs) -> Launch | None:
        return _over_channels("transposed", convolution, inputs, outputs)

    def convolve_for_weights(self, convolution: Convolution, inputs: Specs, outputs: Specs) -> Launch | None:
        return _over_channels("for_weights", convolution, inputs, outputs)


def _over_channels(name: str, convolution: Convolution, inputs: Specs, outputs: Specs) -> Launch | None:
    """Under `numerics("exact")` the composed forms run, whose products no SIMD level changes."""
    from numr.cpu.convolution.channels import launch  # late, so that other scripts do not wait for it

    return None if is_exact() else getattr(launch, name)(convolution, inputs, *outputs)
