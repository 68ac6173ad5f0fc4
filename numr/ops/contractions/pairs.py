"""How two terms are multiplied: by one batched GEMM, or by one map or reduction.

Plans see shapes but not strides, so they take each operand to be row-major. Another layout may cost a copy.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import dropwhile
from typing import NamedTuple

from numr.contract import is_integer
from numr.core.apply import apply
from numr.core.array import Array
from numr.ops.contractions.fused import SUM_OF_PRODUCTS, Summing
from numr.ops.contractions.precision import Goal
from numr.ops.contractions.steps import Labels, Steps, Term

#: With fewer rows than this in each matrix, a copy that merges the matrices is faster than a stack of them.
_FEWEST_ROWS = 16
#: With no more elements than this in each product, matrices that interleave in memory are reduced in place.
_MOST_NARROW = 256
#: Up to so many products, a reduction takes less time than the copies that GEMM would need.
_MOST_TINY = 2000


class _Side(NamedTuple):
    """A factor of GEMM. Of the labels that it alone has, those that are not its rows join the stack."""

    term: Term
    rows: Labels


class _Roles(NamedTuple):
    """The labels that both terms have, and those that only the larger has, or the smaller."""

    batch: Labels
    summed: Labels
    rows: Labels
    columns: Labels


def multiply_pair(steps: Steps, a: Term, b: Term, kept: Labels, goal: Goal) -> Term:
    """Return the sum of products over all labels but the `kept`, which come in that order if it is free."""
    large, small = (a, b) if steps.size(a.labels) >= steps.size(b.labels) else (b, a)
    roles = _Roles(
        batch=tuple(x for x in large.labels if x in small.labels and x in kept),
        summed=tuple(x for x in large.labels if x in small.labels and x not in kept),
        rows=tuple(x for x in large.labels if x not in small.labels),
        columns=tuple(x for x in small.labels if x not in large.labels),
    )
    if not set(roles.rows + roles.columns) <= set(kept) or not _suits_gemm(steps, large, small, roles, goal):
        return sum_products(steps, (large, small), kept, goal)
    left, right = _side(steps, large, roles.rows, roles), _side(steps, small, roles.columns, roles)
    if (kept[-1] in left.rows) if left.rows and right.rows else large is b:
        left, right = right, left
    stack = tuple(x for x in kept if x not in left.rows + right.rows)
    for side, core in (left, [left.rows, roles.summed]), (right, [roles.summed, right.rows]):
        if side.term.conjugate:
            steps.change(side.term, Array.conj)
        leading = _broadcasting(side.term, stack)
        groups = [*leading, *core] if leading or side.rows else [roles.summed]
        steps.arrange(side.term, groups, copy=side.term.labels[-1] in stack)
    steps.change(left.term, goal.multiplier(), right.term)
    matrix = [steps.size(x.rows) for x in (left, right) if len(x.term.shape) > 1]
    shape = (*(steps.lengths[x] for x in stack), *matrix)
    return Term(left.term.slot, stack + left.rows + right.rows, shape)


def sum_products(steps: Steps, terms: Sequence[Term], kept: Labels, goal: Goal) -> Term:
    """Return the sum, over all labels but the `kept`, of one term or of the product of two."""
    first, *others = terms
    order = tuple(dict.fromkeys(x for term in terms for x in term.labels))
    if tuple(x for x in order if x in kept) != kept:
        order = kept + tuple(x for x in order if x not in kept)
    for term in terms:
        steps.arrange(term, _broadcasting(term, order))
    axes = tuple(axis for axis, label in enumerate(order) if label not in kept)
    summing = Summing(goal, axes, tuple(term.conjugate for term in terms))
    steps.change(first, partial(apply, SUM_OF_PRODUCTS, summing), *others)
    return Term(first.slot, kept, tuple(steps.lengths[x] for x in kept))


def _suits_gemm(steps: Steps, large: Term, small: Term, roles: _Roles, goal: Goal) -> bool:
    """GEMM pays where it uses elements many times, or reads a matrix in place against a vector."""
    batch, summed, rows, columns = roles
    has_wide_products = bool(rows and columns) and steps.size(rows + columns) > _MOST_NARROW
    if not summed:  # integers, which may clamp, cannot take a map
        return has_wide_products and is_integer(goal.dtype)
    if not rows + columns or large.labels[-1] in batch:
        return has_wide_products
    if steps.size(large.labels + columns) <= _MOST_TINY:
        return all(map(_is_run, (rows, summed, columns, summed), [large.labels] * 2 + [small.labels] * 2))
    return bool(columns) or _is_run(summed, large.labels)


def _side(steps: Steps, term: Term, own: Labels, roles: _Roles) -> _Side:
    start = next(at for at in range(len(own) + 1) if _is_run(own[at:], term.labels))
    # A product with a vector takes no longer than a copy would.
    is_cramped = roles.columns and steps.size(own[start:]) < _FEWEST_ROWS
    return _Side(term, own if is_cramped or not _is_run(roles.summed, term.labels) else own[start:])


def _broadcasting(term: Term, order: Labels) -> list[Labels]:
    """Return the axes with which a term broadcasts against these labels."""
    return [(x,) if x in term.labels else () for x in dropwhile(lambda x: x not in term.labels, order)]


def _is_run(some: Labels, labels: Labels) -> bool:
    """Return whether these labels follow one another, so that their axes merge without a copy."""
    start = labels.index(some[0]) if some else 0
    return labels[start : start + len(some)] == some
