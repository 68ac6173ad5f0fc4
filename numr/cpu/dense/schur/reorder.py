"""Sorting the eigenvalues of a Schur form.

Overlapping windows climb the diagonal, and each is sorted by swaps. The rest follows by products.
"""

from __future__ import annotations

from numr.cpu.dense.schur.blocks import block_ending, block_starting
from numr.cpu.dense.schur.sizes import REORDER_WINDOW
from numr.cpu.dense.schur.swaps import swap_blocks
from numr.cpu.dense.schur.windows import close_window, open_window, panel_room, window_room
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, inline, kernel, shared
from numr.cpu.threads.workspace import Slots

#: Half of a window must hold a block even after its ends have moved to spare one.
_LEAST_WINDOW = 8
_SWAP_WORK = 5000


@inline
def _window_order(order: int, team: Team) -> int:
    return min(order, max(team.tuning[REORDER_WINDOW], _LEAST_WINDOW))


@kernel
def reorder_room(like: Pointer, order: int, team: Team) -> int:
    most = _window_order(order, team)
    return window_room(like, most) + team.threads * panel_room(like, most)


@shared
def reorder(t: Matrix, z: Matrix, keys: Pointer, room: Pointer, team: Team) -> bool:
    """Sort the row-major `t` and its rows' integer `keys` stably, and let the column-major `z` follow.

    A 2 x 2 block takes the lesser of its keys. Return false if two blocks are too close to be swapped.
    """
    most = _window_order(t.rows, team)
    panels = Slots(room + window_room(room, most), panel_room(room, most))
    for at in range(t.rows - 1):
        if t[at + 1, at] != 0:
            keys[at] = keys[at + 1] = min(keys[at], keys[at + 1])
    for _ in range(t.rows):  # each pass brings at least one more block to its place
        if _is_sorted(keys, t.rows):
            return True
        start, stop = t.rows, t.rows
        while start > 0:
            start = max(stop - most, 0)
            start += block_ending(t, start + 1) - 1
            if not _is_sorted(keys + start, stop - start):
                w = open_window(room, t, start, stop, True)
                if not _sort_window(w, keys + start):
                    return False
                close_window(t, z, start, w, panels, team)
                if team.should_stop(_SWAP_WORK * most * most):
                    return True
            stop = start + most // 2
            stop -= block_starting(t, max(stop - 1, 0)) - 1
    return False


@kernel
def _is_sorted(keys: Pointer, count: int) -> bool:
    for at in range(1, count):
        if keys[at - 1] > keys[at]:
            return False
    return True


@inline
def _sort_window(w: Matrix, keys: Pointer) -> bool:
    done = 0
    while done < w.rows:
        at, key, lower = done, keys[done], block_starting(w, done)
        done += lower
        while at > 0 and keys[at - 1] > key:
            upper, other = block_ending(w, at), keys[at - 1]
            at -= upper
            if not swap_blocks(w, at, upper, lower):
                return False
            for row in range(upper + lower):
                keys[at + row] = key if row < lower else other
    return True
