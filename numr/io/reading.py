"""`read_table`: from a path to a Table."""

import os
import warnings
from collections.abc import Iterable

import numpy as np

from numr.io.errors import Doubts, TableError, TableWarning
from numr.io.options import check_options
from numr.io.parsing import ParsedTable, parse_table
from numr.io.table import Table
from numr.ops import asarray


def read_table(
    path: str | os.PathLike[str],
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    comment: str | None = "#",
    missing: str | Iterable[str] = (),
    text_columns: Iterable[int] = (),
    skip_lines: int | Iterable[int] = 0,
    skip_footer: int | None = None,
    pad_rows: bool = False,
    encoding: str | None = None,
) -> Table:
    """Read the numeric columns of a text table, with their names.

    The layout is worked out from the file. Where it is ambiguous, a TableError or a TableWarning names the
    line, the cause and the option that settles it:

    - `delimiter`: one character; " " means any run of spaces and tabs.
    - `decimal`: "." or ",". The other one may then separate thousands.
    - `header`: whether the first row, after `skip_lines`, holds the names.
    - `comment`: what a comment begins with, or None.
    - `missing`: more cells to read as NaN, spelled as in the file.
    - `text_columns`: positions, from 0, of columns to leave out.
    - `skip_lines`: how many lines to skip at the top, or a list of line numbers, from 1.
    - `skip_footer`: how many rows to skip at the end; 0 reads every row as data.
    - `pad_rows`: fill the ends of short rows with NaN.
    - `encoding`: the name of a Python codec.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "rain.csv")
    ...     _ = path.write_text("city;year;rain\\nOslo;2023;2,5\\nBergen;2024;7,25\\n")
    ...     table = read_table(path)
    >>> table.names, table.positions, table.values.shape
    (('year', 'rain'), (1, 2), (2, 2))
    >>> float(table["rain"][1])
    7.25
    """
    options = check_options(
        delimiter=delimiter,
        decimal=decimal,
        header=header,
        comment=comment,
        missing=missing,
        text_columns=text_columns,
        skip_lines=skip_lines,
        skip_footer=skip_footer,
        pad_rows=pad_rows,
        encoding=encoding,
    )
    name = os.fsdecode(path)
    with open(name, "rb") as file:
        data = file.read()
    doubts: Doubts = []
    try:
        parsed = parse_table(data, options, doubts)
    except TableError as error:
        raise TableError(_located(name, error.line, str(error)), error.line) from None
    for line, message in sorted(doubts):
        warnings.warn(_located(name, line, message), TableWarning, stacklevel=2)
    return _as_table(parsed)


def _located(name: str, line: int | None, message: str) -> str:
    return f"read_table: {name}, line {line}: {message}" if line else f"read_table: {name}: {message}"


def _as_table(parsed: ParsedTable) -> Table:
    columns = list(parsed.columns.values())
    values = np.empty((len(columns[0]), len(columns)), dtype=np.float64)
    for index, column in enumerate(columns):
        values[:, index] = np.frombuffer(column, dtype=np.float64)
    return Table(asarray(values), positions=tuple(parsed.columns), header=parsed.header, width=parsed.width)
