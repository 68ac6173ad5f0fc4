"""The ways to choose a coarse level's unknowns, and to interpolate from them."""

from __future__ import annotations

import math
from typing import NamedTuple

from numr.core.backend import HostArray
from numr.cpu.memory import zeros
from numr.cpu.sparse.multigrid import launch
from numr.cpu.sparse.multigrid.arena import Arena
from numr.cpu.sparse.multigrid.launch import Matrix, Split, Survey
from numr.cpu.sparse.symbolic.analysis import vector

#: The default share of a row's largest weight above which a link is strong. It is just over the quarter that
#: the misleading corners of anisotropic bilinear elements have.
_THETA = 0.26
#: Blocks are not filtered, so small aggregates would fill in. This only stops them at large jumps.
_THETA_BLOCKS = 0.02
_POWER_STEPS = 4
#: Over the estimate of the spectral radius, this gives the weight of Jacobi's step.
_DAMPING = 4 / 3
#: By the bytes of a real: the least share of a candidate that is worth a coarse unknown.
_INDEPENDENCE = {4: 1e-4, 8: 1e-10}


class Grid(NamedTuple):
    """A level, with all that its coarsening needs."""

    a: Matrix
    survey: Survey
    #: What the diagonal would be if nothing had cancelled in the making.
    sizes: HostArray
    #: A row for each unknown, or None for the constant.
    candidates: HostArray | None
    #: Where the unknowns of each node start, or None if each is a node.
    node_starts: HostArray | None


class Transfer(NamedTuple):
    #: The prolongator, whose adjoint restricts.
    p: Matrix
    #: The fields of the coarse `Grid`.
    sizes: HostArray
    candidates: HostArray | None = None
    node_starts: HostArray | None = None


def classical(grid: Grid, theta: float | None, arena: Arena) -> Transfer | None:
    """Return None if that would hardly coarsen."""
    theta = _THETA if theta is None else theta
    if grid.a.nnz > launch.MOST_ENTRIES // 2:  # each link is listed both ways
        return None
    graph = launch.strength_by_sign(grid.a, grid.survey.diagonal, grid.survey.is_coupled, arena)
    numbers, count = launch.choose(graph, theta, arena)
    if not 0 < 5 * count <= 4 * grid.a.height:
        return None
    p = launch.interpolate(grid.a, grid.survey, graph, theta, numbers, count, arena)
    return p and Transfer(p, launch.coarse_sizes(p, grid.sizes, is_orthonormal=False))


def relaxed(grid: Grid, parts: Split) -> Grid:
    """Sweep each candidate as an error of A x = 0, which bends it to the boundaries and to any scaling."""
    given = (
        launch.default_candidate(grid.a, grid.survey)[:, None] if grid.candidates is None else grid.candidates
    )
    size, dtype = grid.a.height, grid.a.data.dtype
    sweep = launch.ascent(parts, launch.no_columns(grid.a), grid.a.dtype)
    found, nothing = vector(given.size, dtype).reshape(given.shape), zeros((size,), dtype)
    x, scratch = vector(size, dtype), vector(size, dtype)
    for column in range(given.shape[1]):
        x[...] = given[:, column]
        sweep(nothing, x, scratch, nothing)
        found[:, column] = x
    return grid._replace(candidates=found)


class Aggregates:
    """The aggregates of a level, and the two prolongators that they give."""

    def __init__(self, grid: Grid, theta: float | None, arena: Arena) -> None:
        self._grid, self._arena = grid, arena
        self._candidates = grid.survey.is_coupled[:, None] if grid.candidates is None else grid.candidates
        a, diagonal = grid.a, grid.survey.diagonal
        is_scalar, node_of = grid.node_starts is None, None
        self._theta = theta if theta is not None else _THETA if is_scalar else _THETA_BLOCKS
        if grid.node_starts is None:
            self._graph = launch.strength_by_sign(a, diagonal, self._candidates, arena)
        else:
            self._graph, node_of = launch.strength_by_blocks(a, diagonal, grid.node_starts, arena)
        owners, count = launch.aggregate(self._graph, self._theta, node_of)
        tolerance = _INDEPENDENCE[a.data.real.itemsize]
        t, coarse, node_starts = launch.fit(owners, count, self._candidates, tolerance, arena)
        sizes = launch.coarse_sizes(t, grid.sizes, is_orthonormal=True)
        self.tentative = Transfer(t, sizes, coarse, None if is_scalar else node_starts)

    def smoothed(self) -> Transfer | None:
        """Return None if that fills in too much."""
        a, diagonal, width = self._grid.a, self._grid.survey.diagonal, self._candidates.shape[1]
        # Smoothing the row of a hub would join all the aggregates around it to each other.
        longest, arena = 32 + 8 * a.nnz // a.height, self._arena
        if self._grid.node_starts is None:
            j = launch.filtered_jacobi(
                a, diagonal, self._graph, self._theta, self._candidates, longest, arena
            )
        else:
            j = launch.jacobi(a, diagonal, longest, arena)
        radius = launch.radius(j, diagonal, _POWER_STEPS, arena)
        if not math.isfinite(radius):
            return None
        omega, capacity = _DAMPING / max(radius, 1.0), a.nnz + 8 * (width - 1) * a.height
        p = launch.smooth(j, omega, self.tentative.p, capacity, arena)
        return p and self.tentative._replace(p=p)
