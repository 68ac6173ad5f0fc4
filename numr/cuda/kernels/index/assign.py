"""Writing to each target the last of its values."""

from __future__ import annotations

from numr.contract import DType
from numr.cuda.jit import (
    Arguments,
    Value,
    Variables,
    block_index,
    block_size,
    constant,
    minimum,
    thread_index,
    when,
    wide,
)
from numr.cuda.kernels.index.targets import Places


def assign(
    given: Arguments, word: DType, words: int, key: DType, ndims: tuple[int, ...], route: str, rounds: int
) -> None:
    """A thread moves `words` at once in each of its rounds. The route says what its item is:

    - "targets": a target, with its claim in `table`.
    - "claims": a position, which writes if it has the claim on its key.
    - "sorted": a place among sorted keys, whose positions are in `table`. The last of equal ones writes.
    - "all": a position. Positions that meet have the same values.
    """
    places, (keys, table) = Places.read(given, word, word, ndims), given.pointers((key, key))
    items, columns = given.integer(), given.divisor()

    def choose(item: Value) -> tuple[Value, Value, Value | bool]:
        """Return a key, a position, and whether that is the target's last."""
        if route == "targets":
            claim = wide(table[item])
            return item, claim - 1, claim > 0
        target = keys[item]
        if route == "sorted":
            return target, table[item], (item == items - 1) | (keys[minimum(item + 1, items - 1)] != target)
        return target, item, route == "all" or wide(table[target]) == item + 1

    first, moves = block_index() * (block_size() * rounds) + thread_index(), []
    for at in range(rounds):
        item, column = columns.divmod(first + at * block_size())
        target, position, is_last = choose(minimum(item, items - 1))
        moves.append(
            (places.value(position, column), places.element(target, column), (item < items) & is_last)
        )
    units = [Variables([constant(word, 0)] * words) for _ in moves]
    for unit, (source, _, writes) in zip(units, moves, strict=True):
        with when(writes):
            unit.values = source.load(words)
    for unit, (_, element, writes) in zip(units, moves, strict=True):
        with when(writes):
            element.store(unit.values)
