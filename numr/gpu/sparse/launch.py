"""The launches of sparse products."""

from __future__ import annotations

from numr.gpu.base import GpuBase


class SparseMultiplying(GpuBase):
    pass
