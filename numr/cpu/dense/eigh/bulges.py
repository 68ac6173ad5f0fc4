"""A Hermitian band made tridiagonal, by chasing bulges off its end (after Lang).

Sweep `s` clears column `s` with a reflector. That fills the block below, whose first column the next
reflector clears, and so on down the band. The width is fixed, so that a column of a block is one vector.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.eigh.reduction import reflect_to_real
from numr.cpu.dense.eigh.sweep import vector_length
from numr.cpu.gemm.copying import MOVE_WORK
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Const, Pointer, Variable, inline, kernel, loop, staged
from numr.cpu.simd import conj, first_lanes, load, multiply_add, select, splat, stack_array, store, sum_lanes
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div

#: A task takes this many steps of each of this many sweeps, on blocks that stay in its cache.
_TILE = 6
#: An element of a step takes about as long as this many multiply-adds.
_ELEMENT_WORK = 24
#: A task takes this many vectors back through the sweeps.
_VECTORS_AT_ONCE = 4


@staged
def band_width(like: Any) -> Const:
    return min(32, 4 * vector_length(like))


@inline
def band_size(like: Pointer, order: int) -> int:
    return (order + 2 * band_width(like)) * (3 * band_width(like) + 1)


@inline
def band_in(memory: Pointer, order: int) -> Matrix:
    """Return a square of which only one width above the diagonal exists, and two widths below."""
    width = band_width(memory)
    return Matrix(memory + width, order, order, 1, 3 * width)


@kernel
def chase_bulges(band: Matrix, reflectors: Matrix, team: Team) -> None:
    """`band` holds both triangles, and zeros past its end.

    Column `s` of `reflectors` gets those of sweep `s`, end to end, each with its tau in place of its 1.
    Step `k` of a sweep needs step `k + 1` of the sweep before. So with `k + s` as the time, the tiles on a
    diagonal of sweeps against time can run at once, and no order that they run in changes a bit.
    """
    width, groups = band_width(band.data), ceil_div(band.rows - 1, _TILE)
    first = 0
    for front in range(2 * groups + 2):
        # Group `g` is at the time `(front - g) * _TILE`, and its first sweep starts at `g * _TILE`.
        while first < groups and (front - 2 * first - 1) * _TILE * width >= band.rows - first * _TILE:
            first += 1
        tiles = min(groups, front // 2 + 1) - first
        work = max(tiles, 0) * _ELEMENT_WORK * (_TILE * width) * (_TILE * width)
        parallel_for(tiles, team.threads_for(work), _run_tile, band, reflectors, first, front)
        if team.should_stop(work):
            return


@kernel
def _run_tile(tile: int, seat: int, band: Matrix, reflectors: Matrix, first: int, front: int) -> None:
    width, group = band_width(band.data), first + tile
    spare = stack_array(band.data, band_width(band.data))
    for time in range((front - group) * _TILE, (front - group + 1) * _TILE):
        for sweep in range(group * _TILE, min((group + 1) * _TILE, time + 1)):
            top = sweep + 1 + (time - sweep) * width
            if top >= band.rows:
                continue
            reflector = reflectors.at(top - sweep - 1, sweep)
            if time == sweep:
                _clear_column(band.at(top, sweep), reflector)
            _take_step(
                band.corner(top, top), reflector, reflector + width if top + width < band.rows else spare
            )


@kernel
def _clear_column(column: Pointer, reflector: Pointer) -> None:
    tau, beta = reflect_to_real(column, band_width(column))
    _move_reflector(column, reflector, tau, beta)


@staged
def _move_reflector(column: Pointer, reflector: Pointer, tau: Any, beta: Any) -> None:
    width = band_width(column)
    store(reflector, select(first_lanes(1, width), tau, load(column, width)))
    store(column, select(first_lanes(1, width), beta, splat(0, column, width)))


@staged
def _take_step(corner: Any, reflector: Pointer, following: Pointer) -> None:
    """Apply a reflector to its diagonal block and the one below, and make the one `following`."""
    width, stride = band_width(reflector), corner.column_stride
    diagonal, below = corner.data, corner.data + width
    # The block has moved on by one since the last sweep, so its last column lacks its upper part.
    with loop(0, width - 1) as row:
        diagonal[row + (width - 1) * stride] = conj(diagonal[width - 1 + row * stride])
    tau, v = _unpack(reflector)
    v_at, w_at = stack_array(reflector, width), stack_array(reflector, width)
    store(v_at, v)

    x, y = (product * tau for product in _products([below, diagonal], stride, v_at))
    w = multiply_add(v, (sum_lanes(conj(y) * v) * tau).real * -0.5, y)
    store(w_at, w)
    store(below, load(below, width) - x)
    _clear_column(below, following)
    with loop(0, width) as at:
        column = diagonal + at * stride
        store(column, multiply_add(v, -conj(w_at[at]), multiply_add(w, -conj(v_at[at]), load(column, width))))

    next_tau, next_v = _unpack(following)
    weights = conj(next_v * next_tau)
    with loop(1, width) as at:
        entries = multiply_add(x, -conj(v_at[at]), load(below + at * stride, width))
        _reflect(below + at * stride, entries, next_v, weights)


def _unpack(reflector: Any) -> tuple[Any, Any]:
    width = band_width(reflector)
    return reflector[0], select(first_lanes(1, width), 1, load(reflector, width))


def _products(blocks: list[Any], stride: Any, vector: Any) -> list[Any]:
    width = band_width(vector)
    totals = [Variable(splat(0, vector, width)) for _ in blocks]
    with loop(0, width) as at:
        for block, total in zip(blocks, totals, strict=True):
            total.value = multiply_add(load(block + at * stride, width), vector[at], total.value)
    return [total.value for total in totals]


@kernel
def undo_sweeps(vectors: Matrix, reflectors: Matrix, team: Team) -> None:
    """Turn column-major vectors of the tridiagonal matrix, padded by a width, into those of the band."""
    order, tasks = reflectors.columns, ceil_div(vectors.columns, _VECTORS_AT_ONCE)
    work_each = MOVE_WORK * order * vectors.columns
    step = 1 + team.round_work // work_each
    for stop in range(order - 1, 0, -step):
        start = max(0, stop - step)
        work = work_each * (stop - start)
        parallel_for(tasks, team.threads_for(work), _undo_some, vectors, reflectors, start, stop)
        if team.should_stop(work):
            return


@kernel
def _undo_some(task: int, seat: int, vectors: Matrix, reflectors: Matrix, start: int, stop: int) -> None:
    own = vectors.column_range(task * _VECTORS_AT_ONCE, min((task + 1) * _VECTORS_AT_ONCE, vectors.columns))
    for sweep in range(stop - 1, start - 1, -1):
        for top in range(sweep + 1, reflectors.columns, band_width(own.data)):
            _reflect_columns(own.corner(top, 0), reflectors.at(top - sweep - 1, sweep))


@staged
def _reflect_columns(vectors: Any, reflector: Pointer) -> None:
    tau, v = _unpack(reflector)
    weights = conj(v) * tau
    with loop(0, vectors.columns) as index:
        column = vectors.data + index * vectors.column_stride
        _reflect(column, load(column, band_width(reflector)), v, weights)


def _reflect(target: Any, entries: Any, v: Any, weights: Any) -> None:
    store(target, multiply_add(v, -sum_lanes(weights * entries), entries))
