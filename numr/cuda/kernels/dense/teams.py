"""The threads that share a small matrix: part of a warp, a warp, or a whole block."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from numr.contract import DType, int32
from numr.cuda.jit import (
    WARP,
    Matrix,
    Number,
    Pointer,
    Value,
    barrier,
    block_index,
    block_reduce,
    block_size,
    lane_index,
    loop,
    minimum,
    shared,
    shuffle,
    thread_index,
    warp_barrier,
    warp_reduce,
    when,
)
from numr.cuda.jit.emitter import I32, assemble
from numr.cuda.jit.memory import VECTOR_BYTES

_BANKS_BYTES = 128
#: A thread asks for so many rows before it needs the first.
_ROWS_IN_FLIGHT = 16


def _across_warp(instruction: str, x: Value) -> Value:
    return Value(x.dtype, *assemble(f"{instruction} $0, $1, $2;", [I32], [x.ir, I32(-1)], is_pure=False))


def warp_greatest(x: Value) -> Value:
    """Reduce a uint32 in one instruction."""
    return _across_warp("redux.sync.max.u32", x)


def warp_least(x: Value) -> Value:
    """Reduce an integer of 32 bits that is not negative."""
    return _across_warp("redux.sync.min.u32", x)


def walk(first: Pointer, stride: Value, count: int) -> list[Pointer]:
    return [first.shifted(at * stride) for at in range(count)]


def pitch_of(dtype: DType, size: int) -> int:
    """Return a length for rows that keeps them aligned, and spreads them over the banks."""
    return size + VECTOR_BYTES // dtype.itemsize * (size * dtype.itemsize > VECTOR_BYTES)


class Team:
    def __init__(self, size: int) -> None:
        self.size, self.lanes, self._teams = size, min(size, WARP), block_size() // size
        self.member, self._number = thread_index() & size - 1, thread_index() >> size.bit_length() - 1

    def task(self, count: Value) -> Value:
        """Spare teams repeat the last task, since warp instructions need every lane."""
        return minimum(block_index() * self._teams + self._number, count - 1)

    def shared(self, dtype: DType, count: int) -> Pointer:
        """Return the team's own shared memory, in other banks than its neighbours'."""
        room = -(-count * dtype.itemsize // VECTOR_BYTES) * VECTOR_BYTES
        if self.size < WARP:
            room += (min(self.size * dtype.itemsize, _BANKS_BYTES // 2) - room) % _BANKS_BYTES
        return shared(dtype, self._teams * room // dtype.itemsize).shifted(self._number * room)

    def tile(self, dtype: DType) -> Matrix:
        """Return a square matrix in shared memory, whose columns are contiguous."""
        pitch = pitch_of(dtype, self.size)
        return Matrix(self.shared(dtype, self.size * pitch), dtype.itemsize, pitch * dtype.itemsize)

    def wait(self) -> None:
        (warp_barrier if self.size <= WARP else barrier)()

    def broadcast(self, x: Number, member: Value) -> Number:
        """In a loop, `member` must change by one each time."""
        if self.size <= WARP:
            return shuffle(x, (lane_index() & -self.size) + member)
        slot = self.shared(x.dtype, 2) + (member & 1)
        with when(self.member == member):
            slot[0] = x
        barrier()
        return slot[0]

    def least(self, x: Value) -> Value:
        if self.size > WARP:
            return block_least(x)
        return warp_reduce([x], lambda a, b: [minimum(a[0], b[0])], self.size)[0]

    def fetch(self, tile: Matrix, source: Matrix, is_read: Callable[[Value], Value]) -> None:
        """Fill a tile, with a member to each column. It is zero in the rows that a member does not read."""
        count = min(self.size, _ROWS_IN_FLIGHT)
        for top in loop(0, self.size, count):
            places = walk(source.at(top, self.member), source.row_stride, count)
            tile.at(top, self.member).store([x.get(0, is_read(top + at)) for at, x in enumerate(places)])
        self.wait()

    def deliver(
        self, tile: Matrix, target: Matrix, rows: Value, columns: Value, finish: Callable[[Number], Number]
    ) -> None:
        self.wait()
        with when(self.member < columns):
            for top in loop(0, rows, 4):
                places = walk(target.at(top, self.member), target.row_stride, 4)
                for row, x in enumerate(tile.at(top, self.member).load(4)):
                    with when(top + row < rows):
                        places[row][0] = finish(x)


def block_least(x: Value) -> Value:
    assert x.dtype is int32
    return block_reduce([x], lambda a, b: [minimum(a[0], b[0])])[0]


def streamed(place: Pointer, count: int) -> Iterator[Number]:
    """Read elements by wide accesses only as they are needed, which spares registers."""
    for first in range(0, count, 4):
        yield from (place + first).load(4)


def stages(size: int) -> list[range]:
    """Split the steps of an elimination into a few runs, each of which has a narrower window."""
    run = max(size // 4, 4)
    return [range(first, first + run) for first in range(0, size, run)]


def sliding(size: int, steps: Value) -> Iterator[tuple[Value, int]]:
    """Give each step, and how many registers are still in use.

    Registers cannot be indexed, so each step moves a thread's elements down by one as it updates them.
    """
    for stage in stages(size):
        for step in loop(stage.start, minimum(steps, stage.stop)):
            yield step, size - stage.start
