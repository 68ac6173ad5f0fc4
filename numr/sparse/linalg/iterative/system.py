"""A square system while it is solved: its operators, its true residual, and the best solution so far."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias

from numr import ops
from numr.core.array import Array
from numr.sparse.linalg.iterative.arguments import (
    applier,
    as_inverse,
    as_tolerance,
    as_vector,
    check_callback,
    device_among,
    square_operator,
    working_dtype,
)
from numr.sparse.linalg.iterative.progress import History
from numr.sparse.linalg.iterative.result import FAILURE_CODES, IterativeResult, Reason
from numr.sparse.linalg.iterative.space import Space
from numr.sparse.linalg.operators import Applier, LinearOperator, refuse_traced

Callback: TypeAlias = Callable[[Any], object] | None


class System:
    """The checked arguments of a solver. Only `measure` decides whether an iterate is good enough."""

    def __init__(
        self,
        name: str,
        a: Any,
        b: Any,
        x0: Any,
        rtol: float,
        atol: float,
        callback: Callback,
        progress: bool,
        **preconditioners: Any,
    ) -> None:
        device = device_among(name, a, b, x0, *preconditioners.values())
        self.name, self.operator = name, square_operator(name, a, device)
        self.order = order = self.operator.shape[0]
        self._inverses = {key: as_inverse(name, key, x, order, device) for key, x in preconditioners.items()}
        right = as_vector(name, "b", b, order, device)
        if isinstance(x0, str):
            if x0 != "Mb":
                raise ValueError(f"{name}: x0 must be a vector or 'Mb', not {x0!r}")
            x0 = right if (inverse := self._inverses.get("M")) is None else inverse.matvec(right)
        guess = None if x0 is None else as_vector(name, "x0", x0, order, device)
        refuse_traced(right, guess, name=name)
        dtype = working_dtype(device, (self.operator, right), (guess, *self._inverses.values()))
        self._b = ops.ascontiguousarray(right.astype(dtype, copy=False))
        self.space = Space(self._b)
        self.b_norm = self.space.norm(self._b)
        self.target = max(as_tolerance(name, "atol", atol), as_tolerance(name, "rtol", rtol) * self.b_norm)
        check_callback(name, callback)
        self.callback, self.history = callback, History(name, progress)
        self._appliers: dict[tuple[int, bool], Applier] = {}
        self.multiply = self.applier(self.operator)
        self._guess = None if guess is None else guess.astype(dtype, order="C")
        #: The iterate with the least true residual so far, and the norm of that.
        self.x, self.least = ops.zeros_like(self._b), self.b_norm
        #: The residual of the iterate that was measured last.
        self.residual = self.space.empty()
        #: Room for an iterate that is to be measured.
        self.trial = self.space.empty()

    def preconditioner(self, key: str = "M", adjoint: bool = False) -> Applier | None:
        inverse = self._inverses.get(key)
        return None if inverse is None else self.applier(inverse, adjoint)

    def applier(self, operator: LinearOperator, adjoint: bool = False) -> Applier:
        """It is kept for the next run, since it may have converted a matrix."""
        if (key := (id(operator), adjoint)) not in self._appliers:
            self._appliers[key] = applier(operator, self.space.spec, adjoint)
        return self._appliers[key]

    def measure(self, x: Array, insists: bool = False) -> float:
        """Return the norm of the true residual. Keep `x` if it is the best, or with `insists` if finite."""
        space, residual = self.space, self.residual
        self.multiply(x, residual)
        space.add(-1, self._b, residual, residual)
        norm = space.norm(residual)
        # An empty column of the matrix would hide NaN from the residual.
        if norm < (math.inf if insists else self.least) and space.norm(x) < math.inf:
            space.copy(x, self.x)
            self.least = norm
        return norm

    @property
    def is_solved(self) -> bool:
        return self.least <= self.target < math.inf

    @property
    def goal(self) -> float:
        """Where the progress bar is full."""
        return self.target or self.space.eps * self.b_norm

    def solve(self, iterate: Callable[[], Reason], limit: int) -> IterativeResult:
        """Call `iterate`, unless the start settles it. It finds the residual of `x` in `residual`."""
        with self.history:
            first = self._start()
            self.history.note(first, self.goal)
            if not math.isfinite(first):
                reason: Reason = "nan"
            else:
                reason = "converged" if self.is_solved else iterate() if limit else "maxiter"
        spent = limit if reason == "maxiter" else self.history.iterations
        info = 0 if reason == "converged" else FAILURE_CODES.get(reason, max(spent, 1))
        return IterativeResult((self.x, info), reason, self.history.as_array(), self.least)

    def _start(self) -> float:
        if self._guess is None or self.b_norm == 0:
            self.space.copy(self._b, self.residual)
            return self.b_norm
        guess, self._guess = self._guess, None
        if not self.space.norm(guess) < math.inf:
            return math.nan
        norm = self.measure(guess, insists=True)
        if not math.isfinite(norm):
            self.x, self.least = guess, norm
        return norm
