"""A csr matrix times a dense vector or matrix. Each block takes an equal share of entries and rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from numr.contract import DType, bool_, int32, int64, uint16
from numr.core.primitives.sparse import DAMAGED
from numr.cuda.jit import (
    Arguments,
    Number,
    Pointer,
    Value,
    Variable,
    Variables,
    atomic,
    barrier,
    block_index,
    block_size,
    constant,
    convert,
    either,
    keep_resident,
    lane_index,
    leading_zeros,
    leave_if,
    loop,
    maximum,
    minimum,
    select,
    shared,
    thread_index,
    warp_index,
    when,
    wide,
)
from numr.cuda.kernels.sparse.path import Path
from numr.cuda.kernels.sparse.regroup import is_below
from numr.cuda.kernels.sparse.sums import State, Sums
from numr.cuda.kernels.team import WARP_BITS, Team
from numr.gpu.sparse.terms import Terms, Tiling

#: A row that would give each member of its team more entries waits for a larger team.
_MOST_EACH = 32
#: The loads that a thread makes before it needs the first.
_BATCH = 4


class _Seams(NamedTuple):
    """What tiles leave of the rows that are cut."""

    #: For each tile, the cut row that ends in it or -1, and the tile in which that began.
    rows: Pointer
    #: For each tile, the sums of that row's last entries, and then of the row that it leaves unfinished.
    sums: Sequence[Pointer]
    columns: Value

    @classmethod
    def read(cls, given: Arguments, terms: Terms) -> _Seams:
        return cls(given.pointer(int64), given.pointers(terms.state), given.integer())

    def at(self, tile: Value, is_unfinished: Number, column: Value) -> list[Pointer]:
        return [x + ((2 * tile + convert(is_unfinished, int64)) * self.columns + column) for x in self.sums]


def multiply(
    given: Arguments, terms: Terms, index: DType, tiling: Tiling, width: int, is_cut: bool, resident: int
) -> None:
    """A thread sums `width` neighbouring columns, or with 0 those of a vector.

    Unless the path `is_cut` already, the block finds its own cuts.
    """
    keep_resident(resident)
    data, indices, dense, out = given.pointers((terms.data, index, terms.dense, terms.result))
    path, cuts, status = Path.read(given, index, tiling), given.pointer(int64), given.status()
    seams, dense_rows, dense_stride = _Seams.read(given, terms), given.integer(), given.integer()
    lane_bits, number, column = constant(int32, 0), block_index(), constant(int64, 0)
    if width:
        lane_bits = given.integer(int32)
        number, group = given.divisor().divmod(block_index())
        column = ((group << lane_bits) + (thread_index() & (1 << lane_bits) - 1)) * width

    tile, sums = _Tile(path, cuts + 2 * number if is_cut else _own_cuts(path, number)), Sums(terms)
    with when(thread_index() == 0):
        began = maximum(tile.first_start + tile.row, 0) // tiling.steps
        (seams.rows + 2 * number).store([select(tile.ends_cut_row, tile.row, -1), began])
        status.flag(tile.is_damaged.value | ~tile.has_sound_ends(), DAMAGED)
    leave_if(tile.is_damaged.value)
    start = dense + minimum(column, seams.columns - max(width, 1))
    entries = (_Entries if width else _Products)(sums, tiling.room, start, dense_stride, max(width, 1))
    tile.load(data, indices, dense_rows, entries)

    def write(row: Value, totals: Sequence[State]) -> None:
        is_unfinished = row == tile.rows
        with when(column < seams.columns), either(is_unfinished | (row == 0) & tile.ends_cut_row) as cases:
            with cases[0]:
                for at, total in enumerate(totals):
                    for place, x in zip(seams.at(number, is_unfinished, column + at), total, strict=True):
                        place[0] = x
            with cases[1]:
                sums.write(
                    totals, out + ((tile.row + row) * (seams.columns if width else 1) + column), status
                )

    tile.sum_rows(entries, lane_bits, write)
    status.flag(tile.is_damaged.value, DAMAGED)


def _own_cuts(path: Path, tile: Value) -> Pointer:
    cuts = shared(int64, 4)
    with when(warp_index() < 2):
        cut = path.cut(tile + warp_index())
        with when(lane_index() == 0):
            (cuts + 2 * warp_index()).store(cut)
    barrier()
    return cuts


class _Entries:
    """A tile's entries in shared memory, for a dense matrix."""

    def __init__(self, sums: Sums, room: int, dense: Pointer, stride: Value, width: int) -> None:
        self.sums, self.dense, self.stride, self.width = sums, dense, stride, width
        self.slots = self.allocate(room)

    def allocate(self, room: int) -> list[Pointer]:
        return [shared(self.sums.factor_dtype, room), shared(int64, room)]

    def keep(self, places: Sequence[Value], factors: Sequence[Number], indices: Sequence[Value]) -> None:
        for place, factor, index in zip(places, factors, indices, strict=True):
            self.slots[0][place], self.slots[1][place] = factor, index * self.stride

    def sum(self, start: Value, stop: Value, step: Value) -> list[Number]:
        """Return the states of the thread's columns, end to end."""
        sums, (factors, offsets) = self.sums, self.slots
        totals = [Variables(sums.zero()) for _ in range(self.width)]
        for first in loop(start, stop, _BATCH * step):
            places = [first + at * step for at in range(_BATCH)]
            sources = [self.dense.shifted(offsets[minimum(place, stop - 1)]) for place in places]
            loaded = [x.load(self.width) if self.width > 1 else [x[0]] for x in sources]
            for place, elements in zip(places, loaded, strict=True):
                factor = factors[minimum(place, stop - 1)]
                for total, element in zip(totals, elements, strict=True):
                    total.values = select(
                        place < stop, sums.add_product(total.values, factor, element), total.values
                    )
        return [x for total in totals for x in total.values]

    def states(self, flat: Sequence[Number]) -> list[State]:
        each = len(flat) // self.width
        return [flat[at : at + each] for at in range(0, len(flat), each)]

    def merge(self, a: State, b: State) -> State:
        return [x for pair in zip(self.states(a), self.states(b), strict=True) for x in self.sums.add(*pair)]


class _Products(_Entries):
    """For a vector the products are taken at once, so that every thread has many loads in flight."""

    def allocate(self, room: int) -> list[Pointer]:
        return [shared(x, _padded(room)) for x in self.sums.terms.state]

    def keep(self, places: Sequence[Value], factors: Sequence[Number], indices: Sequence[Value]) -> None:
        elements = [self.dense.shifted(index * self.stride)[0] for index in indices]
        for place, factor, element in zip(places, factors, elements, strict=True):
            for slots, x in zip(self.slots, self.sums.product(factor, element), strict=True):
                slots[_padded(place)] = x

    def sum(self, start: Value, stop: Value, step: Value) -> list[Number]:
        total = Variables(self.sums.zero())
        for place in loop(start, stop, step):
            total.values = self.sums.add(total.values, [slots[_padded(place)] for slots in self.slots])
        return total.values


def _padded(place: Number) -> Number:
    """Rows whose length is a power of two would otherwise start in the same banks."""
    return place + (place >> WARP_BITS)


class _Tile:
    """The `rows` that end in a tile, and one more that it leaves unfinished, counted from its start."""

    def __init__(self, path: Path, cuts: Pointer) -> None:
        self.path, room = path, path.tiling.room
        (self.row, self.entry), (end_row, end_entry) = cuts.load(2), (cuts + 2).load(2)
        rows, entries = end_row - self.row, end_entry - self.entry
        is_damaged = (rows < 0) | (entries < 0) | (rows + entries > room)
        self.is_damaged, self.rows, self.entries = (
            Variable(is_damaged),
            *(convert(x, int32) for x in (rows, entries)),
        )
        self.first_start = wide(path.pointers[self.row])
        self.ends_cut_row = (self.first_start < self.entry) & (rows > 0)
        self._bounds, self._waiting = shared(uint16, room + 2), shared(int32, room // _MOST_EACH + 1)

    def has_sound_ends(self) -> Value:
        pointers = self.path.pointers
        is_first_sound = (pointers[0] == 0) & (self.first_start <= self.entry)
        return is_first_sound & is_below(pointers[self.path.rows], self.path.capacity + 1)

    def load(self, data: Pointer, indices: Pointer, limit: Value, entries: _Entries) -> None:
        places = [thread_index() + at for at in range(0, self.path.tiling.room, block_size())]
        with when(thread_index() == 0):
            self._bounds[0], self._bounds[self.rows + 1] = 0, convert(self.entries, uint16)
            self._waiting[0] = 0
        ends = self.path.pointers + (self.row + 1)
        early = [ends.get(row, row < self.rows) for row in places[:2]]
        with when(self.entries > 0):
            sources = [minimum(place, self.entries - 1) for place in places]
            found, stored = ([(x + self.entry)[at] for at in sources] for x in (indices, data))
            for at, index in enumerate(found):
                self.is_damaged.value |= ~is_below(index, limit)
                found[at] = select(is_below(index, limit), index, 0)
            entries.keep(places, [entries.sums.factor(x) for x in stored], found)
        for row, end in zip(places, early, strict=False):
            with when(row < self.rows):
                self._keep_end(row, end)
        for row in loop(thread_index() + len(early) * block_size(), self.rows, block_size()):
            self._keep_end(row, ends[row])
        barrier()

    def _keep_end(self, row: Value, end: Value) -> None:
        is_inside = is_below(end - self.entry, self.entries + 1)
        self.is_damaged.value |= ~is_inside
        self._bounds[row + 1] = convert(select(is_inside, end - self.entry, 0), uint16)

    def sum_rows(
        self, entries: _Entries, lane_bits: Value, write: Callable[[Value, Sequence[State]], None]
    ) -> None:
        """Share the threads evenly among the rows, and then again among those that proved long."""
        count, is_second = Variable(self.rows + 1), Variable(constant(bool_, False))
        for _ in loop(0, 2):
            spare_bits = block_size().bit_length() - 1 - lane_bits
            team = Team(maximum(spare_bits - 32 + leading_zeros(count.value - 1), 0), lane_bits)
            for first in loop(0, count.value, team.count >> lane_bits):
                at = first + (team.number >> lane_bits)
                row = Variable(minimum(at, count.value - 1))
                with when(is_second.value):
                    row.value = self._waiting[1 + row.value]
                start, stop = (convert(self._bounds[row.value + x], int32) for x in (0, 1))
                self.is_damaged.value |= start > stop
                waits = ~is_second.value & (stop - start > _MOST_EACH * team.size)
                with when(waits & (at < count.value) & (thread_index() & (team.size << lane_bits) - 1 == 0)):
                    self._wait(row.value)
                is_mine = (at < count.value) & ~waits
                share = entries.sum(start + team.member, select(is_mine, stop, 0), team.size)
                totals = team.join(share, entries.merge)
                with when(is_mine & (team.member == 0)):
                    write(row.value, entries.states(totals))
            barrier()
            count.value, is_second.value = (
                minimum(self._waiting[0], self._most_waiting),
                constant(bool_, True),
            )

    @property
    def _most_waiting(self) -> int:
        """Only rows that overlap, as damaged ones may, can be more."""
        return self.path.tiling.room // _MOST_EACH

    def _wait(self, row: Value) -> None:
        place = atomic("add", self._waiting, 1)
        with when(place < self._most_waiting):
            self._waiting[1 + place] = row


def join_seams(given: Arguments, terms: Terms) -> None:
    """A warp finishes the cut row that ends in one tile. Lanes share the columns and the earlier tiles."""
    out, status, seams = given.pointer(terms.result), given.status(), _Seams.read(given, terms)
    tiles, lane_bits, sums = given.integer(), given.integer(int32), Sums(terms)
    tile = block_index() * (block_size() >> WARP_BITS) + warp_index()
    leave_if(tile >= tiles)
    row, began = (seams.rows + 2 * tile).load(2)
    leave_if(row < 0)
    team, batch = Team(WARP_BITS - lane_bits, lane_bits), 2 * _BATCH
    for first_column in loop(0, seams.columns, 1 << lane_bits):
        column = first_column + (lane_index() & (1 << lane_bits) - 1)
        read, total = minimum(column, seams.columns - 1), Variables(sums.zero())
        for block in loop(began + team.member, tile + 1, _MOST_EACH * batch * team.size):
            part, stop = Variables(sums.zero()), minimum(block + _MOST_EACH * batch * team.size, tile + 1)
            for first in loop(block, stop, batch * team.size):
                places, run = [first + at * team.size for at in range(batch)], sums.zero()
                loaded = [[x[0] for x in seams.at(minimum(at, tile), at < tile, read)] for at in places]
                for at, state in zip(places, loaded, strict=True):
                    run = select(at <= tile, sums.add(run, state), run)
                part.values = sums.add(part.values, run)
            total.values = sums.add(total.values, part.values)
        state = team.join(total.values, sums.add)
        with when((team.member == 0) & (column < seams.columns)):
            sums.write([state], out + (row * seams.columns + column), status)
