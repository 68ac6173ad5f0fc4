"""The drivers of `eig` and `eigvals`. Eigenvectors are stored as rows, and the status is that of `schur`."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, complex_dtype, int64
from numr.cpu.dense.scaling import fill_with_nan, largest_entry, scale_matrix
from numr.cpu.dense.schur.balance import (
    balance,
    balancing_ceiling,
    bring_into_range,
    isolate,
    working_ceiling,
)
from numr.cpu.dense.schur.blocks import read_eigenvalues
from numr.cpu.dense.schur.entry import batch_of
from numr.cpu.dense.schur.forms import (
    NOT_CONVERGED,
    NOT_FINITE,
    any_room,
    any_route,
    indices_room,
    small_room,
    small_route,
)
from numr.cpu.dense.schur.residuals import find_ratios, residuals_room
from numr.cpu.dense.schur.vectors import Balancing, find_left_vectors, find_right_vectors, vectors_room
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.team import Team, open_team
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record
from numr.cpu.simd import as_pointer, as_reals, size_of
from numr.cpu.threads.workspace import Slots
from numr.scalar.eigenpairs import GREATEST_RATIO, GREATEST_UNCHECKED

_MENDABLE_RATIO = 4 * GREATEST_RATIO


def eig(dtype: DType, is_small: bool, sides: int) -> Entry:
    """The entry takes `lenient, left, right, a, values`, and an array for each of the `sides` it finds."""
    routes = (small_route, small_room) if is_small else (any_route, any_room)

    def drive(
        scratch: Tensor, tuning: Tensor, lenient: Any, left: Any, right: Any, a: Tensor, *out: Tensor
    ) -> Any:
        arrays = a, out[0], out[min(sides, 1)], out[-1]
        finish = _find_vectors if sides else _find_nothing
        return _eig(*routes, finish, scratch, tuning, (lenient, left, right), arrays)

    return Entry(drive, Scratch, int64, int, int, int, dtype, *[complex_dtype(dtype)] * (1 + sides))


@record
class _Room:
    t: Matrix
    balancing: Balancing
    spare: Pointer


@inline
def _kept_size(like: Pointer, order: int) -> int:
    return (order + 1) * padded_length(like, order) + indices_room(like, 2 * order + 2)


@inline
def _carve(room: Pointer, order: int) -> _Room:
    t = row_major(room, order, order)
    balancing = Balancing(as_pointer(t.at(order + 1, 0), 0), as_reals(t.at(order, 0)))
    return _Room(t, balancing, room + _kept_size(room, order))


@kernel
def _eig(
    route: Any, room_for: Any, finish: Any, scratch: Tensor, tuning: Tensor, options: Any, arrays: Any
) -> int:
    a = arrays[0]
    order, batch = length_from_end(a, 1), batch_of(a)
    if order == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    for_vectors = max(vectors_room(a.data, order, team), residuals_room(a.data, order, 2, team))
    size = _kept_size(a.data, order) + max(room_for(a.data, order, team), for_vectors)
    rooms, space = space.take_each(a.data, size, batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _eig_of_one, (route, finish, options, arrays, rooms))


@kernel
def _eig_of_one(
    batch: Batch,
    index: int,
    slot: int,
    team: Team,
    route: Any,
    finish: Any,
    options: Any,
    arrays: Any,
    rooms: Slots,
) -> int:
    a, values = batch.matrix(arrays[0], index), batch.column(arrays[1], index)
    left, right = _vectors(batch, index, arrays[2], options[1]), _vectors(batch, index, arrays[3], options[2])
    room, last = _carve(rooms[slot], a.rows), right if right.rows else left
    # Each Schur vector lies in the memory of the eigenvector that replaces it.
    z = Matrix(
        as_pointer(last.data, a.data), last.rows, a.rows, 1, a.rows * size_of(last.data) // size_of(a.data)
    )
    failure = _find_values(route, values, a, z, True, room, team)
    if not failure and not finish(left, right, a, values, z, room, team):
        failure = _find_values(route, values, a, z, False, room, team)
        if not failure:
            finish(left, right, a, values, z, room, team)
    if failure and options[0]:
        fill_with_nan(values)
        fill_with_nan(left)
        fill_with_nan(right)
        return 0
    return failure + 2 * index if failure else 0


@inline
def _vectors(batch: Batch, index: int, rows: Tensor, is_wanted: bool) -> Matrix:
    return batch.matrix(rows, index).T if is_wanted else Matrix(rows.data, 0, 0, 1, 1)


@kernel
def _find_values(
    route: Any, values: Matrix, a: Matrix, z: Matrix, balances: bool, room: _Room, team: Team
) -> int:
    t, order = room.t, room.balancing.order
    copy_matrix(t, a)
    largest, ends = largest_entry(t), order + 2 * t.rows
    if largest != largest:
        return NOT_FINITE
    isolate(t, a, order, order + t.rows, ends)
    # Balancing comes before most of the scaling down, in which small elements could underflow.
    before = bring_into_range(t, largest, balancing_ceiling(t.data))
    is_changed = balance(
        t, ends[0], ends[1] if balances else ends[0], room.balancing.scales, room.spare, team
    )
    after = bring_into_range(t, largest_entry(t) if is_changed else before * largest, working_ceiling(t.data))
    if not route(t, z, True, room.spare, team):
        return NOT_CONVERGED
    read_eigenvalues(values.data, t)
    if before != 1 or after != 1:
        scale_matrix(values, 1 / after)
        scale_matrix(values, 1 / before)
    return 0


@kernel
def _find_vectors(
    left: Matrix, right: Matrix, a: Matrix, values: Matrix, z: Matrix, room: _Room, team: Team
) -> bool:
    """Return whether they will do. If not, the matrix is solved again without balancing."""
    if left.rows > 0:
        _invert(room.balancing.scales, z.rows)
        find_left_vectors(left, room.t, z, room.balancing, room.spare, team)
        _invert(room.balancing.scales, z.rows)
    if right.rows > 0:
        find_right_vectors(right, room.t, z, room.balancing, room.spare, team)
    if team.should_stop(0) or not _is_scaled(room.balancing.scales, z.rows):
        return True
    # The front end refines the pairs of a larger matrix, which mends more than the usual rounding.
    most = GREATEST_RATIO if a.rows <= GREATEST_UNCHECKED else _MENDABLE_RATIO
    return _worst_ratio(a.H, values.conjugate, left, room, team) <= most and (
        _worst_ratio(a, values, right, room, team) <= most
    )


@inline
def _is_scaled(scales: Pointer, count: int) -> bool:
    for at in range(count):
        if scales[at] != 1:
            return True
    return False


@kernel
def _worst_ratio(a: Matrix, values: Matrix, v: Matrix, room: _Room, team: Team) -> float:
    return largest_entry(find_ratios(a, a.row_range(0, 0), values, v, room.spare, team)) if v.rows else 0.0


@kernel
def _find_nothing(
    left: Matrix, right: Matrix, a: Matrix, values: Matrix, z: Matrix, room: _Room, team: Team
) -> bool:
    return True


@kernel
def _invert(scales: Pointer, count: int) -> None:
    for at in range(count):
        scales[at] = 1 / scales[at]
