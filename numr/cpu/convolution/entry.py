"""The driver of a direct convolution in any number of dimensions.

The taps are reversed first, which leaves a correlation. A task is a block of the result within its last
axis, or its last two. For each piece of the taps, it copies the patch of `x` that the piece passes over, with
zeros beyond the edges, and adds the piece's sums to the block. So long sums are blocked too.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.convolution.tiles import TILE_VECTORS, dot, slide_along_line, slide_over_plane, width_of
from numr.cpu.dense.triangular.pivots import is_finite
from numr.cpu.gemm.batch import Batch
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import work_of
from numr.cpu.jit import Const, Entry, Pointer, Scratch, Tensor, inline, kernel, record, staged
from numr.cpu.simd import cast, size_of, skip_bytes
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, ceil_div, interrupted, open_workspace, round_up

#: The sizes of a block of the result. Those along a row count vectors.
_BLOCK_ROWS, _BLOCK_VECTORS, _LINE_VECTORS = 16, 64, 256
#: The sizes of a piece of the taps, whose terms are summed one after another.
_PIECE_ROWS, _PIECE_COLUMNS, _LINE_PIECE = 16, 16, 256
#: Moving a result in and out takes about as long as this many multiply-adds.
_MOVE_WORK = 16
_THREAD_WORK, _SIGNAL_WORK = 400_000, 1_000_000_000


@record
class Problem:
    x: Tensor
    out: Tensor
    #: Reversed, and row-major.
    taps: Tensor
    starts: Pointer
    #: How many axes come before those of a block.
    leading: int
    has_finite_taps: bool
    patches: Slots

    @property
    def is_planar(self) -> bool:
        return self.leading < self.out.ndim - 1

    def origin(self, axis: int) -> int:
        """Return the place in `x` that the first tap meets for the first result."""
        return self.starts[axis] - self.taps.shape[axis] + 1


def convolve(dtype: DType) -> Entry:
    return Entry(_convolve, Scratch, int64, int, dtype, dtype, dtype)


@kernel
def _convolve(scratch: Tensor, starts: Tensor, block_axes: int, x: Tensor, taps: Tensor, out: Tensor) -> int:
    leading, terms = out.ndim - block_axes, Batch(taps.shape, taps.ndim, 0).count
    work = work_of(Batch(out.shape, out.ndim, 0).count, terms + _MOVE_WORK, 1)
    space = open_workspace(scratch).with_threads(work // _THREAD_WORK)
    packed, space = space.take(x.data, terms)
    patches, space = space.take_each(x.data, (_BLOCK_ROWS + _PIECE_ROWS) * _pitch(x.data), space.threads)
    if space.is_short:
        return space.request
    _reverse(packed, taps, leading)
    reversed_taps = Tensor(packed, taps.ndim, taps.shape, taps.strides)
    problem = Problem(
        x, out, reversed_taps, starts.data, leading, is_finite(dot(packed, packed, terms)), patches
    )
    plane, rows, columns = _plane(out, out.data, leading), _BLOCK_ROWS, _block_columns(problem)
    blocks = (
        Batch(out.shape, leading, 0).count * ceil_div(plane.rows, rows) * ceil_div(plane.columns, columns)
    )
    step = space.threads * max(1, _SIGNAL_WORK // max(1, work // blocks))
    for first in range(0, blocks, step):
        if first > 0 and interrupted():
            break
        parallel_for(min(step, blocks - first), space.threads, _fill_block, problem, first)
    return 0


@staged
def _pitch(like: Pointer) -> Const:
    """Return the distance between a patch's rows: an odd number of cache lines."""
    width = width_of(like)
    return ((_BLOCK_VECTORS + _PIECE_COLUMNS // width) | 1) * width


@inline
def _block_columns(problem: Problem) -> int:
    return (_BLOCK_VECTORS if problem.is_planar else _LINE_VECTORS) * width_of(problem.x.data)


@inline
def _plane(tensor: Tensor, data: Pointer, leading: int) -> Matrix:
    """Return the matrix of the axes after the leading ones. It has one row if there is only one."""
    last, size = tensor.ndim - 1, size_of(data)
    rows = tensor.shape[leading] if leading < last else 1
    return Matrix(
        data, rows, tensor.shape[last], tensor.strides[leading] // size, tensor.strides[last] // size
    )


@inline
def _packed_plane(tensor: Tensor, data: Pointer, leading: int, index: int) -> Matrix:
    """Return plane number `index` of row-major memory that has the tensor's shape."""
    plane = _plane(tensor, data, leading)
    return Matrix(data + index * plane.rows * plane.columns, plane.rows, plane.columns, plane.columns, 1)


@inline
def _reverse(packed: Pointer, taps: Tensor, leading: int) -> None:
    planes = Batch(taps.shape, leading, 0)
    for index in range(planes.count):
        source = _plane(taps, planes.start(taps, taps.ndim - leading, index), leading)
        target = _packed_plane(taps, packed, leading, planes.count - 1 - index)
        copy_matrix(target, source.upside_down.T.upside_down.T)


@kernel
def _fill_block(task: int, seat: int, problem: Problem, first: int) -> None:
    out, leading, width = problem.out, problem.leading, _block_columns(problem)
    plane = _plane(out, out.data, leading)
    index, left = divmod(first + task, ceil_div(plane.columns, width))
    index, top = divmod(index, ceil_div(plane.rows, _BLOCK_ROWS))
    top, left = top * _BLOCK_ROWS, left * width
    rows, columns = min(_BLOCK_ROWS, plane.rows - top), min(width, plane.columns - left)
    block = _packed_plane(out, out.data, leading, index).block(top, left, rows, columns)
    top += problem.origin(leading) if problem.is_planar else 0
    left += problem.origin(out.ndim - 1)
    adds = False
    for layer in range(Batch(problem.taps.shape, leading, 0).count):
        is_inside, data = _layer_of_x(problem, index, layer)
        if is_inside:
            taps = _packed_plane(problem.taps, problem.taps.data, leading, layer)
            _take_layer(problem, seat, block, _plane(problem.x, data, leading), top, left, taps, adds)
            adds = True


@inline
def _layer_of_x(problem: Problem, index: int, layer: int) -> Any:
    """Return whether `x` has the plane that this plane of taps meets for that of the result, and where."""
    x, offset, is_inside = problem.x, 0, True
    for axis in range(problem.leading - 1, -1, -1):
        index, place = divmod(index, problem.out.shape[axis])
        layer, tap = divmod(layer, problem.taps.shape[axis])
        place += problem.origin(axis) + tap
        is_inside &= 0 <= place < x.shape[axis]
        offset += place * x.strides[axis]
    return is_inside, skip_bytes(x.data, offset)


@inline
def _take_layer(
    problem: Problem, seat: int, block: Matrix, x: Matrix, top: int, left: int, taps: Matrix, adds: bool
) -> None:
    """Put the sums over one plane of taps in the block, whose first result starts at `x[top, left]`."""
    width = _PIECE_COLUMNS if problem.is_planar else _LINE_PIECE
    bottom, right = min(taps.rows, x.rows - top), min(taps.columns, x.columns - left)
    for row in range(max(0, 1 - top - block.rows), bottom, _PIECE_ROWS):
        for column in range(max(0, 1 - left - block.columns), right, width):
            piece = taps.block(row, column, min(_PIECE_ROWS, bottom - row), min(width, right - column))
            start, stop = 0, block.columns
            if adds:  # results for which the piece lies beyond the edges can be passed over
                start, stop = max(0, 1 - left - column - piece.columns), min(stop, x.columns - left - column)
            part = block.column_range(start, stop)
            _take_piece(problem, seat, part, x, top + row, left + column + start, piece, adds)
            adds = True


@inline
def _take_piece(
    problem: Problem, seat: int, out: Matrix, x: Matrix, top: int, left: int, taps: Matrix, adds: bool
) -> None:
    width, pitch = width_of(x.data), _pitch(x.data)
    rows = round_up(out.rows, TILE_VECTORS) + taps.rows - 1 if problem.is_planar else 1
    columns = round_up(out.columns, width if problem.is_planar else TILE_VECTORS * width) + taps.columns - 1
    patch = Matrix(problem.patches[seat], rows, columns, pitch, 1)
    if not problem.is_planar and x.column_stride == 1 and 0 <= left <= x.columns - columns:
        patch = Matrix(x.at(0, left), 1, columns, pitch, 1)
    else:
        _copy_patch(patch, x, top, left)
    # A NaN or infinite tap must not meet the zeros, and a few results would leave a tile nearly empty.
    if not problem.has_finite_taps or out.rows * out.columns <= 2 * width:
        _take_dots(out, patch, x, top, left, taps, adds)
    elif problem.is_planar:
        slide_over_plane(out, patch.data, pitch, taps, adds)
    else:
        slide_along_line(out, patch.data, taps, adds)


@inline
def _copy_patch(patch: Matrix, x: Matrix, top: int, left: int) -> None:
    """Copy from `x[top, left]` on. The patch meets `x`, and gets zeros where it reaches beyond it."""
    above, below = max(0, -top), min(patch.rows, x.rows - top)
    before, after = max(0, -left), min(patch.columns, x.columns - left)
    clear_matrix(patch.row_range(0, above))
    clear_matrix(patch.row_range(below, patch.rows))
    band = patch.row_range(above, below)
    clear_matrix(band.column_range(0, before))
    clear_matrix(band.column_range(after, patch.columns))
    copy_matrix(
        band.column_range(before, after), x.block(top + above, left + before, band.rows, after - before)
    )


@inline
def _take_dots(out: Matrix, patch: Matrix, x: Matrix, top: int, left: int, taps: Matrix, adds: bool) -> None:
    """Take each result alone, from only those taps that fall within `x`."""
    for row in range(out.rows):
        for column in range(out.columns):
            start = max(0, -left - column)
            count = max(0, min(taps.columns, x.columns - left - column) - start)
            total = cast(0, x.data)
            for at in range(max(0, -top - row), min(taps.rows, x.rows - top - row)):
                total += dot(patch.at(row + at, column + start), taps.at(at, start), count)
            out[row, column] = out[row, column] + total if adds else total
