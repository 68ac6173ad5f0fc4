"""All the primitives of a GPU, over a runtime that supplies their kernels."""

from __future__ import annotations

from numr.gpu.convolution.launch import Convolving
from numr.gpu.dense.elimination import Eliminating
from numr.gpu.dense.spectra import Diagonalising
from numr.gpu.fft.launch import Transforming
from numr.gpu.indexing import Indexing
from numr.gpu.random import Drawing
from numr.gpu.reducing import Reducing
from numr.gpu.scanning import Scanning
from numr.gpu.searching import Searching
from numr.gpu.sparse.launch import SparseMultiplying


class GpuBackend(
    Convolving,
    SparseMultiplying,
    Diagonalising,
    Eliminating,
    Transforming,
    Indexing,
    Searching,
    Scanning,
    Drawing,
    Reducing,
):
    """See `numr.core.backend.Backend`."""
