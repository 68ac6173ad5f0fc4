"""The inner loops of gather and scatter: copies by item size, copies of whole slices, and updates.

A mover checks each position as it uses it, so it stays in bounds whatever another thread writes there.
Each factory returns an entry point that gives its mover's address.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from numr.contract import int64, uint8, uint64
from numr.core.primitives.indexing import BAD_INDEX, FLAGGED
from numr.cpu.index.plan import (
    COLUMNS,
    DENSE_WORDS,
    INDEXED_WORDS,
    LIMIT,
    LINES,
    POSITION_WORDS,
    SCALE,
    SLICE,
    SPAN,
    WORD_OF_SIZE,
)
from numr.cpu.jit import Entry, Variable, loop, when
from numr.cpu.jit.emitter import I64, builder, call_symbol
from numr.cpu.map.loops import lanes_per_register, load_element, native_function, on_vectors, store_element
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    LEVEL,
    any_lane,
    cast,
    load,
    pointer_at,
    prefetch,
    select,
    shuffle,
    store,
)
from numr.scalar.expression import Expression, machine_parts

#: Takes an address in `x`, and the dense one that goes with it.
_Visit: TypeAlias = Callable[..., None]
#: A visit of several elements of a slice, its lanes, and the dense step that it needs.
_Vectors: TypeAlias = tuple[_Visit, int, int]

_UNROLL = 4
#: An update of more steps than this gains nothing from unrolling.
_SHORT_UPDATE = 16
#: How many positions ahead memory is asked for: among single elements, and among slices.
_ELEMENTS_AHEAD, _SLICES_AHEAD = 32, 8
#: Positions that span fewer bytes than this are in the level 2 cache, where prefetching only costs.
_NEAR_BYTES = 1 << 20
#: From this many bytes the C library's copy is quicker, as it need not read the lines that it replaces.
_LONG_SLICE = 2048


def copier(size: int, into_indexed: bool) -> Entry:
    """Copy items of `size` bytes. A slice may have any strides, or repeat one value."""
    word = WORD_OF_SIZE[size]
    parts, lanes = size // word.itemsize, LEVEL.vector_bytes // size

    def copy(indexed: Any, dense: Any) -> None:
        source, target = (dense, indexed) if into_indexed else (indexed, dense)
        store(pointer_at(target, word), load(pointer_at(source, word), parts))

    def fill(indexed: Any, dense: Any) -> None:
        item = load(pointer_at(dense, word), parts)
        store(pointer_at(indexed, word), shuffle(item, item, [*range(parts)] * lanes))

    def mover(address: Any) -> None:
        _Tile(address).run(copy, size, _UNROLL, into_indexed, (fill, lanes, 0) if into_indexed else None)

    return Entry(lambda: native_function(mover, 1))


def slice_copier(into_indexed: bool) -> Entry:
    """Copy contiguous slices of at least two bytes, whatever their items. `SLICE` counts bytes."""

    def mover(address: Any) -> None:
        tile = _Tile(address)
        length = tile.length

        def copy(indexed: Any, dense: Any, width: int) -> None:
            source, target = (
                pointer_at(x, uint8) for x in ((dense, indexed) if into_indexed else (indexed, dense))
            )
            if width > CACHE_LINE_BYTES:
                call_symbol("memcpy", I64, *(x.ir for x in (target, source, length)))
                return
            if width == CACHE_LINE_BYTES:
                with loop(0, length - width, width) as at:
                    store(target + at, load(source + at, width))
            else:
                store(target, load(source, width))
            store(target + (length - width), load(source + (length - width), width))

        # Two moves that overlap copy any length up to twice their width.
        widths = [2, 4, 8, 16, 32, CACHE_LINE_BYTES, _LONG_SLICE]
        for width, end in zip(widths, [*widths[1:], 1 << 62], strict=True):
            with when((length >= width) & (length < end)):
                tile.each_position(partial(copy, width=width), tile.steps, 1, _SLICES_AHEAD, length)

    return Entry(lambda: native_function(mover, 1))


def updater(update: Expression) -> Entry:
    """Join values to the elements of `x`, and return whether the update raised its flag."""
    *state, value = update.inputs
    word, lanes = state[0], lanes_per_register(update)

    def mover(address: Any) -> Any:
        flag = Variable(False)

        def join(indexed: Any, dense: Any, lanes: int = 1) -> None:
            places = [indexed + at * word.itemsize for at in range(len(state))]
            old = [part for place in places for part in load_element(place, word, lanes)]
            results = iter(on_vectors(update, lanes)(*old, *load_element(dense, value, lanes)))
            for place in places:
                store_element(place, word, [next(results) for _ in machine_parts(word)])
            flag.value |= any_lane(next(results))

        vectors = (partial(join, lanes=lanes), lanes, value.itemsize) if len(state) == 1 else None
        unroll = _UNROLL if len(update.body.all_steps()) <= _SHORT_UPDATE and len(state) == 1 else 1
        _Tile(address).run(join, len(state) * word.itemsize, unroll, True, vectors)
        return select(flag.value, FLAGGED, 0)

    return Entry(lambda: native_function(mover, 1))


class _Tile:
    """Writes the loops over a tile. Each operand is an address and its three steps."""

    def __init__(self, address: Any) -> None:
        words = pointer_at(address, int64)
        self.lines, self.columns, self.length = words[LINES], words[COLUMNS], words[SLICE]
        self.limit, self.span = words[LIMIT], words[SPAN]
        starts = INDEXED_WORDS, DENSE_WORDS, POSITION_WORDS
        self.operands = [[words[start + at] for at in range(4)] for start in starts]
        #: The bytes for a position, and for a column of each operand.
        self.steps = [words[SCALE], *(operand[2] for operand in self.operands)]

    def run(self, visit: _Visit, size: int, unroll: int, writes: bool, vectors: _Vectors | None) -> None:
        """Visit each element of `size` bytes. Loads run ahead by themselves, but stores need prefetching."""
        scale, indexed_step, dense_step, position_step = self.steps
        is_plain = (scale == size) & (indexed_step == 0) & (position_step == 8) & (unroll > 1)
        is_far = (self.span > _NEAR_BYTES) & (writes and unroll > 1)
        with when(self.length == 1):
            if unroll > 1:
                with when(is_plain & ~is_far):
                    self.each_position(visit, [size, 0, dense_step, 8], unroll, 0)
            if writes and unroll > 1:
                with when(is_far):
                    self.each_position(visit, self.steps, unroll, _ELEMENTS_AHEAD)
            with when(~is_plain & ~is_far):
                self.each_position(visit, self.steps, unroll, 0)
        with when(self.length > 1):
            self.each_position(partial(self._along_slice, visit, size, vectors), self.steps, 1, _SLICES_AHEAD)

    def _along_slice(
        self, visit: _Visit, size: int, vectors: _Vectors | None, indexed: Any, dense: Any
    ) -> None:
        indexed_step, dense_step, whole = self.operands[0][3], self.operands[1][3], 0
        if vectors:
            visit_several, lanes, step = vectors
            whole = select((indexed_step == size) & (dense_step == step), self.length & -lanes, 0)
            with loop(0, whole, lanes) as at:
                visit_several(indexed + at * size, dense + at * step)
        with loop(whole, self.length) as at:
            visit(indexed + at * indexed_step, dense + at * dense_step)

    def each_position(
        self, visit: _Visit, steps: list[Any], unroll: int, ahead: int, length: Any = None
    ) -> None:
        """Prefetch `ahead` positions on, if that is not 0: the first byte there, and the last of `length`."""
        scale, indexed_step, dense_step, position_step = steps
        with loop(0, self.lines) as line:
            indexed, dense, positions = (operand[0] + line * operand[1] for operand in self.operands)

            def position_at(column: Any) -> Any:
                return pointer_at(positions + column * position_step, int64)[0]

            def run(columns: list[Any], later: list[Any]) -> None:
                # All positions are read first, so that none waits for the address of a store.
                found = [self._inside(position_at(column)) for column in columns]
                for column in later:
                    wanted = pointer_at(indexed + column * indexed_step + position_at(column) * scale, uint8)
                    for offset in (0,) if length is None else (0, length - 1):
                        prefetch(wanted + offset)
                for column, position in zip(columns, found, strict=True):
                    visit(indexed + column * indexed_step + position * scale, dense + column * dense_step)

            unrolled = 0
            if unroll > 1:
                unrolled = select(self.columns > ahead, (self.columns - ahead) & -unroll, 0)
                with loop(0, unrolled, unroll) as first:
                    columns = [first + offset for offset in range(unroll)]
                    run(columns, [column + ahead for column in columns] if ahead else [])
            with loop(unrolled, self.columns) as column:
                later = select(column + ahead < self.columns, column + ahead, column)
                run([column], [later] if ahead and unroll == 1 else [])

    def _inside(self, given: Any) -> Any:
        """Return a position counted from the start, or leave the mover if it is out of range."""
        position, limit = Variable(given), cast(self.limit, uint64)
        with when(cast(given, uint64) >= limit, likely=False):
            position.value += self.limit
            with when(cast(position.value, uint64) >= limit, likely=False):
                builder().ret(I64(BAD_INDEX))
        return position.value
