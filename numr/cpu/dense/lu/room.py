"""Working memory for factoring copies of square matrices."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.lu.factor import buffer_size, factor_lu, swap_type
from numr.cpu.gemm.batch import Batch
from numr.cpu.gemm.copying import copy_in_parallel
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.jit import Pointer, kernel, record
from numr.cpu.threads.workspace import Slots, Workspace


@record
class Room:
    """Each slot has a copy, which may have columns to spare for right-hand sides."""

    copies: Slots
    buffers: Slots
    swaps: Slots
    order: int
    columns: int

    def copy(self, slot: int) -> Matrix:
        return row_major(self.copies[slot], self.order, self.columns)

    def factor(self, slot: int, a: Matrix, team: Team) -> Matrix:
        """Return the factors of `a`, as `factor_lu` leaves them."""
        factors = self.copy(slot).column_range(0, self.order)
        copy_in_parallel(factors, a, team)
        factor_lu(self.copy(slot), self.order, self.swaps[slot], self.buffers[slot], team)
        return factors


@kernel
def take_room(space: Workspace, like: Pointer, order: int, columns: int, batch: Batch, team: Team) -> Any:
    """Return the room, and the workspace that is left."""
    slots, stride = batch.slots(team), padded_length(like, columns)
    copies, space = space.take_each(like, work_of(order, stride, 1), slots)
    buffers, space = space.take_each(like, buffer_size(like, order, stride, order, team), slots)
    swaps, space = space.take_each(swap_type(), order, slots)
    return Room(copies, buffers, swaps, order, columns), space
