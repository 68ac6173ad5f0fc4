"""Whether one row near the top of a table holds names, units or data."""

import re

from numr.io.cells import (
    DASHES,
    NUMBER_WITH,
    is_date,
    is_decorated_number,
    is_evenly_spaced,
    is_failed_reading,
    is_number,
    is_ordered,
    is_unit,
    is_value,
    to_float,
)
from numr.io.rows import Row
from numr.io.shape import Shape, filled_length

_YEAR = re.compile(r"(?:18|19|20|21)\d\d")
_DIGITS = re.compile(r"\d++")
# "10m" and "2theta" are common names.
_NUMBERED_NAME = re.compile(r"\d++ ?[^\W\d]++")
_BOUND = re.compile(r"[<>≤≥][^<>]*+")
_HEADS_UNITS = re.compile(r"units?:?|utc|.*(?:yy|hh).*", re.IGNORECASE)


def is_label_row(row: Row, shape: Shape) -> bool:
    """Whether a row could be the header: words over the numbers, and no data."""
    cells = row.cells
    if filled_length(cells) == 1 and shape.filled_width > 1:
        return False
    if not shape.fits(cells):
        return not any(map(is_value, cells))
    if shape.numbers(cells) or any(is_date(cells[position]) for position in shape.dated):
        return False
    words = shape.words(cells)
    return any(map(_is_name, words)) or (bool(words) and shape.lacks_date(cells))


def _is_name(word: str) -> bool:
    return bool(_NUMBERED_NAME.fullmatch(word)) or not (is_decorated_number(word) or _BOUND.fullmatch(word))


def is_units_row(row: Row, shape: Shape) -> bool:
    """Whether a row holds only units or dashes. "month mm" does not: it names its first column."""
    if not shape.fits(row.cells) or any(map(is_value, row.cells)):
        return False
    return all(not c or c in DASHES or is_unit(c) or _HEADS_UNITS.fullmatch(c) for c in row.cells)


def resembles_data(row: Row, data: list[Row], shape: Shape) -> bool:
    """Whether a row of words is one whose readings failed: by those words, or by a label like those below."""
    if not shape.fits(row.cells) or shape.lacks_date(row.cells):
        return False
    known = {_DIGITS.sub("0", text) for other in data for text in shape.texts(other.cells)}
    has_known_label = any(_DIGITS.sub("0", text) in known for text in shape.texts(row.cells))
    return has_known_label or all(map(is_failed_reading, shape.words(row.cells)))


def has_corner_label(rows: list[Row], shape: Shape) -> bool:
    """Whether the first row begins with a word, or with a blank over a full column."""
    corner = rows[0].cells[0]
    if not corner:
        return all(row.cells[0] for row in rows[1:]) or any(shape.texts(rows[0].cells))
    return corner not in shape.missing and not is_value(corner)


def has_numbers_for_names(rows: list[Row], shape: Shape) -> bool:
    """Whether the numbers of the first row run like years or wavelengths, and unlike the rows below."""
    first = shape.numbers(rows[0].cells)
    named = {at for at, cell in enumerate(rows[0].cells) if at in shape.numeric and is_number(cell)}
    below = [cell for row in rows[1:20] for at, cell in enumerate(row.cells) if at in named]
    below = [cell for cell in below if is_number(cell)]
    names, values = list(map(_magnitude, first)), list(map(_magnitude, below))
    if not values or not is_ordered(names):
        return False
    is_labelled, are_several = has_corner_label(rows, shape), len(first) > 1
    over_fractions = all(map(str.isdecimal, first)) and not any(c.lstrip("-").isdecimal() for c in below)
    if not are_several and shape.words(rows[0].cells):
        # "Report 2024" over two columns of numbers is as likely a title.
        return False
    if all(map(_YEAR.fullmatch, first)):
        return (is_labelled or are_several) and 2 * sum(bool(_YEAR.fullmatch(c)) for c in below) < len(below)
    if first == [str(count) for count in range(len(first))]:
        # pandas numbers the columns that have no names.
        return (is_labelled and not rows[0].cells[0]) or (are_several and over_fractions)
    are_far_larger = min(names) > 10 * max(map(abs, values))
    is_only_axis = is_evenly_spaced(names) and not is_evenly_spaced(values[: len(names)])
    return is_labelled and (is_only_axis or are_several + over_fractions + are_far_larger >= 2)


def _magnitude(number: str) -> float:
    """The value of a number, near enough while the decimal mark is still unknown."""
    return to_float(number, "." if NUMBER_WITH["."].fullmatch(number) else ",")
