"""Stacks of matrices, as a driver receives them."""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.sizes import THREAD_WORK
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, Tensor, inline, kernel, record
from numr.cpu.simd import size_of, skip_bytes, stack_array
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.state import MOST_THREADS

#: Setting up one matrix takes about as long as this many multiply-adds.
_SET_UP_WORK = 2000
#: Below this many threads' worth of work in one matrix, the threads take whole matrices.
_SHARED_MATRIX_THREADS = 64
_NO_FAILURE = (1 << 63) - 1


@record
class Batch:
    """The broadcast shape of the leading axes, and the multiply-adds for each matrix."""

    shape: Pointer
    ndim: int
    work_each: int

    @property
    def count(self) -> int:
        count = 1
        for axis in range(self.ndim):
            count *= self.shape[axis]
        return count

    @property
    def work(self) -> int:
        return int(min(float(self.count) * (self.work_each + _SET_UP_WORK), 1e18))

    def slots(self, team: Team) -> int:
        """Return how many matrices are in hand at once, each of which needs its own working memory."""
        is_large = self.work_each > _SHARED_MATRIX_THREADS * team.tuning[THREAD_WORK]
        return 1 if is_large or self.count < team.threads else team.threads

    def start(self, tensor: Tensor, core_axes: int, index: int) -> Pointer:
        """Return where entry `index` begins in a tensor whose last `core_axes` axes are not batched."""
        offset = 0
        for back in range(1, tensor.ndim - core_axes + 1):
            index, position = divmod(index, self.shape[self.ndim - back])
            axis = tensor.ndim - core_axes - back
            offset += position * tensor.strides[axis] if tensor.shape[axis] > 1 else 0
        return skip_bytes(tensor.data, offset)

    def matrix(self, tensor: Tensor, index: int) -> Matrix:
        row, column, size = tensor.ndim - 2, tensor.ndim - 1, size_of(tensor.data)
        strides = tensor.strides[row] // size, tensor.strides[column] // size
        return Matrix(self.start(tensor, 2, index), tensor.shape[row], tensor.shape[column], *strides)

    def column(self, tensor: Tensor, index: int) -> Matrix:
        """Return entry `index` of a stack of vectors, as one column."""
        last = tensor.ndim - 1
        stride = tensor.strides[last] // size_of(tensor.data)
        return Matrix(self.start(tensor, 1, index), tensor.shape[last], 1, stride, 1)

    def matrix_or_column(self, tensor: Tensor, index: int, is_vector: bool) -> Matrix:
        return self.column(tensor, index) if is_vector else self.matrix(tensor, index)


@inline
def length_from_end(tensor: Tensor, back: int) -> int:
    return tensor.shape[tensor.ndim - back]


@kernel
def for_each_matrix(batch: Batch, team: Team, each: Any, operands: Any) -> int:
    """Call `each(batch, index, slot, team, *operands)`; return the least positive status, or 0."""
    slots, count = batch.slots(team), batch.count
    failures = stack_array(batch.shape, MOST_THREADS)
    for slot in range(slots):
        failures[slot] = _NO_FAILURE
    work_each = batch.work_each + _SET_UP_WORK
    step = 1 if slots == 1 else max(slots, team.round_work // work_each)
    for start in range(0, count, step):
        size = min(step, count - start)
        parallel_for(slots, slots, _run_share, batch, team, each, operands, start, size, slots, failures)
        least = _NO_FAILURE
        for slot in range(slots):
            least = min(least, failures[slot])
        if least != _NO_FAILURE:
            return least
        if team.should_stop(size * work_each):
            break
    return 0


@kernel
def _run_share(
    share: int,
    seat: int,
    batch: Batch,
    team: Team,
    each: Any,
    operands: Any,
    start: int,
    size: int,
    shares: int,
    failures: Pointer,
) -> None:
    own = team if shares == 1 else team.alone(share)
    for index in range(start + size * share // shares, start + size * (share + 1) // shares):
        status = each(batch, index, share, own, *operands)
        if status > 0:
            failures[share] = status
            return
