"""Telling titles, the header and units from the first row of data."""

import re
from dataclasses import dataclass

from numr.io.cells import is_date, is_number, is_value
from numr.io.errors import Doubts, TableError, excerpt
from numr.io.labels import has_corner_label, has_numbers_for_names, is_label_row, is_units_row, resembles_data
from numr.io.rows import WHITESPACE, Row
from numr.io.shape import Shape, filled_length

_RULER = re.compile(r"[-=_+:|*]*+")
# More lines than this that look like data are data, though a row of words follows them.
_MOST_SETTINGS = 10


@dataclass(frozen=True)
class Heading:
    """The header, if there is a usable one, and the last line that is not data (0 for none)."""

    header: Row | None
    last_line: int


def find_heading(
    sample: list[Row], shape: Shape, delimiter: str, has_header: bool | None, doubts: Doubts
) -> Heading:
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
    data = [row for row in rows[first_clean:] if shape.is_data(row.cells)]
    labels = [row for row in above if is_label_row(row, shape)]
    labels[1:] = [row for row in labels[1:] if not resembles_data(row, data, shape)]
    if labels:
        header = _choose_header(labels, shape, delimiter, doubts)
        _doubt_skipped_numbers([row for row in above if row.line < header.line], header, data, shape, doubts)
        heading = Heading(header, _skip_units(header, above, labels, shape, doubts))
    else:
        heading = _skip_titles(above, shape)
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
    if header_of_numbers := _header_of_numbers(rows[first_data:], shape, doubts):
        return Heading(header_of_numbers, header_of_numbers.line)
    if heading.header:
        return Heading(_if_usable(heading.header, shape, doubts), last_line)
    _refuse_doubtful_first_row(rows[first_data:], shape)
    return Heading(None, last_line)


def _first_clean_row(rows: list[Row], shape: Shape) -> int:
    """The index of the first row that can only be data. The heading ends somewhere above it."""
    settings_end = _end_of_settings(rows, shape)
    for index, (_, cells, _) in enumerate(rows):
        is_setting = index < settings_end and filled_length(cells) == 2 and not is_value(cells[0])
        if shape.is_data(cells) and not is_setting:
            return index
    return min(len(rows), 1 + max((i for i, row in enumerate(rows) if shape.numbers(row.cells)), default=0))


def _end_of_settings(rows: list[Row], shape: Shape) -> int:
    """The index of the first full row of labels, above which "Station,1234" is a setting. 0 for none."""
    for index, row in enumerate(rows):
        if not is_label_row(row, shape):
            continue
        if filled_length(row.cells) > 2 and shape.filled_width > 2:
            return index
        if shape.filled_width == 2 and shape.fits(row.cells):
            data = [other for other in rows if shape.is_data(other.cells)]
            is_near_top = index <= _MOST_SETTINGS and 2 * index < len(rows)
            return index if is_near_top and not resembles_data(row, data, shape) else 0
    return 0


def _is_ruler(row: Row) -> bool:
    text = "".join(row.cells)
    return max(map(len, row.cells)) >= 3 and _RULER.fullmatch(text) is not None


def _choose_header(labels: list[Row], shape: Shape, delimiter: str, doubts: Doubts) -> Row:
    """Take the highest of the last run of label rows that has the most different names."""
    run = [labels[-1]]
    for row in reversed(labels[:-1]):
        if row.line + 1 == run[0].line and shape.fits(row.cells) and shape.fits(run[0].cells):
            run.insert(0, row)
    run[1:] = [row for row in run[1:] if not is_units_row(row, shape)]
    # A title may well have a word for each column, and a setting has two cells.
    may_be_titled = delimiter == WHITESPACE or shape.filled_width <= 2
    header = max(reversed(run) if may_be_titled else run, key=_count_names)
    rival = next((row for row in reversed(labels) if row.line < header.line), None)
    if (
        not rival
        or not shape.fits(rival.cells)
        or len(shape.words(rival.cells)) < len(shape.words(header.cells))
    ):
        return header
    if rival in run or (shape.texts(header.cells) and not shape.lacks_date(header.cells)):
        message = (
            f"this line was read as the header, and line {rival.line} as a title. Pass "
            f"skip_lines={rival.line} to confirm it, or skip_lines=[{header.line}] for the names above. "
            "With header=True, the first row is the header and all others are data."
        )
        doubts.append((header.line, message))
    return header


def _count_names(row: Row) -> int:
    return len(set(row.cells) - {""})


def _skip_units(header: Row, above: list[Row], labels: list[Row], shape: Shape, doubts: Doubts) -> int:
    """Pass over the rows below the header that describe the columns. Return the heading's last line."""
    lines = []
    for row in (row for row in above if row.line > header.line):
        cannot_be_data = row in labels and (shape.lacks_date(row.cells) or not shape.texts(row.cells))
        if not cannot_be_data and not is_units_row(row, shape):
            break
        lines.append(row.line)
    if lines:
        message = (
            f"the names were taken from line {header.line}, and the text below it was skipped as units. "
            f"Pass skip_lines={lines} to confirm it."
        )
        doubts.append((lines[0], message))
    return max([header.line, *lines])


def _doubt_skipped_numbers(
    skipped: list[Row], header: Row, data: list[Row], shape: Shape, doubts: Doubts
) -> None:
    """Warn if a line above the header looks like data: mostly numbers, or a row like those below."""
    has_integers = any(cell.isdecimal() for row in data for cell in shape.numbers(row.cells))
    under_labels = False
    for row in skipped:
        cells = row.cells
        numbers, fits = sum(map(is_number, cells)), shape.fits(cells) and not shape.lacks_date(cells)
        under_labels = under_labels or (fits and is_label_row(row, shape))
        is_mostly_numbers = numbers > 1 and 2 * numbers > filled_length(cells)
        # An integer over fractions is a year or an identifier.
        is_like_data = (
            shape.filled_width == 2 and shape.is_data(cells) and (has_integers or not cells[1].isdecimal())
        )
        if is_mostly_numbers or is_like_data or (under_labels and fits and shape.numbers(cells)):
            message = (
                f"this line holds numbers, but was skipped because it is above the header on line "
                f"{header.line}. Pass skip_lines={header.line - 1} to confirm it."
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


def _header_of_numbers(rows: list[Row], shape: Shape, doubts: Doubts) -> Row | None:
    """The first row, if it is a label and then numbers that name the columns, as in "country,2019,2020"."""
    line, cells, _ = rows[0]
    if not (
        shape.is_named_by(cells) and has_corner_label(rows, shape) and has_numbers_for_names(rows, shape)
    ):
        return None
    skip = f"skip_lines={line - 1} and " if line > 1 else ""
    message = (
        f"{excerpt(' | '.join(cells))} was read as the header, because its numbers are unlike those below. "
        f"Pass {skip}header=True to confirm it, or {skip}header=False if it is data."
    )
    doubts.append((line, message))
    return rows[0]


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
    if words or is_padded_title or has_numbers_for_names(rows, shape):
        skip = f"skip_lines={line - 1} and " if line > 1 else ""
        cause = f": unlike the cells below it, {excerpt(words[0])} is text" if words else ""
        raise TableError(
            f"{excerpt(' | '.join(cells))} may be a header, a title or data{cause}. Pass {skip}header=True "
            f"for a header, {skip}header=False for data, or skip_lines={line} for a title.",
            line,
        )
