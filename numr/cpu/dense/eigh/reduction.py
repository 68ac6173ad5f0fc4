"""The reduction of a Hermitian matrix to a real tridiagonal one, by reflectors (LAPACK's hetrd).

Each step multiplies the rest of the matrix by a vector, in one pass over its triangle. While the matrix is
large, a panel of updates is saved up for one matrix product. Once it fits the cache, each update is
applied during the next step's pass.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.eigh.sweep import (
    Pairs,
    clear_from,
    complete_pair,
    copy_from,
    group_width,
    multiply_group,
    update_column,
    update_product,
    vector_length,
)
from numr.cpu.dense.qr.reflector import make_reflector
from numr.cpu.dense.sizes import TRIDIAGONAL_CROSSOVER, TRIDIAGONAL_PANEL
from numr.cpu.gemm.copying import MOVE_WORK, clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, column_major, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.sizes import THREAD_WORK
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import SUBTRACT, tile_columns
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import cast, copysign, holds_complex, modulus, quotient, sqrt, taxicab_modulus
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up

#: A product is cut into up to this many shares, by its size alone, so that threads cannot change its sums.
_MOST_SHARES = 16
#: Pairs that are read side by side. A panel is a multiple of this, and is zero where it is not yet made.
_PAIRS_AT_ONCE = 2


@record
class Reduction:
    """`a` becomes Q T Qᴴ. Q's reflectors are left under its diagonal, and T is written in float64."""

    #: Column-major, and padded with zeros to whole vectors.
    a: Matrix
    order: int
    taus: Pointer
    diagonal: Pointer
    off_diagonal: Pointer


@inline
def _panel_width(team: Team) -> int:
    return round_up(team.tuning[TRIDIAGONAL_PANEL], _PAIRS_AT_ONCE)


@inline
def reduction_room(a: Matrix, team: Team) -> int:
    """Return the elements of room that `tridiagonalise` needs."""
    both = 2 * _panel_width(team)
    return (both + _MOST_SHARES) * a.column_stride + a.rows * padded_length(a.data, both)


@shared
def tridiagonalise(job: Reduction, room: Pointer, team: Team) -> None:
    a, width, start = job.a, _panel_width(team), 0
    panel = column_major(room + _MOST_SHARES * a.column_stride, a.rows, 2 * width)
    pairs = Pairs(panel.data, panel.at(0, width), a.column_stride)
    while job.order - start > max(team.tuning[TRIDIAGONAL_CROSSOVER], width):
        clear_matrix(panel.corner(start & -vector_length(room), 0))
        for column in range(start, start + width):
            _reduce_in_panel(job, column, pairs, column - start, room, team)
            if team.should_stop(MOVE_WORK * (a.rows - column) * (a.rows - column)):
                return
        start += width
        apply_panel(a, start, panel, team)
    _reduce_rest(job, start, pairs, room)


@kernel
def _reflect(job: Reduction, index: int, v: Pointer) -> Any:
    """Finish a column that is up to date. Copy its reflector to `v`, and return its tau."""
    column = job.a.at(0, index)
    tau, beta = reflect_to_real(column + index + 1, job.order - index - 1)
    job.diagonal[index], job.off_diagonal[index], job.taus[index] = column[index].real, beta.real, tau
    copy_from(v, index + 1, job.a.rows, column)
    return tau


@inline
def reflect_to_real(x: Pointer, count: int) -> Any:
    """As `make_reflector`, but beta is real even where nothing has to be cleared."""
    tau, beta = make_reflector(x, count)
    if holds_complex(x) and beta.imag != 0:
        size = taxicab_modulus(beta)
        head = quotient(beta, size)
        length = -copysign(modulus(head), head.real)
        return cast(1, x) - quotient(head, length), cast(length * size, x)
    return tau, beta


@kernel
def _reduce_rest(job: Reduction, start: int, pairs: Pairs, y: Pointer) -> None:
    a, last = job.a, job.order - 1
    step = group_width(y, True)
    pending, fresh = pairs, pairs.starting_at(1)
    clear_from(pending.v, start, a.rows)
    clear_from(pending.w, start, a.rows)
    for column in range(start, job.order):
        update_column(a.at(0, column), column, a.rows, pending, 1)
        if column == last:
            break
        pending.v[column] = pending.w[column] = 0
        tau = _reflect(job, column, fresh.v)
        clear_from(y, column + 1, a.rows)
        for first in range((column + 1) & -step, job.order, step):
            multiply_group(y, a, first, fresh.v, pending)
        complete_pair(fresh, column + 1, a.rows, tau, y, 1)
        pending, fresh = fresh, pending
    job.diagonal[last] = a[last, last].real


@record
class _Product:
    """The product of the matrix from `start` on, as the `done` pairs would leave it, with the next `v`."""

    a: Matrix
    start: int
    pairs: Pairs
    done: int
    shares: Pointer
    count: int


@inline
def _reduce_in_panel(
    job: Reduction, column: int, pairs: Pairs, done: int, shares: Pointer, team: Team
) -> None:
    a, fresh = job.a, pairs.starting_at(done)
    for pair in range(0, done, _PAIRS_AT_ONCE):
        update_column(a.at(0, column), column, a.rows, pairs.starting_at(pair), _PAIRS_AT_ONCE)
    tau = _reflect(job, column, fresh.v)
    deserved, count = MOVE_WORK * (a.rows - column) * (a.rows - column) // team.tuning[THREAD_WORK], 1
    while count < _MOST_SHARES and count * count < deserved:
        count *= 2
    threads = min(team.threads, count)
    parallel_for(threads, threads, _add_shares, _Product(a, column + 1, pairs, done, shares, count), threads)
    complete_pair(fresh, column + 1, a.rows, tau, shares, count)


@kernel
def _add_shares(task: int, seat: int, product: _Product, tasks: int) -> None:
    """Successive products run in opposite directions, so that each starts on what the cache still holds."""
    a, start, is_backward = product.a, product.start, product.start % 2 == 1
    x, step = product.pairs.starting_at(product.done).v, group_width(a.data, False)
    low, high = product.count * task // tasks, product.count * (task + 1) // tasks
    bunches = ceil_div(product.done, _PAIRS_AT_ONCE)
    for turn in range(low, high):
        share = low + high - 1 - turn if is_backward else turn
        y = product.shares + share * a.column_stride
        clear_from(y, start, a.rows)
        left, right = _boundary(product, share, step), _boundary(product, share + 1, step)
        for first in range(left, right, step):
            multiply_group(y, a, left + right - step - first if is_backward else first, x, None)
        for bunch in range(bunches * share // product.count, bunches * (share + 1) // product.count):
            pairs = product.pairs.starting_at(bunch * _PAIRS_AT_ONCE)
            update_product(y, start, a.rows, x, pairs, _PAIRS_AT_ONCE)


@inline
def _boundary(product: _Product, share: int, step: int) -> int:
    """Return the first column of a share, so that all have the same area."""
    width = product.a.rows - product.start
    return (product.a.rows - int(width * sqrt(1.0 - share / product.count))) & -step


@inline
def apply_panel(a: Matrix, start: int, panel: Matrix, team: Team) -> None:
    """Subtract [V W] [W V]ᴴ from the triangle. There must be room after the panel for a copy by rows."""
    both, width = panel.columns, panel.columns // 2
    swapped = row_major(panel.at(0, both), a.rows, both)
    for half in range(0, both, width):
        source = panel.block(start, width - half, a.rows - start, width)
        copy_matrix(swapped.block(start, half, source.rows, width), source.conjugate)
    height = 2 * tile_columns(a.data)
    bands = ceil_div(a.rows - (start & -vector_length(a.data)), height)
    threads = team.threads_for(work_of(a.rows - start, a.rows - start, width))
    parallel_for(bands, threads, _update_band, a, start, panel, swapped, height, team)


@kernel
def _update_band(
    band: int, seat: int, a: Matrix, start: int, panel: Matrix, swapped: Matrix, height: int, team: Team
) -> None:
    bottom = a.rows - band * height
    top = max(bottom - height, start & -vector_length(a.data))
    entries = a.block(top, start, bottom - top, bottom - start)
    multiply(
        entries, SUBTRACT, panel.row_range(top, bottom), swapped.row_range(start, bottom).T, team.alone(seat)
    )
