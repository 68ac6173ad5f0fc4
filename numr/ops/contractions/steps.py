"""A contraction as a list of steps, and the views that put labelled axes where a step needs them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from numr.core.apply import apply_view
from numr.core.array import Array
from numr.core.shapes import Shape
from numr.ops.views import RESHAPE, TRANSPOSE

Label: TypeAlias = int | str
Labels: TypeAlias = tuple[Label, ...]
#: Takes the operands, and returns the result.
Plan: TypeAlias = Callable[..., Array]


@dataclass
class Term:
    """An operand or an intermediate result, as the steps so far leave it."""

    slot: int
    #: Those of its axes that are not of length 1, from the one that is taken to have the longest stride.
    labels: Labels
    shape: Shape
    #: It stands for the conjugates of its elements.
    conjugate: bool = False


class Step(NamedTuple):
    """Replace the array in the first slot by a function of it, and of that in the second, if there is one."""

    function: Plan
    first: int
    second: int | None = None


class Steps:
    """The steps so far, and the length of each label."""

    def __init__(self, lengths: Mapping[Label, int]) -> None:
        self.lengths = lengths
        self._steps: list[Step] = []

    def size(self, labels: Labels) -> int:
        return math.prod(self.lengths[label] for label in labels)

    def change(self, term: Term, function: Plan, other: Term | None = None) -> None:
        self._steps.append(Step(function, term.slot, None if other is None else other.slot))

    def reshape(self, term: Term, shape: Shape) -> None:
        if shape != term.shape:
            self.change(term, partial(_reshaped, shape))
            term.shape = shape

    def transpose(self, term: Term, order: tuple[int, ...]) -> None:
        if order != tuple(range(len(order))):
            self.change(term, partial(apply_view, TRANSPOSE, order))
            term.shape = tuple(term.shape[axis] for axis in order)

    def arrange(self, term: Term, groups: Sequence[Labels], *, copy: bool = False) -> None:
        """Give the term one axis for each group of its labels. An empty group is an axis of length 1."""
        labels = tuple(label for group in groups for label in group)
        if labels != term.labels:
            self.reshape(term, tuple(self.lengths[label] for label in term.labels))
            self.transpose(term, tuple(map(term.labels.index, labels)))
        if copy:
            self.change(term, Array.copy)
        self.reshape(term, tuple(map(self.size, groups)))
        term.labels = labels

    def finish(self, result: Term) -> Plan:
        steps = tuple(self._steps)
        if len(steps) == 1 and steps[0].first == 0:
            return steps[0].function
        return partial(run_steps, steps, result.slot)


def run_steps(steps: tuple[Step, ...], result: int, *operands: Array) -> Array:
    """Return what the steps leave in the slot `result`. The operands fill the slots to begin with."""
    slots: list[Any] = [*operands]
    for function, first, second in steps:
        if second is None:
            slots[first] = function(slots[first])
        else:
            slots[first], slots[second] = function(slots[first], slots[second]), None
    return slots[result]


def _reshaped(shape: Shape, x: Array) -> Array:
    try:
        return apply_view(RESHAPE, shape, x)
    except ValueError:  # the strides allow no such view
        return apply_view(RESHAPE, shape, x.copy())
