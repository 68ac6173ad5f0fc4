"""The iterative solvers under a trace. A derivative solves the adjoint equation by the same method."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar, cast

from numr import ops
from numr.contract import float64, real_dtype
from numr.core.array import Array
from numr.core.errors import LinAlgError
from numr.core.late import autograd
from numr.core.tracing import Traced, tracer_of
from numr.ops.conversion import CPU
from numr.ops.gradients import conjugated
from numr.sparse.linalg.equations import Equation
from numr.sparse.linalg.families import Arrays, Family, all_taken_apart, taken_apart
from numr.sparse.linalg.iterative.arguments import (
    as_inverse,
    as_real,
    as_tolerance,
    as_vector,
    device_among,
    operator_on,
    square_operator,
    working_dtype,
)
from numr.sparse.linalg.iterative.result import IterativeResult, LsqrResult
from numr.sparse.linalg.matrix_operators import MatrixOperator, as_operator, from_functions
from numr.sparse.linalg.operators import LinearOperator, TracedError, dtype_of

Solver = Callable[..., Any]
_Solver = TypeVar("_Solver", bound=Solver)

#: What only the user's own solve is given.
_UNREPEATED = ("callback", "progress", "show", "outer_v", "calc_var")
#: An absolute tolerance says nothing of a gradient's scale. It is taken as relative, but as at most this.
_LOOSEST = 1e-5
#: For these, an operator with no `rmatvec` is its own adjoint.
_HERMITIAN = ("cg", "minres")


def if_traced(route: Callable[[Solver, dict[str, Any]], Any]) -> Callable[[_Solver], _Solver]:
    """Decorate a solver. If it meets a traced array, `route` is given it and its arguments by name.

    An operator's function may close over such an array, which shows only in its first product.
    """

    def decorate(solver: _Solver) -> _Solver:
        @functools.wraps(solver)
        def solve(*arguments: Any, **keywords: Any) -> Any:
            try:
                return solver(*arguments, **keywords)
            except TracedError:
                bound = inspect.signature(solver).bind(*arguments, **keywords)
            bound.apply_defaults()
            return route(solver, dict(bound.arguments))

        return cast(_Solver, solve)

    return decorate


def _converged(name: str, outcome: Any, whose: str) -> Array:
    if _failure(outcome):
        raise LinAlgError(
            f"{name}: {whose} did not converge: it ended with {outcome.reason!r} after {outcome.iterations} "
            f"iterations, at a residual of {outcome.residual_norm:.3g}. Allow more iterations, precondition, "
            "or loosen the tolerance"
        )
    return outcome.x


def _failure(outcome: Any) -> str | None:
    """LSQR stagnates only when it has met its tests to the precision of the dtype."""
    is_solved = outcome.converged or (isinstance(outcome, LsqrResult) and outcome.reason == "stagnation")
    return None if is_solved else outcome.reason


def _plainly(run: Callable[[Arrays, Array], Any], arrays: Arrays, b: Array) -> Any:
    """Return the outcome of the user's solve, or None if the values are not known, as in a recording."""
    plain = autograd.stop_gradient((b, *arrays))
    return None if tracer_of(plain) else run(plain[1:], plain[0])


def _unknown_story() -> tuple[Any, Array, float]:
    """A recorded solve raises unless it converges."""
    return "converged", ops.full(1, math.nan, float64, device=CPU), math.nan


def _adjoint_of(name: str, given: Any, like: Array, may_stand_in: bool) -> LinearOperator:
    """With `may_stand_in`, an operator that has no `rmatvec` is returned itself."""
    operator = as_operator(name, given)
    if may_stand_in and not isinstance(operator, MatrixOperator):
        try:
            operator.rmatvec(ops.zeros_like(like))
        except NotImplementedError:
            return operator
    return operator.H


def _adjoint_system(name: str, system: dict[str, Any], like: Array) -> dict[str, Any]:
    """Any preconditioner leads to the same solution. One on the left goes to the right, and conversely."""
    sides = {"M1": "M2", "M2": "M1", "M": "M1" if name == "qmr" else "M", "A": "A"}
    return {
        sides[key]: _adjoint_of(name, x, like, key != "A" or name in _HERMITIAN) for key, x in system.items()
    }


def _square_route(solver: Solver, options: dict[str, Any]) -> IterativeResult:
    name, a, b, x0 = solver.__name__, options.pop("A"), options.pop("b"), options.pop("x0")
    aids = {key: x for key in ("M", "M1", "M2") if (x := options.pop(key, None)) is not None}
    device = device_among(name, a, b, x0, *aids.values())
    operator = square_operator(name, a, device)
    order = operator.shape[0]
    aids = {key: as_inverse(name, key, x, order, device) for key, x in aids.items()}
    right = as_vector(name, "b", b, order, device)
    guesses = [] if x0 is None or isinstance(x0, str) else [as_vector(name, "x0", x0, order, device)]
    dtype = working_dtype(device, (operator, right), (*guesses, *aids.values()))
    families, arrays = all_taken_apart(name, {"A": operator, **aids}, dtype, device)
    rtol, atol = (as_tolerance(name, key, options[key]) for key in ("rtol", "atol"))
    repeated = {key: x for key, x in options.items() if key not in _UNREPEATED}
    repeated.update(rtol=max(rtol, min(atol, _LOOSEST)), atol=0.0)
    count, start = len(guesses), x0 if isinstance(x0, str) else None

    def run(arrays: Arrays, b: Array) -> Any:
        return solver(b=b, x0=arrays[-1] if count else start, **families.at(arrays), **options)

    def again(arrays: Arrays, b: Array, is_adjoint: bool) -> Array:
        system = _adjoint_system(name, families.at(arrays), b) if is_adjoint else families.at(arrays)
        return _converged(name, solver(b=b, **system, **repeated), "the solve for its derivative")

    equation = Equation(name, (order, order), families.members["A"], again, spent=count)
    arrays, right = [*arrays, *guesses], right.astype(dtype, copy=False)
    if (outcome := _plainly(run, arrays, right)) is None:
        recorded = replace(equation, asked=lambda *given: _converged(name, run(*given), "the recorded solve"))
        return IterativeResult((recorded.solution(arrays, right), 0), *_unknown_story())
    x = replace(equation, asked=lambda *_: outcome.x, failure=_failure(outcome)).solution(arrays, right)
    return IterativeResult((x, outcome.info), outcome.reason, outcome.residuals, outcome.residual_norm)


through_the_equation = if_traced(_square_route)


class _Damped(Family):
    """A matrix above a multiple of the identity, whose factor is the last array."""

    def __init__(self, inner: Family) -> None:
        self._inner, self.count = inner, inner.count + 1

    def at(self, arrays: Arrays) -> LinearOperator:
        upper, damp = self._inner.operator(arrays[:-1]), arrays[-1]
        rows, columns = upper.shape
        return from_functions(
            (rows + columns, columns),
            lambda x: ops.concatenate((upper.matvec(x), damp * x)),
            lambda y: upper.rmatvec(y[:rows]) + damp * y[rows:],
            dtype=dtype_of(upper),
        )

    def gradients(self, arrays: Arrays, needs: Sequence[bool], y: Array, x: Array) -> list[Array | None]:
        inner, rows = self._inner, len(y) - len(x)
        upper = inner.gradients(arrays[:-1], needs[:-1], y[:rows], x) if any(needs[:-1]) else None
        return [*(upper or [None] * inner.count), (y[rows:] * conjugated(x)).sum() if needs[-1] else None]


def _least_squares_route(solver: Solver, options: dict[str, Any]) -> LsqrResult:
    """The step from `x0` is the shortest least-squares solution for the residual of `x0`."""
    name, (a, b, x0, damp) = solver.__name__, (options.pop(key) for key in ("A", "b", "x0", "damp"))
    device = device_among(name, a, b, x0)
    operator = operator_on(name, a, device)
    rows, columns = operator.shape
    right = as_vector(name, "b", b, rows, device)
    guess = None if x0 is None else as_vector(name, "x0", x0, columns, device)
    dtype = working_dtype(device, (operator, right), (guess,))
    right, guess = right.astype(dtype, copy=False), None if guess is None else guess.astype(dtype)
    matrix, own = taken_apart(name, operator, dtype, device)
    plain = autograd.stop_gradient((right, guess, damp, *own))
    outcome = (
        None if tracer_of(plain) else solver(matrix.at(plain[3:]), plain[0], plain[2], x0=plain[1], **options)
    )
    family, arrays, rest = matrix, own, right if guess is None else right - operator.matvec(guess)
    is_regular = not isinstance(damp, Traced) and as_real(name, "damp", damp) != 0
    if is_regular or isinstance(damp, Traced):
        family, arrays = _Damped(matrix), [*own, ops.asarray(damp, real_dtype(dtype), device=device)]
        rest = ops.concatenate((rest, ops.zeros(columns, dtype, device=device)))
    repeated = {key: x for key, x in options.items() if key not in _UNREPEATED}
    if repeated["iter_lim"] is None:
        repeated["iter_lim"] = 2 * columns

    def again(
        arrays: Arrays, b: Array, is_adjoint: bool, whose: str = "the solve for its derivative"
    ) -> Array:
        operator = family.operator(arrays)
        return _converged(name, solver(operator.H if is_adjoint else operator, b, **repeated), whose)

    equation = Equation(name, (len(rest), columns), family, again, True, not is_regular)
    if outcome is None:
        equation = replace(equation, asked=lambda arrays, b: again(arrays, b, False, "the recorded solve"))
        items, story = (None,) * (len(LsqrResult._fields) - 1), _unknown_story()
    else:
        step = outcome.x if guess is None else outcome.x - plain[1]
        equation = replace(equation, asked=lambda *_: step, failure=_failure(outcome))
        items, story = outcome[1:], (outcome.reason, outcome.residuals, outcome.residual_norm)
    x = equation.solution(arrays, rest.astype(dtype, copy=False))
    return LsqrResult((x if guess is None else guess + x, *items), *story)


through_the_least_squares = if_traced(_least_squares_route)
