"""Making H Hessenberg while T stays triangular, after Moler and Stewart.

The rows of H are cleared from the last one up, so that the rotations make ascending runs, as a sweep's do.
One run from the right clears a row and makes T Hessenberg, and one from the left restores T. They share a
single pass over both matrices.
"""

from __future__ import annotations

from numr.cpu.dense.qz.pencil import ELEMENT_WORK, Pencil, catch_up, open_runs, reach_of
from numr.cpu.dense.qz.runs import band_height, mix_rows, pad_run, run_along_rows
from numr.cpu.dense.qz.transforms import (
    ROTATION,
    gathering,
    narrowed_rotation,
    transformed,
    wide_rotation,
    widened,
    write_transform,
)
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.jit import Pointer, inline, shared
from numr.cpu.simd import conj, squared_modulus


@shared
def reduce_to_hessenberg(pencil: Pencil, team: Team) -> None:
    h, t, height = pencil.h, pencil.t, band_height(pencil.memory)
    for row in range(pencil.order - 1, 1, -1):
        first, stop = 0, row - 1
        while first < stop and h[row, first] == 0:
            first += 1
        if first == stop:
            continue
        lefts, rights = open_runs(pencil, first, first, stop, ROTATION, row, team)
        _clear_row(h.at(row, 0), first, stop, rights)
        kept, h[row, stop] = h[row, stop], 0
        for top in range(0, row, 2 * height):
            start, middle = max(first, top - 1), top + height
            run_along_rows(rights, first, stop, ROTATION, h.at(top, 0), h.at(middle, 0), h.row_stride)
            if start < stop:
                run_along_rows(rights, start, stop, ROTATION, t.at(top, 0), t.at(middle, 0), t.row_stride)
            _restore_triangle(pencil, start, min(middle + height - 1, stop), lefts)
        h[row, stop] = kept
        if team.should_stop(work_of(row, row, 3 * ELEMENT_WORK)):
            return
    catch_up(pencil, team)


@inline
def _clear_row(row: Pointer, first: int, stop: int, log: Pointer) -> None:
    """Gather the row into its element `stop`. With a running sum, no rotation waits for the one before."""
    gathered, squares = widened(row[first]), 0.0
    for at in range(first, stop):
        squares += squared_modulus(widened(row[at]))
        cosine, sine, gathered = wide_rotation(widened(row[at + 1]), gathered, squares)
        write_transform(log, at, narrowed_rotation(cosine, -conj(sine), row))
        row[at] = 0
    row[stop] = gathered
    pad_run(log, stop, ROTATION)


@inline
def _restore_triangle(pencil: Pencil, start: int, stop: int, log: Pointer) -> None:
    h, t, reach = pencil.h, pencil.t, reach_of(pencil, stop)
    pivot = t[start, start]
    for at in range(start, stop):
        rotation, length = gathering((pivot, t[at + 1, at]), pivot)
        pivot = transformed(rotation, (t[at, at + 1], t[at + 1, at + 1]))[1]
        t[at, at], t[at + 1, at] = length, 0
        write_transform(log, at, rotation)
        mix_rows(rotation, (t.at(at, 0),), t.row_stride, at + 1, reach)
        mix_rows(rotation, (h.at(at, 0),), h.row_stride, 0, reach)
