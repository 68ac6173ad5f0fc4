"""From labelled operands to the plan that contracts them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

from numr.contract import is_integer
from numr.core.apply import apply_view
from numr.core.array import Array
from numr.core.backend import Specs
from numr.core.spec import Spec
from numr.ops.contractions.pairs import multiply_pair, sum_products
from numr.ops.contractions.precision import Goal
from numr.ops.contractions.steps import Label, Labels, Plan, Steps, Term
from numr.ops.manipulation.windows import DIAGONAL

#: Each entry names the terms that are multiplied next. They leave the list, and their product ends it.
Path = Sequence[Sequence[int]]


class Equation(NamedTuple):
    """The labels of each operand's axes, and of the result's. The lengths of a label must broadcast."""

    inputs: tuple[Labels, ...]
    output: Labels
    operands: Specs
    conjugates_first: bool = False

    def lengths(self) -> dict[Label, int]:
        found: dict[Label, int] = {}
        for labels, spec in zip(self.inputs, self.operands, strict=True):
            found |= {x: n for x, n in zip(labels, spec.shape, strict=True) if n != 1 or x not in found}
        return found

    def shared_labels(self) -> list[Labels]:
        """Return those along which each operand varies, but for any that can be summed out of it at once."""
        varying = list(map(_varying, self.inputs, self.operands))
        everywhere = [x for labels in (*varying, self.output) for x in labels]
        return [tuple(x for x in labels if everywhere.count(x) > 1) for labels in varying]


def plan_contraction(equation: Equation, goal: Goal, path: Path = ((0, 1),)) -> Plan:
    """Return the function of the operands that contracts them, along `path` if there are several."""
    plan, operands = _plan(equation, goal, path, sums_early=True), equation.operands
    has_early_sums = equation.shared_labels() != list(map(_varying, equation.inputs, operands))
    if not (len(operands) == 2 and is_integer(goal.dtype) and has_early_sums):
        return plan
    whole = _plan(equation, goal, path, sums_early=False)
    if operands[0].device != "cpu":  # which would report an overflow too late to try again
        return whole

    def exact(a: Array, b: Array) -> Array:
        """Two operands have an exact result even where the sum of one alone overflows."""
        try:
            return plan(a, b)
        except OverflowError:
            return whole(a, b)

    return exact


def _plan(equation: Equation, goal: Goal, path: Path, sums_early: bool) -> Plan:
    steps, operands = Steps(equation.lengths()), equation.operands
    output = tuple(x for x in equation.output if steps.lengths[x] != 1)
    terms = [_operand(steps, slot, labels, operands[slot]) for slot, labels in enumerate(equation.inputs)]
    terms[0].conjugate = equation.conjugates_first and operands[0].dtype.kind == "c"
    if len(terms) == 1:
        (result,) = terms
        if len(result.labels) > len(output) or operands[0].dtype is not goal.dtype:
            result = sum_products(steps, terms, output, goal)
        elif not equation.output:
            steps.reshape(result, ())
            steps.change(result, itemgetter(()))
    else:
        on_the_way = goal.intermediate()
        for slot, shared in enumerate(equation.shared_labels()):
            if sums_early and len(shared) < len(terms[slot].labels):
                kept = tuple(x for x in terms[slot].labels if x in shared)
                terms[slot] = sum_products(steps, [terms[slot]], kept, on_the_way)
        result = _follow(steps, terms, path, output, on_the_way, goal)
    steps.arrange(result, [(x,) if x in output else () for x in equation.output])
    return steps.finish(result)


def _follow(
    steps: Steps, terms: list[Term], path: Path, output: Labels, on_the_way: Goal, goal: Goal
) -> Term:
    for places in path:
        product, *factors = (terms[at] for at in sorted(places))
        terms = [term for at, term in enumerate(terms) if at not in places]
        while factors:
            factor = factors.pop(0)
            if later := terms + factors:
                needed = set(output).union(*(term.labels for term in later))
                kept = tuple(x for x in dict.fromkeys(product.labels + factor.labels) if x in needed)
                product = multiply_pair(steps, product, factor, kept, on_the_way)
            else:
                product = multiply_pair(steps, product, factor, output, goal)
        terms.append(product)
    return terms[0]


def _operand(steps: Steps, slot: int, labels: Labels, spec: Spec) -> Term:
    """Return the term of an operand, in which the axes of a repeated label have become their diagonal."""
    term = Term(slot, _varying(labels, spec), spec.shape)
    axes = [x for x, length in zip(labels, spec.shape, strict=True) if length != 1]
    while repeated := [x for x in axes if axes.count(x) > 1]:
        pair = [at for at, x in enumerate(axes) if x == repeated[0]][-2:]
        others = [at for at in range(len(axes)) if at not in pair]
        steps.reshape(term, tuple(steps.lengths[x] for x in axes))
        steps.transpose(term, (*others, *pair))
        steps.change(term, partial(apply_view, DIAGONAL, (0, True)))
        axes = [axes[at] for at in (*others, pair[0])]
        term.labels, term.shape = tuple(axes), term.shape[:-1]
    return term


def _varying(labels: Labels, spec: Spec) -> Labels:
    return tuple(dict.fromkeys(x for x, length in zip(labels, spec.shape, strict=True) if length != 1))
