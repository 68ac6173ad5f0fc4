"""The reflectors of a reduction fill only a triangle. Folded, they leave half of their square free."""

from __future__ import annotations

from numr.cpu.dense.back_transform import reflect_back
from numr.cpu.dense.eigh.reduction import Reduction
from numr.cpu.dense.eigh.squares import copy_below_diagonal
from numr.cpu.dense.sizes import TRIDIAGONAL_CROSSOVER
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, inline, kernel
from numr.cpu.threads.workspace import ceil_div


@inline
def kept_columns(order: int, team: Team) -> int:
    """A matrix that fits the cache is not worth folding."""
    return order if order <= team.tuning[TRIDIAGONAL_CROSSOVER] else ceil_div(order, 2)


@kernel
def fold(job: Reduction, team: Team) -> Pointer:
    """Move the last columns above the diagonal of the first, and return the memory that they leave."""
    kept = kept_columns(job.order, team)
    rest = job.order - kept
    copy_below_diagonal(job.a.block(0, 0, rest, rest).T, job.a.block(kept, kept, rest, rest))
    return job.a.at(0, kept)


@kernel
def reflect_folded(vectors: Matrix, job: Reduction, offset: int, team: Team) -> None:
    """Multiply by the folded reflectors, which start `offset` below the diagonal, in the room they left."""
    kept = kept_columns(job.order, team)
    for start in range(kept, -1, -kept):
        rows = job.order - start - offset
        if rows > 0:
            reflectors = (job.a.T if start else job.a).block(offset, 0, rows, min(rows, kept))
            reflect_back(
                vectors.corner(start + offset, 0), reflectors, job.taus + start, job.a.at(0, kept), team
            )
