"""How a scan is cut up: its lines into panels, which are the threads' tasks, and each line into tiles.

A line is always one thread's work, from left to right. Only the choice between the two loops and the
depth of a tile affect rounding, and they follow from shapes, strides and dtypes alone.
"""

from __future__ import annotations

from numr.cpu.jit import Pointer, inline, kernel, record
from numr.cpu.map.axes import Axes, Operands
from numr.cpu.map.tiles import BUFFER_BYTES, BYTES_PER_THREAD
from numr.cpu.reduce.plan import LANES, WIDEST_PANEL, arranged
from numr.cpu.threads.pool import thread_count
from numr.cpu.threads.workspace import ceil_div, round_up

#: A carry is settled after so many steps across lines, or so many vectors along one. Long rows may all
#: fall in one set of the cache, so no more are read at once than a set holds.
BLOCK = 8
#: The room for the carries of a panel.
CARRIES_BYTES = 32 * 1024

_DEEPEST_PACKED_TILE = 32
_ELEMENTS_PER_PANEL = 16 * 1024
_UNLIMITED = 1 << 62


@record
class Loops:
    """The functions that are compiled for one scan; kernel.py describes them."""

    along: int
    across: int
    #: The address of the result of no elements.
    identity: int
    #: Of one vector of carries.
    carry_bytes: int
    work_per_element: int
    #: Whether `along` takes whole vectors at a time.
    leaps: bool


@record
class Segments:
    """The starts of the segments to fold. There are none where every result is wanted."""

    starts: Pointer
    #: In elements.
    stride: int
    count: int


@record
class Plan:
    loops: Loops
    operands: Operands
    segments: Segments
    #: The other axes. A panel lies along the first.
    lines: Axes
    #: Each operand's stride along a line.
    steps: Pointer
    length: int
    #: Whether the output starts with the result of no elements.
    leads: bool
    #: Whether the lanes hold different lines, rather than consecutive elements of one.
    across: bool
    #: The elements that each operand's buffer holds.
    capacity: int
    depth: int
    panel: int
    threads: int


@inline
def other_axes(operands: Operands, back: int, table: Pointer) -> Axes:
    """Return the axes but the one that is `back` places before the last."""
    output, width, count = operands.inputs, operands.count + 1, 0
    for other in range(operands.ndim(output)):
        if other != back and operands.extent(output, other) != 1:
            table[count * width] = operands.extent(output, other)
            for operand in range(operands.count):
                table[count * width + 1 + operand] = operands.stride(operand, other)
            count += 1
    return arranged(table, width, count)


@kernel
def make_plan(
    loops: Loops, operands: Operands, segments: Segments, lines: Axes, steps: Pointer, back: int
) -> Plan:
    length, folds, abreast = operands.extent(0, back), segments.count > 0, lines.extent(0)
    typical = max(1, length // segments.count if folds else length)
    lines_are_closer = 0 < abs(lines.stride(0, 0)) < abs(steps[0])
    across = abreast >= LANES // 2 and (typical < LANES or lines_are_closer or not loops.leaps)
    item_bytes, in_place = 0, True
    for operand in range(operands.count):
        size, is_input = operands.itemsize(operand), operand < operands.inputs
        stride = lines.stride(0, operand) if across else steps[operand]
        item_bytes += size
        in_place &= stride == size or (stride == 0 if is_input else folds and not across)
    capacity = (BUFFER_BYTES // item_bytes) & -LANES

    widest = min(abreast, min(WIDEST_PANEL, CARRIES_BYTES // loops.carry_bytes * LANES))
    if across:
        depth, panel = _tile_across(capacity, widest, typical, in_place)
    else:
        depth, panel = _tile_along(capacity, widest, typical, in_place, lines_are_closer)
    work = lines.size(0) * max(length, segments.count) * (item_bytes + loops.work_per_element)
    threads = max(1, min(thread_count(), work // BYTES_PER_THREAD))
    if threads > 1 and lines.size(1) * max(segments.count, 1) < threads:
        panel = min(panel, round_up(ceil_div(abreast, threads), LANES if across else 1))
    leads = not folds and operands.extent(operands.inputs, back) > length
    return Plan(
        loops, operands, segments, lines, steps, length, leads, across, capacity, depth, panel, threads
    )


@inline
def _tile_across(capacity: int, widest: int, typical: int, in_place: bool) -> tuple[int, int]:
    """In place, only the lines that do not fill a vector need the buffers."""
    panel = widest if in_place else min(widest, (capacity // min(typical, _DEEPEST_PACKED_TILE)) & -LANES)
    depth = capacity // round_up(panel, LANES)
    if depth >= BLOCK or in_place:
        depth = max(depth & -BLOCK, BLOCK)
    return depth, panel


@inline
def _tile_along(capacity: int, widest: int, typical: int, in_place: bool, together: bool) -> tuple[int, int]:
    """Lines that lie `together` share a tile, so that their memory is fetched once."""
    if in_place:
        return _UNLIMITED, min(min(widest, capacity // LANES), ceil_div(_ELEMENTS_PER_PANEL, typical))
    share = capacity // min(widest, LANES // 2) if together else capacity
    depth = min(round_up(typical, LANES), share & -LANES)
    return depth, min(widest, capacity // depth)
