"""The one driver of every scan, and of every fold of segments, compiled once."""

from __future__ import annotations

from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.map.axes import Operands, advance
from numr.cpu.map.loops import call_native
from numr.cpu.map.tiles import BUFFER, BUFFER_BYTES, CURSOR_WORDS, Tile, copy_tile, give_buffer, point
from numr.cpu.reduce.plan import LANES
from numr.cpu.reduce.records import pack_rows, unpack_rows
from numr.cpu.scan.plan import CARRIES_BYTES, Loops, Plan, Segments, make_plan, other_axes
from numr.cpu.simd import address_of, stack_array
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.primitives import exchange
from numr.cpu.threads.workspace import ceil_div
from numr.scalar.folds import CLAMPED, OUT_OF_RANGE

#: Inputs and the output. With more, a tile of the widest elements would not fit the buffers.
MOST_OPERANDS = 4

_TASKS_PER_THREAD = 4
#: The room for carries holds so many of any kind.
_SEGMENTS_PER_CALL = 256
_BOUNDS_WORDS = 2 * _SEGMENTS_PER_CALL
_AXES_WORDS = 64 * (MOST_OPERANDS + 1)
_BUFFER_WORDS = BUFFER_BYTES // 8
_CARRIES_WORDS = CARRIES_BYTES // 8
_CURSORS_WORDS = CURSOR_WORDS * MOST_OPERANDS


@record
class Panel:
    #: Each operand's address at the start of the panel's first line.
    origins: Pointer
    lines: int
    cursors: Pointer
    carries: int


@shared
def run_scan(loops: Loops, operands: Operands, segments: Segments, back: int) -> int:
    """Scan along the axis that is `back` places before the last. The first input has the inputs' shape."""
    like, length = operands.table, operands.extent(0, back)
    for segment in range(segments.count):
        if not 0 <= segments.starts[segment * segments.stride] < length:
            return OUT_OF_RANGE
    lines = other_axes(operands, back, stack_array(like, _AXES_WORDS))
    if lines.extent(0) == 0 or operands.extent(operands.inputs, back) == 0:
        return 0
    steps, status = stack_array(like, MOST_OPERANDS), stack_array(like, 1)
    for operand in range(operands.count):
        steps[operand] = operands.stride(operand, back)
    status[0] = 0
    plan = make_plan(loops, operands, segments, lines, steps, back)
    pieces = ceil_div(lines.extent(0), plan.panel) * lines.size(1) * max(segments.count, 1)
    each = pieces if plan.threads == 1 else ceil_div(pieces, plan.threads * _TASKS_PER_THREAD)
    parallel_for(ceil_div(pieces, each), plan.threads, _run_pieces, plan, each, pieces, status)
    return status[0]


@kernel
def _run_pieces(task: int, _: int, plan: Plan, each: int, pieces: int, status: Pointer) -> None:
    """Run the task's share of the pieces, each of which is one segment, or the whole, of a panel."""
    operands, lines, segments = plan.operands, plan.lines, plan.segments
    cursors, origins = stack_array(status, _CURSORS_WORDS), stack_array(status, MOST_OPERANDS)
    buffer = address_of(stack_array(status, _BUFFER_WORDS))
    carries = address_of(stack_array(status, _CARRIES_WORDS))
    for operand in range(operands.count):
        give_buffer(cursors + CURSOR_WORDS * operand, buffer)
        buffer += plan.capacity * operands.itemsize(operand)

    per_row, per_panel = ceil_div(lines.extent(0), plan.panel), max(segments.count, 1)
    piece, end, clamped = task * each, min((task + 1) * each, pieces), 0
    while piece < end:
        index, first_segment = piece // per_panel, piece % per_panel
        first_line, taken = index % per_row * plan.panel, min(per_panel - first_segment, end - piece)
        for operand in range(operands.count):
            origins[operand] = operands.address(operand) + first_line * lines.stride(0, operand)
        advance(origins, lines, 1, index // per_row)
        panel = Panel(origins, min(plan.panel, lines.extent(0) - first_line), cursors, carries)
        if plan.leads:
            _write_identity(plan, panel)
        if segments.count > 1 and not plan.across and _is_contiguous(plan):
            clamped |= _run_segments_in_place(plan, panel, first_segment, first_segment + taken)
        else:
            for segment in range(first_segment, first_segment + taken):
                clamped |= _run_segment(plan, panel, segment)
        piece += taken
    if clamped != 0:
        exchange(status, CLAMPED)


@inline
def _write_identity(plan: Plan, panel: Panel) -> None:
    output = plan.operands.inputs
    repeated = Tile(plan.loops.identity, plan.operands.itemsize(output), 1, panel.lines, 0, 0)
    copy_tile(repeated, panel.origins[output], 0, plan.lines.stride(0, output))


@inline
def _bounds(plan: Plan, segment: int) -> tuple[int, int]:
    """The starts are clamped, since another thread may have changed them after they were checked."""
    starts, stride, stop = plan.segments.starts, plan.segments.stride, plan.length
    start = min(max(starts[segment * stride], 0), stop - 1)
    if segment + 1 < plan.segments.count:
        stop = min(max(starts[(segment + 1) * stride], start + 1), stop)
    return start, stop


@kernel
def _run_segments_in_place(plan: Plan, panel: Panel, first: int, end: int) -> int:
    """Segments may be very short, so a batch of them is one call of the loop, as its rows."""
    output, bounds, clamped = plan.operands.inputs, stack_array(panel.origins, _BOUNDS_WORDS), 0
    for batch in range(first, end, _SEGMENTS_PER_CALL):
        count = min(_SEGMENTS_PER_CALL, end - batch)
        for row in range(count):
            bounds[2 * row], bounds[2 * row + 1] = _bounds(plan, batch + row)
        for line in range(panel.lines):
            for operand in range(output):
                address = panel.origins[operand] + line * plan.lines.stride(0, operand)
                point(panel.cursors + CURSOR_WORDS * operand, address, plan.steps[operand], 0)
            address = panel.origins[output] + line * plan.lines.stride(0, output) + batch * plan.steps[output]
            point(panel.cursors + CURSOR_WORDS * output, address, 0, plan.steps[output])
            clamped |= call_native(plan.loops.along, panel.cursors, panel.carries, count, 0, 0, bounds)
    return clamped


@inline
def _run_segment(plan: Plan, panel: Panel, segment: int) -> int:
    """Return whether a result was clamped. A fold writes one after each tile, and only the last counts."""
    folds = plan.segments.count > 0
    start, stop = _bounds(plan, segment) if folds else (0, plan.length)
    at, clamped = start, 0
    while at < stop:
        depth, place = min(plan.depth, stop - at), segment if folds else at + int(plan.leads)
        clamped, first = 0 if folds else clamped, 0
        while first < panel.lines:
            # Across, the lines that do not fill a vector are taken apart, so that the rest stay in place.
            count = panel.lines - first
            count = count & -LANES if plan.across and count >= LANES else count
            clamped |= _run_tile(plan, panel, first, count, at, depth, at - start, place)
            first += count
        at += depth
    return clamped


@inline
def _run_tile(
    plan: Plan, panel: Panel, first: int, count: int, at: int, depth: int, position: int, place: int
) -> int:
    """Scan `count` lines from `first`, over `depth` elements from `at`, into the output from `place`."""
    output, folds = plan.operands.inputs, plan.segments.count > 0
    for operand in range(output):
        cursor = panel.cursors + CURSOR_WORDS * operand
        tile = _tile_of(plan, panel, operand, first, count, at, depth)
        if _is_ready(plan, tile):
            point(cursor, tile.address, tile.itemsize, tile.row_stride)
        else:
            pack_rows(cursor, tile, LANES)
    cursor = panel.cursors + CURSOR_WORDS * output
    target = _tile_of(plan, panel, output, first, count, place, 1 if folds else depth)
    size, in_place = target.itemsize, _is_ready(plan, target) or (folds and not plan.across)
    pitch = target.row_stride if in_place else ((target.columns + LANES - 1) & -LANES) * size
    point(cursor, target.address if in_place else cursor[BUFFER], size, pitch)

    carries = panel.carries + first // LANES * plan.loops.carry_bytes
    loop = plan.loops.across if plan.across else plan.loops.along
    clamped = call_native(loop, panel.cursors, carries, count, depth, position, 0)
    if not in_place:
        unpack_rows(cursor[BUFFER], pitch, target)
    return clamped


@inline
def _tile_of(plan: Plan, panel: Panel, operand: int, first: int, count: int, at: int, depth: int) -> Tile:
    between, step, size = plan.lines.stride(0, operand), plan.steps[operand], plan.operands.itemsize(operand)
    address = panel.origins[operand] + first * between + at * step
    if plan.across:
        return Tile(address, size, depth, count, step, between)
    return Tile(address, size, count, depth, between, step)


@inline
def _is_contiguous(plan: Plan) -> bool:
    for operand in range(plan.operands.inputs):
        if plan.steps[operand] != plan.operands.itemsize(operand):
            return False
    return True


@inline
def _is_ready(plan: Plan, tile: Tile) -> bool:
    return tile.column_stride == tile.itemsize and (tile.columns >= LANES or not plan.across)
