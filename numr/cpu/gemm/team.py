"""What a dense routine works with: threads, a packing buffer for each, and the block sizes."""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.matrix import padded_length
from numr.cpu.gemm.sizes import (
    COPIED_ROWS,
    DEPTH_BYTES,
    DOT_LENGTH,
    PACKED_BYTES,
    SIGNAL_WORK,
    THREAD_WORK,
    TRIANGLE_LEAF,
)
from numr.cpu.gemm.tile import tile_columns
from numr.cpu.jit import Pointer, Tensor, inline, kernel, record
from numr.cpu.simd import CACHE_LINE_BYTES, size_of
from numr.cpu.threads.workspace import interrupted, open_workspace, round_up

_STOPPED = -1


@record
class Team:
    buffers: Pointer
    b_size: int
    seat_size: int
    threads: int
    tuning: Pointer
    #: Work since the last look for Ctrl-C, or `_STOPPED`.
    progress: Pointer
    #: False inside a task, which must not wait for the GIL.
    is_caller: bool

    @property
    def b_buffer(self) -> Pointer:
        return self.buffers

    @property
    def a_buffer(self) -> Pointer:
        return self.buffers + self.b_size

    def alone(self, seat: int) -> Team:
        """Return the team of one that a task works with."""
        own = self.buffers + seat * self.seat_size
        return Team(own, self.b_size, self.seat_size, 1, self.tuning, self.progress, False)

    def threads_for(self, work: int) -> int:
        """Return how many threads that many multiply-adds deserve."""
        return max(1, min(self.threads, work // self.tuning[THREAD_WORK]))

    @property
    def round_work(self) -> int:
        """The most work to start at once, so that Ctrl-C is seen soon."""
        return self.threads * self.tuning[SIGNAL_WORK]

    def should_stop(self, work: int) -> bool:
        """Note some finished work, and return whether Ctrl-C has been pressed."""
        if self.is_caller and self.progress[0] != _STOPPED:
            self.progress[0] += work
            if 2 * self.progress[0] >= self.round_work:
                self.progress[0] = _STOPPED if interrupted() else 0
        return self.progress[0] == _STOPPED


@kernel
def open_team(scratch: Tensor, tuning: Tensor, like: Any, work: int) -> Any:
    """Return the team for that many multiply-adds, and the workspace that is left."""
    sizes, width = tuning.data, tile_columns(like)
    deepest = max(sizes[DEPTH_BYTES] // size_of(like), sizes[TRIANGLE_LEAF])
    b_size = max(sizes[PACKED_BYTES] // size_of(like), max(deepest * width, sizes[DOT_LENGTH]))
    b_size = round_up(b_size, CACHE_LINE_BYTES)
    a_size = max(sizes[COPIED_ROWS], sizes[TRIANGLE_LEAF]) * padded_length(like, deepest)
    a_size = round_up(max(a_size, sizes[DOT_LENGTH]), CACHE_LINE_BYTES)
    return team_with_buffers(scratch, sizes, like, work, b_size, a_size)


@inline
def team_with_buffers(scratch: Tensor, sizes: Pointer, like: Any, work: int, b_size: int, a_size: int) -> Any:
    """As `open_team`, with so many elements in each thread's buffers. Both must be whole cache lines."""
    space = open_workspace(scratch).with_threads(work // sizes[THREAD_WORK])
    progress, space = space.take(sizes, 1)
    buffers, space = space.take(like, space.threads * (b_size + a_size))
    if not space.is_short:
        progress[0] = 0
    return Team(buffers, b_size, b_size + a_size, space.threads, sizes, progress, True), space


@kernel
def work_of(rows: int, columns: int, depth: int) -> int:
    """Return the product, or a vast number where that would overflow."""
    return int(min(float(rows) * columns * depth, 1e18))
