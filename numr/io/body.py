"""Gathering the rows of data into columns: blank rows, ragged rows, footers and totals."""

import re
from array import array
from collections.abc import Iterable, Iterator

from numr.io.cells import is_number, is_value
from numr.io.errors import Doubts, TableError, excerpt
from numr.io.options import Options
from numr.io.rows import Row
from numr.io.shape import Shape, filled_length

_BLOCK_CELLS = 20_000
# A footer is looked for among this many rows at the end.
_FOOTER_ROWS = 50
_SUMMARY_ROWS = 10
_SUMMARY_LABEL = re.compile(
    r"(?:(?:grand |sub)?total[se]?|sum|summe|suma|somme|gesamt|mean|average|avg|median|mittelwert|moyenne"
    r"|promedio|st(?:d|d?\.? ?dev)\.?|standard deviation|variance)(?: \(.*\)| \d{4})?:?",
    re.IGNORECASE,
)
# One of these alone may be a name, a state or an element.
_SHORT_SUMMARY_LABEL = re.compile(
    r"(?:min(?:imum)?|max(?:imum)?|s\.?[de]\.?|sem|var|cv|n|count):?", re.IGNORECASE
)


class Body:
    """The cells of a table, column by column.

    Each column is a list of blocks, and a block is one string with a stripped cell on each line. That takes
    an eighth of the memory of a string per cell, and lets a regular expression check many cells at once.
    """

    def __init__(self, width: int) -> None:
        self.columns: list[list[str]] = [[] for _ in range(width)]
        self.lines = array("q")

    def is_empty(self, position: int) -> bool:
        """Whether every cell of a column is empty."""
        return not any(block.strip() for block in self.columns[position])

    def line_of(self, position: int, cell: str) -> int:
        """The line on which `cell` first stands in a column."""
        rows_before = 0
        for block in self.columns[position]:
            cells = block.split("\n")
            if cell in cells:
                return self.lines[rows_before + cells.index(cell)]
            rows_before += len(cells)
        raise AssertionError(f"{cell!r} is not in column {position}")

    def extend(self, rows: list[Row], shape: Shape, options: Options) -> None:
        """Add rows, or raise for one of the wrong length."""
        if not rows:
            return
        records = [row.cells if len(row.cells) == shape.width else _fit(row, shape, options) for row in rows]
        for column, cells in zip(self.columns, zip(*records, strict=True), strict=True):
            column.append("\n".join(map(str.strip, cells)))
        self.lines.extend([row.line for row in rows])


def gather_body(rows: Iterable[Row], shape: Shape, options: Options, doubts: Doubts) -> Body:
    """Collect everything below the heading, less comments, blank rows and the footer."""
    body = Body(shape.width)
    pending: list[Row] = []
    batch = _FOOTER_ROWS + 1 + _BLOCK_CELLS // shape.width
    gaps: list[int] = []
    for row in _filled_rows(_uncommented(rows, shape, doubts), shape, gaps):
        pending.append(row)
        if len(pending) == batch:
            body.extend(pending[:-_FOOTER_ROWS], shape, options)
            del pending[:-_FOOTER_ROWS]
    if options.skip_footer is None:
        pending = [Row(row.line, [cell.strip() for cell in row.cells]) for row in pending]
        _drop_footer(pending, shape, doubts)
        _refuse_summary(pending, shape)
        _doubt_detached_rows(pending, gaps, shape, doubts)
    body.extend(pending, shape, options)
    if gaps and shape.width == 1:
        message = (
            "blank lines were skipped, but in a table of one column they may be missing values. "
            f"Write NaN on them if so, or pass skip_lines=[{gaps[0]}] to confirm it."
        )
        doubts.append((gaps[0], message))
    if 0 in shape.dated and shape.width > 1:
        _doubt_captions(body, doubts)
    return body


def _uncommented(rows: Iterable[Row], shape: Shape, doubts: Doubts) -> Iterator[Row]:
    """Leave out the comments, and warn of the first that could be a row, such as "#10 screw,2.5"."""
    doubted = False
    for row in rows:
        if not row.is_comment:
            yield row
        elif not doubted and shape.is_data([cell.strip() for cell in row.cells]):
            doubted = True
            message = (
                "this line was skipped as a comment, as were any like it, but it has the form of a row. "
                f"Pass comment=None if it is data, or skip_lines=[{row.line}] to confirm it."
            )
            doubts.append((row.line, message))


def _filled_rows(rows: Iterable[Row], shape: Shape, gaps: list[int]) -> Iterator[Row]:
    """Leave out the blank rows, and add to `gaps` the first line of each run of them between two rows."""
    gap, started = None, False
    for row in rows:
        line, cells, _ = row
        # A lone "" is how CSV writers mark an empty cell in a table of one column.
        if not cells or not (cells[0].strip() or filled_length(cells) or len(cells) == shape.width == 1):
            if started and gap is None:
                gap = line
            continue
        if gap is not None:
            gaps.append(gap)
        gap, started = None, True
        yield row


def _fit(row: Row, shape: Shape, options: Options) -> list[str]:
    line, cells, _ = row
    is_short = len(cells) < shape.width
    if shape.fits(cells) or (is_short and options.pad_rows):
        return cells[: shape.width] + [""] * (shape.width - len(cells))
    padding = "pad_rows=True to fill the ends of short rows with NaN, " if not options.pad_rows else ""
    raise TableError(
        f"this row has {len(cells)} cell{'s' * (len(cells) != 1)} but the table has {shape.width}: "
        f"{excerpt(' | '.join(cells))}. Pass skip_lines=[{line}] to leave it out, {padding}"
        "or delimiter= if it was split wrongly.",
        line,
    )


def _doubt_captions(body: Body, doubts: Doubts) -> None:
    """Warn of a row with words in place of its date and nothing else, which adds a row of NaN."""
    for blocks in zip(*body.columns, strict=True):
        if "" not in blocks[1].split("\n"):
            continue
        for first, *others in zip(*(block.split("\n") for block in blocks), strict=True):
            if not any(others) and not is_value(first):
                line = body.line_of(0, first)
                message = (
                    f"{excerpt(first)} is not a date and its row is otherwise empty, so it became a row of "
                    f"NaN. Pass skip_lines=[{line}] if it is a caption."
                )
                doubts.append((line, message))
                return


def _drop_footer(rows: list[Row], shape: Shape, doubts: Doubts) -> None:
    """Remove the notes that follow the last row of data."""
    count = 0
    while count < len(rows) - 1 and _is_note(rows[-1 - count].cells, shape):
        count += 1
    if count:
        line, cells, _ = rows[-count]
        message = (
            f"the text from {excerpt(' '.join(cells).strip())} to the end was skipped as a footer. "
            f"Pass skip_footer={count} to confirm it, or skip_footer=0 if it is data."
        )
        doubts.append((line, message))
        del rows[-count:]


def _is_note(cells: list[str], shape: Shape) -> bool:
    if any(map(is_value, cells)) or all(cell in shape.missing for cell in cells):
        return False
    if not shape.fits(cells):
        return True
    # Spreadsheets pad a note to the table's width. In a column of text, only its wording gives it away.
    is_out_of_place = 0 in shape.numeric or 0 in shape.dated or ": " in cells[0]
    return filled_length(cells) == 1 < shape.filled_width and is_out_of_place


def _refuse_summary(rows: list[Row], shape: Shape) -> None:
    """Raise if the table ends with rows that sum up the others."""
    labels = [_label(row.cells) for row in rows]
    # A label that recurs is a category.
    last = [at for at in range(1, len(rows))[-_SUMMARY_ROWS:] if labels[at] and labels.count(labels[at]) == 1]
    short = [at for at in last if _SHORT_SUMMARY_LABEL.fullmatch(labels[at])]
    found = [at for at in last if _SUMMARY_LABEL.fullmatch(labels[at])]
    if last and shape.lacks_date(rows[-1].cells) and labels[-1].isalpha():
        found += [at for at in last if shape.lacks_date(rows[at].cells) and labels[at].isalpha()]
    if short[-2:] == [len(rows) - 2, len(rows) - 1]:
        found.append(short[-1])
    if not found:
        return
    start = min(found)
    while start - 1 in short:
        start -= 1
    raise TableError(
        f"the row labelled {excerpt(labels[start])} may be a summary of the others. Pass skip_lines="
        f"{[row.line for row in rows[start:]]} to leave out the rows from here on, or skip_footer=0 to keep "
        "them.",
        rows[start].line,
    )


def _doubt_detached_rows(rows: list[Row], gaps: list[int], shape: Shape, doubts: Doubts) -> None:
    """Warn of a few labelled rows below the table's only gap, as a summary is in any language."""
    below = [row for row in rows if row.line > gaps[0]] if len(gaps) == 1 else []
    are_few = 0 < len(below) <= _SUMMARY_ROWS and 2 * len(below) < len(rows)
    if are_few and all(_label(row.cells) and shape.fits(row.cells) for row in below):
        message = (
            "the rows from here on were read as data, but a blank line sets them apart like a summary. "
            f"Pass skip_footer={len(below)} to leave them out, or skip_footer=0 to confirm it."
        )
        doubts.append((below[0].line, message))


def _label(cells: list[str]) -> str:
    """The text that begins a row of numbers, or ""."""
    first = next(filter(None, cells), "")
    return first if not is_value(first) and any(map(is_number, cells)) else ""
