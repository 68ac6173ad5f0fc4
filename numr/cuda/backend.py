"""The CUDA backend."""

from __future__ import annotations

from collections.abc import Collection

from numr.contract import ALL_DTYPES, DType, float64
from numr.cuda.exchange import Exchanging
from numr.cuda.runtime import CudaRuntime
from numr.gpu.backend import GpuBackend


class CudaBackend(GpuBackend, Exchanging):
    """See `numr.core.backend.Backend`. Nothing that this module imports may import Numba."""

    dtypes: Collection[DType] = frozenset(ALL_DTYPES)
    default_float = float64
    runtime: CudaRuntime
    #: How many `allow_tf32` blocks are open.
    tf32_requests = 0

    def __init__(self, number: int) -> None:
        super().__init__(CudaRuntime(number))
