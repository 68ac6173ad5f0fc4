"""The whole way from a pencil (A, B) to its Schur form."""

from __future__ import annotations

from numr.cpu.dense.qr.factor import factor_qr, form_q, room_for, set_identity
from numr.cpu.dense.qz.iteration import iterate
from numr.cpu.dense.qz.ordering import is_in_order, order_pencil, restore_rows
from numr.cpu.dense.qz.pencil import Layout, Pencil
from numr.cpu.dense.qz.reduction import reduce_to_hessenberg
from numr.cpu.dense.scaling import largest_entry, scale_matrix, unit_scale
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, inline, kernel, shared
from numr.cpu.simd import as_pointer

#: Why a pencil failed. A driver's status is one of these, plus `CAUSES` times its place in the stack.
A_NOT_FINITE, B_NOT_FINITE, NOT_CONVERGED = 1, 2, 3
CAUSES = 3


@inline
def decomposition_room(like: Pointer, layout: Layout, team: Team) -> int:
    return room_for(like, layout.order, layout.columns + layout.order, layout.order, team).size


@shared
def decompose(pencil: Pencil, a: Matrix, b: Matrix, scales: Pointer, most_sweeps: int, team: Team) -> int:
    """Fill `pencil` with the form of (`scales[0]` A, `scales[1]` B), and return 0 or why it failed."""
    order, q = pencil.order, pencil.q
    pencil.clear()
    indices = as_pointer(pencil.strip(0), order)  # no strip is in use yet
    rows, columns = Matrix(indices, order, 1, 1, 1), Matrix(indices + order, order, 1, 1, 1)
    start, stop = order_pencil(a, b, rows, columns, indices + 2 * order)
    scales[0], scales[1] = _copy_scaled(pencil.h, a, rows, columns), _copy_scaled(pencil.t, b, rows, columns)
    if scales[0] == 0 or scales[1] == 0:
        return A_NOT_FINITE if scales[0] == 0 else B_NOT_FINITE
    # H lies beside T, so factoring the one transforms the other.
    both = pencil.t.block(0, 0, order, pencil.layout.columns + order)
    room = room_for(pencil.spare, order, both.columns, order, team)
    factor_qr(both, both, q.column_range(0, q.rows), room, team)
    if q.rows > 0 and not team.should_stop(0):
        form_q(q, room, team)
    set_identity(pencil.z)
    restore_rows(q, rows)
    restore_rows(pencil.z, columns)
    if not team.should_stop(0):
        reduce_to_hessenberg(Pencil(pencil.frame, pencil.memory, pencil.layout, q, pencil.z, True), team)
    return 0 if not team.should_stop(0) and iterate(pencil, start, stop, most_sweeps, team) else NOT_CONVERGED


@kernel
def _copy_scaled(target: Matrix, source: Matrix, rows: Matrix, columns: Matrix) -> float:
    """Return the power of two that brought the copy to about 1, or 0 if it is not finite."""
    if is_in_order(rows) and is_in_order(columns):
        copy_matrix(target, source)
    else:
        for row in range(target.rows):
            for column in range(target.columns):
                target[row, column] = source[rows[row, 0], columns[column, 0]]
    largest = largest_entry(target)
    if largest != largest:
        return 0.0
    scale = unit_scale(largest, target.data) if largest > 0 else 1.0
    scale_matrix(target, scale)
    return scale
