"""The drivers of `eigh` and `eigvalsh`."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64, real_dtype
from numr.cpu.dense.eigh.bulges import band_width
from numr.cpu.dense.eigh.conquer import TRIDIAGONAL_WORDS, tridiagonal_in
from numr.cpu.dense.eigh.keepers import Wanted
from numr.cpu.dense.eigh.reduction import Reduction, padded_square, reduction_room, tridiagonalise
from numr.cpu.dense.eigh.solution import failure, find_pairs, find_values, normalise, pairs_room
from numr.cpu.dense.eigh.sweep import vector_length
from numr.cpu.dense.eigh.two_stages import tridiagonalise_in_two_stages, two_stages_room
from numr.cpu.dense.qr.apply import apply_reflectors, reflectors_room
from numr.cpu.dense.scaling import largest_entry, safe_scale, scale_matrix
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, column_major
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record, shared
from numr.cpu.simd import as_reals, holds_complex
from numr.cpu.threads.workspace import Slots, ceil_div

#: The triangle is copied in bands of columns, so that a transposed input is copied in blocks too.
_BAND = 16
#: Besides the cube of the order, each element costs about as much as this many multiply-adds.
_ELEMENT_WORK = 400


def eigh(dtype: DType) -> Entry:
    return Entry(_eigh, Scratch, int64, int, int, float, float, dtype, real_dtype(dtype), dtype)


def values_alone(dtype: DType) -> Entry:
    return _values_entry(dtype, tridiagonalise, reduction_room, vector_length)


def values_in_two_stages(dtype: DType) -> Entry:
    return _values_entry(dtype, tridiagonalise_in_two_stages, two_stages_room, band_width)


def _values_entry(dtype: DType, *method: Any) -> Entry:
    """`method` is a reduction, the function for its room, and that for the multiple that it pads to."""
    return Entry(lambda *given: _values_alone(*given, *method), Scratch, int64, int, dtype, real_dtype(dtype))


@kernel
def _eigh(
    scratch: Tensor,
    tuning: Tensor,
    lenient: bool,
    first: int,
    low: float,
    high: float,
    a: Tensor,
    w: Tensor,
    v: Tensor,
) -> int:
    order, count = length_from_end(a, 1), length_from_end(v, 1)
    batch = Batch(a.shape, a.ndim - 2, work_of(order, order, order + count + _ELEMENT_WORK))
    if count == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    square, parts = padded_square(a.data, order, vector_length(a.data)), 2 if holds_complex(a.data) else 1
    # The room serves the reduction, then holds the tridiagonal's vectors, and then serves the reflectors.
    room = max(
        ceil_div(pairs_room(order, count, a.data, team), parts), reflectors_room(a.data, order, count, team)
    )
    memory, space = _take_memory(space, square, max(room, reduction_room(square, team)), batch.slots(team))
    if space.is_short:
        return space.request
    wanted = Wanted(first, first + count, low, high)
    return for_each_matrix(batch, team, _pairs_of_one, (lenient, wanted, a, w, v, memory))


@kernel
def _values_alone(
    scratch: Tensor,
    tuning: Tensor,
    lenient: bool,
    a: Tensor,
    w: Tensor,
    reduce: Any,
    room_for: Any,
    multiple_for: Any,
) -> int:
    order = length_from_end(a, 1)
    batch = Batch(a.shape, a.ndim - 2, work_of(order, order, order + _ELEMENT_WORK) // 2)
    if order == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    square = padded_square(a.data, order, multiple_for(a.data))
    memory, space = _take_memory(space, square, room_for(square, team), batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _values_of_one, (lenient, a, w, memory, reduce))


@record
class _Memory:
    """For each matrix in hand: a square of this padded order, the reduction's room, and a `Tridiagonal`."""

    order: int
    squares: Slots
    rooms: Slots
    words: Slots


@inline
def _take_memory(space: Any, square: Matrix, room: int, slots: int) -> Any:
    squares, space = space.take_each(square.data, (square.columns + 1) * square.column_stride, slots)
    rooms, space = space.take_each(square.data, room, slots)
    words, space = space.take_each(0.0, TRIDIAGONAL_WORDS * square.rows, slots)
    return _Memory(square.rows, squares, rooms, words), space


@inline
def _reduce(a: Matrix, memory: _Memory, slot: int, reduce: Any, team: Team) -> Any:
    """Return the reduction of `a`, and its tridiagonal matrix."""
    square = column_major(memory.squares[slot], memory.order, memory.order)
    matrix = tridiagonal_in(memory.words[slot], a.rows)
    job = Reduction(square, a.rows, square.at(0, square.columns), matrix.values, matrix.off_diagonal)
    _copy_scaled(square, a, matrix.room)
    scale = matrix.room[0]
    if scale == scale:
        reduce(job, memory.rooms[slot], team)
    return job, normalise(matrix, scale)


@shared
def _copy_scaled(square: Matrix, a: Matrix, scale: Pointer) -> None:
    order, largest = a.rows, 0.0
    if order < square.rows:
        clear_matrix(square.corner(order & -vector_length(a.data), 0))
    for start in range(0, order, _BAND):
        width = min(_BAND, order - start)
        band = square.block(start, start, order - start, width)
        copy_matrix(band, a.block(start, start, band.rows, width))
        for column in range(width):
            band[column, column] = band[column, column].real
            for row in range(column):
                band[row, column] = 0
        size = largest_entry(band)
        if size != size:
            scale[0] = size
            return
        largest = max(largest, size)
    scale[0] = safe_scale(largest, a.data)
    for start in range(0, order if scale[0] != 1 else 0, _BAND):
        scale_matrix(square.block(start, start, order - start, min(_BAND, order - start)), scale[0])


@kernel
def _values_of_one(
    batch: Batch,
    index: int,
    slot: int,
    team: Team,
    lenient: bool,
    a: Tensor,
    w: Tensor,
    memory: _Memory,
    reduce: Any,
) -> int:
    values = batch.column(w, index)
    _, problem = _reduce(batch.matrix(a, index), memory, slot, reduce, team)
    if find_values(problem, 0, values, team):
        return 0
    return failure(index, problem, lenient, values, values, team)


@kernel
def _pairs_of_one(
    batch: Batch,
    index: int,
    slot: int,
    team: Team,
    lenient: bool,
    wanted: Wanted,
    a: Tensor,
    w: Tensor,
    v: Tensor,
    memory: _Memory,
) -> int:
    values, vectors, room = batch.column(w, index), batch.matrix(v, index), memory.rooms[slot]
    job, problem = _reduce(batch.matrix(a, index), memory, slot, tridiagonalise, team)
    first, last = find_pairs(problem, wanted, values, vectors, as_reals(room), team)
    if first < 0:
        return failure(index, problem, lenient, values, vectors, team)
    count = job.order - 1
    formed = vectors.block(1, first, count, last - first)
    apply_reflectors(
        formed, job.a.block(1, 0, count, count), Matrix(job.taus, count, 1, 1, 0), False, room, team
    )
    return 0
