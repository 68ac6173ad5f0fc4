"""Building the levels, each within a budget, so that time and memory stay linear whatever the matrix."""

from __future__ import annotations

from typing import NamedTuple

from numr.core.backend import HostArray
from numr.cpu.sparse.multigrid import launch
from numr.cpu.sparse.multigrid.launch import MOST_ENTRIES, Budget, Matrix, Split
from numr.sparse.linalg.multigrid.matrices import adjoint, conjugated, is_hermitian, surveyed
from numr.sparse.linalg.multigrid.prolongation import Aggregates, Grid, Transfer, classical, relaxed

#: A last level up to this order is inverted even if it exceeds `max_coarse`. A larger one is only smoothed.
_MOST_INVERTED = 300
#: By the bytes of a real: the share of a diagonal's size that may be rounding.
_NOISE = {4: 2.0**-21, 8: 2.0**-46}
#: The most entries of a coarse level, as a multiple of those of the level above.
_MOST_GROWTH = {"aggregation": 1.25, "classical": 2}
#: As multiples of the finest level's entries: those of all coarse levels, and the terms of one product.
_MOST_IN_ALL, _MOST_TERMS = 4, 80
#: Entries that are too few to care about.
_SLACK = 10_000


class Options(NamedTuple):
    method: str
    cycle: str
    theta: float | None
    blocksize: int
    max_levels: int
    max_coarse: int


class Stage(NamedTuple):
    """A level that is smoothed. P has no columns if it is the last."""

    parts: Split
    p: Matrix

    def adjoint(self) -> Stage:
        a, excess = adjoint(launch.join(self.parts)), self.parts.excess
        return Stage(launch.split(a, surveyed(a), None if excess is None else conjugated(excess)), self.p)


class Stages(NamedTuple):
    smoothed: list[Stage]
    #: The last level's matrix and its inverse, unless that level is among the smoothed.
    solved: tuple[Matrix, Matrix] | None
    is_hermitian: bool

    @property
    def sizes(self) -> list[tuple[int, int]]:
        """The unknowns and the nonzeros of each level."""
        last = [(self.solved[0].height, self.solved[0].nnz)] if self.solved else []
        return [(stage.p.height, stage.parts.nnz) for stage in self.smoothed] + last

    def matrix(self, level: int) -> Matrix:
        """Return a copy. The cycle needs only the parts, so a level's matrix is not kept whole."""
        if self.solved and level == len(self.smoothed):
            return self.solved[0].copy()
        return launch.join(self.smoothed[level].parts)

    def adjoint(self) -> Stages:
        """A symmetric sweep's adjoint is the adjoint's sweep, so these stages give the cycle's adjoint."""
        smoothed = [stage.adjoint() for stage in self.smoothed]
        return Stages(smoothed, self.solved and (adjoint(self.solved[0]), adjoint(self.solved[1])), False)


def build(a: Matrix, candidates: HostArray | None, node_starts: HostArray | None, options: Options) -> Stages:
    found = surveyed(a)
    grid, smoothed = Grid(a, found, found.diagonal, candidates, node_starts), list[Stage]()
    builder = _Builder(grid, options)
    while grid.a.height > options.max_coarse and grid.survey.coupled_rows:
        if len(smoothed) + 1 == options.max_levels:
            break
        parts = builder.split(grid)
        if not smoothed and builder.is_hermitian and options.method == "aggregation":
            grid = relaxed(grid, parts)
        if (step := builder.coarsen(grid)) is None:
            break
        smoothed.append(Stage(parts, step[0].p))
        grid = step[1]
    a = grid.a
    if a.height <= max(options.max_coarse, _MOST_INVERTED if grid.survey.coupled_rows else 0):
        inverse = launch.invert(a, grid.sizes, builder.noise, builder.is_hermitian)
        return Stages(smoothed, (a.copy(), inverse), builder.is_hermitian)
    last = Stage(builder.split(grid), launch.no_columns(a))
    return Stages([*smoothed, last], None, builder.is_hermitian)


class _Builder:
    def __init__(self, finest: Grid, options: Options) -> None:
        a = finest.a
        self._options, self._arena = options, launch.arena_for(a)
        self.is_hermitian, self.noise = is_hermitian(a), _NOISE[a.data.real.itemsize]
        # Each candidate beyond a node's unknowns rightly makes the coarse blocks larger.
        self._width = 1 if finest.candidates is None else finest.candidates.shape[1]
        self._unit = a.nnz * -(-self._width // options.blocksize)
        self._entries_left, self._is_finest = _MOST_IN_ALL * self._unit, True

    def split(self, grid: Grid) -> Split:
        """Gauss-Seidel converges on a definite matrix, but under convection it may need damping."""
        excess = None if self.is_hermitian else launch.diagonal_excess(grid.a, grid.survey.diagonal)
        return launch.split(grid.a, grid.survey, excess)

    def coarsen(self, grid: Grid) -> tuple[Transfer, Grid] | None:
        """Take the method that was asked for. If that fills in, take plain aggregation, which cannot."""
        theta, aggregates = self._options.theta, None
        if self._options.method == "classical":
            transfer = classical(grid, theta, self._arena.rest())
        else:
            aggregates = Aggregates(grid, theta, self._arena.rest())
            transfer = aggregates.smoothed() if aggregates.tentative.p.width else None
        if transfer and (step := self._product(grid, transfer, self._budget(grid.a))):
            return step
        transfer = (aggregates or Aggregates(grid, theta, self._arena.rest())).tentative
        entries = grid.a.nnz + grid.a.height
        capacity = min(entries * self._width**2, entries + 2 * self._unit + _SLACK)
        return self._product(grid, transfer, Budget(capacity, MOST_ENTRIES**2)) if transfer.p.width else None

    def _budget(self, a: Matrix) -> Budget:
        """The first coarse level may have larger blocks, and a small level may fill in more."""
        usual = self._unit if self._is_finest else max(a.nnz, self._unit // 8)
        entries = min(int(_MOST_GROWTH[self._options.method] * usual), max(self._entries_left, 0))
        return Budget(entries + _SLACK, _MOST_TERMS * (self._unit + _SLACK) * self._width)

    def _product(self, grid: Grid, transfer: Transfer, budget: Budget) -> tuple[Transfer, Grid] | None:
        p, sizes, candidates, node_starts = transfer
        a = launch.triple_product(grid.a, p, sizes, self.noise, budget, self._arena)
        if a is None or isinstance(found := launch.survey(a), int):
            return None
        self._entries_left, self._is_finest = self._entries_left - a.nnz, False
        return transfer, Grid(a, found, sizes, candidates, node_starts)
