"""The launches of searches."""

from __future__ import annotations

from numr.gpu.base import GpuBase


class Searching(GpuBase):
    pass
