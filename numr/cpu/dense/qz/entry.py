"""The drivers of `qz` and of the generalised `eig`."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64, spectrum_dtype
from numr.cpu.dense.qz.decomposition import CAUSES, decompose, decomposition_room
from numr.cpu.dense.qz.frames import FRAME_STEP
from numr.cpu.dense.qz.iteration import rounding_level
from numr.cpu.dense.qz.pencil import Layout, Pencil, layout_for, least_frame
from numr.cpu.dense.qz.spectrum import read_spectrum, write_spectrum
from numr.cpu.dense.qz.vectors import as_complex, find_vectors, vectors_room, viewed_as
from numr.cpu.dense.scaling import fill_with_nan, scale_matrix
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record, staged
from numr.cpu.simd import holds_complex, sqrt, stack_array
from numr.cpu.threads.workspace import Slots

#: For each element, the chains of roots and divisions take about as long as this many multiply-adds.
_ELEMENT_LATENCY = 3000
#: The rounding errors in an element of the form stay under so many epsilons of a typical row's length.
_NOISE_IN_ROW_LENGTHS = 4.0


def qz(dtype: DType) -> Entry:
    return Entry(_qz, Scratch, int64, int, int, int, *[dtype] * 6)


def eig(dtype: DType) -> Entry:
    return Entry(_eig, Scratch, int64, int, int, int, dtype, dtype, *[spectrum_dtype(dtype)] * 3)


@record
class _Job:
    a: Tensor
    b: Tensor
    layout: Layout
    lenient: bool
    most_sweeps: int
    frames: Slots
    journals: Slots


@staged
def _qz(*arguments: Any) -> int:
    return _drive(_qz_of_one, _qz_memory, *_with_results_together(arguments))


@staged
def _eig(*arguments: Any) -> int:
    return _drive(_eig_of_one, _eig_memory, *_with_results_together(arguments))


def _with_results_together(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*arguments[:7], arguments[7:])


@kernel
def _drive(
    solve_one: Any,
    memory_for: Any,
    scratch: Tensor,
    tuning: Tensor,
    lenient: bool,
    depth: int,
    most_sweeps: int,
    a: Tensor,
    b: Tensor,
    results: Any,
) -> int:
    order, whole = length_from_end(a, 1), results[2]
    batch = Batch(whole.shape, whole.ndim - 2, work_of(order, order, 40 * order + _ELEMENT_LATENCY))
    if order == 0 or batch.count == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    slots, (frame, is_framed, spare) = batch.slots(team), memory_for(a.data, order, results)
    layout = layout_for(a.data, order, frame, depth, team.threads // slots)
    frames, space = space.take_each(a.data, 0 if is_framed else layout.frame_size, slots)
    spare = max(spare, decomposition_room(a.data, layout, team))
    journals, space = space.take_each(a.data, layout.size(spare), slots)
    if space.is_short:
        return space.request
    job = _Job(a, b, layout, lenient, most_sweeps, frames, journals)
    return for_each_matrix(batch, team, solve_one, (job, results))


@inline
def _qz_memory(like: Pointer, order: int, results: Any) -> Any:
    """Return the frame's shape, whether it is the first result, and the elements needed afterwards."""
    rows, stride = length_from_end(results[0], 2), length_from_end(results[0], 1)
    return (rows, rows + FRAME_STEP, stride) if rows > order else least_frame(like, order), rows > order, 0


@inline
def _eig_memory(like: Pointer, order: int, results: Any) -> Any:
    spare = (vectors_room(like, order) + 2 * order) * (1 if holds_complex(like) else 2)
    return least_frame(like, order), False, spare


@kernel
def _qz_of_one(batch: Batch, index: int, slot: int, team: Team, job: _Job, results: Any) -> int:
    """`s` may instead be the frame to work in, laid out as `frames.py` says. `t` is then empty."""
    s, t, q, z = results
    is_framed = length_from_end(t, 1) == 0
    frame = batch.start(s, 2, index) if is_framed else job.frames[slot]
    pencil = Pencil(
        frame, job.journals[slot], job.layout, batch.matrix(q, index), batch.matrix(z, index), True
    )
    a, b, scales = batch.matrix(job.a, index), batch.matrix(job.b, index), stack_array(0.0, 2)
    failure = decompose(pencil, a, b, scales, job.most_sweeps, team)
    for which in range(2):
        worked = pencil.t if which else pencil.h
        form = worked if is_framed else batch.matrix(t if which else s, index)
        if failure == 0:
            if not is_framed:
                copy_matrix(form, worked)
            scale_matrix(form, 1 / scales[which])
        elif job.lenient:
            fill_with_nan(form)
            fill_with_nan(pencil.z if which else pencil.q)
    return failure + CAUSES * index if failure and not job.lenient else 0


@kernel
def _eig_of_one(batch: Batch, index: int, slot: int, team: Team, job: _Job, outputs: Any) -> int:
    """Vectors that are not wanted have no columns. `values` has an axis more if it is to hold α and β."""
    values, left, right = outputs
    order, like, scales = job.layout.order, job.a.data, stack_array(0.0, 2)
    lefts, rights = batch.matrix(left, index), batch.matrix(right, index)
    results = batch.matrix(values, index).T if values.ndim == left.ndim else batch.column(values, index)
    # Q and Z lie in the eigenvectors' memory, at the end of each row that is written last.
    q, z = viewed_as(lefts, like), viewed_as(rights, like).block(0, 0, rights.columns, order)
    q = q.block(0, max(q.columns - order, 0), lefts.columns, order)
    pencil = Pencil(job.frames[slot], job.journals[slot], job.layout, q, z, q.rows + z.rows > 0)
    a, b = batch.matrix(job.a, index), batch.matrix(job.b, index)
    failure = decompose(pencil, a, b, scales, job.most_sweeps, team)
    if failure:
        if not job.lenient:
            return failure + CAUSES * index
        fill_with_nan(results)
        fill_with_nan(lefts)
        fill_with_nan(rights)
        return 0
    s, t, room = pencil.h, pencil.t, as_complex(pencil.spare)
    pairs = Matrix(room + vectors_room(like, order), order, 2, 2, 1)
    read_spectrum(pairs, s, t)
    write_spectrum(results, pairs, scales)
    if not pencil.is_whole:
        return 0
    share = _NOISE_IN_ROW_LENGTHS / sqrt(float(order))
    noises = share * rounding_level(s, 0, order), share * rounding_level(t, 0, order)
    if z.rows > 0:
        find_vectors(s, t, z, pairs, noises, rights, room, team)
    if q.rows > 0 and not team.should_stop(0):
        # These are the right eigenvectors of the adjoint, which is upper triangular in reverse order.
        s, t = _mirrored(s.H.upside_down), _mirrored(t.H.upside_down)
        find_vectors(s, t, _mirrored(q), pairs.conjugate.upside_down, noises, _mirrored(lefts), room, team)
    return 0


@inline
def _mirrored(a: Matrix) -> Matrix:
    return a.T.upside_down.T
