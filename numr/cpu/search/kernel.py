"""The entry point of a search. The driver of maps cuts the keys into tiles, and shares them among threads.

Each block's first key is placed beforehand, as a pilot. If all the keys of a block turn out to lie between
its pilot and the next, as sorted keys do, only that stretch of the table is searched.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from numr.contract import DType, int64, uint8
from numr.cpu.jit import Entry, Pointer, Tensor, Variable, loop, when
from numr.cpu.map.driver import run_map
from numr.cpu.map.loops import describe, native_function, on_vectors, store_element, work_per_element
from numr.cpu.map.tiles import ADDRESS, COLUMN_STEP, CURSOR_WORDS, ROW_STEP
from numr.cpu.map.vocabulary import Vectors
from numr.cpu.search.descent import BLOCK, LANES, Descent, bit_length
from numr.cpu.search.table import STATUS, Table, describe_table
from numr.cpu.simd import address_of, load, pointer_at, select, stack_array, store
from numr.scalar.expression import Expression

#: The dtype and the ndim of the table, and of each further column.
Columns: TypeAlias = Sequence[tuple[DType, int]]

#: One block of pilots serves this many keys, since the last pilot only closes a range.
_STRETCH = (BLOCK - 1) * BLOCK
#: Checking a block against its pilots takes about as long as searching so many entries.
_TINY_TABLE = 4
#: The time of one round for one key, as the bytes that could be copied in it.
_WORK_PER_ROUND = 12
_DESCRIPTION, _KEYS, _RESULTS = range(3)


def search_entry(before: Expression, finish: Expression, columns: Columns, indirect: bool) -> Entry:
    """Return the entry point that takes the keys, the columns, any order of their rows, and the results."""
    key_dtype, (result_dtype,) = before.inputs[1], finish.outputs
    dtypes, ndims = zip(*columns, *[(int64, 1)] * indirect, strict=True)

    def search_loop(cursors: Any, rows: Any, count: Any) -> None:
        words = pointer_at(cursors, int64)
        description = pointer_at(words[CURSOR_WORDS * _DESCRIPTION + ADDRESS], int64)[0]
        table = Table(pointer_at(description, int64), dtypes[: len(columns)], indirect)
        searcher = _Searcher(table, before, finish, columns)
        with loop(0, rows) as row, loop(0, count, _STRETCH) as first:
            keys, results = (_Blocks(words + CURSOR_WORDS * x, row, first) for x in (_KEYS, _RESULTS))
            searcher.run(keys, results, (_least(count - first, _STRETCH) + BLOCK - 1) // BLOCK)

    def enter(keys: Tensor, *others: Tensor) -> Any:
        description = describe_table(others[:-1], ndims)
        # A loop sees only its operands, so the description's address travels as one with no axes.
        carrier = stack_array(int64, 1)
        carrier[0] = address_of(description)
        tensors = Tensor(carrier, 0, carrier, carrier), keys, others[-1]
        work = _WORK_PER_ROUND * bit_length(others[0].shape[0]) + work_per_element(finish)
        operands = describe(tensors, (int64, key_dtype, result_dtype), _RESULTS)
        run_map(native_function(search_loop, 3), BLOCK, work, False, operands)
        return description[STATUS]

    return Entry(enter, key_dtype, *dtypes, result_dtype)


class _Blocks:
    """`blocks[i]` is the address of a block of one operand."""

    def __init__(self, cursor: Pointer, row: Any, first: Any) -> None:
        self._step = cursor[COLUMN_STEP]
        self._start = cursor[ADDRESS] + row * cursor[ROW_STEP] + first * self._step

    def __getitem__(self, block: Any) -> Any:
        return self._start + block * BLOCK * self._step


class _Searcher:
    def __init__(self, table: Table, before: Expression, finish: Expression, columns: Columns) -> None:
        self._table, self._descent = table, Descent(table, before)
        self._finish, self._columns, self._key_size = finish, columns, before.inputs[1].itemsize
        self._pilots = stack_array(uint8, BLOCK * self._key_size)
        self._bounds, self._places = stack_array(int64, BLOCK), stack_array(int64, BLOCK)

    def run(self, keys: _Blocks, results: _Blocks, blocks: Any) -> None:
        """Search some blocks. The pilots go first, as block -1, so that the descent is written only once."""
        length = self._table.length
        has_pilots = (blocks > 2) & (length > _TINY_TABLE)
        with when(has_pilots):
            self._copy_pilots(keys, blocks)
        with loop(select(has_pilots, -1, 0), blocks) as block:
            first, last = Variable(0), Variable(length)
            with when(has_pilots & (block >= 0)):
                ends = self._bounds[block], self._bounds[block + 1]
                low, high = _least(*ends), ends[0] + ends[1] - _least(*ends)
                with when(self._descent.all_belong(keys[block], low, high)):
                    first.value, last.value = low, high
            searched = select(block < 0, address_of(self._pilots), keys[block])
            places = select(block < 0, address_of(self._bounds), address_of(self._places))
            self._descent.locate(searched, pointer_at(places, int64), first.value, last.value)
            with when(block >= 0):
                self._store_results(keys[block], results[block], first.value, last.value)

    def _copy_pilots(self, keys: _Blocks, blocks: Any) -> None:
        size = self._key_size
        with loop(0, BLOCK) as block:
            key = select(block < blocks, keys[block], keys[blocks - 1] + (BLOCK - 1) * size)
            store(self._pilots + block * size, load(pointer_at(key, uint8), size))

    def _store_results(self, keys: Any, results: Any, first: Any, last: Any) -> None:
        table = self._table
        # Keys that are denser than the table mostly share a place, and so all that follows from it alone.
        with when(first == last):
            shared = self._neighbours([first], lambda column, rows: table.repeat(column, rows[0], LANES))
            self._finish_block(keys, results, lambda _: shared)
        with when(first != last):
            self._finish_block(
                keys,
                results,
                lambda places: self._neighbours([places[x] for x in range(LANES)], table.gather),
            )

    def _finish_block(self, keys: Any, results: Any, neighbours: Callable[[Pointer], Vectors]) -> None:
        (dtype,), finish = self._finish.outputs, on_vectors(self._finish, LANES)
        with self._descent.vectors(keys) as (at, key):
            parts = finish(*key, load(self._places + at, LANES), *neighbours(self._places + at))
            store_element(results + at * dtype.itemsize, dtype, parts)

    def _neighbours(self, places: Sequence[Any], read: Callable[[int, Sequence[Any]], Vectors]) -> Vectors:
        """Return the entries on both sides of each place. LLVM drops the loads that `finish` does not use."""
        below = [place - select(place > 0, 1, 0) for place in places]
        above = [_least(place, self._table.length - 1) for place in places]
        parts: list[Any] = []
        for at, (_, ndim) in enumerate(self._columns):
            parts += [*read(at, below), *read(at, above)] if ndim else self._table.repeat(at, None, LANES)
        return parts


def _least(a: Any, b: Any) -> Any:
    return select(a < b, a, b)
