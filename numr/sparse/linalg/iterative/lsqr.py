"""Paige and Saunders' LSQR: Golub and Kahan's bidiagonalisation, with a running QR factorisation."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from numr import ops
from numr.contract import real_dtype
from numr.core.array import Array, ArrayLike
from numr.sparse.linalg.iterative.arguments import (
    applier,
    as_count,
    as_real,
    as_tolerance,
    as_vector,
    check_callback,
    device_among,
    operator_on,
    working_dtype,
)
from numr.sparse.linalg.iterative.progress import History
from numr.sparse.linalg.iterative.result import FAILURE_CODES, LsqrResult, Reason
from numr.sparse.linalg.iterative.space import Space, Term
from numr.sparse.linalg.iterative.system import Callback
from numr.sparse.linalg.iterative.traced import through_the_least_squares
from numr.sparse.linalg.operators import LinearOperator, refuse_traced

_NAME = "lsqr"
#: SciPy's `istop`, and one more for NaN.
_EXACT, _SOLVED, _LEAST, _CONLIM, _SOLVED_TO_EPS, _LEAST_TO_EPS, _SINGULAR, _LIMIT = range(8)
_NAN = FAILURE_CODES["nan"]
_REASONS: dict[int, Reason] = {
    **dict.fromkeys((_EXACT, _SOLVED, _LEAST), "converged"),
    **dict.fromkeys((_SOLVED_TO_EPS, _LEAST_TO_EPS), "stagnation"),
    **dict.fromkeys((_CONLIM, _SINGULAR), "conlim"),
    _LIMIT: "maxiter",
    _NAN: "nan",
}


@through_the_least_squares
def lsqr(
    A: Any,
    b: ArrayLike,
    damp: float = 0.0,
    atol: float | None = 1e-6,
    btol: float | None = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: ArrayLike | None = None,
    *,
    callback: Callback = None,
    progress: bool = False,
) -> LsqrResult:
    """Minimise `|A @ x - b|**2 + damp**2 * |x - x0|**2`, for `A` of any shape or rank.

    It has converged when the true residual `r` has `|r| <= btol * |b| + atol * |A| * |x|`, or else
    `|A.H @ r| <= atol * |A| * |r|`. It also stops if the estimated condition number passes `conlim`, or after
    `iter_lim` iterations, by default twice the columns. `calc_var` estimates the diagonal of the inverse of
    `A.H @ A + damp**2 * I`, and `show` means `progress`.

    >>> x, istop, *_ = lsqr([[1.0, 0.0], [1.0, 1.0], [0.0, 1.0]], [1.0, 0.0, 2.0])
    >>> abs(x).round(12), istop
    (Array([0., 1.]), 2)
    """
    device = device_among(_NAME, A, b, x0)
    operator = operator_on(_NAME, A, device)
    rows, columns = operator.shape
    right = as_vector(_NAME, "b", b, rows, device)
    guess = None if x0 is None else as_vector(_NAME, "x0", x0, columns, device)
    refuse_traced(right, guess, damp)
    dtype = working_dtype(device, (operator, right), (guess,))
    check_callback(_NAME, callback)
    tolerances = _Tolerances(
        as_tolerance(_NAME, "atol", 1e-6 if atol is None else atol),
        as_tolerance(_NAME, "btol", 1e-6 if btol is None else btol),
        math.inf if conlim == math.inf else as_tolerance(_NAME, "conlim", conlim) or math.inf,
        as_count(_NAME, "iter_lim", iter_lim, 2 * columns),
    )
    start = ops.zeros(columns, dtype, device=device) if guess is None else guess.astype(dtype, order="C")
    problem = _Problem(operator, right.astype(dtype, order="C"), start, abs(as_real(_NAME, "damp", damp)))
    iteration, history = _Iteration(problem, tolerances, bool(calc_var)), History(_NAME, progress or show)
    with history:
        istop, true = iteration.run(history, callback)
    norms = true.plain, true.damped, iteration.a_norm, iteration.condition, true.gradient, true.x
    items = iteration.x.copy(), istop, history.iterations, *norms, iteration.variances
    return LsqrResult(items, _REASONS[istop], history.as_array(), true.plain)


class _Tolerances(NamedTuple):
    of_a: float
    of_b: float
    condition: float
    iterations: int


class _Norms(NamedTuple):
    """Of the residual without and with the damping, of the adjoint's product with it, and of `x`."""

    plain: float
    damped: float
    #: The gradient's over the damped residual's, which cannot overflow as their product may.
    slope: float
    x: float

    @property
    def gradient(self) -> float:
        return self.slope * self.damped


class _Problem:
    def __init__(self, operator: LinearOperator, b: Array, start: Array, damp: float) -> None:
        self.left, self.right = Space(b), Space(start)
        self.multiply = applier(operator, self.right.spec)
        self.multiply_adjoint = applier(operator, self.left.spec, adjoint=True)
        self.b, self.b_norm, self.damp = b, self.left.norm(b), damp
        self.start = start if self.b_norm != 0 or damp else self.right.zeros()
        #: Scratch vectors. `measure` leaves the residual and the gradient in them, each over `damped`.
        self.long, self.short = self.left.empty(), self.right.empty()

    def measure(self, x: Array) -> _Norms:
        left, right, residual, gradient = self.left, self.right, self.long, self.short
        self.multiply(x, residual)
        left.add(-1, self.b, residual, residual)
        plain = left.norm(residual)
        moved = self.damp * (x - self.start) if self.damp else None
        damped = plain if moved is None else math.hypot(plain, right.norm(moved))
        if not 0 < damped < math.inf:
            return _Norms(plain, damped, damped, right.norm(x))
        left.normalise(residual, damped, residual)
        self.multiply_adjoint(residual, gradient)
        if moved is not None:
            right.add(-self.damp / damped, gradient, moved, gradient)
        return _Norms(plain, damped, right.norm(gradient), right.norm(x))


def _stepped(length: Term, inverse: Term, turn: Term, x: Term, w: Term, v: Term) -> tuple[Term, Term, Term]:
    unit = inverse * v
    return x + length * w, unit - turn * w, unit


class _Iteration:
    def __init__(self, problem: _Problem, tolerances: _Tolerances, wants_variances: bool) -> None:
        self._problem, self._tolerances, self._wants_variances = problem, tolerances, wants_variances
        self.x, self.a_norm, self.condition = problem.right.copy_of(problem.start), 0.0, 0.0
        self.variances = ops.zeros_like(self.x, real_dtype(self.x.dtype))

    def _met(self, norms: _Norms) -> int | None:
        tolerances = self._tolerances
        if norms.damped <= tolerances.of_b * self._problem.b_norm + tolerances.of_a * self.a_norm * norms.x:
            return _SOLVED
        return _LEAST if norms.slope <= tolerances.of_a * self.a_norm else None

    def _hopeless(self, norms: _Norms, iterations: int) -> int | None:
        rounding = self._problem.left.eps / 2
        if self.condition >= self._tolerances.condition:
            return _CONLIM
        if norms.damped <= rounding * (self._problem.b_norm + self.a_norm * norms.x):
            return _SOLVED_TO_EPS
        if norms.slope <= rounding * self.a_norm:
            return _LEAST_TO_EPS
        if self.condition * rounding >= 1:
            return _SINGULAR
        return _LIMIT if iterations >= self._tolerances.iterations else None

    def _goal(self, norms: _Norms) -> float:
        """Return the residual at which the progress bar is full, by whichever test is nearer."""
        tolerances, eps = self._tolerances, self._problem.left.eps
        flatness = max(tolerances.of_a, eps) * self.a_norm / norms.slope if norms.slope else 1.0
        return max(max(tolerances.of_b, eps) * self._problem.b_norm, norms.plain * flatness)

    def run(self, history: History, callback: Callback) -> tuple[int, _Norms]:
        """Return `istop`, and the true norms."""
        problem = self._problem
        first = problem.measure(self.x)
        history.note(first.plain, self._goal(first))
        if not all(map(math.isfinite, first)):
            self.x = self.x if math.isfinite(first.x) else problem.right.zeros()
            return _NAN, first
        if first.slope == 0 or not self._tolerances.iterations:
            return _EXACT if first.slope == 0 else _LIMIT, first
        for estimate in self._steps(first):
            history.note(estimate.plain, self._goal(estimate))
            if callback is not None:
                callback(self.x.copy())
            hopeless = self._hopeless(estimate, history.iterations)
            if hopeless or self._met(estimate):
                true = problem.measure(self.x)
                if istop := (self._met(true) or hopeless if math.isfinite(true.slope) else _NAN):
                    history.correct(true.plain, self._goal(true))
                    return istop, true
        return _NAN, problem.measure(self.x)

    def _steps(self, first: _Norms) -> Iterator[_Norms]:
        """Yield estimates, for as long as the numbers are finite."""
        problem, damp = self._problem, self._problem.damp
        left, right, long, short = problem.left, problem.right, problem.long, problem.short
        step, u, v, spare = right.update(_stepped, 3), left.copy_of(long), right.empty(), right.empty()
        right.normalise(short, alpha := first.slope, v)
        w, diagonal, remaining, damped_away, inverse_norm = right.copy_of(v), alpha, first.damped, 0.0, 0.0
        while True:
            problem.multiply(v, long)
            left.add(-alpha, long, u, u)
            if 0 < (beta := left.norm(u)) < math.inf:
                left.normalise(u, beta, u)
            problem.multiply_adjoint(u, short)
            right.add(-beta, short, v, v)
            self.a_norm, alpha = math.hypot(self.a_norm, alpha, beta, damp), right.norm(v)
            # One rotation takes out the damping, and another the element below the diagonal.
            damped = math.hypot(diagonal, damp)
            if not (0 < (pivot := math.hypot(damped, beta)) < math.inf and alpha < math.inf):
                return
            if damp:
                damped_away = math.hypot(damped_away, damp / damped * remaining)
                remaining, diagonal = diagonal / damped * remaining, damped
            cosine, sine, w_norm = diagonal / pivot, beta / pivot, right.norm(w)
            inverse_norm = math.hypot(inverse_norm, w_norm / pivot)
            self.condition = self.a_norm * inverse_norm
            if self._wants_variances:
                self.variances += ops.square(ops.abs(w) / pivot)
            step(
                cosine * remaining / pivot, 1 / (alpha or 1), sine * alpha / pivot, self.x, w, v, spare, w, v
            )
            if not (x_norm := right.norm(spare)) < math.inf:
                return
            self.x, spare, remaining, diagonal = spare, self.x, sine * remaining, -cosine * alpha
            total = math.hypot(remaining, damped_away)
            slope = alpha * abs(cosine * remaining / total) if total else 0.0
            yield _Norms(self._undamped(total), total, slope, x_norm)

    def _undamped(self, total: float) -> float:
        problem = self._problem
        if not (problem.damp and total):
            return total
        problem.right.add(-1, self.x, problem.start, problem.short)
        share = problem.damp * problem.right.norm(problem.short) / total
        return total * math.sqrt(max(1 - share * share, 0.0))
