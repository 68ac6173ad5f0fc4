"""Sparse arrays, with the names and arguments of `scipy.sparse`."""

import importlib
from typing import TYPE_CHECKING

from numr.sparse.base import sparray
from numr.sparse.compressed import csc_array, csr_array
from numr.sparse.coordinate import coo_array
from numr.sparse.operands import issparse
from numr.sparse.stored import SparseEfficiencyWarning

__all__ = [
    "SparseEfficiencyWarning",
    "coo_array",
    "csc_array",
    "csr_array",
    "issparse",
    "sparray",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "linalg":
            return importlib.import_module("numr.sparse.linalg")
        raise AttributeError(f"module 'numr.sparse' has no attribute {name!r}")
