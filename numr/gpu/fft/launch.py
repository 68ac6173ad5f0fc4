"""The launches of Fourier transforms."""

from __future__ import annotations

from numr.gpu.base import GpuBase


class Transforming(GpuBase):
    pass
