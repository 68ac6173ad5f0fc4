"""Binary search for a block of keys at once. For staged code.

All keys of a block halve ranges of the same width, so nothing branches on the data, and the loads of
one round do not wait for each other. Whatever the table holds, no row outside the range is read.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from numr.contract import bool_, int64
from numr.cpu.jit import Pointer, Variable, loop, when
from numr.cpu.jit.emitter import I64, call_symbol
from numr.cpu.jit.values import Value
from numr.cpu.map.loops import load_element, on_vectors
from numr.cpu.map.vocabulary import Vectors
from numr.cpu.search.table import Table
from numr.cpu.simd import LEVEL, any_lane, load, select, splat, store
from numr.scalar.expression import Expression

BLOCK, LANES = 64, 8
#: Up to this many entries, comparing each with every key takes less than gathering a few.
FEW_ENTRIES = LEVEL.vector_bytes // 4 - 1


def bit_length(count: Any) -> Any:
    return 64 - Value(count.type, call_symbol("llvm.ctlz.i64", I64, count.ir, ir.IntType(1)(0)))


class Descent:
    """`keys` is the address of a block, and `places` points to as many int64."""

    def __init__(self, table: Table, before: Expression) -> None:
        self._table, self._before, self._key_dtype = table, on_vectors(before, LANES), before.inputs[1]

    @contextmanager
    def vectors(self, keys: Any) -> Iterator[tuple[Any, Vectors]]:
        """Loop over a block: give each vector's position in it, and its machine parts."""
        with loop(0, BLOCK, LANES) as at:
            yield at, load_element(keys + at * self._key_dtype.itemsize, self._key_dtype, LANES)

    def locate(self, keys: Any, places: Pointer, first: Any, last: Any) -> None:
        """Store the places of keys that are known to belong from `first` to `last`, both included."""
        with when(last - first <= FEW_ENTRIES):
            self._count(keys, places, first, last)
        with when(last - first > FEW_ENTRIES):
            self._halve(keys, places, first, last)

    def all_belong(self, keys: Any, first: Any, last: Any) -> Any:
        """Return whether every key's place is from `first` to `last`."""
        has_below, has_above = first > 0, last < self._table.length
        below = self._table.repeat(0, select(has_below, first - 1, 0), LANES)
        above = self._table.repeat(0, select(has_above, last, 0), LANES)
        too_low, too_high = (Variable(splat(False, bool_, LANES)) for _ in range(2))
        with self.vectors(keys) as (_, key):
            too_low.value |= ~self._before(*below, *key)[0]
            too_high.value |= self._before(*above, *key)[0]
        return ~((has_below & any_lane(too_low.value)) | (has_above & any_lane(too_high.value)))

    def _count(self, keys: Any, places: Pointer, first: Any, last: Any) -> None:
        with self.vectors(keys) as (at, key):
            place = Variable(splat(first, int64, LANES))
            with loop(first, last) as row:
                place.value += select(self._before(*self._table.repeat(0, row, LANES), *key)[0], 1, 0)
            store(places + at, place.value)

    def _halve(self, keys: Any, places: Pointer, first: Any, last: Any) -> None:
        with loop(0, BLOCK, LANES) as at:
            store(places + at, splat(first, int64, LANES))
        candidates = Variable(last - first + 1)
        with loop(0, bit_length(last - first)):
            half = candidates.value >> 1
            candidates.value -= half
            with self.vectors(keys) as (at, key):
                entries = self._table.gather(0, [places[at + lane] + (half - 1) for lane in range(LANES)])
                steps = select(self._before(*entries, *key)[0], half, 0)
                store(places + at, load(places + at, LANES) + steps)
