"""The launches of gathers and scatters."""

from __future__ import annotations

from numr.gpu.sorting import Sorting


class Indexing(Sorting):
    pass
