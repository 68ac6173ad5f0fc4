"""The driver of pairwise distances, which is compiled once for each precision and calls a metric by address.

A task is a block of the result. As in a matrix product, the coordinates go by slices: a slice of the block's
points of `b` is packed into panels, and a register tile broadcasts from the points of `a` where they lie.
"""

from __future__ import annotations

import platform
from typing import Any

from numr.contract import int32, int64
from numr.cpu.distances.tiles import Band, band_function, call_band, panel_width
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import work_of
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record, shared, staged, when
from numr.cpu.jit.emitter import call_symbol
from numr.cpu.jit.values import Value
from numr.cpu.simd import cast, load_strided, size_of, stack_array, store
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, ceil_div, interrupted, open_workspace, round_up
from numr.scalar.folds import Monoid

#: The coordinates in a slice, whose terms are summed one after another.
_SLICE = 128
#: A block has so many rows, and as many columns as let its panels fit the level 2 cache.
_BLOCK_ROWS, _MOST_COLUMNS, _PANEL_BYTES = 192, 2048, 192 << 10
#: Finishing and storing a result takes about as long as this many terms.
_FINISH_WORK = 24
_THREAD_WORK, _SIGNAL_WORK = 600_000, 1_000_000_000
#: C's `FE_OVERFLOW | FE_UNDERFLOW`.
_RANGE_FLAGS = 0x18 if platform.machine() == "x86_64" else 0x0C


@record
class Metric:
    band: int
    #: How many numbers hold a partial result, and the time of a term beside a multiply-add's.
    parts: int
    cost: int


@record
class Problem:
    a: Matrix
    b: Matrix
    weights: Matrix
    p: Pointer
    out: Pointer
    is_condensed: bool
    metric: Metric
    columns: int
    panels: Slots
    partial: Slots
    status: Pointer


def distances(metric: Monoid) -> Entry:
    cost = 1 + len(metric.run.absorb.body.steps) // 2

    def enter(*arrays: Tensor) -> Any:
        compiled = Metric(band_function(metric), cast(len(metric.state), int64), cast(cost, int64))
        return _measure(compiled, *arrays)

    return Entry(enter, Scratch, *[metric.result] * 5)


@inline
def as_matrix(x: Tensor) -> Matrix:
    size = size_of(x.data)
    return Matrix(x.data, x.shape[0], x.shape[1], x.strides[0] // size, x.strides[1] // size)


@shared
def _measure(metric: Metric, scratch: Tensor, a: Tensor, b: Tensor, w: Tensor, p: Tensor, out: Tensor) -> int:
    rows, depth, like = a.shape[0], a.shape[1], out.data
    sliced = min(depth, _SLICE)
    most = min(_MOST_COLUMNS, _PANEL_BYTES // (sliced * size_of(like)))
    columns = round_up(ceil_div(b.shape[0], ceil_div(b.shape[0], most)), panel_width(like))
    blocks = ceil_div(rows, _BLOCK_ROWS) * ceil_div(b.shape[0], columns)
    work = work_of(rows + 8, b.shape[0], depth * metric.cost + _FINISH_WORK)
    space = open_workspace(scratch).with_threads(min(blocks, work // _THREAD_WORK))
    panels, space = space.take_each(like, sliced * columns, space.threads)
    kept = min(rows, _BLOCK_ROWS) * columns * metric.parts if depth > _SLICE else 0
    partial, space = space.take_each(like, kept, space.threads)
    if space.is_short:
        return space.request
    weights = Matrix(w.data, 1, depth, 0, w.strides[0] // size_of(like) if w.ndim > 0 else 0)
    first_set, second_set, status = as_matrix(a), as_matrix(b), _new_status()
    problem = Problem(
        first_set, second_set, weights, p.data, like, out.ndim == 1, metric, columns, panels, partial, status
    )
    step = space.threads * max(1, _SIGNAL_WORK // max(1, work // blocks))
    for first in range(0, blocks, step):
        if first > 0 and interrupted():
            break
        parallel_for(min(step, blocks - first), space.threads, _fill_block, problem, first)
    return status[0]


@staged
def _new_status() -> Pointer:
    status = stack_array(int64, 1)
    status[0] = 0
    return status


@staged
def _take_range_flags() -> Any:
    """Return whether this thread has overflowed or underflowed since it last asked.

    The processor's flags cost the tiles nothing, and tell the zero of equal points from one that underflowed.
    """
    wanted = cast(_RANGE_FLAGS, int32)
    is_raised = Value(wanted.type, call_symbol("fetestexcept", wanted.ir.type, wanted.ir)) != 0
    with when(is_raised, likely=False):
        call_symbol("feclearexcept", wanted.ir.type, wanted.ir)
    return is_raised


@kernel
def _fill_block(task: int, seat: int, problem: Problem, first: int) -> None:
    a, b, width = problem.a, problem.b, panel_width(problem.out)
    top, left = divmod(first + task, ceil_div(b.rows, problem.columns))
    top, left = top * _BLOCK_ROWS, left * problem.columns
    bottom, right = min(a.rows, top + _BLOCK_ROWS), min(b.rows, left + problem.columns)
    if problem.is_condensed:
        left, bottom = max(left, (top + 1) // width * width), min(bottom, right - 1)
    if top >= bottom:
        return
    _take_range_flags()
    for start in range(0, a.columns, _SLICE):
        depth = min(_SLICE, a.columns - start)
        _pack(problem.panels[seat], b.block(left, start, right - left, depth))
        band = Band(
            a.at(top, start),
            a.row_stride,
            a.column_stride,
            problem.panels[seat],
            problem.weights.at(0, start),
            problem.weights.column_stride,
            problem.p,
            problem.partial[seat],
            problem.out,
            top,
            bottom,
            left,
            right,
            start,
            depth,
            a.columns,
            b.rows,
            int(problem.is_condensed),
        )
        call_band(problem.metric.band, band)
    if _take_range_flags():
        problem.status[0] = 1


@inline
def _pack(panels: Pointer, points: Matrix) -> None:
    """A panel has a point in each column. The last is padded with zeros."""
    width, depth = panel_width(panels), points.columns
    for first in range(0, points.rows, width):
        panel, count = Matrix(panels + first * depth, depth, width, width, 1), min(width, points.rows - first)
        if count == width and 2 * depth < width:  # too few coordinates to transpose in registers
            for at in range(depth):
                store(
                    panel.at(at, 0),
                    load_strided(points.at(first, at), points.row_stride, panel_width(panels)),
                )
            continue
        if count < width:
            clear_matrix(panel)
        copy_matrix(panel.column_range(0, count), points.row_range(first, first + count).T)
