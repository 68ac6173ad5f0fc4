"""The orderings of a pattern that is already checked: int64 `indptr` from 0, and int32 `indices`."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

from numr.core.backend import HostArray
from numr.cpu.memory import with_scratch
from numr.cpu.sparse.symbolic.analysis import NUMBER, POSITION, vector
from numr.store.loader import load_entry


@cache
def _entry(module: str, name: str) -> Callable[..., int]:
    return load_entry("numr.cpu.sparse.orderings." + module, name)


def _dense_beyond(side: int) -> int:
    return max(16, 10 * math.isqrt(side))


def amd_order(indptr: HostArray, indices: HostArray) -> HostArray:
    """Return the int32 order in which to eliminate A + Aᵀ. One triangle of a symmetric pattern will do."""
    order = vector(len(indptr) - 1, NUMBER)
    with_scratch(_entry("amd", "amd"))(indptr, indices, _dense_beyond(len(order)), order)
    return order


def colamd_order(indptr: HostArray, indices: HostArray, rows: int) -> HostArray:
    """Return the int32 order of the columns of a pattern that is stored by columns, with no duplicates."""
    columns = len(indptr) - 1
    if rows + columns >= 2**31:
        raise ValueError(f"colamd: the sides of a matrix must sum to under 2**31, not {rows} + {columns}")
    dense_row = _dense_beyond(columns)
    if rows >= 2 * columns:
        starts, pairs = vector(columns + 1, POSITION), vector(len(indices), NUMBER)
        if with_scratch(_entry("gram", "gram_pattern"))(indptr, indices, rows, dense_row, starts, pairs):
            return amd_order(starts, pairs)
    # Every column of a very tall matrix is long, and only those that stand out are dense.
    dense_column = max(_dense_beyond(min(rows, columns)), 10 * len(indices) // max(columns, 1))
    order = vector(columns, NUMBER)
    with_scratch(_entry("colamd", "colamd"))(indptr, indices, rows, dense_row, dense_column, order)
    return order
