"""The QR iteration for a large Hessenberg matrix: early deflation, and sweeps with chains of small bulges.

A chain moves through one window at a time. Its reflectors are saved, and replayed on packed panels of the
rest. That takes five multiply-adds for each column of a reflector, where their product would take eight.
"""

from __future__ import annotations

from numr.contract import complex128
from numr.cpu.dense.schur.deflation import count_unconverged, fold_spike, pair_shifts
from numr.cpu.dense.schur.francis import chase, exceptional_shifts, iterate, unreduced_start
from numr.cpu.dense.schur.reflectors import REFLECTOR_SIZE, panel_width, replay
from numr.cpu.dense.schur.sizes import CHASE_STEPS, DEFLATION_WINDOW, SCHUR_LEAF, SCHUR_SWEEPS
from numr.cpu.dense.schur.windows import (
    close_window,
    open_window,
    panel_room,
    prefetch_share,
    square_of,
    transform_outside,
    window_room,
)
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, inline, kernel, record, shared, staged
from numr.cpu.simd import as_pointer, size_of, sqrt, taxicab_modulus
from numr.cpu.threads.workspace import Slots, ceil_div

#: The order of the window for early deflation, over the root of the matrix's. It is at least a tenth.
_WINDOW_FOR_ROOT = 2.6
#: If this share of a window has converged, another window is a better bet than a sweep.
_ENOUGH = 0.18
#: A longer chain's panel would leave the level 1 cache.
_LONGEST_CHAIN = 40
#: Rows from one bulge of a chain to the next.
_SPACING = 3
#: Every so many rounds without a deflation, the shifts are exceptional.
_PATIENCE = 6
#: The time of a window's Schur form, in multiply-adds for each element.
_WINDOW_WORK = 2000


@inline
def _window_order(order: int, team: Team) -> int:
    """Return the usual order of the window for early deflation."""
    return max(
        2, min(max(int(_WINDOW_FOR_ROOT * sqrt(float(order))), order // 10), team.tuning[DEFLATION_WINDOW])
    )


@inline
def _steps_for(bulges: int, team: Team) -> int:
    """Moving a chain by its own length makes the most of each packing of a panel."""
    return min(max(team.tuning[CHASE_STEPS], _SPACING * bulges), 3 * team.tuning[CHASE_STEPS])


@record
class _Room:
    window: Pointer
    shifts: Pointer
    saved: Pointer
    panels: Slots
    size: int


@staged
def _as_shifts(room: Pointer) -> Pointer:
    return as_pointer(room, complex128)


@kernel
def _carve(room: Pointer, order: int, team: Team) -> _Room:
    usual = _window_order(order, team)
    bulges = min(usual // 2, _LONGEST_CHAIN)
    steps = _steps_for(bulges, team)
    most = min(order, max(max(2 * usual, team.tuning[SCHUR_LEAF]), _SPACING * bulges + steps + 1))
    shifts = window_room(room, most)
    saved = shifts + padded_length(room, usual * size_of(_as_shifts(room)) // size_of(room))
    panels = saved + padded_length(room, REFLECTOR_SIZE * max(most, bulges * steps))
    each = panel_room(room, most)
    slots = Slots(room + panels, each)
    return _Room(room, _as_shifts(room + shifts), room + saved, slots, panels + team.threads * each)


@kernel
def multishift_room(like: Pointer, order: int, team: Team) -> int:
    return _carve(like, order, team).size


@shared
def hessenberg_to_schur(h: Matrix, z: Matrix, memory: Pointer, team: Team) -> bool:
    """Bring the row-major `h` to Schur form, let the column-major `z` follow, and say whether it converged.

    If `z` has no rows, only the diagonal blocks come out right.
    """
    room, stop, rounds = _carve(memory, h.rows, team), h.rows, 0
    while stop > 1 and not team.should_stop(0):
        start = unreduced_start(h, stop, 2 * rounds)
        if stop - start == 1:
            stop, rounds = start, 0
            continue
        rounds += 1
        skipped = 0 if z.rows > 0 else start
        part = h if z.rows > 0 else h.block(start, start, stop - start, stop - start)
        found = _take_round(part, z, start - skipped, stop - skipped, rounds, room, team)
        if found < 0 or rounds > team.tuning[SCHUR_SWEEPS]:
            return False
        if found > 0:
            stop, rounds = stop - found, 0
    return True


@kernel
def _take_round(h: Matrix, z: Matrix, start: int, stop: int, rounds: int, room: _Room, team: Team) -> int:
    """Deflate early, and sweep unless that went well. Return how many eigenvalues converged, or -1."""
    usual = _window_order(stop - start, team)
    order = usual if rounds < _PATIENCE - 1 else usual + rounds * (usual // 2 + 1) % (usual + 1)
    top = start if stop - start <= max(order, team.tuning[SCHUR_LEAF]) else stop - order
    w = open_window(room.window, h, top, stop, True)
    if not iterate(w, True, team.tuning[SCHUR_SWEEPS], room.saved):
        return -1
    team.should_stop(_WINDOW_WORK * w.rows * w.rows)
    kept = count_unconverged(w, taxicab_modulus(h[top, top - 1])) if top > start else 0
    bulges = pair_shifts(room.shifts, w, kept, usual // 2)
    found = w.rows - kept
    if found > 0:
        if top > start:
            h[top, top - 1] = h[top, top - 1] * fold_spike(w, kept, room.saved)
        close_window(h, z, top, w, room.panels, team)
        stop -= found
        if found > _ENOUGH * w.rows or stop - start <= max(team.tuning[SCHUR_LEAF], 2):
            return found
    elif rounds % _PATIENCE == 0:
        for bulge in range(bulges):
            exceptional_shifts(room.shifts + 2 * bulge, h, max(stop - 1 - 2 * bulge, start + 2), rounds)
    chains = ceil_div(bulges, _LONGEST_CHAIN)
    for chain in range(chains):
        first, last = bulges * chain // chains, bulges * (chain + 1) // chains
        _sweep(h, z, start, stop, last - first, room.shifts + 2 * first, room, team)
    return found


@record
class _Chain:
    """The moves of a chain within one window, whose first row is row 0 here."""

    bulges: int
    steps: int
    #: The row of the leading bulge's first reflector, were the matrix without ends.
    lead: int
    #: Reflectors start at rows from `start`, and before `stop`.
    start: int
    stop: int
    saved: Pointer
    width: int

    @property
    def work(self) -> int:
        return REFLECTOR_SIZE * self.bulges * self.steps

    def rows_of(self, bulge: int) -> tuple[int, int]:
        first = self.lead - _SPACING * bulge
        return max(first, self.start), min(first + self.steps, self.stop)

    def saved_for(self, bulge: int) -> Pointer:
        return self.saved + REFLECTOR_SIZE * self.steps * bulge

    def transform(self, panel: Matrix, ahead: Matrix) -> Matrix:
        for bulge in range(self.bulges):
            first, last = self.rows_of(bulge)
            prefetch_share(ahead, bulge, self.bulges)
            if first < last:
                replay(panel.at(first, 0), self.saved_for(bulge), last - first)
        return panel


@kernel
def _sweep(
    h: Matrix, z: Matrix, start: int, stop: int, bulges: int, shifts: Pointer, room: _Room, team: Team
) -> None:
    steps, length = _steps_for(bulges, team), _SPACING * (bulges - 1)
    for lead in range(start, stop - 1 + length, steps):
        top, bottom = max(start, lead - length - 1), min(stop, lead + steps + 3)
        chain = _Chain(
            bulges, steps, lead - top, start - top, stop - 1 - top, room.saved, panel_width(h.data)
        )
        w = open_window(room.window, h, top, bottom, False)
        for bulge in range(bulges):
            first, last = chain.rows_of(bulge)
            if first < last:
                chase(w, 0, first, last, first == chain.start, shifts + 2 * bulge, chain.saved_for(bulge))
        copy_matrix(h.block(top, top, w.rows, w.rows), square_of(w))
        transform_outside(h, z, top, bottom, chain, room.panels, team)
        if team.should_stop(0):
            return
