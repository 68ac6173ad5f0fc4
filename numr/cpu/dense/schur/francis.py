"""Francis's QR iteration within a window, two shifts at a time. Shifts are always complex128."""

from __future__ import annotations

from typing import Any

from numr.contract import complex128
from numr.cpu.dense.scaling import epsilon_of, largest_entry
from numr.cpu.dense.schur.blocks import eigenvalue_offsets, standardise
from numr.cpu.dense.schur.reflectors import (
    REFLECTOR_SIZE,
    reflect_columns,
    reflect_elements,
    reflect_rows,
    reflect_run,
    run_length,
    save_reflector,
    small_reflector,
)
from numr.cpu.dense.schur.scalars import least_size, narrowed, widened
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, inline, kernel, shared, staged
from numr.cpu.simd import (
    conj,
    holds_complex,
    lanes_of,
    make_complex,
    quotient,
    stack_array,
    taxicab_modulus,
)

#: Every so many sweeps without a deflation, the shifts are exceptional.
_PATIENCE = 10
#: After so many, an element is negligible beside the whole block, not only beside its neighbours.
_STALLED = 60


@shared
def chase(w: Matrix, top: int, first: int, stop: int, is_new: bool, shifts: Pointer, saved: Pointer) -> None:
    """Move a bulge by the reflectors of rows `first` to `stop - 1`, and save those. Skip rows above `top`.

    A new bulge is made from the two `shifts`, and any other hangs from column `first - 1`.
    """
    lanes, stride = lanes_of(w.data), w.row_stride
    if is_new:
        x, y, z = _shifted_column(w, first, shifts)
    else:
        x, y, z = w[first, first - 1], w[first + 1, first - 1], w[first + 2, first - 1]
    following, length = small_reflector(x, y, z, w.data)
    run, steps = first, run_length(saved)
    for at in range(first, stop):
        reflector, corner, near = following, w.data + at * (stride + 1), (at + 2 + lanes) & -lanes
        reflect_rows(w, at, at & -lanes, near, reflector)
        if at > first or not is_new:
            corner[-1], corner[stride - 1], corner[2 * stride - 1] = length, 0, 0
        x = reflect_elements(corner + stride, reflector)
        y = reflect_elements(corner + 2 * stride, reflector)
        z = reflect_elements(corner + 3 * stride, reflector)
        reflect_elements(corner, reflector)
        # The next root and divisions start now, so that the bulk of this step hides their latency.
        if at + 1 < stop:
            following, length = small_reflector(x, y, z, w.data)
        reflect_rows(w, at, near, w.columns, reflector)
        save_reflector(saved + REFLECTOR_SIZE * (at - first), reflector)
        # The rows above a whole run of steps wait for its end.
        reflect_columns(w, at, run if run + steps <= stop else top, at, reflector)
        if at + 1 == run + steps:
            reflect_run(w, run, top, run, saved + REFLECTOR_SIZE * (run - first))
            run += steps


@inline
def _shifted_column(w: Matrix, at: int, shifts: Pointer) -> Any:
    """Return a multiple of the first column of (H - s₀)(H - s₁)."""
    head, below = widened(w[at, at]), widened(w[at + 1, at])
    first, second = head - shifts[0], head - shifts[1]
    size = max(taxicab_modulus(second) + taxicab_modulus(below), 1e-300)
    below = quotient(below, size)
    x = first * quotient(second, size) + below * widened(w[at, at + 1])
    y = below * (first + (widened(w[at + 1, at + 1]) - shifts[1]))
    return narrowed(x, w.data), narrowed(y, w.data), narrowed(below * widened(w[at + 2, at + 1]), w.data)


@shared
def unreduced_start(h: Matrix, stop: int, sweeps: int) -> int:
    """Return the row of the last negligible subdiagonal element before `stop`, which becomes 0, or else 0.

    `sweeps` have passed since the last deflation.
    """
    floor, eps = least_size(h.data), epsilon_of(h.data)
    if sweeps >= _STALLED:
        start = unreduced_start(h, stop, 0)
        floor = max(floor, eps * largest_entry(h.block(start, start, stop - start, stop - start)))
    for at in range(stop - 1, 0, -1):
        diagonal = h.at(at, at)
        size = float(taxicab_modulus(diagonal[-1]))
        beside = float(taxicab_modulus(diagonal[0]) + taxicab_modulus(diagonal[-1 - h.row_stride]))
        if size <= floor or ((size <= eps * beside or beside == 0) and _is_negligible(h, at, stop)):
            diagonal[-1] = 0
            return at
    return 0


@kernel
def _is_negligible(h: Matrix, at: int, stop: int) -> bool:
    """Ahues and Tisseur's test: dropping the element must barely move the eigenvalue below it."""
    eps, a, d = epsilon_of(h.data), h[at - 1, at - 1], h[at, at]
    below, above = float(taxicab_modulus(h[at, at - 1])), float(taxicab_modulus(h[at - 1, at]))
    if _is_lone_pair(h, at, stop):
        return False
    if a == 0 and d == 0:
        before = float(taxicab_modulus(h[at - 1, at - 2])) if at > 1 else 0.0
        if below > eps * (before + (float(taxicab_modulus(h[at + 1, at])) if at + 1 < stop else 0.0)):
            return False
    last = float(taxicab_modulus(d))
    gap = max(taxicab_modulus(a - d), eps * last)  # with no gap, it moves by the root of the product
    total = max(below, above) + max(last, gap)
    moved = min(below, above) * (max(below, above) / total)
    return moved <= max(least_size(h.data), eps * min(last, gap) * (max(last, gap) / total))


@inline
def _is_lone_pair(h: Matrix, at: int, stop: int) -> bool:
    """A real block with nothing to converge keeps its conjugate pair, however near the axis that is."""
    if holds_complex(h.data) or (at > 1 and h[at - 1, at - 2] != 0) or (at + 1 < stop and h[at + 1, at] != 0):
        return False
    return eigenvalue_offsets(h, at - 1)[0].imag != 0


@kernel
def exceptional_shifts(shifts: Pointer, h: Matrix, at: int, sweeps: int) -> None:
    """Make up two shifts about as far from the element `at` as its neighbours are large, to break a cycle."""
    size = float(taxicab_modulus(h[at, at - 1]) + taxicab_modulus(h[at - 1, at - 2]))
    offset = size * make_complex(0.75 - 0.13 * (sweeps % 7), 0.66)
    shifts[0], shifts[1] = widened(h[at, at]) + offset, widened(h[at, at]) + conj(offset)


@inline
def _choose_shifts(shifts: Pointer, w: Matrix, start: int, stop: int, sweeps: int) -> None:
    if sweeps % _PATIENCE == 0:
        exceptional_shifts(shifts, w, start + 2 if sweeps % (2 * _PATIENCE) else stop - 1, sweeps)
        return
    far, near = eigenvalue_offsets(w, stop - 2)
    if not holds_complex(w.data):
        far = conj(near)  # of two real eigenvalues, the nearer serves twice
    last = widened(w[stop - 1, stop - 1])
    shifts[0], shifts[1] = last + far, last + near


@staged
def _two_shifts() -> Any:
    return stack_array(complex128, 2)


@shared
def iterate(w: Matrix, is_whole: bool, most_sweeps: int, spare: Pointer) -> bool:
    """Bring a Hessenberg window to Schur form, and return whether that converged.

    Unless `is_whole`, only the diagonal blocks come out right. `spare` holds a reflector for each row.
    """
    stop, sweeps, shifts = w.rows, 0, _two_shifts()
    while stop > 1:
        start = unreduced_start(w, stop, sweeps)
        if stop - start <= 2:
            if stop - start == 2:
                standardise(w, w.row_range(0, 0), start)
            stop, sweeps = start, 0
            continue
        sweeps += 1
        if sweeps > most_sweeps:
            return False
        _choose_shifts(shifts, w, start, stop, sweeps)
        reach = w if is_whole else w.column_range(0, stop)
        chase(reach, 0 if is_whole else start, start, stop - 1, True, shifts, spare)
    return True
