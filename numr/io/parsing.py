"""The steps from a file's bytes to its numeric columns."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, dropwhile

from numr.io.body import Body, gather_body
from numr.io.cells import SPREADSHEET_ERROR, is_number
from numr.io.columns import ColumnReader
from numr.io.decoding import decode_lines
from numr.io.delimiters import find_delimiter
from numr.io.errors import Doubts, TableError
from numr.io.heading import find_heading
from numr.io.options import Options
from numr.io.rows import Row, RowSplitter, is_comment
from numr.io.shape import measure_shape

_SAMPLE_ROWS = 1000
_SAMPLE_CELLS = 50_000
_SEPARATOR_LINE = re.compile(r'"?sep=([^\w".+-])"?[,;\t ]*+', re.IGNORECASE)
_CODE_FENCE = "```"


@dataclass(frozen=True)
class ParsedTable:
    """The numeric columns by position in the file, and the names of all columns, text ones included."""

    columns: "dict[int, array[float]]"
    header: tuple[str, ...] | None
    width: int


def parse_table(data: bytes, options: Options, doubts: Doubts) -> ParsedTable:
    """Read a table from bytes, adding to `doubts` whatever had to be assumed.

    >>> from numr.io.options import check_options
    >>> parse_table(b"city;rain\\nOslo;2,5\\n", check_options(), [])
    ParsedTable(columns={1: array('d', [2.5])}, header=('city', 'rain'), width=2)
    """
    lines, encoding_was_guessed = decode_lines(data, options.encoding)
    declared = _remove_wrapping(lines)
    _remove_footer(lines, options)
    error_codes = {code for line in lines if "#" in line for code in SPREADSHEET_ERROR.findall(line)}
    options = replace(options, missing=options.missing | error_codes)
    delimiter = options.delimiter or declared or find_delimiter(_numbered(lines, options), options, doubts)
    rows = RowSplitter(delimiter, options.comment, doubts).rows(_numbered(lines, options))

    first_rows = _take_first_rows(rows)
    stripped = (row._replace(cells=[cell.strip() for cell in row.cells]) for row in first_rows)
    sample = [row for row in stripped if any(row.cells)]
    records = [row for row in sample if not row.is_comment]
    hint = f" Pass comment=None if lines that begin with {options.comment!r} are data."
    hint *= len(records) < len(sample)
    if not records:
        raise TableError(f"there are no rows to read.{hint}")
    shape = measure_shape(records[1:] or records if options.header else records, options)
    heading = find_heading(sample, shape, delimiter, options.header, doubts)

    data_rows = dropwhile(lambda row: row.line <= heading.last_line, first_rows)
    body = gather_body(chain(data_rows, rows), shape, options, doubts)
    if not body.lines or (len(records) == 1 and not any(map(is_number, records[0].cells))):
        raise TableError(
            f"there are no rows of numbers below this line.{hint}", heading.last_line or records[0].line
        )
    names = _column_names(heading.header, body)
    if beyond := [position for position in options.text_columns if position >= shape.width]:
        raise TableError(f"text_columns has {min(beyond)}, but the columns are 0 to {shape.width - 1}.")
    if encoding_was_guessed and heading.header and not "".join(names).isascii():
        message = (
            "the file is not UTF-8, so the names were read as Windows-1252. Pass encoding= to settle it."
        )
        doubts.append((heading.header.line, message))
    # Under a header, a column with neither name nor values is a margin or a spacer.
    used = {at: name for at, name in enumerate(names) if name or not heading.header or not body.is_empty(at)}
    columns = ColumnReader(body, delimiter, options, doubts).read(used)
    if not columns:
        raise TableError("text_columns leaves no column to read.")
    return ParsedTable(columns, tuple(names) if heading.header else None, len(names))


def _remove_wrapping(lines: list[str]) -> str | None:
    """Blank out a Markdown code fence and Excel's "sep=" line. Return the delimiter that it declares."""
    while lines and not lines[-1].strip():
        lines.pop()
    if lines and lines[0].startswith(_CODE_FENCE) and lines[-1].strip() == _CODE_FENCE:
        lines[0] = lines[-1] = ""
    if lines and (declaration := _SEPARATOR_LINE.fullmatch(lines[0])):
        lines[0] = ""
        return declaration[1]
    return None


def _remove_footer(lines: list[str], options: Options) -> None:
    """Drop `skip_footer` lines from the end, not counting comments or lines of bare delimiters."""
    remaining = options.skip_footer or 0
    while remaining and lines:
        line = lines.pop()
        if line.strip(" \t,;|") and not is_comment(line, options.comment):
            remaining -= 1


def _numbered(lines: list[str], options: Options) -> Iterator[tuple[int, str]]:
    numbered = enumerate(lines, start=1)
    if not options.skipped_lines:
        return numbered
    return (pair for pair in numbered if pair[0] not in options.skipped_lines)


def _take_first_rows(rows: Iterator[Row]) -> list[Row]:
    """Take enough rows to get past any heading and see what the data look like."""
    taken = []
    records = cells = 0
    for row in rows:
        taken.append(row)
        if not row.is_comment and any(row.cells):
            records += 1
            cells += len(row.cells)
            if records == _SAMPLE_ROWS or (cells > _SAMPLE_CELLS and records > 10):
                break
    return taken


def _column_names(header: Row | None, body: Body) -> list[str]:
    """A name, or "", for each column but the empty ones that trailing delimiters leave."""
    width = len(body.columns)
    names = ((header.cells if header else []) + [""] * width)[:width]
    while len(names) > 1 and not names[-1] and body.is_empty(len(names) - 1):
        names.pop()
    return names
