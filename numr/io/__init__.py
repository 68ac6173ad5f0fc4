"""Reading and writing files."""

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
    "read_table",
    "save",
    "savetxt",
    "savez",
    "savez_compressed",
]
