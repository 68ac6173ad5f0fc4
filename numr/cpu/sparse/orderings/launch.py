"""The orderings of a pattern that is already checked: int64 `indptr` from 0, and int32 `indices`."""

from __future__ import annotations

import math

import numpy as np

from numr.core.backend import HostArray
from numr.cpu.memory import with_scratch
from numr.store.loader import load_entry

_PACKAGE = "numr.cpu.sparse.orderings."


def _dense_beyond(side: int) -> int:
    return max(16, 10 * math.isqrt(side))


def amd_order(indptr: HostArray, indices: HostArray) -> HostArray:
    """Return the int32 order in which to eliminate A + Aᵀ. One triangle of a symmetric pattern will do."""
    order = np.empty(len(indptr) - 1, np.int32)
    with_scratch(load_entry(_PACKAGE + "amd", "amd"))(indptr, indices, _dense_beyond(len(order)), order)
    return order


def colamd_order(indptr: HostArray, indices: HostArray, rows: int) -> HostArray:
    """Return the int32 order of the columns of a pattern that is stored by columns, with no duplicates."""
    columns = len(indptr) - 1
    if rows + columns >= 2**31:
        raise ValueError(
            f"colamd: a {rows} x {columns} matrix is too large: its sides must sum to under 2**31"
        )
    # Every column of a very tall matrix is long, and only those that stand out are dense.
    dense_column = max(_dense_beyond(min(rows, columns)), 10 * len(indices) // max(columns, 1))
    order = np.empty(columns, np.int32)
    entry = load_entry(_PACKAGE + "colamd", "colamd")
    with_scratch(entry)(indptr, indices, rows, _dense_beyond(columns), dense_column, order)
    return order
