"""Cutting a stack into runs of consecutive matrices, which are the threads' tasks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numr.cpu.gemm.sizes import SIGNAL_WORK, THREAD_WORK
from numr.cpu.jit import Pointer, Tensor, Variable, loop, shared, staged, when
from numr.cpu.simd import (
    address_of,
    as_bytes,
    as_pointer,
    from_lanes,
    lanes_of,
    pointer_at,
    select,
    stack_array,
    store,
)
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.primitives import closure, run_closure
from numr.cpu.threads.workspace import interrupted, open_workspace

#: Every run but the last is a multiple of the shortest, and so of any group's lanes.
SHORTEST_RUN, _LONGEST_RUN = 32, 256
_NO_FAILURE = (1 << 63) - 1
_MOST_AXES = 64
#: A seat's memory begins with a cache line of these words.
_COUNT, _STATUS = range(2)
_HEADER_BYTES = 64


@dataclass(frozen=True)
class Run:
    """Consecutive matrices, and memory to work in. For staged code."""

    first: Any
    count: Any
    memory: Pointer

    def locate(self, operand: Tensor, shape: Pointer, axes: Any) -> Pointer:
        """Return the matrices' byte offsets in an operand that is broadcast to the first `axes` of `shape`.

        The last is repeated, to fill its group and the next.
        """
        offsets, own_axes = stack_array(shape, _LONGEST_RUN + 2 * SHORTEST_RUN), operand.ndim - 2
        _locate(offsets, operand.shape, operand.strides, own_axes, shape, axes, self.first, self.count)
        return offsets


def for_each_run(
    scratch: Tensor,
    tuning: Tensor,
    count: Any,
    work: Any,
    room: Any,
    task: Callable[..., Any],
    *arguments: Any,
) -> Any:
    """Call `task(run, *arguments)` on threads, and return the least status that is not 0.

    `work` is for each matrix, in multiply-adds of a large product, and a run has `room` bytes.
    """

    def run(first: Any, address: Any, *arguments: Any) -> None:
        header = pointer_at(address, first)
        header[_STATUS] = task(Run(first, header[_COUNT], as_bytes(header) + _HEADER_BYTES), *arguments)

    function, argument = closure(run, arguments)
    return _drive(scratch, tuning.data, count, work, room, function, argument)


@shared
def _drive(
    scratch: Tensor, tuning: Pointer, count: int, work: int, room: int, task: int, argument: int
) -> int:
    per_thread = max(tuning[THREAD_WORK] // work, 1)
    space = open_workspace(scratch).with_threads(count // per_thread)
    threads = space.threads
    failures, space = space.take(tuning, threads)
    seats, space = space.take_each(scratch.data, _HEADER_BYTES + room, threads)
    if space.is_short:
        return space.request
    for seat in range(threads):
        failures[seat] = _NO_FAILURE
    length = min(max(per_thread // 2 & -SHORTEST_RUN, SHORTEST_RUN), _LONGEST_RUN)
    step = threads * max(tuning[SIGNAL_WORK] // work, 1)
    step += -step % length
    for start in range(0, count, step):
        if start > 0 and interrupted():
            break
        stop = min(start + step, count)
        runs = (stop - start + length - 1) // length
        parallel_for(
            runs, threads, _run, (start, stop, length), seats.memory, seats.stride, failures, task, argument
        )
        least = _NO_FAILURE
        for seat in range(threads):
            least = min(least, failures[seat])
        if least != _NO_FAILURE:
            return least
    return 0


@staged
def _run(
    index: int, seat: int, bounds: Any, seats: Pointer, room: int, failures: Pointer, task: int, argument: int
) -> None:
    start, stop, length = bounds
    first, header = start + index * length, as_pointer(seats + seat * room, failures)
    header[_COUNT] = select(stop - first < length, stop - first, length)
    run_closure(task, argument, first, address_of(header))
    with when((header[_STATUS] > 0) & (header[_STATUS] < failures[seat])):
        failures[seat] = header[_STATUS]


def product_of(lengths: Pointer, start: Any, stop: Any) -> Any:
    product = Variable(1)
    with loop(start, stop) as axis:
        product.value *= lengths[axis]
    return product.value


@shared
def _locate(
    offsets: Pointer,
    own: Pointer,
    strides: Pointer,
    own_axes: int,
    shape: Pointer,
    axes: int,
    first: int,
    count: int,
) -> None:
    """Count through the axes like an odometer, so that only the first matrix needs a division."""
    lengths, steps = stack_array(shape, _MOST_AXES), stack_array(shape, _MOST_AXES)
    positions = stack_array(shape, _MOST_AXES)
    last = 0
    lengths[0], steps[0] = 1, 0
    for back in range(1, axes + 1):
        length = shape[axes - back]
        step = strides[own_axes - back] if back <= own_axes and own[own_axes - back] > 1 else 0
        if lengths[last] == 1:
            lengths[last], steps[last] = length, step
        elif length == 1 or step == lengths[last] * steps[last]:
            lengths[last] *= length
        else:
            last += 1
            lengths[last], steps[last] = length, step
    offset = 0
    for axis in range(last):
        first, positions[axis] = divmod(first, lengths[axis])
        offset += positions[axis] * steps[axis]
    positions[last] = first
    offset += first * steps[last]
    done = 0
    while done < count:
        stretch = min(count - done, lengths[0] - positions[0])
        _count_up(offsets + done, stretch, offset, steps[0])
        done += stretch
        offset += stretch * steps[0]
        positions[0] += stretch
        axis = 0
        while axis < last and positions[axis] == lengths[axis]:
            offset += steps[axis + 1] - lengths[axis] * steps[axis]
            positions[axis] = 0
            axis += 1
            positions[axis] += 1
    _count_up(offsets + count, 2 * SHORTEST_RUN, offsets[count - 1], 0)


@staged
def _count_up(target: Pointer, count: int, start: int, step: int) -> None:
    """Write at least `count` terms of a progression, by whole vectors."""
    lanes = lanes_of(target)
    terms = Variable(from_lanes([start + lane * step for lane in range(lanes)]))
    with loop(0, count, lanes) as at:
        store(target + at, terms.value)
        terms.value += lanes * step
