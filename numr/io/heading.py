"""Telling titles, the header and units from the first row of data."""

import re
from dataclasses import dataclass
from itertools import pairwise

from numr.io.cells import DASHES, is_date, is_number, is_unit, is_value
from numr.io.errors import Doubts, TableError, excerpt
from numr.io.rows import Row
from numr.io.shape import Shape, filled_length

_RULER = re.compile(r"[-=_+:|*]*+")
_YEAR = re.compile(r"(?:18|19|20|21)\d\d")


@dataclass(frozen=True)
class Heading:
    """The header, if there is a usable one, and the last line that is not data (0 for none)."""

    header: Row | None
    last_line: int


def find_heading(sample: list[Row], shape: Shape, has_header: bool | None, doubts: Doubts) -> Heading:
    """Divide the first rows of a file, comments included, into heading and data."""
    if has_header is False:
        return Heading(None, 0)
    rows = [row for row in sample if not row.is_comment]
    if has_header:
        commented = _commented_header(sample, rows[0], shape)
        if commented and not shape.words(rows[0].cells) and shape.numbers(rows[0].cells):
            return Heading(commented, commented.line)
        return Heading(_if_usable(rows[0], shape, doubts), rows[0].line)

    first_clean = _first_clean_row(rows, shape)
    above = [row for row in rows[:first_clean] if not _is_ruler(row)]
    labels = [row for row in above if _is_label_row(row, shape)]
    heading = _choose_header(above, labels, shape, doubts) if labels else _skip_titles(above, shape)
    last_line = heading.last_line
    for row in rows[:first_clean]:
        if row.line > last_line and _is_ruler(row):
            last_line = row.line
        elif row.line > last_line:
            break
    first_data = next((index for index, row in enumerate(rows) if row.line > last_line), None)
    if first_data is None or (heading.header and shape.is_named_by(heading.header.cells)):
        return Heading(heading.header, last_line)
    if commented := _commented_header(sample, rows[first_data], shape):
        return Heading(commented, last_line)
    if heading.header:
        return Heading(_if_usable(heading.header, shape, doubts), last_line)
    _refuse_doubtful_first_row(rows[first_data:], shape)
    return Heading(None, last_line)


def _first_clean_row(rows: list[Row], shape: Shape) -> int:
    """The index of the first row that can only be data. The heading ends somewhere above it."""
    first_full_label = next(
        (i for i, row in enumerate(rows) if filled_length(row.cells) > 2 and _is_label_row(row, shape)), 0
    )
    for index, (_, cells, _) in enumerate(rows):
        # A spreadsheet pads "Station,1234" above the header to the table's width.
        is_setting = index < first_full_label and filled_length(cells) == 2 and not is_value(cells[0])
        if shape.fits(cells) and shape.numbers(cells) and not shape.words(cells) and not is_setting:
            return index
    return min(len(rows), 1 + max((i for i, row in enumerate(rows) if shape.numbers(row.cells)), default=0))


def _is_ruler(row: Row) -> bool:
    text = "".join(row.cells)
    return max(map(len, row.cells)) >= 3 and _RULER.fullmatch(text) is not None


def _is_label_row(row: Row, shape: Shape) -> bool:
    """Whether a row could be the header: words over the numbers, and no data."""
    cells = row.cells
    if filled_length(cells) == 1 and shape.filled_width > 1:
        return False
    if not shape.fits(cells):
        return not any(map(is_value, cells))
    has_date = any(is_date(cells[position]) for position in shape.dated)
    return bool(shape.words(cells)) and not shape.numbers(cells) and not has_date


def _is_units_row(row: Row, shape: Shape) -> bool:
    if not shape.fits(row.cells) or any(map(is_value, row.cells)):
        return False
    words = shape.words(row.cells)
    return all(map(is_unit, words)) if words else all(cell in DASHES or not cell for cell in row.cells)


def _choose_header(above: list[Row], labels: list[Row], shape: Shape, doubts: Doubts) -> Heading:
    """Take the lowest row of labels as the header, or the one before if the lowest holds units."""
    header = labels[-1]
    rival = labels[-2] if len(labels) > 1 and _could_replace(labels[-2], header, shape) else None
    if rival and _is_units_row(header, shape):
        header, rival = rival, None
    if rival:
        message = (
            f"this line was read as the header, and line {rival.line} as a title. Pass "
            f"skip_lines={rival.line} to confirm it, or skip_lines=[{header.line}] for the names above. "
            "With header=True, the first row is the header and all others are data."
        )
        doubts.append((header.line, message))
    _doubt_skipped_numbers([row for row in above if row.line < header.line], header.line, shape, doubts)
    below = next((row for row in above if row.line > header.line), None)
    if below and _is_units_row(below, shape):
        message = f"this line was skipped as a row of units. Pass skip_lines=[{below.line}] to confirm it."
        doubts.append((below.line, message))
        return Heading(header, below.line)
    return Heading(header, header.line)


def _could_replace(upper: Row, lower: Row, shape: Shape) -> bool:
    """Whether `upper` is as good a header as `lower`. Group names are not: they leave gaps."""
    return (
        upper.line + 1 == lower.line
        and shape.fits(upper.cells)
        and shape.fits(lower.cells)
        and len(shape.words(upper.cells)) >= len(shape.words(lower.cells))
    )


def _doubt_skipped_numbers(skipped: list[Row], header_line: int, shape: Shape, doubts: Doubts) -> None:
    """Warn if the lines above the header look like data: mostly numbers, or a row under another header."""
    under_labels = False
    for row in skipped:
        numbers, fits = sum(map(is_number, row.cells)), shape.fits(row.cells)
        under_labels = under_labels or (fits and _is_label_row(row, shape))
        is_mostly_numbers = numbers > 1 and 2 * numbers > filled_length(row.cells)
        if is_mostly_numbers or (under_labels and fits and shape.numbers(row.cells)):
            message = (
                f"this line holds numbers, but was skipped because it is above the header on line "
                f"{header_line}. Pass skip_lines={header_line - 1} to confirm it."
            )
            doubts.append((row.line, message))
            return


def _skip_titles(above: list[Row], shape: Shape) -> Heading:
    """With no header, pass over the leading lines of text that cannot be rows of this table."""
    last_line = 0
    for line, cells, _ in above:
        could_be_row = shape.fits(cells) and (filled_length(cells) > 1 or not shape.words(cells))
        if could_be_row or 2 * sum(map(is_value, cells)) >= filled_length(cells):
            break
        last_line = line
    return Heading(None, last_line)


def _commented_header(sample: list[Row], first_data: Row, shape: Shape) -> Row | None:
    """The comment just above the data, if it has one name for each column, as numpy.savetxt writes."""
    earlier = [row for row in sample if row.line < first_data.line and not _is_ruler(row)]
    if not earlier or not earlier[-1].is_comment:
        return None
    cells = earlier[-1].cells
    is_prose = any(cell.endswith((":", "=")) for cell in cells) or (len(cells) == 1 and " " in cells[0])
    return (
        earlier[-1] if shape.is_named_by(cells) and not is_prose and not any(map(is_value, cells)) else None
    )


def _if_usable(header: Row, shape: Shape, doubts: Doubts) -> Row | None:
    if shape.is_named_by(header.cells):
        return header
    message = (
        f"the header has {filled_length(header.cells)} names but the rows have {shape.filled_width} cells, "
        "so the names were dropped. Choose columns by their position in the file, from 0. "
        f"Pass skip_lines={header.line} to confirm it."
    )
    doubts.append((header.line, message))
    return None


def _refuse_doubtful_first_row(rows: list[Row], shape: Shape) -> None:
    """Raise if the first row of a table with no header may be a header or a title after all."""
    line, cells, _ = rows[0]
    if not shape.fits(cells):
        return
    over_dates = [cells[position] for position in shape.dated]
    if any(map(is_date, over_dates)):
        return
    is_padded_title = filled_length(cells) == 1 < shape.filled_width and 0 not in shape.numeric
    words = shape.words(cells) + [cell for cell in over_dates if cell not in shape.missing]
    if words or is_padded_title or _has_numbers_for_names(rows, shape):
        skip = f"skip_lines={line - 1} and " if line > 1 else ""
        cause = f": unlike the cells below it, {excerpt(words[0])} is text" if words else ""
        raise TableError(
            f"{excerpt(' | '.join(cells))} may be a header, a title or data{cause}. Pass {skip}header=True "
            f"for a header, {skip}header=False for data, or skip_lines={line} for a title.",
            line,
        )


def _has_numbers_for_names(rows: list[Row], shape: Shape) -> bool:
    """Whether the first row counts the columns, as pandas does, or labels them with years."""
    if len(rows) < 2:
        return False
    first, second = shape.numbers(rows[0].cells), shape.numbers(rows[1].cells)
    if first and first == [str(count) for count in range(len(first))]:
        has_index_column = not rows[0].cells[0] and all(row.cells[0] for row in rows[1:])
        return has_index_column or (len(first) > 1 and all("." in cell for cell in second))
    are_years = len(first) > 1 and all(map(_YEAR.fullmatch, first))
    return are_years and all(a < b for a, b in pairwise(first)) and not all(map(_YEAR.fullmatch, second))
