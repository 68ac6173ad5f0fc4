"""An operation's derivative. Reverse mode calls its one rule, and forward mode transposes it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from numr.core.spec import Spec

if TYPE_CHECKING:
    from numr.core.array import Array


class Call(NamedTuple):
    """What a rule knows of a call. An array that it does not read is replaced by its `Spec`."""

    op: Any
    options: Any
    operands: tuple[Any, ...]
    #: A tuple, if the operation has several.
    result: Any
    #: Whether each operand's gradient is wanted.
    needs: tuple[bool, ...]
    #: The specs of the operands, whether or not they are read.
    inputs: tuple[Spec, ...]
    #: Nothing else holds the gradient of the result, so the rule may change it.
    may_overwrite: bool = False


class Update(NamedTuple):
    """A gradient that is zero nearly everywhere: `add_into(total, values)` adds it to a row-major total."""

    add_into: Callable[[Array, Array], None]
    values: Array


class Fresh(NamedTuple):
    """A row-major gradient that nothing else holds, so that others may be added into it."""

    array: Array


#: None is zero, or not needed. An array may still have the result's broadcast shape, and any float dtype.
Gradient: TypeAlias = "Array | Update | Fresh | None"
#: `(options, needs)`: the places of the operands that the rule will read, and -1 for the result.
Reads: TypeAlias = Callable[[Any, Sequence[bool]], Sequence[int]]
RESULT = -1


@dataclass(frozen=True)
class Derivative:
    """`rule(g, call)` returns the conjugate transpose of the Jacobian times `g`, for each operand.

    `g` has the result's shape and dtype. For several results it is a tuple, with None for those that were
    not used. The rule is linear in `g`, and uses only operations that have derivatives themselves.
    """

    rule: Callable[[Any, Call], Sequence[Gradient]]
    reads: Reads
    #: `(options, *operands)`: the same result from other operations, which are differentiated in its place.
    form: Callable[..., Any] | None = None


def reads_nothing(options: Any, needs: Sequence[bool]) -> Sequence[int]:
    return ()


def reads_result(options: Any, needs: Sequence[bool]) -> Sequence[int]:
    return (RESULT,)


def reads_operands(options: Any, needs: Sequence[bool]) -> Sequence[int]:
    return range(len(needs))


def reads_all(options: Any, needs: Sequence[bool]) -> Sequence[int]:
    return range(RESULT, len(needs))


def reads_others(options: Any, needs: Sequence[bool]) -> Sequence[int]:
    """For an operation that is linear in each operand: one is read only for another's gradient."""
    return [at for at, needed in enumerate(needs) if sum(needs) > needed]


def derivative(reads: Reads) -> Callable[[Callable[[Any, Call], Sequence[Gradient]]], Derivative]:
    """Decorate a rule."""
    return lambda rule: Derivative(rule, reads)


#: Of a function that is constant between its jumps.
FLAT = Derivative(lambda _, call: [None] * len(call.needs), reads_nothing)
#: Of a copy or a cast of the only operand, which may broadcast it.
PASSED_ON = Derivative(lambda g, _: [g], reads_nothing)
#: The operation's `composed` form is differentiated in its place.
COMPOSED = Derivative(FLAT.rule, reads_nothing)


def through(form: Callable[..., Any]) -> Derivative:
    """As `COMPOSED`, for a form that only derivatives use: one that keeps a factorisation, for example."""
    return Derivative(FLAT.rule, reads_nothing, form)


def _refusing(g: Any, call: Call) -> Sequence[Gradient]:
    raise no_derivative(call.op.name)


def _of_no_float(g: Any, call: Call) -> Sequence[Gradient]:
    raise AssertionError(f"{call.op.name} is said to have no float results, but has one")


#: The only reasons for an operation to have no rule. A test fails for one that gives none.
NO_FLOAT_RESULTS = Derivative(_of_no_float, reads_nothing)
RANDOM_DRAW, BUILT_ON_SCHUR = Derivative(_refusing, reads_nothing), Derivative(_refusing, reads_nothing)


def no_derivative(name: str, what: str = "") -> NotImplementedError:
    return NotImplementedError(
        f"{name} has no derivative{what and f' with respect to {what}'}. Pass that operand through "
        "stop_gradient() if it is to be a constant, or give the function a rule with custom_vjp()"
    )
