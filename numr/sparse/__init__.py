"""Sparse arrays, with the names and arguments of `scipy.sparse`."""

import importlib
from typing import TYPE_CHECKING

from numr.sparse.base import sparray
from numr.sparse.blocks import block_array, block_diag, hstack, kron, kronsum, vstack
from numr.sparse.compressed import csc_array, csr_array
from numr.sparse.coordinate import coo_array
from numr.sparse.diagonals import diags_array, eye_array, find, tril, triu
from numr.sparse.operands import issparse
from numr.sparse.sampling import random_array
from numr.sparse.stored import SparseEfficiencyWarning

__all__ = [
    "SparseEfficiencyWarning",
    "block_array",
    "block_diag",
    "coo_array",
    "csc_array",
    "csr_array",
    "diags_array",
    "eye_array",
    "find",
    "hstack",
    "issparse",
    "kron",
    "kronsum",
    "random_array",
    "sparray",
    "tril",
    "triu",
    "vstack",
]

if TYPE_CHECKING:
    from numr.sparse import linalg as linalg
else:

    def __getattr__(name):
        if name == "linalg":
            return importlib.import_module("numr.sparse.linalg")
        raise AttributeError(f"module 'numr.sparse' has no attribute {name!r}")
