"""One team for work on several types: a matrix's own, its real part's, and float64."""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.team import Team, open_team, team_with_buffers
from numr.cpu.jit import Pointer, Tensor, inline, kernel
from numr.cpu.simd import as_pointer, as_reals, size_of


@inline
def open_mixed_team(scratch: Tensor, tuning: Tensor, like: Pointer, work: int) -> Any:
    """As `open_team`, with buffers for a product of any of those types. A real tile can be the widest."""
    b_bytes, a_bytes = _widen((0, 0), scratch, tuning, like)
    b_bytes, a_bytes = _widen((b_bytes, a_bytes), scratch, tuning, as_reals(like))
    b_bytes, a_bytes = _widen((b_bytes, a_bytes), scratch, tuning, as_pointer(like, 0.0))
    size = size_of(like)
    return team_with_buffers(scratch, tuning.data, like, work, b_bytes // size, a_bytes // size)


@kernel
def _widen(least: tuple[int, int], scratch: Tensor, tuning: Tensor, like: Pointer) -> tuple[int, int]:
    team, size = open_team(scratch, tuning, like, 0)[0], size_of(like)
    return max(least[0], team.b_size * size), max(least[1], (team.seat_size - team.b_size) * size)


@inline
def team_for(team: Team, like: Any) -> Team:
    """Return the same team for another type. Work that packs needs one from `open_mixed_team`."""
    b_size, seat_size = team.b_size * size_of(team.buffers), team.seat_size * size_of(team.buffers)
    buffers, size = as_pointer(team.buffers, like), size_of(like)
    return Team(
        buffers, b_size // size, seat_size // size, team.threads, team.tuning, team.progress, team.is_caller
    )
