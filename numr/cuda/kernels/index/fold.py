"""Applying an update along each run of equal keys. They were sorted stably, so a run is in index order."""

from __future__ import annotations

from numr.contract import DType, bool_, int64
from numr.core.primitives.indexing import FLAGGED
from numr.cuda.jit import (
    WARP,
    Arguments,
    Number,
    Pointer,
    Value,
    Variable,
    Variables,
    atomic,
    ballot,
    block_count,
    block_index,
    block_size,
    constant,
    count_ones,
    evaluate,
    global_index,
    lane_index,
    leave_if,
    loop,
    minimum,
    select,
    shared,
    warp_barrier,
    warp_index,
    when,
    while_,
)
from numr.cuda.kernels.index.targets import Places
from numr.scalar.expression import Expression


class _Total:
    """An element of one or more words, in registers while it is updated."""

    def __init__(self, update: Expression, element: Pointer) -> None:
        self._update, self._element = update, element
        self._words = Variables(element[at] for at in range(len(update.inputs) - 1))
        self.flag = Variable(constant(bool_, False))

    def take(self, value: Number) -> None:
        *self._words.values, flag = evaluate(self._update, *self._words.values, value)
        self.flag.value |= flag

    def store(self, places: Places) -> None:
        for at, word in enumerate(self._words.values):
            self._element[at] = word
        places.status.flag(self.flag.value, FLAGGED)


def fold_short(
    given: Arguments, update: Expression, key: DType, ndims: tuple[int, ...], width: int, batch: int
) -> None:
    """The thread at the head of a run folds it for `width` columns, and loads `batch` values of each at once.

    The heads of runs over `longest` are listed instead, in any order, after their zeroed count.
    """
    places = Places.read(given, update.inputs[0], update.inputs[-1], ndims)
    keys, positions, heads = given.pointers((key, key, int64))
    (count, columns, longest), team = given.integers(3), given.divisor()
    head, member = team.divmod(global_index())
    leave_if(head >= count)
    target = keys[head]
    leave_if(keys.get(head - 1, head > 0, ~target) == target)
    is_long = keys.get(head + longest, head + longest < count, ~target) == target
    with when(is_long & (member == 0)):
        heads[1 + atomic("add", heads, 1)] = head
    leave_if(is_long)

    # Beyond the last column a thread folds its first again, and writes the same bits twice.
    own = [member + at * team.value for at in range(width)]
    own = [select(column < columns, column, member) for column in own]
    totals = [_Total(update, places.element(target, column)) for column in own]
    start, goes_on = Variable(head), Variable(constant(bool_, True))
    with while_(lambda: goes_on.value):
        ahead = [start.value + at for at in range(batch + 1)]
        belong = [(keys[minimum(at, count - 1)] == target) & (at < count) for at in ahead]
        sources = [positions[minimum(at, count - 1)] for at in ahead[:-1]]
        pairs = list(zip(sources, belong, strict=False))
        loaded = [[places.value(at, column).get(0, belongs) for column in own] for at, belongs in pairs]
        for values, belongs in zip(loaded, belong, strict=False):
            with when(belongs):
                for total, value in zip(totals, values, strict=True):
                    total.take(value)
        start.value, goes_on.value = ahead[-1], belong[-1]
    for total in totals:
        total.store(places)


def fold_long(
    given: Arguments, update: Expression, key: DType, ndims: tuple[int, ...], depth: int, unroll: int
) -> None:
    """A warp folds one column of a listed run. Its lanes fetch `depth` values each, a step ahead of the fold.

    So the chain of updates, which the order leaves serial, never waits for memory.
    """
    places = Places.read(given, update.inputs[0], update.inputs[-1], ndims)
    keys, positions, heads = given.pointers((key, key, int64))
    count, columns = given.integer(), given.divisor()
    warps, step = block_size() // WARP, WARP * depth
    staged = shared(update.inputs[-1], warps * step) + warp_index() * step

    def fold(head: Value, column: Value) -> None:
        target, start = keys[head], Variable(head + lane_index())
        total = _Total(update, places.element(target, column))
        listed = Variables(_listed(keys, positions, start.value, count, depth))
        values = Variables([constant(staged.dtype, 0)] * depth)
        ready, is_first = Variable(0), Variable(constant(bool_, True))
        with while_(lambda: is_first.value | (ready.value > 0)):
            for at, value in enumerate(values.values):
                staged[at * WARP + lane_index()] = value
            warp_barrier()
            found, sources = listed.values[:depth], listed.values[depth:]
            belong = [(x == target) & (start.value + at * WARP < count) for at, x in enumerate(found)]
            pairs = zip(sources, belong, strict=True)
            values.values = [places.value(source, column).get(0, belongs) for source, belongs in pairs]
            start.value += step
            listed.values = _listed(keys, positions, start.value, count, depth)
            for slot in loop(0, ready.value, unroll=unroll):
                total.take(staged[slot])
            warp_barrier()
            ready.value, is_first.value = sum(count_ones(ballot(x)) for x in belong), False
        with when(lane_index() == 0):
            total.store(places)

    for job in loop(block_index() * warps + warp_index(), heads[0] * columns.value, block_count() * warps):
        run, column = columns.divmod(job)
        fold(heads[1 + run], column)


def _listed(keys: Pointer, positions: Pointer, start: Value, count: Value, depth: int) -> list[Value]:
    """Return a lane's next keys, and then their positions."""
    ahead = [minimum(start + at * WARP, count - 1) for at in range(depth)]
    return [array[at] for array in (keys, positions) for at in ahead]
