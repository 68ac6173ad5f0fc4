"""From lines to rows of cells: quotes, comments and blank lines.

The csv module does not serve here. It cannot split at runs of spaces and tabs or leave the quotes in a
comment alone, and its limit on the length of a cell can be raised only for the whole process.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from numr.io.cells import SPREADSHEET_ERROR, is_number
from numr.io.errors import Doubts, TableError

WHITESPACE = " "

_BLANKS = re.compile(r"[ \t]+")
_QUOTED_TEXT = r'(?:[^"]|"")*+'
_UP_TO_CLOSING_QUOTE = re.compile(rf'({_QUOTED_TEXT})"')
_DIGIT = re.compile(r"\d")
# The code must be a whole cell, unlike in "#NOTE! Do not edit". Hashes alone on a line are a rule.
_ERROR_CELL = re.compile(
    rf"(?!#++\s*+$){SPREADSHEET_ERROR.pattern}(?: *+(?:[\t,;|]|$)| ++(?:[-+.]?\d|#[^#]))"
)


class Row(NamedTuple):
    """One record. Its cells may have spaces around them, and hold no line break."""

    line: int
    cells: list[str]
    is_comment: bool = False


def is_comment(line: str, mark: str | None) -> bool:
    """Whether the whole of `line` is a comment."""
    text = line.lstrip(" \t")
    return mark is not None and text.startswith(mark) and not _ERROR_CELL.match(text)


def split_plain(line: str, delimiter: str) -> list[str]:
    """Split a line without regard to quotes.

    >>> split_plain(" 1 \\t 2", WHITESPACE)
    ['1', '2']
    """
    if delimiter != WHITESPACE:
        return line.split(delimiter)
    # str.split() would also break a number at the no-break space between its thousands.
    return line.split() if line.isascii() else _BLANKS.split(line.strip(" \t"))


class RowSplitter:
    """Splits numbered lines at one delimiter.

    >>> [row.cells for row in RowSplitter(",", "#", []).rows([(1, '"a, b",2 # checked')])]
    [['a, b', '2']]
    """

    def __init__(self, delimiter: str, comment: str | None, doubts: Doubts) -> None:
        self._delimiter = delimiter
        self._comment = comment
        self._doubts = doubts
        self._doubted_quotes = False
        marks = r" \t" if delimiter == WHITESPACE else re.escape(delimiter)
        padding = " *+" if delimiter == "\t" else r"[ \t]*+"
        end = r"(?P<more>[ \t]++(?!$))?(?(more)|[ \t]*+$)"
        if delimiter != WHITESPACE:
            end = rf"{padding}(?:(?P<more>{marks})|$)"
        self._cell = re.compile(rf'{padding}(?:"(?P<quoted>{_QUOTED_TEXT})"|(?P<plain>[^{marks}]*+)){end}')
        self._unclosed_cell = re.compile(rf'{padding}"({_QUOTED_TEXT})$')
        self._cell_end = re.compile(end)
        simple = rf'(?:"[^"{marks}]++"|[^"{marks}]*+)'
        self._needless_quotes = re.compile(rf"{simple}(?:[{marks}]{simple})*+")

    def rows(self, lines: Iterable[tuple[int, str]]) -> Iterator[Row]:
        """Yield a row for each record. A blank line gives a row with no cells."""
        remaining = iter(lines)
        mark, delimiter = self._comment, self._delimiter
        for number, line in remaining:
            if mark is not None and mark in line:
                if is_comment(line, mark):
                    yield Row(number, self._split_comment(line, mark), is_comment=True)
                    continue
                line = self._without_trailing_comment(line, mark)
            if not line or line.isspace():
                yield Row(number, [])
            elif '"' not in line:
                yield Row(number, split_plain(line, delimiter))
            elif self._needless_quotes.fullmatch(line):
                yield Row(number, split_plain(line.replace('"', ""), delimiter))
            else:
                yield Row(number, self._split_quoted(number, line, remaining))

    def _split_comment(self, line: str, mark: str) -> list[str]:
        """The cells of a comment, in case it is a header or data. Its quotes end with its line."""
        text = line.lstrip(" \t").removeprefix(mark).lstrip(mark + " ")
        try:
            return self._split_quoted(0, text, iter(()))
        except TableError:
            return []

    def _without_trailing_comment(self, line: str, mark: str) -> str:
        """Cut a remark that follows the data, and spare cells such as "Flat # 5" and "#ff0000"."""
        found = re.search(rf"[ \t]{re.escape(mark)}", line)
        if found is None or line.count('"', 0, found.start()) % 2:
            return line
        data, remark = line[: found.start()], line[found.end() :]
        if SPREADSHEET_ERROR.match(mark + remark) or (remark[:1] != " " and _DIGIT.search(remark)):
            return line
        cells = split_plain(data, self._delimiter)
        if self._delimiter == WHITESPACE:
            return data if any(map(is_number, cells)) else line
        if self._delimiter == "\t" == found[0][0] and "\t" in remark:
            return line
        return data if cells and is_number(cells[-1].strip(' \t"')) else line

    def _split_quoted(self, number: int, line: str, following: Iterator[tuple[int, str]]) -> list[str]:
        cells: list[str] = []
        position = 0
        while True:
            if unclosed := self._unclosed_cell.match(line, position):
                cell, line, end = self._finish_cell(number, unclosed[1], following)
            else:
                found = self._cell.match(line, position)
                assert found is not None, "the plain alternative matches any text"
                end = found
                cell = end["plain"] if end["quoted"] is None else end["quoted"].replace('""', '"')
            cells.append(cell)
            if end["more"] is None:
                return cells
            position = end.end()

    def _finish_cell(
        self, number: int, start: str, following: Iterator[tuple[int, str]]
    ) -> tuple[str, str, re.Match[str]]:
        """Read on to the end of a quoted cell. Return it, its last line, and the delimiter after it."""
        parts = [start]
        for last_number, line in following:
            closed = _UP_TO_CLOSING_QUOTE.match(line)
            parts.append(closed[1] if closed else line)
            if closed is None:
                continue
            end = self._cell_end.match(line, closed.end())
            if end is None:
                break
            if not self._doubted_quotes and any(map(self._resembles_row, parts[1:])):
                self._doubted_quotes = True
                message = (
                    f"a quote opens here and closes on line {last_number}, so those lines were read as one "
                    "row, though they look like several. If they are, remove the quotes."
                )
                self._doubts.append((number, message))
            return " ".join(parts).replace('""', '"'), line, end
        raise TableError(
            f"a quote opens here and is never closed. Close it, or pass skip_lines=[{number}].", number
        )

    def _resembles_row(self, line: str) -> bool:
        cells = split_plain(line, self._delimiter)
        return len(cells) > 1 and any(is_number(cell.strip()) for cell in cells)
