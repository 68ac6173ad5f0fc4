"""The launches of QR."""

from __future__ import annotations

from numr.gpu.gemm.launch import Multiplying


class Reflecting(Multiplying):
    pass
