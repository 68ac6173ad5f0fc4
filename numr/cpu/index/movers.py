"""The inner loops of gather and scatter: one for each item size and direction, and one for each update.

A mover checks each position as it uses it, so it stays in bounds whatever another thread writes there.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numr.contract import int64, uint8, uint16, uint32, uint64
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
)
from numr.cpu.jit import Entry, Variable, loop, when
from numr.cpu.jit.emitter import I64, builder
from numr.cpu.map.loops import lanes_per_register, load_element, native_function, on_vectors, store_element
from numr.cpu.simd import LEVEL, any_lane, cast, load, pointer_at, select, shuffle, store
from numr.scalar.expression import Expression, machine_parts

_UNROLL = 4
_WORDS = {1: uint8, 2: uint16, 4: uint32, 8: uint64, 16: uint64}


@dataclass(frozen=True)
class _Move:
    #: `(address in x, dense address, lanes, whether the dense element repeats)`: return a flag or None.
    act: Callable[[Any, Any, int, bool], Any]
    #: The bytes of an element of `x`, and of a dense one.
    sizes: tuple[int, int]
    #: The vector widths that a contiguous slice is cut into, widest first.
    widths: tuple[int, ...]
    unroll: int = 1


def copier(size: int, into_indexed: bool) -> Entry:
    """Return an entry point that gives the address of the mover that copies items of `size` bytes."""
    word = _WORDS[size]
    parts = size // word.itemsize

    def copy(indexed: Any, dense: Any, lanes: int, repeats: bool) -> None:
        source, target = (dense, indexed) if into_indexed else (indexed, dense)
        items = load(pointer_at(source, word), parts if repeats else parts * lanes)
        store(pointer_at(target, word), shuffle(items, items, [*range(parts)] * lanes) if repeats else items)

    widths = sorted({LEVEL.vector_bytes // size, 16 // size} - {1}, reverse=True)
    return _address_entry(_Move(copy, (size, size), tuple(widths), _UNROLL), into_indexed)


def updater(update: Expression) -> Entry:
    """As `copier`, for the mover that joins values to the elements of `x`."""
    *state, value = update.inputs
    word = state[0]

    def join(indexed: Any, dense: Any, lanes: int, repeats: bool) -> Any:
        places = [indexed + at * word.itemsize for at in range(len(state))]
        old = [part for place in places for part in load_element(place, word, lanes)]
        values = load_element(dense, value, 1 if repeats else lanes)
        values = [shuffle(x, x, [0] * lanes) for x in values] if repeats else values
        results = iter(on_vectors(update, lanes)(*old, *values))
        for place in places:
            store_element(place, word, [next(results) for _ in machine_parts(word)])
        return any_lane(next(results))

    widths = (lanes_per_register(update),) if len(state) == 1 else ()
    return _address_entry(_Move(join, (len(state) * word.itemsize, value.itemsize), widths), False)


def _address_entry(move: _Move, fills: bool) -> Entry:
    def mover(address: Any) -> Any:
        tile = _Tile(pointer_at(address, int64), move)
        with when(tile.words[SLICE] > 1):
            tile.run_slices(fills)
        with when(tile.words[SLICE] == 1):
            tile.run_elements()
        return select(tile.flag.value, FLAGGED, 0)

    return Entry(lambda: native_function(mover, 1))


class _Tile:
    """Writes the loops over a tile. Each operand is an address and its three steps."""

    def __init__(self, words: Any, move: _Move) -> None:
        self.words, self.move, self.flag = words, move, Variable(False)
        self.limit, self.columns = words[LIMIT], words[COLUMNS]
        starts = INDEXED_WORDS, DENSE_WORDS, POSITION_WORDS
        self.operands = [[words[start + at] for at in range(4)] for start in starts]

    def run_elements(self) -> None:
        steps = [self.words[SCALE], *(operand[2] for operand in self.operands)]
        plain = [self.move.sizes[0], 0, self.move.sizes[1], 8]
        is_plain = (steps[0] == plain[0]) & (steps[1] == 0) & (steps[2] == plain[2]) & (steps[3] == 8)
        with when(is_plain):
            self._each_position(plain, self._act, self.move.unroll)
        with when(~is_plain):
            self._each_position(steps, self._act, 1)

    def run_slices(self, fills: bool) -> None:
        length, (indexed_size, dense_size) = self.words[SLICE], self.move.sizes
        indexed_step, dense_step = self.operands[0][3], self.operands[1][3]

        def along(indexed: Any, dense: Any) -> None:
            done = Variable(0)
            for repeats in (False, True) if fills else (False,):
                step = 0 if repeats else dense_size
                with when((indexed_step == indexed_size) & (dense_step == step)):
                    for lanes in self.move.widths:
                        with loop(done.value, length & -lanes, lanes) as at:
                            self._act(indexed + at * indexed_size, dense + at * step, lanes, repeats)
                        done.value = length & -lanes
            with loop(done.value, length) as at:
                self._act(indexed + at * indexed_step, dense + at * dense_step)

        self._each_position([self.words[SCALE], *(operand[2] for operand in self.operands)], along, 1)

    def _act(self, indexed: Any, dense: Any, lanes: int = 1, repeats: bool = False) -> None:
        flag = self.move.act(indexed, dense, lanes, repeats)
        if flag is not None:
            self.flag.value |= flag

    def _each_position(self, steps: list[Any], visit: Callable[[Any, Any], None], unroll: int) -> None:
        """`steps` are the bytes for a position, and for a column of each operand."""
        scale, indexed_step, dense_step, position_step = steps
        with loop(0, self.words[LINES]) as line:
            indexed, dense, positions = (operand[0] + line * operand[1] for operand in self.operands)

            def one(column: Any) -> None:
                position = pointer_at(positions + column * position_step, int64)[0]
                position = select(position < 0, position + self.limit, position)
                with when(cast(position, uint64) >= cast(self.limit, uint64), likely=False):
                    builder().ret(I64(BAD_INDEX))
                visit(indexed + column * indexed_step + position * scale, dense + column * dense_step)

            unrolled = self.columns & -unroll
            with loop(0, unrolled, unroll) as column:
                for offset in range(unroll):
                    one(column + offset)
            if unroll > 1:
                with loop(unrolled, self.columns) as column:
                    one(column)
