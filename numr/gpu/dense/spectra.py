"""The launches of eigh and the SVD."""

from __future__ import annotations

from numr.gpu.dense.reflection import Reflecting


class Diagonalising(Reflecting):
    pass
