"""The sizes of eigh and the SVD on Metal."""

from __future__ import annotations

from numr.gpu.dense import jacobi
from numr.gpu.dense.spectra import Diagonalising
from numr.metal.sources import MOST_SHARED_BYTES


class MetalDiagonalising(Diagonalising):
    #: Few of the larger tiles fit a core at once, so each gets more threads than on CUDA.
    jacobi_tuning = jacobi.Tuning(
        shared_bytes=MOST_SHARED_BYTES,
        groups={**jacobi.TUNING.groups, 32: (16, 8)},
        shares={4: (4, 4), 8: (4, 2)},
    )
