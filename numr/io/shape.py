"""The usual row of a table: how many cells it has, and which are numbers or dates."""

from collections import Counter
from dataclasses import dataclass

from numr.io.cells import is_date, is_number
from numr.io.options import Options
from numr.io.rows import Row


def filled_length(cells: list[str]) -> int:
    """The number of cells up to the last one that is not empty.

    >>> filled_length(["", "1", "", " "])
    2
    """
    length = len(cells)
    while length and not cells[length - 1].strip():
        length -= 1
    return length


@dataclass(frozen=True)
class Shape:
    """What the first rows of a table have in common."""

    width: int
    # Less than `width` when rows end with a delimiter, which some of them may then lack.
    filled_width: int
    numeric: frozenset[int]
    dated: frozenset[int]
    missing: frozenset[str]

    def fits(self, cells: list[str]) -> bool:
        """Whether a row has the table's length, trailing delimiters aside."""
        return len(cells) >= self.filled_width and filled_length(cells) <= self.width

    def is_named_by(self, cells: list[str]) -> bool:
        """Whether a header has a name, or a place for one, over each column."""
        return len(cells) == self.width or self.filled_width <= filled_length(cells) <= self.width

    def numbers(self, cells: list[str]) -> list[str]:
        """The numbers that a row has in the numeric columns."""
        return [cell for cell in self._numeric_cells(cells) if is_number(cell)]

    def words(self, cells: list[str]) -> list[str]:
        """The words that a row has in the numeric columns."""
        return [
            cell for cell in self._numeric_cells(cells) if cell not in self.missing and not is_number(cell)
        ]

    def texts(self, cells: list[str]) -> list[str]:
        """What a row has in the columns of neither numbers nor dates."""
        return [c for at, c in enumerate(cells) if c and at not in self.numeric and at not in self.dated]

    def lacks_date(self, cells: list[str]) -> bool:
        """Whether a row has something else in place of a date."""
        return any(
            at in self.dated and c not in self.missing and not is_date(c) for at, c in enumerate(cells)
        )

    def is_data(self, cells: list[str]) -> bool:
        """Whether a row has the table's length, and numbers and dates where the others do."""
        return (
            self.fits(cells)
            and bool(self.numbers(cells))
            and not (self.words(cells) or self.lacks_date(cells))
        )

    def _numeric_cells(self, cells: list[str]) -> list[str]:
        return [cell for position, cell in enumerate(cells) if position in self.numeric]


def measure_shape(rows: list[Row], options: Options) -> Shape:
    """Find the shape of the commonest kind of row. The rows' cells are stripped, and none is blank."""
    records = [row.cells for row in rows if any(map(is_number, row.cells))] or [row.cells for row in rows]
    lengths = Counter(map(len, records))
    width = max(lengths, key=lambda length: (lengths[length], length))
    if options.pad_rows:
        width = max(lengths)
        records = [cells + [""] * (width - len(cells)) for cells in records]
    usual = [cells for cells in records if len(cells) == width]
    numeric, dated = set(), set()
    for position, column in enumerate(zip(*usual, strict=True)):
        present = [cell for cell in column if cell not in options.missing]
        if position not in options.text_columns and 2 * sum(map(is_number, present)) >= len(present):
            numeric.add(position)
        elif 2 * sum(map(is_date, present)) >= len(present) > 0:
            dated.add(position)
    filled_width = max(map(filled_length, usual))
    return Shape(width, filled_width, frozenset(numeric), frozenset(dated), options.missing)
