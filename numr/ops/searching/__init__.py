"""Searching sorted values, and sets."""

from numr.ops.searching.distinct import unique, unique_all, unique_counts, unique_inverse, unique_values
from numr.ops.searching.places import digitize, searchsorted
from numr.ops.searching.sets import intersect1d, isin, setdiff1d, setxor1d, union1d

__all__ = [
    "digitize",
    "intersect1d",
    "isin",
    "searchsorted",
    "setdiff1d",
    "setxor1d",
    "union1d",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]
