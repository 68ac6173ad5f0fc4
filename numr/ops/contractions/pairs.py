"""How two terms are multiplied: by one batched GEMM, or by one map or reduction.

Plans see shapes but not strides, so they take each operand to be row-major. Another layout may cost a copy.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import dropwhile
from typing import NamedTuple

from numr.core.apply import apply
from numr.core.array import Array
from numr.ops.contractions.fused import SUM_OF_PRODUCTS, Summing
from numr.ops.contractions.precision import Goal
from numr.ops.contractions.steps import Labels, Steps, Term

#: With fewer rows than this in each matrix, a copy that merges the matrices is faster than a stack of them.
_FEWEST_ROWS = 16
#: Matrices that interleave in memory are reduced in place, if each product has at most so many elements.
_MOST_INTERLEAVED = 256
#: Up to so many products, a reduction takes less time than the copies that GEMM would need.
_MOST_TINY = 2000


class _Side(NamedTuple):
    """A factor of GEMM. Of the labels that it alone has, those that are not its rows join the stack."""

    term: Term
    rows: Labels


def multiply_pair(steps: Steps, a: Term, b: Term, kept: Labels, goal: Goal) -> Term:
    """Return the sum of products over all labels but the `kept`, which come in that order if it is free."""
    large, small = (a, b) if steps.size(a.labels) >= steps.size(b.labels) else (b, a)
    batch = tuple(x for x in kept if x in a.labels and x in b.labels)
    summed = tuple(x for x in large.labels if x not in kept)
    if set(summed) != set(small.labels) - set(kept) or not _suits_gemm(steps, large, small, batch, summed):
        return sum_products(steps, (large, small), kept, goal)
    # A product with a vector takes no longer than a copy would.
    fewest_rows = 0 if len(small.labels) == len(batch + summed) else _FEWEST_ROWS
    left, right = (_side(steps, term, batch, summed, fewest_rows) for term in (a, b))
    if left.rows and right.rows and kept[-1] in left.rows:
        left, right = right, left
    stack = tuple(x for x in kept if x not in left.rows + right.rows)
    _arrange_factor(steps, left.term, stack, [left.rows, summed])
    _arrange_factor(steps, right.term, stack, [summed, right.rows])
    steps.change(left.term, goal.multiplier(), right.term)
    core = [steps.size(x.rows) for x in (left, right) if len(x.term.shape) > 1]
    shape = (*(steps.lengths[x] for x in stack), *core)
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


def _suits_gemm(steps: Steps, large: Term, small: Term, batch: Labels, summed: Labels) -> bool:
    """GEMM pays where it uses elements many times, or reads a matrix in place against a vector."""
    rows, columns = (tuple(x for x in term.labels if x not in batch + summed) for term in (large, small))
    if not summed or not rows + columns:
        return False
    is_tiny = steps.size(large.labels + columns) <= _MOST_TINY
    if is_tiny and not (
        _is_run(rows, large.labels) and all(_is_run(summed, x.labels) for x in (large, small))
    ):
        return False
    if large.labels[-1] in batch:
        return bool(rows and columns) and steps.size(rows + columns) > _MOST_INTERLEAVED
    return bool(columns) or _is_run(summed, large.labels)


def _side(steps: Steps, term: Term, batch: Labels, summed: Labels, fewest_rows: int) -> _Side:
    own = tuple(x for x in term.labels if x not in batch + summed)
    start = next(at for at in range(len(own) + 1) if _is_run(own[at:], term.labels))
    if not _is_run(summed, term.labels) or steps.size(own[start:]) < fewest_rows:
        start = 0
    return _Side(term, own[start:])


def _arrange_factor(steps: Steps, term: Term, stack: Labels, core: list[Labels]) -> None:
    if term.conjugate:
        steps.change(term, Array.conj)
    leading = _broadcasting(term, stack)
    groups = [*leading, *core] if leading else [group for group in core if group]
    steps.arrange(term, groups, copy=term.labels[-1] in stack)


def _broadcasting(term: Term, order: Labels) -> list[Labels]:
    """Return the axes with which a term broadcasts against these labels."""
    return [(x,) if x in term.labels else () for x in dropwhile(lambda x: x not in term.labels, order)]


def _is_run(some: Labels, labels: Labels) -> bool:
    """Return whether these labels follow one another, so that their axes merge without a copy."""
    start = labels.index(some[0]) if some else 0
    return labels[start : start + len(some)] == some
