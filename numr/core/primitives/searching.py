"""The primitives that search sorted values."""

from __future__ import annotations

from typing import Protocol

from numr.core.launch import Launch, Specs
from numr.scalar.expression import Expression


class SearchingPrimitives(Protocol):
    """Part of `Backend`."""

    def search(
        self, before: Expression, finish: Expression, indirect: bool, inputs: Specs, outputs: Specs
    ) -> Launch:
        """`keys, table, *columns -> results`: find each key's place in a table, and compute from it.

        The table is 1-d and not empty. The place is the count of its leading entries for which
        `before(entry, key)` holds; if it holds for later ones too, it is anything from 0 to the length.
        A result is `finish(key, place, *neighbours)`, with an int64 place. The neighbours are the entries
        at `place - 1` and at `place`, both clamped into range, of the table and then of each column.
        A column is as long as the table, or is 0-d and gives only its one value.

        If `indirect`, a last int64 input holds the position of each entry. The status is 1 if one that
        was read is out of range.
        """
