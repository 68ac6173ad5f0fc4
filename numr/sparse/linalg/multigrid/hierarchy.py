"""The hierarchy that users see."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Literal

import numpy as np

from numr import ops
from numr.contract import linalg_dtype
from numr.core.array import Array, ArrayLike
from numr.core.backend import HostArray
from numr.core.device import Device
from numr.core.spec import Spec
from numr.cpu.sparse.multigrid.launch import Matrix
from numr.cpu.sparse.symbolic.analysis import NUMBER
from numr.sparse.compressed import csr_array
from numr.sparse.linalg.factorisation import public_result
from numr.sparse.linalg.iterative.result import IterativeResult
from numr.sparse.linalg.iterative.stationary import relax
from numr.sparse.linalg.iterative.system import Callback, System
from numr.sparse.linalg.multigrid.arguments import as_candidates, as_cycle, as_options, as_rows
from numr.sparse.linalg.multigrid.coarsening import Options, Stages, build
from numr.sparse.linalg.multigrid.cycles import Cycle
from numr.sparse.linalg.multigrid.matrices import NAME, adjoint, on_device
from numr.sparse.linalg.operators import Applier, LinearOperator
from numr.sparse.operands import canonical

__all__ = ["MultilevelSolver", "amg"]

_PICKLE_VERSION = 1
_MOST_CYCLES = 1000


class Level:
    """A level's matrix `A`, and the `P` and `R` that lead from and to the next, or None on the last.

    Each is a copy, made afresh on each request.
    """

    def __init__(self, stages: Stages, number: int, device: Device) -> None:
        self._stages, self._number, self._device = stages, number, device
        self._p = stages.smoothed[number].p if number + 1 < len(stages.sizes) else None

    def _shown(self, a: Matrix) -> csr_array:
        return canonical(NAME, on_device(a, self._device), "csr")

    @property
    def A(self) -> csr_array:
        return self._shown(self._stages.matrix(self._number))

    @property
    def P(self) -> csr_array | None:
        return self._p and self._shown(self._p.copy())

    @property
    def R(self) -> csr_array | None:
        return self._p and self._shown(adjoint(self._p))

    def __repr__(self) -> str:
        return "<Level with {} unknowns and {} nonzeros>".format(*self._stages.sizes[self._number])

    def __reduce__(self) -> Any:
        raise TypeError(f"{NAME}: a level cannot be pickled; pickle its A, P and R, or the whole hierarchy")


@public_result
class MultilevelSolver(LinearOperator):
    """The levels that `amg` makes. As an operator it is one cycle from zero, which approximates A⁻¹."""

    _options: Options
    _candidates: HostArray | None
    _stages: Stages

    def __init__(self, *_: Any, **__: Any) -> None:
        raise TypeError("make a MultilevelSolver with numr.sparse.linalg.amg()")

    def _set_up(self, a: Any, b: ArrayLike | None, options: Options) -> MultilevelSolver:
        matrix, device = as_rows(a, b)
        candidates = as_candidates(b, matrix, options)
        has_nodes = options.blocksize > 1 or (candidates is not None and candidates.shape[1] > 1)
        node_starts = np.arange(0, matrix.height + 1, options.blocksize, dtype=NUMBER) if has_nodes else None
        return self._adopt(build(matrix, candidates, node_starts, options), candidates, options, device)

    def _adopt(
        self, stages: Stages, candidates: HostArray | None, options: Options, device: Device
    ) -> MultilevelSolver:
        some = stages.solved[0] if stages.solved else stages.smoothed[0].p
        LinearOperator.__init__(self, some.dtype, (stages.sizes[0][0],) * 2)
        self._stages, self._candidates, self._options, self.device = stages, candidates, options, device
        self._cycle = Cycle(stages, options.cycle, device)
        return self

    @cached_property
    def _adjoint_cycle(self) -> Cycle:
        stages = self._stages
        return (
            self._cycle if stages.is_hermitian else Cycle(stages.adjoint(), self._options.cycle, self.device)
        )

    @property
    def levels(self) -> list[Level]:
        """From the finest to the coarsest."""
        return [Level(self._stages, number, self.device) for number in range(len(self._stages.sizes))]

    def operator_complexity(self) -> float:
        """Return the nonzeros of all levels over those of the finest."""
        return _over_first([nonzeros for _, nonzeros in self._stages.sizes])

    def grid_complexity(self) -> float:
        """Return the unknowns of all levels over those of the finest."""
        return _over_first([unknowns for unknowns, _ in self._stages.sizes])

    def aspreconditioner(self, cycle: Literal["V", "W"] | None = None) -> MultilevelSolver:
        """Return this hierarchy, or one that shares its levels and takes another `cycle`."""
        options = self._options if cycle is None else self._options._replace(cycle=as_cycle(cycle))
        if options == self._options:
            return self
        return object.__new__(MultilevelSolver)._adopt(self._stages, self._candidates, options, self.device)

    def solve(
        self,
        b: ArrayLike,
        x0: ArrayLike | None = None,
        *,
        rtol: float = 1e-5,
        atol: float = 0.0,
        maxiter: int | None = None,
        callback: Callback = None,
        progress: bool = False,
    ) -> IterativeResult:
        """Solve `A @ x = b` by repeating the cycle, by default at most 1,000 times.

        The arguments and the result are those of `cg`, which with this as its `M` usually needs fewer cycles.
        """
        system = System(NAME, self._cycle.matrix(0), b, x0, rtol, atol, callback, progress, M=self)
        return relax(system, self._applier(system.space.spec), _MOST_CYCLES if maxiter is None else maxiter)

    def _applier(self, spec: Spec, adjoint: bool = False) -> Applier:
        if spec.device is not self.device:
            raise ValueError(
                f"{NAME}: the hierarchy is on {self.device}, but the vector is on {spec.device}; "
                "move that with to_device()"
            )
        return (self._adjoint_cycle if adjoint else self._cycle).applier(spec)

    def _cycled(self, x: Array, adjoint: bool) -> Array:
        dtype = linalg_dtype(self.dtype, x.dtype, default_float=x._spec.default_float)
        b, out = ops.empty(len(x), dtype, device=x.device), ops.empty(len(x), dtype, device=x.device)
        b[...] = x.reshape(-1)
        self._applier(b._spec, adjoint)(b, out)
        return out

    def _matvec(self, x: Array) -> Array:
        return self._cycled(x, adjoint=False)

    def _rmatvec(self, x: Array) -> Array:
        return self._cycled(x, adjoint=True)

    def __repr__(self) -> str:
        method = "smoothed aggregation" if self._options.method == "aggregation" else "classical coarsening"
        return "\n".join(
            [
                f"MultilevelSolver: {method}, {self._options.cycle} cycle, {self.dtype}",
                f"operator complexity {self.operator_complexity():.2f}, "
                f"grid complexity {self.grid_complexity():.2f}",
                f"level {'unknowns':>12} {'nonzeros':>14}",
                *(f"{at:5} {order:12,} {nnz:14,}" for at, (order, nnz) in enumerate(self._stages.sizes)),
                f"the last level is {'inverted' if self._stages.solved else 'only smoothed'}",
            ]
        )

    def __getstate__(self) -> tuple[Any, ...]:
        # Loading sets up again, so a pickle is small and does not depend on how levels are stored.
        a = self.levels[0].A
        return _PICKLE_VERSION, a, self._candidates, self._options._asdict()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if state[0] != _PICKLE_VERSION:
            raise ValueError(
                f"this MultilevelSolver was pickled in format {state[0]}, by a later numr; upgrade to read it"
            )
        _, a, candidates, options = state
        self._set_up(a, candidates, as_options(**options))


def _over_first(counts: list[int]) -> float:
    return sum(counts) / counts[0] if counts[0] else 1.0


def amg(
    A: Any,
    B: ArrayLike | None = None,
    *,
    method: Literal["aggregation", "classical"] = "aggregation",
    cycle: Literal["V", "W"] = "V",
    theta: float | None = None,
    blocksize: int | None = None,
    max_levels: int = 25,
    max_coarse: int = 50,
) -> MultilevelSolver:
    """Build an algebraic multigrid hierarchy, to pass to a solver as `M` or to `solve` with alone.

    It suits matrices from elliptic equations and graphs. `method` is smoothed aggregation, or Ruge and
    Stüben's classical coarsening. Aggregation takes as the columns of `B` the vectors that `A` nearly
    annihilates, by default the constant, and keeps each node's `blocksize` unknowns together. A link is
    strong if it is over `theta` times the strongest in its row.

    >>> import numr as nr
    >>> a = nr.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(900, 900))
    >>> hierarchy = amg(a)
    >>> hierarchy
    MultilevelSolver: smoothed aggregation, V cycle, float64
    operator complexity 1.48, grid complexity 1.48
    level     unknowns       nonzeros
        0          900          2,698
        1          300            898
        2          100            298
        3           33             97
    the last level is inverted
    >>> nr.sparse.linalg.cg(a, nr.ones(900), M=hierarchy).converged
    True
    """
    if blocksize is None:
        blocksize = 1 if method == "classical" else getattr(A, "blocksize", (1,))[0]
    options = as_options(method, cycle, theta, blocksize, max_levels, max_coarse)
    return object.__new__(MultilevelSolver)._set_up(A, B, options)
