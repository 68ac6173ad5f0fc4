"""Reading data from files."""

from numr.io.errors import TableError, TableWarning
from numr.io.reading import read_table
from numr.io.table import Table

__all__ = ["Table", "TableError", "TableWarning", "read_table"]
