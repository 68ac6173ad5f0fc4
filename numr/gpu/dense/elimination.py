"""The launches of LU, Cholesky and triangular solves."""

from __future__ import annotations

from numr.gpu.gemm.launch import Multiplying


class Eliminating(Multiplying):
    pass
