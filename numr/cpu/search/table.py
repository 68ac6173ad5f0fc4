"""The table of a search and its columns, as a loop reads them. For staged code."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numr.contract import DType, bool_, int64, uint8, uint64
from numr.cpu.jit import Pointer, Tensor, when
from numr.cpu.map.vocabulary import Vectors
from numr.cpu.simd import address_of, cast, from_lanes, pointer_at, select, splat, stack_array
from numr.scalar.expression import machine_parts

#: The words of a description. An address and a stride follow for each column, and last for the order.
LENGTH, STATUS, _COLUMNS = range(3)


def describe_table(columns: Sequence[Tensor], ndims: Sequence[int]) -> Pointer:
    """Return a description on the stack, which is how the loop gets to know the table."""
    words = stack_array(int64, _COLUMNS + 2 * len(columns))
    words[LENGTH], words[STATUS] = columns[0].shape[0], 0
    for at, (column, ndim) in enumerate(zip(columns, ndims, strict=True)):
        words[_COLUMNS + 2 * at] = address_of(column.data)
        words[_COLUMNS + 2 * at + 1] = column.strides[0] if ndim else 0
    return words


class Table:
    """Column 0 is the one that is searched."""

    def __init__(self, words: Pointer, dtypes: Sequence[DType], indirect: bool) -> None:
        self._words, self._dtypes, self._indirect = words, dtypes, indirect
        self.length = words[LENGTH]
        pairs = range(_COLUMNS, _COLUMNS + 2 * (len(dtypes) + indirect), 2)
        self._layouts = [(words[at], words[at + 1]) for at in pairs]

    def gather(self, column: int, rows: Sequence[Any]) -> Vectors:
        """Return the machine parts of those rows' entries.

        Separate loads keep up with the gather instructions, and are far ahead where those are microcoded.
        """
        addresses = [self._address(column, row) for row in rows]
        return self._parts(
            column, lambda kind, part: from_lanes([pointer_at(x, kind)[part] for x in addresses])
        )

    def repeat(self, column: int, row: Any, lanes: int) -> Vectors:
        """Return the machine parts of one entry, in every lane. Without a row, the column is 0-d."""
        address = self._layouts[column][0] if row is None else self._address(column, row)
        return self._parts(column, lambda kind, part: splat(pointer_at(address, kind)[part], kind, lanes))

    def _parts(self, column: int, read: Any) -> Vectors:
        if self._dtypes[column] is bool_:
            return [read(uint8, 0) != 0]
        return [read(kind, part) for part, kind in enumerate(machine_parts(self._dtypes[column]))]

    def _address(self, column: int, row: Any) -> Any:
        if self._indirect:
            start, stride = self._layouts[-1]
            row = pointer_at(start + row * stride, int64)[0]
            is_outside = cast(row, uint64) >= cast(self.length, uint64)
            with when(is_outside, likely=False):
                self._words[STATUS] = 1
            row = select(is_outside, 0, row)
        start, stride = self._layouts[column]
        return start + row * stride
