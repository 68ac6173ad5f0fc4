"""The launches of scans."""

from __future__ import annotations

from numr.gpu.base import GpuBase


class Scanning(GpuBase):
    pass
