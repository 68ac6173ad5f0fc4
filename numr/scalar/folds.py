"""Reductions and scans as plain data: the few scalar functions that a backend arranges as it likes."""

from __future__ import annotations

from dataclasses import dataclass

from numr.contract import DType
from numr.scalar.expression import Expression

#: The bits of a status. A reduction may have had too few elements; a segment may start outside its axis.
CLAMPED, TOO_FEW, OUT_OF_RANGE = 1, 2, 4
#: The most elements that a scan joins to its carry at once.
LONGEST_LEAP = 16


@dataclass(frozen=True)
class Survey:
    """A first look at the elements of a run, while they are close at hand."""

    #: (*brief, *elements) -> brief
    absorb: Expression
    #: (*brief) -> the brief with which the run then starts
    close: Expression


@dataclass(frozen=True)
class Run:
    """The quick way to fold a few evenly spaced elements, in order, through a cheaper `brief` state."""

    #: The most elements that a brief holds: at least 16.
    length: int
    #: () -> the brief of no elements
    identity: Expression
    #: (*brief, *elements) -> brief
    absorb: Expression
    #: (*brief, the last element's int64 position, the step between positions) -> state
    close: Expression
    survey: Survey | None = None


@dataclass(frozen=True)
class Monoid:
    """A reduction. Its state is one or more elements, and `combine` is commutative and associative."""

    #: () -> the state of no elements
    identity: Expression
    #: (*elements, their int64 position among the reduced elements, in C order) -> state
    lift: Expression
    #: (*state, *state) -> state
    combine: Expression
    #: As `combine`, where all the elements of the second state come after those of the first.
    extend: Expression
    #: (*state, the int64 number of elements, *parameters) -> (result, was it clamped[, were there too few])
    finish: Expression
    #: A backend may use this or ignore it, as it may `decided`.
    run: Run
    #: (*state) -> whether no later element can change the result
    decided: Expression | None = None

    @property
    def state(self) -> tuple[DType, ...]:
        return self.identity.outputs

    @property
    def elements(self) -> tuple[DType, ...]:
        return self.lift.inputs[:-1]

    @property
    def parameters(self) -> tuple[DType, ...]:
        return self.finish.inputs[len(self.state) + 1 :]

    @property
    def result(self) -> DType:
        return self.finish.outputs[0]

    @property
    def uses_position(self) -> bool:
        body = self.lift.body
        return body.parameters[-1] in body._replace(parameters=()).captured()


@dataclass(frozen=True)
class Leap:
    """The associative way to take up to `LONGEST_LEAP` steps at once. Where it doubts, they are stepped."""

    #: (*elements) -> (*partial, doubt)
    lift: Expression
    #: (*partial, *the next partial) -> partial. It is commutative too.
    combine: Expression
    #: (*carry, *partial, whether the partial starts its line) -> (*carry, doubt)
    join: Expression


@dataclass(frozen=True)
class Tree:
    """The associative way to take any number of steps, for a backend that cuts a line among threads."""

    #: (the element) -> state
    lift: Expression
    #: (*state, *the next state) -> state. It is commutative too.
    merge: Expression
    #: (*state) -> (result, whether it was clamped)
    finish: Expression
    #: Whether neighbouring results must share their roundings, as a float sum's must if it is never to fall.
    shares_roundings: bool = False

    @property
    def state(self) -> tuple[DType, ...]:
        return self.lift.outputs


@dataclass(frozen=True)
class Scan:
    """A fold from left to right, which has a result after each element."""

    #: () -> the carry before any element
    identity: Expression
    #: (*carry, *elements, whether these start their line) -> carry
    step: Expression
    #: (*carry) -> a carry with the same result, that will round less. It is due every few steps or leaps.
    settle: Expression
    #: (*carry) -> (result, whether it was clamped)
    finish: Expression
    #: () -> the result of no elements
    of_none: Expression
    leap: Leap | None = None
    tree: Tree | None = None

    @property
    def elements(self) -> tuple[DType, ...]:
        return self.step.inputs[len(self.identity.outputs) : -1]

    @property
    def result(self) -> DType:
        return self.finish.outputs[0]
