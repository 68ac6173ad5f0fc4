"""The one driver of gather and scatter. It walks a selection in row-major order, and gives a mover tiles.

Index arrays are read where they lie, a tile at a time, so none is ever broadcast or converted in memory.
"""

from __future__ import annotations

from numr.contract import int64, uint8
from numr.core.primitives.indexing import BAD_INDEX, FLAGGED, MOST_INDEX_ARRAYS
from numr.cpu.index.offsets import LANES, add_offsets, all_inside, confine, widen
from numr.cpu.index.plan import (
    COLUMNS,
    DENSE,
    DENSE_WORDS,
    DIRECTION,
    FIRST_INDEX,
    GATHER,
    HEADER,
    INDEXED,
    INDEXED_WORDS,
    INT64,
    ITEM_SIZE,
    LIMIT,
    LINES,
    MODE,
    MOVER,
    NDIM,
    POSITION_WORDS,
    RAISE,
    SCALE,
    SCATTER_IN_PLACE,
    SLICE,
    SLICE_MOVER,
    SPAN,
    TILE_WORDS,
    TRAILING,
)
from numr.cpu.jit import Entry, Pointer, Tensor, inline, kernel, record, shared, staged
from numr.cpu.map.axes import Axes, Operands, advance, simplify
from numr.cpu.map.loops import call_native, describe
from numr.cpu.simd import address_of, pointer_at, splat, stack_array, store
from numr.cpu.threads.pool import parallel_for, thread_count
from numr.cpu.threads.primitives import exchange
from numr.cpu.threads.workspace import ceil_div

#: The most positions in a tile, and the elements at which a tile of slices is cut short.
_TILE, _TILE_ELEMENTS = 1024, 16384
_SHORT_LINE = 8
_BUFFER_WORDS = _TILE + LANES
_ELEMENTS_PER_THREAD = 16384
_TASKS_PER_THREAD = 8
#: Offsets may be negative, and a mover's positions may not, so they start here.
_BIAS = 1 << 61
#: After the operands' strides, an axis has its stride in row-major order.
_MOST_STRIDES = FIRST_INDEX + MOST_INDEX_ARRAYS + 1
_AXES_WORDS = 66 * (_MOST_STRIDES + 1)
#: The axes of a walk: along a slice that no index moves along, a tile's columns and lines, and the rest.
_SLICE, _COLUMN, _LINE, _LAYERS = range(4)


def entry(indices: int) -> Entry:
    """Return the entry point that takes a plan, `x`, so many index arrays, and the dense array."""
    dtypes = [uint8] * (FIRST_INDEX + indices)

    def enter(plan: Tensor, x: Tensor, *rest: Tensor) -> int:
        return run(Job(plan.data, describe((x, rest[-1], *rest[:-1]), dtypes, len(dtypes))))

    return Entry(enter, int64, *dtypes)


@record
class Job:
    plan: Pointer
    operands: Operands

    def code(self, index: int) -> int:
        return self.plan[HEADER + 2 * (index - FIRST_INDEX) + 1]

    def indexed_axis(self, index: int) -> int:
        """Return the axis of `x` that an index operand subscripts, counted from the last."""
        return self.operands.ndim(INDEXED) - 1 - self.plan[HEADER + 2 * (index - FIRST_INDEX)]


@record
class Walk:
    job: Job
    axes: Axes
    lines: int
    columns: int
    #: A word for a bad index, and one for a flag.
    status: Pointer


@shared
def run(job: Job) -> int:
    """Move the selected elements, and return the primitive's status."""
    table, status = stack_array(job.plan, _AXES_WORDS), stack_array(job.plan, 2)
    axes = _axes_of(job, table, -1)
    size = axes.size(0)
    if size == 0 or job.plan[DIRECTION] == SCATTER_IN_PLACE:
        found = _find_bad_index(job)
        if size == 0 or found != 0:
            return found
    status[0] = status[1] = 0
    positions = max(1, min(_TILE, _TILE_ELEMENTS // axes.extent(_SLICE)))
    columns = min(positions, axes.extent(_COLUMN))
    walk = Walk(job, axes, positions // columns, columns, status)
    across = ceil_div(axes.extent(_COLUMN), columns)
    tiles = across * ceil_div(axes.extent(_LINE), walk.lines) * axes.size(_LAYERS)
    threads, each = min(thread_count(), size // _ELEMENTS_PER_THREAD), tiles
    if threads > 1:
        together = 1 if job.plan[DIRECTION] == GATHER else _inseparable_tiles(axes, across, tiles)
        each = ceil_div(tiles // together, threads * _TASKS_PER_THREAD) * together
    parallel_for(ceil_div(tiles, each), threads, _run_tiles, walk, each, tiles)
    if status[0] != 0:
        # If the search finds none, another thread has changed the indices.
        return max(_find_bad_index(job), BAD_INDEX)
    return status[1]


@inline
def _inseparable_tiles(axes: Axes, across: int, tiles: int) -> int:
    """Threads may share a scatter only along a kept outermost axis, where no two can write one element."""
    outermost = axes.count - 1
    if axes.stride(outermost, INDEXED) == 0:
        return tiles
    return across if outermost == _LINE else tiles // axes.extent(outermost)


@kernel
def _own_axis(job: Job, operand: int, back: int) -> int:
    """Return an operand's axis along an axis of the selection, or -1. Both are counted from the last."""
    if operand == INDEXED:
        axis = job.plan[HEADER + 2 * (job.operands.count - FIRST_INDEX) + back]
        return job.operands.ndim(INDEXED) - 1 - axis if axis >= 0 else -1
    return back if operand == DENSE else back - job.plan[TRAILING]


@kernel
def _axes_of(job: Job, table: Pointer, only: int) -> Axes:
    """Return the axes of the selection, or of one index operand alone, merged but in their order."""
    operands, width = job.operands, job.operands.count + 2
    count, size = 0, 1
    for back in range(job.plan[NDIM]):
        row = table + (count + 1) * width
        row[0], row[width - 1] = 1, size
        for operand in range(operands.count):
            axis, row[1 + operand] = _own_axis(job, operand, back), 0
            if axis >= 0 and (only < 0 or only == operand) and operands.extent(operand, axis) != 1:
                row[0], row[1 + operand] = operands.extent(operand, axis), operands.stride(operand, axis)
        size *= row[0]
        count += row[0] != 1
    count = simplify(table + width, width, count, operands.count)
    has_slices = count > 0
    for index in range(FIRST_INDEX, operands.count):
        has_slices &= table[width + 1 + index] == 0
    if has_slices:
        table += width
    else:
        _make_unit(table, width)
        count += 1
    for axis in range(count, _LAYERS):
        _make_unit(table + axis * width, width)
    return Axes(table, width, max(count, _LAYERS))


@inline
def _make_unit(row: Pointer, width: int) -> None:
    for word in range(width):
        row[word] = 1 if word == 0 else 0


@kernel
def _locate(origins: Pointer, job: Job, axes: Axes, layer: int, line: int, column: int) -> None:
    """Find where a tile starts in each operand and, after them, in row-major order."""
    for operand in range(job.operands.count + 1):
        start = job.operands.address(operand) if operand < job.operands.count else 0
        origins[operand] = start + line * axes.stride(_LINE, operand) + column * axes.stride(_COLUMN, operand)
    advance(origins, axes, _LAYERS, layer)


@kernel
def _read_indices(
    buffer: Pointer, job: Job, axes: Axes, origins: Pointer, index: int, lines: int, columns: int
) -> None:
    steps = axes.stride(_LINE, index), axes.stride(_COLUMN, index)
    widen(buffer, job.code(index), origins[index], steps, lines, columns)
    limit = job.operands.extent(INDEXED, job.indexed_axis(index))
    if limit > 0:
        confine(buffer, lines * columns, limit, job.plan[MODE])


@kernel
def _run_tiles(task: int, _: int, walk: Walk, each: int, tiles: int) -> None:
    job, axes = walk.job, walk.axes
    tile, origins = stack_array(job.plan, TILE_WORDS), stack_array(job.plan, _MOST_STRIDES)
    buffer, offsets = stack_array(job.plan, _BUFFER_WORDS), stack_array(job.plan, _BUFFER_WORDS)
    column = line = layer = 0
    if task > 0:
        across, down = ceil_div(axes.extent(_COLUMN), walk.columns), ceil_div(axes.extent(_LINE), walk.lines)
        band = task * each // across
        column, line, layer = task * each % across * walk.columns, band % down * walk.lines, band // down
    mover, size, tile[SLICE] = job.plan[MOVER], job.plan[ITEM_SIZE], axes.extent(_SLICE)
    if size > 0 and axes.stride(_SLICE, INDEXED) == size and axes.stride(_SLICE, DENSE) == size:
        mover, tile[SLICE] = job.plan[SLICE_MOVER], tile[SLICE] * size
    tile[SPAN] = _span(job)
    # The order of a tile's lines does not matter if they write different elements.
    may_turn = job.plan[DIRECTION] == GATHER or axes.stride(_LINE, INDEXED) != 0
    for _tile in range(min(each, tiles - task * each)):
        _locate(origins, job, axes, layer, line, column)
        tile[LINES] = min(walk.lines, axes.extent(_LINE) - line)
        tile[COLUMNS] = min(walk.columns, axes.extent(_COLUMN) - column)
        _point(tile + INDEXED_WORDS, axes, origins, INDEXED)
        _point(tile + DENSE_WORDS, axes, origins, DENSE)
        is_inside = _give_positions(tile, job, axes, origins, buffer, offsets)
        if may_turn and tile[COLUMNS] < min(_SHORT_LINE, tile[LINES]):
            _turn(tile)
        outcome = call_native(mover, tile) if is_inside else BAD_INDEX
        if outcome == BAD_INDEX:
            exchange(walk.status, 1)
            return
        if outcome == FLAGGED:
            exchange(walk.status + 1, FLAGGED)
        column += walk.columns
        if column >= axes.extent(_COLUMN):
            column, line = 0, line + walk.lines
        if line >= axes.extent(_LINE):
            line, layer = 0, layer + 1


@inline
def _span(job: Job) -> int:
    span = 0
    for index in range(FIRST_INDEX, job.operands.count):
        axis = job.indexed_axis(index)
        span += job.operands.extent(INDEXED, axis) * abs(job.operands.stride(INDEXED, axis))
    return span


@staged
def _turn(tile: Pointer) -> None:
    """Exchange a tile's lines and columns."""
    steps = [(words + 1, words + 2) for words in (INDEXED_WORDS, DENSE_WORDS, POSITION_WORDS)]
    for line, column in ((LINES, COLUMNS), *steps):
        tile[line], tile[column] = tile[column], tile[line]


@kernel
def _point(words: Pointer, axes: Axes, origins: Pointer, operand: int) -> None:
    words[0] = origins[operand]
    for axis in range(_LAYERS):
        words[_LAYERS - axis] = axes.stride(axis, operand)


@inline
def _give_positions(
    tile: Pointer, job: Job, axes: Axes, origins: Pointer, buffer: Pointer, offsets: Pointer
) -> bool:
    """A mover takes one index array as it is, or widened. Several are joined into offsets first."""
    operands, words = job.operands, tile + POSITION_WORDS
    is_single = operands.count == FIRST_INDEX + 1
    words[0], words[1], words[2] = address_of(buffer if is_single else offsets), 8 * tile[COLUMNS], 8
    count = tile[LINES] * tile[COLUMNS]
    if is_single:
        axis = job.indexed_axis(FIRST_INDEX)
        tile[LIMIT], tile[SCALE] = operands.extent(INDEXED, axis), operands.stride(INDEXED, axis)
        if job.code(FIRST_INDEX) == INT64 and job.plan[MODE] == RAISE:
            _point(words, axes, origins, FIRST_INDEX)
        else:
            _read_indices(buffer, job, axes, origins, FIRST_INDEX, tile[LINES], tile[COLUMNS])
        return True
    tile[LIMIT], tile[SCALE] = 2 * _BIAS, 1
    tile[INDEXED_WORDS] -= _BIAS
    for at in range(0, count, LANES):
        store(offsets + at, splat(_BIAS, offsets, LANES))
    for index in range(FIRST_INDEX, operands.count):
        axis = job.indexed_axis(index)
        _read_indices(buffer, job, axes, origins, index, tile[LINES], tile[COLUMNS])
        if not add_offsets(
            offsets, buffer, count, operands.extent(INDEXED, axis), operands.stride(INDEXED, axis)
        ):
            return False
    return True


@kernel
def _find_bad_index(job: Job) -> int:
    """Return the status of the first index out of range, or 0. If one array is empty, none counts."""
    operands, table = job.operands, stack_array(job.plan, _AXES_WORDS)
    for index in range(FIRST_INDEX, operands.count):
        for back in range(operands.ndim(index)):
            if operands.extent(index, back) == 0:
                return 0
    for index in range(FIRST_INDEX, operands.count):
        limit = operands.extent(INDEXED, job.indexed_axis(index))
        if job.plan[MODE] == RAISE or limit == 0:
            element = _first_outside(job, _axes_of(job, table, index), index, limit)
            if element >= 0:
                return BAD_INDEX + element * MOST_INDEX_ARRAYS + index - FIRST_INDEX
    return 0


@inline
def _first_outside(job: Job, axes: Axes, index: int, limit: int) -> int:
    """Return the row-major position of an index operand's first element out of range, or -1."""
    origins, buffer = stack_array(job.plan, _MOST_STRIDES), stack_array(job.plan, _BUFFER_WORDS)
    order, width = job.operands.count, min(_TILE, axes.extent(_COLUMN))
    is_ready = job.code(index) == INT64 and axes.stride(_COLUMN, index) == 8
    for layer in range(axes.size(_LAYERS)):
        for line in range(0, axes.extent(_LINE), _TILE // width):
            lines = min(_TILE // width, axes.extent(_LINE) - line)
            for column in range(0, axes.extent(_COLUMN), width):
                columns = min(width, axes.extent(_COLUMN) - column)
                _locate(origins, job, axes, layer, line, column)
                indices = pointer_at(origins[index], buffer)
                if not is_ready or columns < _TILE:
                    _read_indices(buffer, job, axes, origins, index, lines, columns)
                    indices = buffer
                if not all_inside(indices, lines * columns, limit):
                    for at in range(lines * columns):
                        if not -limit <= indices[at] < limit:
                            return origins[order] + at * axes.stride(_COLUMN, order)
    return -1
