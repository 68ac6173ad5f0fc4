"""The backend's pooling. Numba is not imported here."""

from __future__ import annotations

from typing import Any

import numpy as np

from numr.contract import float32, float64
from numr.core.backend import Backend
from numr.core.launch import Launch, Specs
from numr.core.primitives.pooling import Pooling
from numr.cpu.memory import with_scratch
from numr.scalar import record
from numr.store.loader import load_entry
from numr.store.target import host_target

#: The kernels unroll a window and a stride. A reduction does as well with a larger one.
_MOST_TAPS, _LONGEST_STRIDE, _WIDEST_SPAN = 49, 4, 1 << 16


class PoolingWindows:
    def pool(self: Any, kind: str, pooling: Pooling, inputs: Specs, outputs: Specs) -> Launch | None:
        """Return the launch of a kernel in `entry`, or None if these windows or dtypes have none.

        "maxima", "positions" and "averages" are `x -> y`, "max_gradient" is `x, g -> dx`, and
        "average_gradient" is `g -> dx`. Nothing is empty.
        """
        dtype, (rows, columns) = inputs[0].dtype, pooling.size
        is_small = rows * columns <= _MOST_TAPS and max(pooling.stride) <= _LONGEST_STRIDE
        # The kernels count places within a plane in 32 bits.
        fits = all(x.shape[-2] * x.shape[-1] < 1 << 30 for x in (*inputs, *outputs))
        if dtype not in (float32, float64) or not (
            is_small and fits and max(pooling.dilation) < _WIDEST_SPAN
        ):
            return None
        # A shorter vector takes fewer shuffles, and straddles fewer cache lines.
        across = min(x.shape[-1] for x in (*inputs, *outputs))
        lanes = min(
            host_target().level.vector_bytes // dtype.itemsize, max(4, 1 << (across - 1).bit_length())
        )
        entry = load_entry("numr.cpu.pooling.entry", kind, dtype, pooling._replace(overhangs=False), lanes)
        return _on_row_major(self, with_scratch(entry) if kind.endswith("gradient") else entry, inputs)


def _on_row_major(backend: Backend, kernel: Launch, inputs: Specs) -> Launch:
    def packed(x: Any) -> Any:
        spec = inputs[0].replace(x.shape)
        copy: np.ndarray[Any, Any] = backend.allocator(spec)()
        backend.map(record(lambda element: element, spec.dtype), (spec,), (spec,))(x, copy)
        return copy

    return lambda *arrays: kernel(*[x if x.flags.c_contiguous else packed(x) for x in arrays])
