"""What Metal's scatters and histograms have less of: threadgroup memory, and bits in an atomic."""

from __future__ import annotations

from collections.abc import Mapping

from numr.gpu.indexing import Indexing


class MetalIndexing(Indexing):
    atomic_bits = 32
    shared_totals: Mapping[int, int] = {4: 4096, 8: 2048}
    shared_bins = 2048, 8192
