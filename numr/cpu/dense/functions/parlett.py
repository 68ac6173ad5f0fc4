"""The kernels of `funm`: clusters of eigenvalues, and the block Parlett recurrence. All is complex128."""

from __future__ import annotations

import cmath
import math

from numr.contract import DType, float64, int64
from numr.cpu.dense.functions.blocks import leading
from numr.cpu.dense.functions.squares import Squares, room_for_squares
from numr.cpu.dense.functions.sylvester import solve_sylvester
from numr.cpu.dense.scaling import epsilon_of, largest_entry
from numr.cpu.gemm.batch import Batch, length_from_end
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.gemm.tile import SET, SUBTRACT
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel
from numr.cpu.simd import make_complex, taxicab_modulus
from numr.cpu.threads.workspace import open_workspace

#: Nudges turn by the golden angle, so that no two nearby are alike.
_TURN = cmath.exp(1j * math.pi * (3 - math.sqrt(5)))
#: A nudge is so many times the error that it stands for, so that rounding cannot swallow it.
_EXAGGERATION = 4


def largest(dtype: DType) -> Entry:
    return Entry(_largest, dtype, float64)


def cluster(dtype: DType) -> Entry:
    return Entry(_cluster, Scratch, int64, float, dtype, int64, float64)


def parlett(dtype: DType) -> Entry:
    return Entry(_parlett, Scratch, int64, dtype, dtype, int64, float64, dtype, float64)


@kernel
def _largest(a: Tensor, out: Tensor) -> None:
    out.data[0] = largest_entry(Batch(a.shape, 0, 0).matrix_or_column(a, 0, a.ndim == 1))


@kernel
def _cluster(scratch: Tensor, tuning: Tensor, width: float, form: Tensor, out: Tensor, gap: Tensor) -> int:
    t, labels = Batch(form.shape, 0, 0).matrix(form, 0), out.data
    values, space = open_workspace(scratch).take(t.data, t.rows)
    members, space = space.take(labels, t.rows)
    if space.is_short:
        return space.request
    for at in range(t.rows):
        values[at], labels[at] = t[at, at], -1
    count = 0
    for first in range(t.rows):
        if labels[first] < 0:
            labels[first], members[0] = count, first
            _spread(values, labels, t.rows, members, width)
            count += 1
    least = math.inf
    for at in range(t.rows):
        for other in range(at):
            if labels[other] != labels[at]:
                least = min(least, taxicab_modulus(values[other] - values[at]))
    gap.data[0] = least
    return 0


@inline
def _spread(values: Pointer, labels: Pointer, order: int, members: Pointer, width: float) -> None:
    """Give the first member's label to all that steps of `width` can reach."""
    done, found = 0, 1
    while done < found:
        member = members[done]
        for other in range(members[0] + 1, order):
            if labels[other] < 0 and taxicab_modulus(values[other] - values[member]) <= width:
                labels[other], members[found] = labels[member], other
                found += 1
        done += 1


@kernel
def _parlett(
    scratch: Tensor,
    tuning: Tensor,
    form: Tensor,
    blocks: Tensor,
    labels: Tensor,
    doubts: Tensor,
    out: Tensor,
    error: Tensor,
) -> int:
    """The recurrence runs again on nudged blocks, and the difference shows how much it magnifies errors."""
    order, one = length_from_end(form, 1), Batch(form.shape, 0, 0)
    team, space = open_team(scratch, tuning, form.data, work_of(order, order, order))
    room, space = space.take(form.data, room_for_squares(form.data, order, 2))
    if space.is_short:
        return space.request
    t, nudged, f = Squares(room, order)[0], Squares(room, order)[1], one.matrix(out, 0)
    copy_matrix(t, one.matrix(form, 0))
    if blocks.ndim == 1:
        clear_matrix(f)
        copy_matrix(Matrix(f.data, order, 1, f.row_stride + 1, 1), one.column(blocks, 0))
    else:
        copy_matrix(f, one.matrix(blocks, 0))
    copy_matrix(nudged, f)
    _nudge(nudged, labels.data, doubts.data)
    _fill_between_blocks(f, t, labels.data, team)
    _fill_between_blocks(nudged, t, labels.data, team)
    for row in range(order):
        for column in range(row, order):
            nudged[row, column] -= f[row, column]
    change = largest_entry(nudged) / _EXAGGERATION
    error.data[0] = change if change >= 0 else math.inf
    return 0


@inline
def _nudge(f: Matrix, labels: Pointer, doubts: Pointer) -> None:
    direction = make_complex(float(_EXAGGERATION), 0.0)
    for row in range(f.rows):
        for column in range(row, f.rows):
            if labels[column] != labels[row]:
                break
            direction *= _TURN
            f[row, column] += direction * (
                doubts[row] + 0.5 * epsilon_of(f.data) * taxicab_modulus(f[row, column])
            )


@kernel
def _fill_between_blocks(f: Matrix, t: Matrix, labels: Pointer, team: Team) -> None:
    """F commutes with T, so T₁ F₁₂ - F₁₂ T₂ = F₁ T₁₂ - T₁₂ F₂."""
    half = 0
    for at in range(1, t.rows):
        if labels[at] != labels[at - 1] and abs(2 * at - t.rows) < abs(2 * half - t.rows):
            half = at
    if half == 0 or team.should_stop(0):
        return
    _fill_between_blocks(leading(f, half), leading(t, half), labels, team)
    _fill_between_blocks(f.corner(half, half), t.corner(half, half), labels + half, team)
    wanted, coupling = f.block(0, half, half, t.rows - half), t.block(0, half, half, t.rows - half)
    multiply(wanted, SET, leading(f, half), coupling, team)
    multiply(wanted, SUBTRACT, coupling, f.corner(half, half), team)
    solve_sylvester(leading(t, half), -1, t.corner(half, half), wanted, -1.0, team)
