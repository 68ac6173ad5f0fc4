"""The drivers of `qz` and of the generalised `eig`."""

from __future__ import annotations

import math
from typing import Any

from numr.contract import DType, int64, spectrum_dtype
from numr.cpu.dense.qz.decomposition import CAUSES, decompose, decomposition_room
from numr.cpu.dense.qz.deflation import pair_spectrum
from numr.cpu.dense.qz.frames import FRAME_STEP
from numr.cpu.dense.qz.iteration import rounding_level
from numr.cpu.dense.qz.pencil import Layout, Pencil, layout_for, least_frame
from numr.cpu.dense.qz.transforms import scaled, widened
from numr.cpu.dense.qz.vectors import as_complex, find_vectors, vectors_room, viewed_as
from numr.cpu.dense.scaling import fill_with_nan, scale_matrix
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record
from numr.cpu.simd import holds_complex, make_complex, quotient, size_of, sqrt, stack_array, taxicab_modulus
from numr.cpu.threads.workspace import Slots

#: For each element, the chains of roots and divisions take about as long as this many multiply-adds.
_ELEMENT_LATENCY = 3000
#: The rounding errors in an element of the form stay under so many epsilons of a typical row's length.
_NOISE_IN_ROW_LENGTHS = 4.0
_INFINITY, _NAN, _ROOMY = math.inf, math.nan, 2.0**1000
_LARGEST_SINGLE, _LARGEST_DOUBLE = (2 - 2.0**-23) * 2.0**127, (2 - 2.0**-52) * 2.0**1023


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


@inline
def _batch_of(matrices: Tensor) -> Batch:
    order = length_from_end(matrices, 2)
    return Batch(matrices.shape, matrices.ndim - 2, work_of(order, order, 40 * order + _ELEMENT_LATENCY))


@kernel
def _qz(
    scratch: Tensor,
    tuning: Tensor,
    lenient: bool,
    depth: int,
    most_sweeps: int,
    a: Tensor,
    b: Tensor,
    s: Tensor,
    t: Tensor,
    q: Tensor,
    z: Tensor,
) -> int:
    """`s` may instead be the frame to work in, laid out as `frames.py` says. `t` is then empty."""
    batch, order = _batch_of(q), length_from_end(a, 1)
    if order == 0 or batch.count == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    slots, is_framed, rows = batch.slots(team), length_from_end(t, 1) == 0, length_from_end(s, 2)
    frame = (rows, rows + FRAME_STEP, length_from_end(s, 1)) if is_framed else least_frame(a.data, order)
    layout = layout_for(a.data, order, frame, depth, team.threads // slots)
    frames, space = space.take_each(a.data, 0 if is_framed else layout.frame_size, slots)
    journals, space = space.take_each(a.data, layout.size(decomposition_room(a.data, layout, team)), slots)
    if space.is_short:
        return space.request
    job = _Job(a, b, layout, lenient, most_sweeps, frames, journals)
    return for_each_matrix(batch, team, _qz_of_one, (job, s, t, q, z))


@kernel
def _qz_of_one(
    batch: Batch, index: int, slot: int, team: Team, job: _Job, s: Tensor, t: Tensor, q: Tensor, z: Tensor
) -> int:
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
def _eig(
    scratch: Tensor,
    tuning: Tensor,
    lenient: bool,
    depth: int,
    most_sweeps: int,
    a: Tensor,
    b: Tensor,
    values: Tensor,
    left: Tensor,
    right: Tensor,
) -> int:
    """Vectors that are not wanted have no columns. `values` has an axis more if it is to hold α and β."""
    batch, order = _batch_of(left), length_from_end(a, 1)
    if order == 0 or batch.count == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    slots = batch.slots(team)
    layout = layout_for(a.data, order, least_frame(a.data, order), depth, team.threads // slots)
    for_vectors = (vectors_room(a.data, order) + 2 * order) * (1 if holds_complex(a.data) else 2)
    frames, space = space.take_each(a.data, layout.frame_size, slots)
    spare = max(decomposition_room(a.data, layout, team), for_vectors)
    journals, space = space.take_each(a.data, layout.size(spare), slots)
    if space.is_short:
        return space.request
    job = _Job(a, b, layout, lenient, most_sweeps, frames, journals)
    return for_each_matrix(batch, team, _eig_of_one, (job, values, left, right))


@kernel
def _eig_of_one(
    batch: Batch,
    index: int,
    slot: int,
    team: Team,
    job: _Job,
    values: Tensor,
    left: Tensor,
    right: Tensor,
) -> int:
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
    _read_spectrum(pairs, s, t)
    _write_spectrum(results, pairs, scales)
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


@inline
def _read_spectrum(pairs: Matrix, s: Matrix, t: Matrix) -> None:
    """Fill two columns with α and β. Of a conjugate pair, the one above the real axis is first."""
    for at in range(s.rows):
        pairs[at, 0], pairs[at, 1] = s[at, at], t[at, at]
        if not holds_complex(s.data) and at > 0 and s[at, at - 1] != 0:
            mean, _, discriminant, size = pair_spectrum(s, t, at - 1)
            beta = sqrt(widened(t[at - 1, at - 1].real) * t[at, at].real)
            real, imag = mean * beta, sqrt(abs(discriminant)) * size * beta
            pairs[at - 1, 0], pairs[at, 0] = make_complex(real, imag), make_complex(real, -imag)
            pairs[at - 1, 1], pairs[at, 1] = beta, beta


@inline
def _write_spectrum(results: Matrix, pairs: Matrix, scales: Pointer) -> None:
    """Write α and β, or if there is one column their quotient, for the pencil as it was before scaling."""
    largest = _LARGEST_SINGLE if size_of(results.data) == 8 else _LARGEST_DOUBLE
    for at in range(pairs.rows):
        alpha, beta = widened(pairs[at, 0]), widened(pairs[at, 1].real)
        if results.columns == 2:
            # A norm can overflow when no element does, and α can underflow. Then only the ratio is kept.
            while _is_beyond(alpha, beta, scales, largest):
                alpha, beta = scaled(alpha, 0.5), beta / 2
            while _has_underflow(alpha, beta, scales, 4 / largest):
                if max(taxicab_modulus(alpha), beta) > _ROOMY or _is_beyond(alpha, beta, scales, largest / 2):
                    break
                alpha, beta = scaled(alpha, 2.0), beta * 2
            results[at, 0], results[at, 1] = quotient(alpha, scales[0]), beta / scales[1]
        elif beta == 0:
            results[at, 0] = _INFINITY if alpha != 0 else _NAN
        else:
            results[at, 0] = _unscaled(quotient(alpha, beta), scales[0], scales[1])


@inline
def _is_beyond(alpha: Any, beta: float, scales: Pointer, bound: float) -> bool:
    return max(max(abs(alpha.real), abs(alpha.imag)) / scales[0], beta / scales[1]) > bound


@inline
def _has_underflow(alpha: Any, beta: float, scales: Pointer, least: float) -> bool:
    size = taxicab_modulus(alpha)
    return (size > 0 and size / scales[0] < least) or (beta > 0 and beta / scales[1] < least)


@inline
def _unscaled(value: Any, divisor: float, factor: float) -> Any:
    """Neither order of the two steps is always safe from overflow and underflow."""
    if (divisor < 1) == (factor < 1):
        return scaled(value, factor / divisor)
    return scaled(quotient(value, divisor), factor)
