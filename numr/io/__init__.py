"""Reading and writing files."""

import importlib
from typing import TYPE_CHECKING

from numr.io.binary import load, save, savez, savez_compressed
from numr.io.errors import TableError, TableWarning
from numr.io.npz import NpzFile
from numr.io.reading import read_table
from numr.io.table import Table
from numr.io.text import genfromtxt, loadtxt, savetxt

__all__ = [
    "NpzFile",
    "Table",
    "TableError",
    "TableWarning",
    "genfromtxt",
    "load",
    "loadtxt",
    "mminfo",
    "mmread",
    "mmwrite",
    "read_table",
    "save",
    "savetxt",
    "savez",
    "savez_compressed",
]

# These are imported on first need, so that `load` does not wait for the sparse arrays.
if TYPE_CHECKING:
    from numr.io.market import mminfo, mmread, mmwrite
else:

    def __getattr__(name):
        if name in __all__:
            return getattr(importlib.import_module("numr.io.market"), name)
        raise AttributeError(f"module 'numr.io' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
