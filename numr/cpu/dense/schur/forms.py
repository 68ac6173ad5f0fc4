"""The Hessenberg and Schur forms of one matrix, for drivers to call.

A route is a function `(t, z, iterates, room, team) -> bool` and its `room_for`. It overwrites the row-major
`t`, which is in a safe range, fills the column-major `z` unless that has no rows, and returns whether it
converged. Small matrices have a route of their own, so that they need not compile the other.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.scaling import largest_entry, scale_matrix
from numr.cpu.dense.schur.balance import bring_into_range, isolate, working_ceiling
from numr.cpu.dense.schur.blocks import standardise
from numr.cpu.dense.schur.francis import iterate
from numr.cpu.dense.schur.hessenberg import hessenberg_room, reduce_to_hessenberg
from numr.cpu.dense.schur.multishift import hessenberg_to_schur, multishift_room
from numr.cpu.dense.schur.reduction import reduce_window, reduction_room
from numr.cpu.dense.schur.reflectors import REFLECTOR_SIZE
from numr.cpu.dense.schur.sizes import SCHUR_LEAF, SCHUR_SWEEPS
from numr.cpu.dense.schur.windows import gathered, open_window, square_of, window_room
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, inline, kernel, shared
from numr.cpu.simd import as_pointer, size_of

#: How a matrix can fail.
NOT_FINITE, NOT_CONVERGED = 1, 2


@kernel
def small_room(like: Pointer, order: int, team: Team) -> int:
    return window_room(like, order) + REFLECTOR_SIZE * reduction_room(like, order)


@shared
def small_route(t: Matrix, z: Matrix, iterates: bool, room: Pointer, team: Team) -> bool:
    w, spare = open_window(room, t, 0, t.rows, z.rows > 0), room + window_room(room, t.rows)
    reduce_window(w, w.rows, spare)
    if iterates and not iterate(w, z.rows > 0, team.tuning[SCHUR_SWEEPS], spare):
        return False
    copy_matrix(t, square_of(w))
    if z.rows > 0:
        copy_matrix(z.T, gathered(w).conjugate)
    return True


@kernel
def any_room(like: Pointer, order: int, team: Team) -> int:
    if order <= team.tuning[SCHUR_LEAF]:
        return small_room(like, order, team)
    return max(hessenberg_room(like, order, team), multishift_room(like, order, team))


@kernel
def any_route(t: Matrix, z: Matrix, iterates: bool, room: Pointer, team: Team) -> bool:
    if t.rows <= team.tuning[SCHUR_LEAF]:
        return small_route(t, z, iterates, room, team)
    reduce_to_hessenberg(t, z, room, team)
    return not iterates or hessenberg_to_schur(t, z, room, team)


@inline
def indices_room(like: Pointer, count: int) -> int:
    """Return how many of these elements hold `count` integers, in whole cache lines."""
    return padded_length(like, count * 8 // size_of(like) + 1)


@inline
def form_room(room_for: Any, like: Pointer, order: int, team: Team) -> int:
    return indices_room(like, 2 * order + 2) + room_for(like, order, team)


@kernel
def find_form(route: Any, a: Matrix, t: Matrix, z: Matrix, iterates: bool, room: Pointer, team: Team) -> int:
    """Make a = z t zᴴ, with `t` in Schur form or else only Hessenberg. Return how it failed, or 0."""
    order, spare = as_pointer(room, 0), room + indices_room(room, 2 * a.rows + 2)
    copy_matrix(t, a)
    largest = largest_entry(t)
    if largest != largest:
        return NOT_FINITE
    has_moved = iterates and isolate(t, a, order, order + a.rows, order + 2 * a.rows)
    scale = bring_into_range(t, largest, working_ceiling(room))
    if not route(t, z, iterates, spare, team):
        return NOT_CONVERGED
    if team.should_stop(0):
        return 0
    if scale != 1:
        scale_matrix(t, 1 / scale)
        for at in range(t.rows - 1 if iterates else 0):
            if t[at, at + 1] == 0:  # half of a block may have underflowed
                standardise(t, z, at)
    for column in range(z.rows if has_moved else 0):
        for row in range(z.rows):
            spare[order[row]] = z[row, column]
        copy_matrix(z.column_range(column, column + 1), Matrix(spare, z.rows, 1, 1, 1))
    return 0
