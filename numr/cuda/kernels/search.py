"""Binary search. A block keeps the top of the search tree in shared memory, and takes many keys in turn."""

from __future__ import annotations

from collections.abc import Sequence

from numr.contract import DType, bool_, int32, int64
from numr.cuda.jit import (
    Arguments,
    Number,
    Value,
    Variable,
    Variables,
    barrier,
    block_count,
    block_index,
    block_size,
    constant,
    convert,
    evaluate,
    leading_zeros,
    loop,
    maximum,
    minimum,
    select,
    shared,
    thread_index,
    when,
    while_,
    wide,
)
from numr.scalar.expression import Expression


class _Table:
    """The sorted entries and the further columns. A read beyond the end gives the last row."""

    def __init__(self, given: Arguments, dtypes: Sequence[DType], indirect: bool, place: DType) -> None:
        self._starts = given.pointers((*dtypes, *[int64] * indirect))
        self._strides, self.length = given.integers(len(self._starts)), given.integer(place)
        self._indirect, self.is_damaged = indirect, Variable(constant(bool_, False))

    def read(self, column: int, row: Value) -> Number:
        row = minimum(row, self.length - 1)
        if self._indirect:
            given = self._starts[-1].shifted(row * self._strides[-1])[0]
            row = minimum(maximum(given, 0), wide(self.length) - 1)
            self.is_damaged.value |= row != given
        return self._starts[column].shifted(row * self._strides[column])[0]


def search(
    given: Arguments,
    before: Expression,
    finish: Expression,
    columns: tuple[tuple[DType, int], ...],
    indirect: bool,
    place: DType,
    ndim: int,
    run: int,
    most_levels: int,
) -> None:
    """A thread searches for `run` keys abreast. The pivots cut the table into `2**levels` stretches."""
    keys, results = given.pointer(before.inputs[1]), given.pointer(finish.outputs[0])
    status = given.status() if indirect else None
    table = _Table(given, [dtype for dtype, _ in columns], indirect, place)
    count, levels, stretch, walk = (
        given.integer(),
        given.integer(int32),
        given.integer(place),
        given.walk(ndim, 2),
    )

    # The children of pivot k are 2k and 2k + 1, so that those of a level lie in different banks.
    pivots = shared(columns[0][0], 1 << most_levels)
    for node in loop(thread_index() + 1, 1 << levels, block_size()):
        level = 31 - leading_zeros(node)
        rank = 2 * (node - (1 << level)) + 1 << levels - level - 1
        pivots[node] = table.read(0, rank * stretch - 1)
    barrier()

    def is_before(entry: Number, key: Number) -> Value:
        return evaluate(before, entry, key)[0]

    def locate(sought: Sequence[Number]) -> list[Value]:
        nodes = Variables([1] * run)
        for _ in loop(0, levels):
            pairs = zip(nodes.values, sought, strict=True)
            nodes.values = [2 * node + convert(is_before(pivots[node], key), int32) for node, key in pairs]
        lows, size = Variables((x - (1 << levels)) * stretch for x in nodes.values), Variable(stretch)
        with while_(lambda: size.value > 1):
            half = size.value >> 1
            entries = [table.read(0, low + half - 1) for low in lows.values]
            triples = zip(lows.values, entries, sought, strict=True)
            lows.values = [select(is_before(entry, key), low + half, low) for low, entry, key in triples]
            size.value -= half
        return [minimum(low, table.length) for low in lows.values]

    tile = block_size() * run
    for first in loop(block_index() * tile + thread_index(), count, block_count() * tile):
        positions = [first + at * block_size() for at in range(run)]
        places = [walk.pointers((keys, results), minimum(position, count - 1)) for position in positions]
        sought = [source[0] for source, _ in places]
        for position, (_, target), key, found in zip(positions, places, sought, locate(sought), strict=True):
            rows = maximum(found - 1, 0), found
            neighbours = [
                table.read(at, row) for at, (_, axes) in enumerate(columns) for row in rows[: 1 + axes]
            ]
            with when(position < count):
                target[0] = evaluate(finish, key, wide(found), *neighbours)[0]
    if status:
        status.flag(table.is_damaged.value, 1)
