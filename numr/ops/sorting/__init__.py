"""Sorting, selection and the median."""

from numr.ops.sorting.middle import median
from numr.ops.sorting.selection import argpartition, partition, top_k
from numr.ops.sorting.sorts import argsort, lexsort, sort, sort_complex

__all__ = ["argpartition", "argsort", "lexsort", "median", "partition", "sort", "sort_complex", "top_k"]
