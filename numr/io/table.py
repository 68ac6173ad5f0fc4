"""The result of `read_table`, and looking up its columns."""

import operator
import unicodedata
from typing import SupportsIndex

from numr.core.array import Array

_MOST_LISTED = 20


class Table:
    """The numeric columns of a text table. `table[name]` or `table[position_in_file]` gives one of them.

    >>> from numr.ops import asarray
    >>> table = Table(asarray([[2.5], [0.0]]), positions=(1,), header=("city", "rain"), width=2)
    >>> table.names, table["rain"].shape
    (('rain',), (2,))
    """

    # Without this, Python would iterate by position and stop or fail at the first text column.
    __iter__ = None

    def __init__(
        self, values: Array, *, positions: tuple[int, ...], header: tuple[str, ...] | None, width: int
    ) -> None:
        self._values = values
        self._index_of = {position: index for index, position in enumerate(positions)}
        self._header = header
        self._width = width
        self._positions_of: dict[str, list[int]] = {}
        for position, name in enumerate(header or ()):
            self._positions_of.setdefault(_composed(name), []).append(position)

    @property
    def values(self) -> Array:
        """The numbers, as a float64 array of rows by numeric columns."""
        return self._values

    @property
    def names(self) -> tuple[str, ...] | None:
        """The name of each numeric column, or None when the file has no usable header."""
        header = self._header
        return None if header is None else tuple(header[position] for position in self._index_of)

    @property
    def positions(self) -> tuple[int, ...]:
        """The position in the file of each numeric column, from 0."""
        return tuple(self._index_of)

    def __getitem__(self, column: str | SupportsIndex) -> Array:
        """One column, as a 1-d view of `values`."""
        position = self._find_name(column) if isinstance(column, str) else self._check_position(column)
        if position not in self._index_of:
            raise KeyError(f"column {self._describe(position)} holds text, or nothing. {self._choices()}")
        return self._values[:, self._index_of[position]]

    def __contains__(self, column: object) -> bool:
        """Whether a numeric column has this name or position."""
        positions = self._positions_of.get(_composed(column), []) if isinstance(column, str) else [column]
        return any(position in self._index_of for position in positions)

    def __repr__(self) -> str:
        return f"<Table of {self._values.shape[0]} rows, with numeric columns {self._listing()}>"

    def _find_name(self, name: str) -> int:
        if self._header is None:
            raise KeyError(f"there is no column {name!r}: the file has no usable header. {self._choices()}")
        positions = self._positions_of.get(_composed(name), [])
        if not positions:
            raise KeyError(f"there is no column {name!r}. {self._choices()}")
        if len(positions) > 1:
            raise KeyError(f"columns {positions} are all named {name!r}. Choose one by its position.")
        return positions[0]

    def _check_position(self, column: SupportsIndex) -> int:
        if isinstance(column, bool) or not isinstance(column, SupportsIndex):
            raise TypeError(
                f"a column is chosen by its name or its position in the file, not by {column!r}. "
                "Index table.values to choose rows or several columns."
            )
        position = operator.index(column)
        if not 0 <= position < self._width:
            last = self._width - 1
            raise IndexError(f"there is no column {position}: the file has 0 to {last}. {self._choices()}")
        return position

    def _describe(self, position: int) -> str:
        return f"{position} ({self._header[position]!r})" if self._header else str(position)

    def _listing(self) -> str:
        listed = ", ".join(map(self._describe, self.positions[:_MOST_LISTED]))
        unlisted = len(self._index_of) - _MOST_LISTED
        return f"{listed} and {unlisted} more" if unlisted > 0 else listed

    def _choices(self) -> str:
        return f"The numeric columns are {self._listing()}."


def _composed(name: str) -> str:
    # macOS may store "é" as two characters, while a keyboard types one.
    return unicodedata.normalize("NFC", name)
