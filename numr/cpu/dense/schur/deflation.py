"""Braman, Byers and Mathias's aggressive early deflation.

Bringing a trailing window to Schur form spreads the element on its left into a spike. Eigenvalues beside
negligible parts of the spike have converged, and the others make good shifts.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.scaling import epsilon_of
from numr.cpu.dense.schur.blocks import block_eigenvalue, block_ending
from numr.cpu.dense.schur.reduction import reduce_window, reflect_window
from numr.cpu.dense.schur.scalars import least_size
from numr.cpu.dense.schur.swaps import swap_blocks
from numr.cpu.dense.schur.windows import gathered
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, inline, kernel
from numr.cpu.simd import conj, taxicab_modulus

#: The iteration leaves the converged eigenvalues near the end, so the search stops after a run of so many
#: others, and one more for each that it has found.
_MOST_MISSES = 12


@kernel
def count_unconverged(w: Matrix, coupling: float) -> int:
    """Gather the converged eigenvalues at the end of a window in Schur form, and count the others.

    `coupling` is the size of the element left of the window.
    """
    kept, tried, misses = w.rows, 0, 0
    while tried < kept:
        order = block_ending(w, kept)
        if _has_converged(w, kept - order, order, coupling):
            kept, misses = kept - order, 0
            continue
        misses += order
        if misses > _MOST_MISSES + w.rows - kept:
            break
        at = kept - order
        while at > tried:
            upper = block_ending(w, at)
            at -= upper
            if not swap_blocks(w, at, upper, order):
                return kept
        tried += order
    return kept


@inline
def _has_converged(w: Matrix, at: int, order: int, coupling: float) -> bool:
    spike = gathered(w)
    size = max(taxicab_modulus(spike[at, 0]), taxicab_modulus(spike[at + order - 1, 0]))
    value = taxicab_modulus(block_eigenvalue(w, at, order))
    return coupling * size <= max(least_size(w.data), epsilon_of(w.data) * (value if value else coupling))


@kernel
def pair_shifts(shifts: Pointer, w: Matrix, kept: int, most: int) -> int:
    """Take up to `most` pairs of shifts from the last eigenvalues before `kept`, and return how many."""
    pairs, has_single, single = 0, False, shifts[0]
    while kept > 0 and pairs < most:
        order = block_ending(w, kept)
        kept -= order
        value = block_eigenvalue(w, kept, order)
        if order == 1 and not has_single:
            has_single, single = True, value
            continue
        shifts[2 * pairs], shifts[2 * pairs + 1] = value, conj(value) if order == 2 else single
        pairs, has_single = pairs + 1, has_single and order == 2
    if pairs == 0 and has_single:
        shifts[0] = shifts[1] = single
        return 1
    return pairs


@kernel
def fold_spike(w: Matrix, kept: int, spare: Pointer) -> Any:
    """Make the first `kept` rows Hessenberg again, and return the factor of the element on their left."""
    if kept == 0:
        return w[w.rows, 0]
    length = reflect_window(w, gathered(w).block(0, 0, kept, 1), kept, spare)
    reduce_window(w, kept, spare)
    return length
