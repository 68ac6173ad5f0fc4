"""A result of `qz` that is also its working memory: T at the start of each row, and S from the middle."""

from __future__ import annotations

from numr.contract import DType

#: A multiple of the lanes, and of twice the rows of a band, at every SIMD level.
FRAME_STEP = 16
_CACHE_LINE_BITS = 512


def frame_shape(order: int, dtype: DType) -> tuple[int, int]:
    """The rows are an odd number of cache lines long, which spreads them over all of a cache's sets."""
    rows = -(-(order + 2) // FRAME_STEP) * FRAME_STEP
    return rows, 2 * (rows + FRAME_STEP) + _CACHE_LINE_BITS // dtype.bits


def frame_middle(rows: int) -> int:
    return rows + FRAME_STEP
