"""The launches of sorts."""

from __future__ import annotations

from numr.gpu.base import GpuBase


class Sorting(GpuBase):
    pass
