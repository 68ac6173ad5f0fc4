"""The one driver of every map. It knows operands only by their item sizes, and so is compiled once."""

from __future__ import annotations

from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.map.axes import AXES_WORDS, MOST_OPERANDS, Axes, Operands, advance, exchange, longest, simplify
from numr.cpu.map.loops import call_native
from numr.cpu.map.tiles import (
    ADDRESS,
    BUFFER,
    BUFFER_BYTES,
    BYTES_PER_THREAD,
    CURSOR_WORDS,
    Tile,
    copy_tile,
    give_buffer,
    pack,
    point,
)
from numr.cpu.simd import address_of, stack_array
from numr.cpu.threads.pool import parallel_for, thread_count
from numr.cpu.threads.primitives import fetch_add, static_word
from numr.cpu.threads.workspace import ceil_div

#: The most lanes that a loop may have. Every buffer holds a multiple of this many elements.
MOST_LANES = 64
#: Rows shorter than this are run together, since their ragged ends would be much of the work.
_SHORT_ROW = 48
#: The width of a tile of a transposed operand, and the least height that is worth one.
_TRANSPOSED_COLUMNS, _TRANSPOSED_ROWS = 48, 16
#: The elements in a tile that needs no buffer.
_STREAMED_TILE = 8192
_TASKS_PER_THREAD = 16
_BUFFER_WORDS = BUFFER_BYTES // 8
_CURSORS_WORDS = CURSOR_WORDS * MOST_OPERANDS


@record
class Map:
    """Axis 0 runs along a tile's rows and axis 1 down its columns."""

    #: The expression's `loop(cursors, rows, columns)`, for columns that fill its `lanes`.
    loop: int
    lanes: int
    operands: Operands
    axes: Axes
    #: The elements that each operand's buffer holds.
    capacity: int
    #: Whether the expression only copies its one input.
    copies: bool


@record
class Order:
    tasks: int
    threads: int
    #: Whether each thread takes its own stretch of the tasks from the end.
    backward: bool

    def place(self, task: int) -> int:
        if not self.backward:
            return task
        seat = ((task + 1) * self.threads - 1) // self.tasks
        return self.tasks * seat // self.threads + self.tasks * (seat + 1) // self.threads - 1 - task


@shared
def run_map(loop: int, lanes: int, work_per_element: int, copies: bool, operands: Operands) -> None:
    """Run the loop over operands that broadcast to the outputs' shape."""
    axes = _axes_of(operands, stack_array(operands.table, AXES_WORDS))
    size = axes.size(0)
    if size == 0:
        return
    item_bytes = 0
    for operand in range(operands.count):
        item_bytes += operands.itemsize(operand)
    if size <= MOST_LANES and axes.count <= 2:
        _run_tiles(Map(loop, lanes, operands, axes, MOST_LANES, copies), axes.extent(1), axes.extent(0), 0, 1)
        return

    job = Map(loop, lanes, operands, axes, (BUFFER_BYTES // item_bytes) & -MOST_LANES, copies)
    rows, columns = _choose_tile(job)
    tiles = ceil_div(axes.extent(0), columns) * ceil_div(axes.extent(1), rows) * axes.size(2)
    threads = max(1, min(thread_count(), size // ceil_div(BYTES_PER_THREAD, item_bytes + work_per_element)))
    if threads == 1 and size * item_bytes < BYTES_PER_THREAD:
        _run_tiles(job, rows, columns, 0, tiles)
        return
    each = ceil_div(tiles, threads * _TASKS_PER_THREAD)
    tasks = ceil_div(tiles, each)
    # One result is usually the next operand. Starting where the last map ended finds it in cache.
    backward = fetch_add(static_word(), 1) & 1 == 1
    order = Order(tasks, min(threads, tasks), backward)
    parallel_for(tasks, threads, _run_task, job, order, rows, columns, each, tiles)


@inline
def _axes_of(operands: Operands, table: Pointer) -> Axes:
    output, width, count = operands.inputs, operands.count + 1, 0
    for back in range(operands.ndim(output)):
        if operands.extent(output, back) != 1:
            table[count * width] = operands.extent(output, back)
            for operand in range(operands.count):
                table[count * width + 1 + operand] = operands.stride(operand, back)
            count += 1
    return Axes(table, width, simplify(table, width, count, output))


@kernel
def _choose_tile(job: Map) -> tuple[int, int]:
    """Return the rows and columns of a tile, after moving the best axis for its rows into place."""
    axes, length = job.axes, job.axes.extent(0)
    streams, crosswise = True, 0
    for operand in range(job.operands.count):
        stride = abs(axes.stride(0, operand))
        is_repeated_input = stride == 0 and operand < job.operands.inputs
        streams &= is_repeated_input or axes.stride(0, operand) == job.operands.itemsize(operand)
        for axis in range(1, axes.count):
            if 0 < abs(axes.stride(axis, operand)) < stride and axes.extent(axis) >= _TRANSPOSED_ROWS:
                crosswise, stride = axis, abs(axes.stride(axis, operand))
    if crosswise > 0:
        exchange(axes, 1, crosswise)
    elif length * axes.extent(1) < job.capacity // 8:
        exchange(axes, 1, longest(axes, 1))

    if length < _SHORT_ROW:
        rows = job.capacity // length
        return (rows & -job.lanes if rows >= job.lanes else rows), length
    if streams:
        columns = min(length, _STREAMED_TILE)
        return min(_STREAMED_TILE // columns, job.capacity // job.lanes), columns
    columns = min(length, _TRANSPOSED_COLUMNS if crosswise > 0 else job.capacity)
    return job.capacity // columns, columns


@kernel
def _run_task(
    task: int, _: int, job: Map, order: Order, rows: int, columns: int, each: int, tiles: int
) -> None:
    first = order.place(task) * each
    _run_tiles(job, rows, columns, first, min(each, tiles - first))


@kernel
def _run_tiles(job: Map, rows: int, columns: int, first: int, count: int) -> None:
    """Run some of the tiles, which are numbered along the rows first."""
    operands, axes = job.operands, job.axes
    cursors, origins = stack_array(axes.table, _CURSORS_WORDS), stack_array(axes.table, MOST_OPERANDS)
    buffer = address_of(stack_array(axes.table, _BUFFER_WORDS))
    for operand in range(operands.count):
        give_buffer(cursors + CURSOR_WORDS * operand, buffer)
        buffer += job.capacity * operands.itemsize(operand)

    column = row = layer = 0
    if first > 0:
        across, down = ceil_div(axes.extent(0), columns), ceil_div(axes.extent(1), rows)
        band = first // across
        column, row, layer = first % across * columns, band % down * rows, band // down
    for _tile in range(count):
        for operand in range(operands.count):
            corner = column * axes.stride(0, operand) + row * axes.stride(1, operand)
            origins[operand] = operands.address(operand) + corner
        advance(origins, axes, 2, layer)
        height, width = min(rows, axes.extent(1) - row), min(columns, axes.extent(0) - column)
        _run_tile(job, cursors, origins, height, width)
        column += columns
        if column >= axes.extent(0):
            column, row = 0, row + rows
        if row >= axes.extent(1):
            row, layer = 0, layer + 1


@inline
def _run_tile(job: Map, cursors: Pointer, origins: Pointer, rows: int, columns: int) -> None:
    axes, size = job.axes, job.operands.itemsize(0)
    across = axes.stride(0, 0), axes.stride(0, 1)
    if job.copies and across[0] != 0 and (across[0] != size or across[1] != size):
        source = Tile(origins[0], size, rows, columns, axes.stride(1, 0), across[0])
        copy_tile(source, origins[1], axes.stride(1, 1), across[1])  # with no buffer between
        return
    whole = columns & -job.lanes if columns >= _SHORT_ROW else 0
    if whole > 0:
        _run_piece(job, cursors, origins, rows, 0, whole)
    if whole < columns:
        # A last vector that overlaps the one before needs no buffer, but would update in place twice.
        rest = job.lanes if whole > 0 and not _is_in_place(job.operands) else columns - whole
        _run_piece(job, cursors, origins, rows, columns - rest, rest)


@inline
def _is_in_place(operands: Operands) -> bool:
    for output in range(operands.inputs, operands.count):
        for operand in range(operands.inputs):
            if operands.address(operand) == operands.address(output):
                return True
    return False


@kernel
def _run_piece(job: Map, cursors: Pointer, origins: Pointer, rows: int, first: int, columns: int) -> None:
    """Run some columns of a tile. Rows that do not fill whole vectors are joined into one."""
    operands, axes, last_lane = job.operands, job.axes, job.lanes - 1
    joined = columns & last_lane != 0
    for operand in range(operands.count):
        cursor, size = cursors + CURSOR_WORDS * operand, operands.itemsize(operand)
        down, across = axes.stride(1, operand), axes.stride(0, operand)
        tile = Tile(origins[operand] + first * across, size, rows, columns, down, across)
        if across == size and (not joined or (down == columns * size and rows * columns & last_lane == 0)):
            point(cursor, tile.address, size, down)
        elif operand < operands.inputs:
            pack(cursor, tile, columns, job.lanes)
        else:
            point(cursor, cursor[BUFFER], size, columns * size)

    call_native(job.loop, cursors, 1 if joined else rows, rows * columns if joined else columns)

    for operand in range(operands.inputs, operands.count):
        cursor, size = cursors + CURSOR_WORDS * operand, operands.itemsize(operand)
        if cursor[ADDRESS] == cursor[BUFFER]:
            down, across = axes.stride(1, operand), axes.stride(0, operand)
            written = Tile(cursor[BUFFER], size, rows, columns, columns * size, size)
            copy_tile(written, origins[operand] + first * across, down, across)
