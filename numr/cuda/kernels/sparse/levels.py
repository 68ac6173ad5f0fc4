"""The levels of a sparse triangle. A row's level is one more than the highest of those that it depends on."""

from __future__ import annotations

from collections.abc import Sequence

from numr.contract import DType, int32, int64, uint32
from numr.core.primitives.sparse import DAMAGED
from numr.cuda.jit import (
    WARP,
    Arguments,
    Pointer,
    Status,
    Value,
    Variable,
    Variables,
    atomic,
    ballot,
    constant,
    convert,
    global_index,
    guarded,
    lane_index,
    leading_zeros,
    leave_if,
    load_fresh,
    maximum,
    minimum,
    select,
    shuffle,
    warp_barrier,
    warp_reduce,
    when,
    while_,
    wide,
)
from numr.cuda.kernels.sparse.regroup import Lines, is_below


def find_levels(given: Arguments, index: DType, level: DType) -> None:
    """A block is one warp, and takes the next 32 rows of the substitution. So it waits only for running ones.

    `levels` and the two `counters`, of tickets and of levels, start as zeros. The pointers have been checked.
    """
    lines, status = Lines.read(given, index), given.status()
    levels, counters, is_lower = given.pointer(level), given.pointer(int64), given.integer() != 0
    leave_if(ballot(status.code != 0) != 0)
    ticket = shuffle(guarded(lane_index() == 0, lambda: atomic("add", counters, 1), constant(int64, 0)), 0)
    rows = _Rows(lines, levels, status, is_lower, ticket * WARP)
    unsettled = Variable(ballot(rows.step < lines.number))
    with while_(lambda: unsettled.value != 0):
        rows.read_long_rows()
        rows.read_short_rows()
        rows.settle(unsettled)
    (highest,) = warp_reduce([rows.highest.value], lambda a, b: [maximum(a[0], b[0])])
    with when((lane_index() == 0) & (wide(highest) >= counters[1])):
        atomic("max", counters + 1, wide(highest) + 1)


class _Rows:
    """Each lane reads on through its row as far as the levels that it meets are known, and never blocks."""

    def __init__(self, lines: Lines, levels: Pointer, status: Status, is_lower: Value, first: Value) -> None:
        self.lines, self.levels, self.status, self.is_lower, self.first = (
            lines,
            levels,
            status,
            is_lower,
            first,
        )
        self.step = first + lane_index()
        self.row, is_real = self._turned(self.step), self.step < lines.number
        start, stop = (wide(lines.pointers.get(self.row + x, is_real)) for x in (0, 1))
        self.entry, self.stop = Variable(maximum(start, 0)), minimum(stop, lines.capacity)
        #: The highest level that has been met, and the lanes of this warp that the row depends on.
        self.highest, self.lanes = Variable(constant(levels.dtype, 0)), Variable(constant(uint32, 0))

    def _turned(self, number: Value) -> Value:
        """Return the step at which a row is solved, or the row of a step."""
        return select(self.is_lower, number, self.lines.number - 1 - number)

    def _meet(self, entry: Value, step: Value) -> tuple[Value, Value, Value]:
        """Return whether an entry must be read again, the level that it gives, and its lane as a bit."""
        column = wide(self.lines.indices[entry])
        is_sound, other = is_below(column, self.lines.number), self._turned(column)
        self.status.flag(~is_sound, DAMAGED)
        is_earlier = is_sound & (other < self.first)
        is_beside = is_sound & (other >= self.first) & (other < step)
        # A row of this warp is looked up too, since it may have settled while this one was waiting.
        unknown = constant(self.levels.dtype, 0)
        level = guarded(is_earlier | is_beside, lambda: load_fresh(self.levels + column), unknown)
        return is_earlier & (level == 0), level, convert(is_beside, uint32) << (other & WARP - 1)

    def read_short_rows(self) -> None:
        end = Variable(select(self.stop - self.entry.value <= WARP, self.stop, 0))
        with while_(lambda: self.entry.value < end.value):
            is_early, level, lane = self._meet(self.entry.value, self.step)
            self.highest.value, self.lanes.value = _joined(
                (self.highest.value, self.lanes.value), (level, lane)
            )
            self.entry.value, end.value = select(
                is_early, (self.entry.value, 0), (self.entry.value + 1, end.value)
            )

    def read_long_rows(self) -> None:
        """The whole warp reads each of them."""
        owners = Variable(ballot(self.stop - self.entry.value > WARP))
        with while_(lambda: owners.value != 0):
            owner = _highest_bit(owners.value)
            start, stop = shuffle((self.entry.value, self.stop), owner)
            entry, end = Variable(start), Variable(stop)
            met = Variables(constant(x, 0) for x in (self.levels.dtype, uint32))
            with while_(lambda: entry.value < end.value):
                is_early, *found = self._meet(
                    minimum(entry.value + lane_index(), stop - 1), self.first + owner
                )
                met.values = _joined(met.values, found)
                must_wait = ballot(is_early) != 0
                entry.value, end.value = select(must_wait, (entry.value, 0), (entry.value + WARP, stop))
            of_all = warp_reduce(met.values, _joined)
            with when(lane_index() == owner):
                self.highest.value, self.lanes.value = _joined((self.highest.value, self.lanes.value), of_all)
                self.entry.value = entry.value
            owners.value ^= constant(uint32, 1) << owner

    def settle(self, unsettled: Variable) -> None:
        """Publish the level of each row that has been read, and that waits for no other lane."""
        own = constant(uint32, 1) << lane_index()
        was_unsettled, is_read = unsettled.value & own != 0, self.entry.value >= self.stop

        def find_ready() -> Value:
            return ballot(is_read & (self.lanes.value & unsettled.value == 0)) & unsettled.value

        ready = Variable(find_ready())
        with while_(lambda: ready.value != 0):
            lane = _highest_bit(ready.value)
            level = shuffle(self.highest.value, lane) + 1
            self.highest.value = maximum(
                self.highest.value, select(self.lanes.value >> lane & 1 != 0, level, 0)
            )
            unsettled.value ^= constant(uint32, 1) << lane
            ready.value = find_ready()
        with when(was_unsettled & (unsettled.value & own == 0)):
            atomic("xchg", self.levels + self.row, self.highest.value + 1)
        warp_barrier()


def _joined(a: Sequence[Value], b: Sequence[Value]) -> list[Value]:
    return [maximum(a[0], b[0]), a[1] | b[1]]


def _highest_bit(bits: Value) -> Value:
    return constant(int32, WARP - 1) - leading_zeros(bits)


def rank_rows(given: Arguments, level: DType) -> None:
    """From the rows in order of level, write the place of each, and where each level starts."""
    levels, order, ranks, table = given.pointers((level, int64, int64, int64))
    count, at = given.integer(), global_index()
    leave_if(at >= count)
    ranks[order[at]], own = at, wide(levels[at])
    with when(wide(levels.get(at - 1, at > 0)) != own):
        table[2 * (own - 1)] = at
    with when(at == count - 1):
        table[2 * own] = count


def list_ranked(given: Arguments, index: DType, key: DType, new_index: DType) -> None:
    """Write the rank of each entry's row and column. One that the solve does not use is given no row."""
    lines, (ranks, keys, columns) = Lines.read(given, index), given.pointers((int64, key, new_index))
    (is_lower, is_unit), entry = (x != 0 for x in given.integers(2)), global_index()
    leave_if(entry >= lines.capacity)
    row, column = lines.line_of(entry), wide(lines.indices[entry])
    is_inside = select(row == column, ~is_unit, (column < row) == is_lower)
    is_used = is_inside & (row < lines.number) & is_below(column, lines.number)
    keys[entry] = convert(ranks.get(row, is_used, lines.number), key)
    columns[entry] = convert(ranks.get(column, is_used), new_index)


def count_entries(given: Arguments, index: DType) -> None:
    """Beside the first row of each level, write its first entry."""
    pointers, table, level = given.pointer(index), given.pointer(int64), global_index()
    with when(level <= given.integer()):
        table[2 * level + 1] = wide(pointers[table[2 * level]])
