"""A solve as one operation, which is differentiated through its equation and never through its steps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import RESULT, Call, Gradient, derivative
from numr.core.errors import LinAlgError
from numr.core.op import Op
from numr.core.spec import Spec
from numr.core.tracing import tracer_of
from numr.sparse.linalg.families import Arrays, Family


@dataclass(frozen=True, eq=False, repr=False)
class Equation:
    """`A @ x = b`, or if that has not one solution, the shortest `x` that leaves the least residual."""

    name: str
    #: Of `A`, or of its adjoint if this is the adjoint equation.
    shape: tuple[int, int]
    #: It gives `A` from the first of the arrays. Any others, such as a preconditioner's, have no gradient.
    family: Family
    #: `(arrays, b, is_adjoint)` returns `x` from plain arrays, or raises.
    solve: Callable[[Arrays, Array, bool], Array]
    has_residual: bool = False
    has_null_space: bool = False
    is_adjoint: bool = False
    #: `(arrays, b)`: the solve that the user asked for, if a derivative's own solves are to differ from it.
    asked: Callable[[Arrays, Array], Array] | None = None
    #: How many of the last arrays only that one uses, such as a first guess.
    spent: int = 0
    #: Why its result does not satisfy the equation.
    failure: str | None = None

    def __repr__(self) -> str:
        return f"{'the adjoint of ' * self.is_adjoint}{self.name}"

    def solution(self, arrays: Arrays, b: Array) -> Array:
        """`b` must have the dtype and the device of the solution."""
        return apply(SOLVE, self, b, *arrays)

    def turned(self) -> Equation:
        return replace(
            self,
            shape=(self.shape[1], self.shape[0]),
            has_residual=self.has_null_space,
            has_null_space=self.has_residual,
            is_adjoint=not self.is_adjoint,
        )

    def times(self, arrays: Arrays, x: Array) -> Array:
        operator = self.family.operator(arrays[: self.family.count])
        moved = x.to_device(operator.device or x.device)
        return (operator._adjoint_times if self.is_adjoint else operator._times)(moved).to_device(x.device)


def _rule(equation: Equation, b: Spec, *_: Spec) -> Spec:
    return b.replace((equation.shape[1], *b.shape[1:]))


def refuse_expanding(name: str, operands: tuple[Array, ...]) -> None:
    """An exporter records a composed form, which here would only give the same operation again."""
    if tracer_of(operands):
        raise TypeError(f"{name}: its steps depend on the values, so it cannot be written out")


def _solved(equation: Equation, b: Array, *arrays: Array) -> Array:
    refuse_expanding(equation.name, (b, *arrays))
    SOLVE.ready.clear()  # no equation comes twice, and the cache would keep its factors alive
    return equation.asked(arrays, b) if equation.asked else equation.solve(arrays, b, equation.is_adjoint)


def _reads(equation: Equation, needs: Sequence[bool]) -> list[int]:
    arrays = list(range(1, len(needs) - equation.spent))
    if not any(needs[1 : 1 + equation.family.count]):
        return arrays
    return [RESULT, *[0] * equation.has_residual, *arrays]


@derivative(_reads)
def _through_the_equation(g: Array, call: Call) -> list[Gradient]:
    """Golub and Pereyra's derivative of a pseudo-inverse. For an inverse, only its first term is left."""
    given: Equation = call.options
    if given.failure:
        raise LinAlgError(
            f"{given.name}: the solve ended with {given.failure!r}, so its result does not satisfy the "
            "equation that gives its derivative. Allow more iterations, precondition, or loosen the tolerance"
        )
    equation, family, x = replace(given, asked=None, spent=0), given.family, call.result
    b, *arrays = call.operands[: len(call.operands) - given.spent]
    adjoint, needs = equation.turned(), call.needs[1 : 1 + family.count]
    others: list[Gradient] = [None] * (len(call.needs) - 1 - family.count)
    if not (call.needs[0] or any(needs)):
        return [None] * len(call.needs)
    y = adjoint.solution(arrays, g)
    if not any(needs):
        return [y, *[None] * family.count, *others]
    pairs = [(-y, x)]
    if equation.has_residual:
        pairs.append((b - equation.times(arrays, x), equation.solution(arrays, y)))
    if equation.has_null_space:
        pairs.append((adjoint.solution(arrays, x), g - adjoint.times(arrays, y)))
    terms = [
        family.gradients(arrays[: family.count], needs, *(pair[::-1] if equation.is_adjoint else pair))
        for pair in pairs
    ]
    totals = zip(needs, zip(*terms, strict=True), strict=True)
    return [y, *(reduce(add, each) if needed else None for needed, each in totals), *others]


#: `b, *arrays`. Its options are an `Equation`.
SOLVE: Op = Op("sparse_solve", _rule, lambda *_: None, composed=_solved, derivative=_through_the_equation)
