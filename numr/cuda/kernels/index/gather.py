"""Copying the elements that indices select."""

from __future__ import annotations

from numr.contract import DType
from numr.core.primitives.indexing import Mode
from numr.cuda.jit import Arguments, Variables, block_index, block_size, constant, minimum, thread_index, when
from numr.cuda.kernels.index.subscripts import Subscripts


def gather(
    given: Arguments, word: DType, words: int, dtypes: tuple[DType, ...], mode: Mode, ndim: int, rounds: int
) -> None:
    """A thread moves `words` at once in each of its rounds. An index out of range gives zero."""
    (x, out), subscripts = given.pointers((word, word)), Subscripts.read(given, dtypes, mode)
    count, walk = given.integer(), given.walk(ndim, 1 + len(dtypes))
    first = block_index() * (block_size() * rounds) + thread_index()
    positions = [first + at * block_size() for at in range(rounds)]
    offsets = [walk.offsets(minimum(position, count - 1)) for position in positions]
    indices = [subscripts.load(each[1:]) for each in offsets]
    places = [subscripts.locate(each) for each in indices]
    units = [Variables([constant(word, 0)] * words) for _ in positions]
    for unit, (kept, *_), (offset, is_inside) in zip(units, offsets, places, strict=True):
        with when(is_inside):
            unit.values = x.shifted(kept + offset).load(words)
    for unit, position in zip(units, positions, strict=True):
        with when(position < count):
            (out + position * words).store(unit.values)
    for each, (_, is_inside) in zip(indices, places, strict=True):
        subscripts.report(each, is_inside)
