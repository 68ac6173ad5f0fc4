"""The CPU backend. Its storage is the NumPy array, and each primitive names a stored kernel."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cached_property
from typing import Literal

import numpy as np

import numr.cpu.threads.state  # noqa: F401  (kernels refer to the pool's memory)
from numr.contract import ALL_DTYPES, DType, float64
from numr.core.backend import HostArray, Launch, Specs
from numr.core.shapes import Shape
from numr.core.spec import Spec
from numr.cpu.attention.launch import Attending
from numr.cpu.convolution.launch import Convolving
from numr.cpu.dense.eigh.launch import Diagonalising
from numr.cpu.dense.functions.launch import Evaluating
from numr.cpu.dense.launch import Eliminating
from numr.cpu.dense.pulling.launch import PullingBack
from numr.cpu.dense.qr.launch import Reflecting
from numr.cpu.dense.qz.launch import ReducingPencils
from numr.cpu.dense.schur.launch import Triangularising
from numr.cpu.dense.svd.launch import Decomposing
from numr.cpu.distances.launch import Measuring
from numr.cpu.fft.cosines.launch import CosineTransforming
from numr.cpu.fft.launch import Transforming
from numr.cpu.gemm.launch import Multiplying
from numr.cpu.histogram.launch import Binning
from numr.cpu.horner.launch import EvaluatingPolynomials
from numr.cpu.index.launch import Indexing
from numr.cpu.krylov.launch import Orthonormalising
from numr.cpu.memory import allocator, zeros
from numr.cpu.normalizing.launch import Normalizing
from numr.cpu.pairwise.launch import SummingPairs
from numr.cpu.pooling.launch import PoolingWindows
from numr.cpu.reduce.launch import Reducing
from numr.cpu.search.launch import Searching
from numr.cpu.sort.launch import Sorting
from numr.cpu.sparse.products.launch import SparseMultiplying
from numr.cpu.sparse.structure.launch import Structuring
from numr.scalar.expression import Expression
from numr.store.loader import load_entry

_OVERLAPS: tuple[Literal["none", "same", "partial"], ...] = ("none", "same", "partial")


class CpuBackend(
    Reducing,
    Indexing,
    Sorting,
    Searching,
    Structuring,
    Multiplying,
    SparseMultiplying,
    Orthonormalising,
    Eliminating,
    PullingBack,
    Reflecting,
    Diagonalising,
    Decomposing,
    Triangularising,
    Evaluating,
    ReducingPencils,
    Transforming,
    Convolving,
    PoolingWindows,
    Attending,
    Normalizing,
    Binning,
    Measuring,
    SummingPairs,
    EvaluatingPolynomials,
    CosineTransforming,
):
    """See `numr.core.backend.Backend`. Nothing that this module imports may import Numba."""

    dtypes: Collection[DType] = frozenset(ALL_DTYPES)
    default_float = float64

    def allocator(self, spec: Spec) -> Callable[[], HostArray]:
        return allocator(spec.shape, spec.dtype.storage)

    def zeros(self, spec: Spec) -> HostArray:
        return zeros(spec.shape, spec.dtype.storage)

    def upload(self, values: HostArray) -> HostArray:
        return values

    def download(self, storage: HostArray) -> HostArray:
        return storage

    def synchronize(self) -> None:
        """Every launch has finished by the time that it returns."""

    def broadcast(self, storage: HostArray, shape: Shape) -> HostArray:
        return np.broadcast_to(storage, shape)

    def restride(
        self, storage: HostArray, shape: Shape, strides: tuple[int, ...], writable: bool
    ) -> HostArray:
        if not (storage.flags.c_contiguous and storage.size and storage.ndim):
            return np.lib.stride_tricks.as_strided(storage, shape, strides, writeable=writable)
        view: HostArray = np.ndarray(shape, storage.dtype, storage, 0, strides)  # several times quicker
        if not writable:
            view.setflags(write=False)
        return view

    def reinterpret(self, storage: HostArray, dtype: DType) -> HostArray:
        return storage.view(dtype.storage)

    def is_writable(self, storage: HostArray) -> bool:
        return storage.flags.writeable

    def overlap(self, a: HostArray, b: HostArray) -> Literal["none", "same", "partial"]:
        if a is b:
            return "same"
        return _OVERLAPS[self._overlap(a, a.itemsize, b, b.itemsize)]

    @cached_property
    def _overlap(self) -> Callable[..., int]:
        return load_entry("numr.cpu.overlap", "overlap_entry")

    def map(self, expression: Expression, inputs: Specs, outputs: Specs) -> Launch:
        return load_entry("numr.cpu.map.kernel", "map_entry", expression)
