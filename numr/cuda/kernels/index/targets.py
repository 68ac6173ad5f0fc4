"""The first step of a scatter: the key of each position's target. See `numr.gpu.selections.Split`."""

from __future__ import annotations

from typing import NamedTuple

from numr.contract import DType
from numr.core.primitives.indexing import BAD_INDEX, Mode
from numr.cuda.jit import (
    Arguments,
    Pointer,
    Status,
    Value,
    Walk,
    atomic,
    block_index,
    block_size,
    convert,
    leave_if,
    maximum,
    select,
    thread_index,
    when,
    wide,
)
from numr.cuda.kernels.index.subscripts import Subscripts


def find_keys(
    given: Arguments,
    key: DType,
    dtypes: tuple[DType, ...],
    mode: Mode,
    ndim: int,
    rounds: int,
    lists: bool,
    claims: bool,
) -> None:
    """List the keys, or note in each target's zeroed claim its last position plus one, or both."""
    keys, table = (given.pointer(key) if is_used else None for is_used in (lists, claims))
    subscripts, count = Subscripts.read(given, dtypes, mode), given.integer()
    is_crowded, walk = given.integer() != 0, given.walk(ndim, 1 + len(dtypes))
    # From the end, so that a crowded target is soon claimed for good, and then only read.
    last = count - 1 - (block_index() * (block_size() * rounds) + thread_index())
    positions = [last - at * block_size() for at in range(rounds)]
    offsets = [walk.offsets(maximum(position, 0)) for position in positions]
    indices = [subscripts.load(each[1:]) for each in offsets]
    for position, (kept, *_), each in zip(positions, offsets, indices, strict=True):
        worth, is_inside = subscripts.locate(each)
        with when(position >= 0):
            if keys:
                keys[position] = convert(select(is_inside, kept + worth, 0), key)
            if table:
                claim = convert(position + 1, key)
                with when(is_inside), when(table.get(kept + worth, is_crowded) < claim):
                    atomic("max", table + (kept + worth), claim)
        subscripts.report(each, is_inside)


class Places(NamedTuple):
    """Where the elements of a scatter's targets and values lie."""

    x: Pointer
    values: Pointer
    status: Status
    targets: Walk
    positions: Walk
    slices: Walk

    @classmethod
    def read(cls, given: Arguments, element: DType, value: DType, ndims: tuple[int, ...]) -> Places:
        """`Split.words`. If an index was out of range, all threads end here."""
        (x, values), status = given.pointers((element, value)), given.status()
        walks = [given.walk(ndim, operands) for ndim, operands in zip(ndims, (1, 1, 2), strict=True)]
        leave_if(status.code >= BAD_INDEX)
        return cls(x, values, status, *walks)

    def element(self, key: Value, column: Value) -> Pointer:
        return self.x.shifted(self.targets.offsets(wide(key))[0] + self.slices.offsets(column)[0])

    def value(self, position: Value, column: Value) -> Pointer:
        return self.values.shifted(self.positions.offsets(wide(position))[0] + self.slices.offsets(column)[1])
