"""Following the error of an alternating iteration."""

from __future__ import annotations

import math
from collections.abc import Callable

import numr.ops as ops
from numr.core.array import Array
from numr.linalg import norm
from numr.ops.functional import held
from numr.tensor.arguments import Problem

#: The error of a squared error that comes from inner products, in epsilons of its largest term.
_EPSILONS_LOST = 8
#: An estimate is not even reported unless it is this many times its uncertainty.
_LEAST_MARGIN = 100
#: An error under this that still falls by such a share in a sweep is on its way to zero, and is seen there.
_NEARLY_EXACT, _BRISK_SHARE = 2e-7, 0.2


class Progress:
    """The relative error after each sweep.

    A sweep gives the squared error almost free, as a difference of large terms, which loses half the digits.
    That serves until it is too coarse to decide on convergence. From then on the residual is formed.
    """

    def __init__(
        self, problem: Problem, tolerance: float, verbose: bool, stops_if_worse: bool = False
    ) -> None:
        self.errors: list[float] = []
        self._problem, self._tolerance, self._verbose = problem, tolerance, verbose
        self._stops_if_worse, self._is_exact = stops_if_worse, problem.mask is not None
        self._epsilon = float(ops.finfo(problem.x.dtype).eps)

    def record(self, explained: float, terms: float, model: Callable[[], Array]) -> float:
        """Note a sweep that took `explained` off the squared norm, as a sum of terms as large as `terms`."""
        total = self._problem.norm**2 or 1.0
        error = math.sqrt(max(self._problem.norm**2 - explained, 0) / total)
        doubt = _EPSILONS_LOST * self._epsilon * max(1, terms / total) / max(error, self._epsilon)
        change = abs(self.errors[-1] - error) if self.errors else math.inf
        self._is_exact |= error < _LEAST_MARGIN * doubt or 0 < self._tolerance < doubt > change
        self.errors.append(self.measure(model()) if self._is_exact else error)
        if self._verbose:
            print(f"{self._problem.name}: iteration {len(self.errors)}, relative error {self.errors[-1]:.6e}")
        return self.errors[-1]

    def measure(self, model: Array) -> float:
        """Return the relative error of a dense model, which is destroyed."""
        model = held(model)
        model -= held(self._problem.x)
        if self._problem.mask is not None:
            model *= held(self._problem.mask)
        return float(norm(model.reshape(-1))) / (self._problem.norm or 1.0)

    @property
    def has_converged(self) -> bool:
        if len(self.errors) < 2 or not self._tolerance:
            return False
        gain = self.errors[-2] - self.errors[-1]
        if self.errors[-1] < _NEARLY_EXACT and gain > max(_BRISK_SHARE * self.errors[-2], self._epsilon):
            return False
        return (gain if self._stops_if_worse else abs(gain)) < self._tolerance
