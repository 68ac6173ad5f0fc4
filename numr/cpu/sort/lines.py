"""The lines of an array along an axis: finding them, making them contiguous, and sharing them out."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, uint8
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, loop, record, shared, staged, when
from numr.cpu.simd import CACHE_LINE_BYTES, as_bytes, as_pointer, load, prefetch, select, stack_array, store
from numr.cpu.sort.keys import Order
from numr.cpu.sort.ranks import Ranks
from numr.cpu.sort.scans import lesser
from numr.cpu.sort.tuning import LONG, MOST_PANEL_BYTES, PANEL_BYTES, PANEL_LINES, PIECE
from numr.cpu.threads.pool import fork_join, parallel_for
from numr.cpu.threads.primitives import closure, run_closure
from numr.cpu.threads.workspace import Workspace, ceil_div, interrupted, round_up

ITEM_SIZES = (1, 2, 4, 8, 16)
_ROWS_AHEAD = 8


@record
class Request:
    source: Tensor
    target: Tensor
    axis: int
    length: int
    stable: bool
    order: Order
    ranks: Ranks
    tuning: Pointer


@record
class Line:
    """One contiguous line, the room for its result, and what its sort may use."""

    source: Pointer
    target: Pointer
    spare: Pointer
    threads: int


@record
class Needs:
    """What a sort of one line asks for."""

    target_size: int
    spare_bytes: int
    #: Whether the source may be the very memory of the target.
    works_in_place: bool


def entry(driver: Any, element: DType = uint8) -> Entry:
    """`scratch, tuning, request, source, target`. The arrays may be of any dtype, whatever `element` is."""
    return Entry(driver, Scratch, Scratch, Scratch, element, element)


@staged
def read_request(tuning: Tensor, request: Tensor, source: Tensor, target: Tensor) -> Any:
    words = as_pointer(request.data, source.shape)
    axis, order, ranks = words[0], Order(*(words[at] for at in range(2, 8))), Ranks(words + 9, words[8])
    settings = as_pointer(tuning.data, words)
    return Request(source, target, axis, source.shape[axis], words[1] != 0, order, ranks, settings)


@inline
def count_lines(request: Request) -> int:
    lines = 1
    for axis in range(request.source.ndim):
        lines *= 1 if axis == request.axis else request.source.shape[axis]
    return lines


@staged
def for_each_piece(request: Request, threads: int, task: Any, *arguments: Any) -> None:
    """Run `task(start, stop, seat, *arguments)` on pieces that cover a line."""

    def on_piece(index: Any, seat: Any, length: Any, piece: Any, *rest: Any) -> None:
        task(index * piece, lesser(index * piece + piece, length), seat, *rest)

    length, piece = request.length, request.tuning[PIECE]
    function, argument = closure(on_piece, (length, piece, *arguments))
    with when(length <= piece):  # most lines are short, and spare the pool's bookkeeping
        run_closure(function, argument, 0, 0)
    with when(length > piece):
        fork_join(function, argument, (length + piece - 1) // piece, threads)


@shared
def find_lines(array: Tensor, axis: int, first: int, count: int, offsets: Pointer) -> None:
    """Write the offsets in bytes of `count` lines from number `first` on."""
    found = 0
    while found < count:
        rest, offset, evenly_spaced, spacing = first + found, 0, 0, 0
        for other in range(array.ndim - 1, -1, -1):
            if other != axis and array.shape[other] > 1:
                index, rest = rest, 0
                if index >= array.shape[other]:
                    rest = index // array.shape[other]
                    index -= rest * array.shape[other]
                offset += index * array.strides[other]
                if evenly_spaced == 0:
                    evenly_spaced, spacing = array.shape[other] - index, array.strides[other]
        for step in range(max(1, min(evenly_spaced, count - found))):
            offsets[found] = offset + step * spacing
            found += 1


@record
class Panel:
    """Element `i` of line `j` is at `data + offsets[j] + i * stride`. All is in bytes."""

    data: Pointer
    offsets: Pointer
    stride: int


@staged
def _copy_panel(target: Panel, source: Panel, lines: int, length: int, size: int) -> None:
    for width in ITEM_SIZES:
        with when(size == width), loop(0, length) as at:
            to, origin = target.data + at * target.stride, source.data + at * source.stride
            for panel, row in (target, to), (source, origin):
                for line in 0, lines // 2, lines - 1:
                    prefetch(row + panel.offsets[line] + _ROWS_AHEAD * panel.stride)
            with loop(0, lines) as line:
                store(to + target.offsets[line], load(origin + source.offsets[line], width))


@shared
def copy_panel(target: Panel, source: Panel, lines: int, length: int, size: int) -> None:
    """Copy across the lines first, since neighbouring lines of a strided axis share cache lines."""
    _copy_panel(target, source, lines, length, size)


@record
class _Layout:
    """A thread's memory: spare bytes, then a panel of results, then one of sources, if they are strided."""

    lines: int
    spare_bytes: int
    target_size: int
    target_pitch: int
    source_pitch: int
    gathers: bool

    @property
    def size(self) -> int:
        return self.spare_bytes + self.lines * (self.target_pitch + self.source_pitch)


@staged
def _pitch(is_copied: bool, line_bytes: int) -> Any:
    # An odd number of cache lines keeps a panel's lines in different sets of the cache.
    return select(is_copied, (line_bytes + CACHE_LINE_BYTES - 1) & -CACHE_LINE_BYTES | CACHE_LINE_BYTES, 0)


@inline
def _lay_out(request: Request, needs: Needs, most_lines: int) -> _Layout:
    size, length = request.order.size * request.order.parts, request.length
    gathers = request.source.strides[request.axis] != size
    target_pitch = _pitch(
        request.target.strides[request.axis] != needs.target_size, length * needs.target_size
    )
    source_pitch = _pitch(gathers and not needs.works_in_place, length * size)
    line_bytes = length * needs.target_size
    fitting = max(PANEL_BYTES // line_bytes, min(CACHE_LINE_BYTES // size, MOST_PANEL_BYTES // line_bytes))
    lines = max(1, min(min(most_lines, PANEL_LINES), fitting))
    spare_bytes = round_up(needs.spare_bytes, CACHE_LINE_BYTES)
    return _Layout(lines, spare_bytes, needs.target_size, target_pitch, source_pitch, gathers)


@inline
def place_lines(array: Tensor, axis: int, first: int, count: int, offsets: Pointer) -> Panel:
    find_lines(
        Tensor(as_bytes(array.data), array.ndim, array.shape, array.strides), axis, first, count, offsets
    )
    return Panel(as_bytes(array.data), offsets, array.strides[axis])


@inline
def _packed(memory: Pointer, pitch: int, size: int, count: int, offsets: Pointer) -> Panel:
    for line in range(count):
        offsets[line] = line * pitch
    return Panel(memory, offsets, size)


@record
class _Round:
    """Panels that the threads take, from line `first` up to `stop`."""

    first: int
    stop: int
    memory: Pointer
    threads_in_line: int
    was_interrupted: Pointer


@kernel
def _sort_panel(
    index: int, seat: int, sort_line: Any, request: Request, layout: _Layout, now: _Round
) -> None:
    first = now.first + index * layout.lines
    count, size = min(layout.lines, now.stop - first), request.order.size * request.order.parts
    spare = now.memory + seat * layout.size
    source = place_lines(request.source, request.axis, first, count, stack_array(first, PANEL_LINES))
    target = place_lines(request.target, request.axis, first, count, stack_array(first, PANEL_LINES))
    result, room = target, spare + layout.spare_bytes
    if layout.target_pitch > 0:
        result = _packed(
            room, layout.target_pitch, layout.target_size, count, stack_array(first, PANEL_LINES)
        )
    if layout.gathers:
        copy, room = result, room + layout.lines * layout.target_pitch
        if layout.source_pitch > 0:
            copy = _packed(room, layout.source_pitch, size, count, stack_array(first, PANEL_LINES))
        copy_panel(copy, source, count, request.length, size)
        source = copy
    for at in range(count):
        line = Line(
            source.data + source.offsets[at], result.data + result.offsets[at], spare, now.threads_in_line
        )
        if now.was_interrupted[0] != 0 or sort_line(request, line):
            now.was_interrupted[0] = 1
            return
    if layout.target_pitch > 0:
        copy_panel(target, result, count, request.length, layout.target_size)


@inline
def sort_each_line(work: Workspace, request: Request, sort_line: Any, needs: Needs) -> int:
    """Run `sort_line(request, line)`, which returns whether it was interrupted, on every line.

    The threads share the lines, or if those are few or long, the work within each.
    """
    lines, length, tuning = count_lines(request), request.length, request.tuning
    is_shared = length > tuning[LONG] or (lines < 2 * work.threads and length > 2 * tuning[PIECE])
    threads_in_line = work.threads if is_shared else 1
    work = work.with_threads(1 if is_shared else min(lines, lines * length // tuning[PIECE]))
    layout = _lay_out(request, needs, lines if work.threads == 1 else lines // (4 * work.threads))
    memory, work = work.take(work.memory, work.threads * layout.size)
    if work.is_short:
        return work.request
    was_interrupted = stack_array(lines, 1)
    was_interrupted[0] = 0
    stretch = work.threads * layout.lines * max(1, tuning[LONG] // (layout.lines * length))
    for first in range(0, lines, stretch):
        if was_interrupted[0] != 0 or (first > 0 and interrupted()):
            break
        now = _Round(first, min(first + stretch, lines), memory, threads_in_line, was_interrupted)
        panels = ceil_div(now.stop - first, layout.lines)
        parallel_for(panels, work.threads, _sort_panel, sort_line, request, layout, now)
    return 0
