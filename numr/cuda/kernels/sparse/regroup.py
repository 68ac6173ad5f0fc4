"""Gathering a matrix's entries into rows: the kernels before and after a stable sort of their rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from numr.contract import DType, int64, uint64
from numr.core.primitives.sparse import DAMAGED
from numr.cuda.jit import (
    Arguments,
    Number,
    Pointer,
    Status,
    Value,
    Variable,
    bitcast,
    constant,
    convert,
    global_index,
    leave_if,
    select,
    when,
    while_,
    wide,
)


def is_below(index: Value, limit: Number) -> Value:
    """Return `0 <= index < limit`."""
    return bitcast(wide(index), uint64) < bitcast(wide(limit), uint64)


def count_leading(count: Value, holds: Callable[[Value], Value]) -> Value:
    """Return for how many of the first numbers below `count` a condition holds, by bisection."""
    low, high = Variable(constant(int64, 0)), Variable(count)
    with while_(lambda: low.value < high.value):
        middle = low.value + high.value >> 1
        low.value, high.value = select(holds(middle), (middle + 1, high.value), (low.value, middle))
    return low.value


class Lines(NamedTuple):
    """The pattern of a csr or a csc matrix."""

    indices: Pointer
    pointers: Pointer
    number: Value
    capacity: Value

    @classmethod
    def read(cls, given: Arguments, index: DType) -> Lines:
        return cls(given.pointer(index), given.pointer(index), *given.integers(2))

    def check(self, line: Value, status: Status) -> None:
        """Check one pointer, of which there is one more than lines."""
        with when(line <= self.number):
            own = self.pointers[line]
            least = self.pointers.get(line - 1, line > 0)
            status.flag((own < least) | (own > select(line > 0, self.capacity, 0)), DAMAGED)

    def line_of(self, entry: Value) -> Value:
        """An entry after the last pointer is in no line, and gives their number."""
        return count_leading(self.number, lambda line: self.pointers[line + 1] <= entry)


def check_pointers(given: Arguments, index: DType) -> None:
    Lines.read(given, index).check(global_index(), given.status())


def list_columns(given: Arguments, index: DType, key: DType, new_index: DType) -> None:
    """Write the row and the column of each entry of a csc matrix. One to be left out has the row `rows`."""
    lines, status = Lines.read(given, index), given.status()
    (keys, columns), rows, entry = given.pointers((key, new_index)), given.integer(), global_index()
    lines.check(entry, status)
    leave_if(entry >= lines.capacity)
    row, column = wide(lines.indices[entry]), lines.line_of(entry)
    status.flag((column < lines.number) & ~is_below(row, rows), DAMAGED)
    keys[entry] = convert(select((column < lines.number) & is_below(row, rows), row, rows), key)
    columns[entry] = convert(column, new_index)


def list_triplets(given: Arguments, index: DType, key: DType) -> None:
    """As `list_columns`, for a coo matrix, whose columns the product checks."""
    stored, status, keys = given.pointer(index), given.status(), given.pointer(key)
    (count, rows), entry = given.integers(2), global_index()
    leave_if(entry >= count)
    row = wide(stored[entry])
    status.flag(~is_below(row, rows), DAMAGED)
    keys[entry] = convert(select(is_below(row, rows), row, rows), key)


def gather_rows(
    given: Arguments, dtype: DType, index: DType, key: DType, position: DType, new_index: DType
) -> None:
    """Move the entries to where the sort put their keys, and find where each row starts."""
    data, columns, keys, positions = given.pointers((dtype, index, key, position))
    new_data, new_columns, pointers = given.pointers((dtype, new_index, new_index))
    (count, rows), at = given.integers(2), global_index()
    with when(at < count):
        source = wide(positions[at])
        new_data[at], new_columns[at] = data[source], convert(columns[source], new_index)
    with when(at <= rows):
        pointers[at] = convert(count_leading(count, lambda entry: wide(keys[entry]) < at), new_index)
