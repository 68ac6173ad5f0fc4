"""The derivatives of `reduce`, `accumulate` and `reduceat`, from that of the function of two operands.

Each result so far is `f(the one before, an element)`, so gradients go back by a linear recurrence.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from numr import ops
from numr.contract import DType, bool_, compute_dtype, int64
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import (
    NO_FLOAT_RESULTS,
    Call,
    Derivative,
    Fresh,
    Gradient,
    reads_all,
    reads_operands,
)
from numr.core.op import Op
from numr.core.tracing import Traced, plain_spec
from numr.ops.gradients import fitted
from numr.ops.mapped import Elementwise
from numr.ops.reductions.derivatives import Terms, worked
from numr.ops.reductions.recurrences import carried_back, carried_between, delayed, in_order
from numr.ops.reductions.reducing import reduce_by, reduction
from numr.ops.reductions.scanning import scanning
from numr.ops.signatures import Signature
from numr.ops.views import along
from numr.scalar import monoids, record
from numr.scalar.casts import computable
from numr.scalar.elements import Element, Number, where
from numr.scalar.folds import Monoid, Scan
from numr.scalar.language import Value


@cache
def scalar_function(op: Elementwise, dtype: DType) -> monoids.Function:
    """Return `op` as a function of two numbers in the type of the arithmetic on `dtype`.

    A narrow float is not rounded between steps, unless the function is about its very format.
    """
    taken = dtype if op.keeps_narrow else compute_dtype(dtype)
    signature = Signature((taken, taken), taken)
    return lambda a, b: computable(*op.evaluate(signature, a, b))


def _of_tree(shares: Callable[[list[Array], Array, Callable[..., Array]], list[Array]]) -> Derivative:
    """`shares(the elements and any initial one, the result, their total)` gives the slope for each."""

    def rule(g: Array, call: Call) -> list[Gradient]:
        terms, masked = Terms(call), call.options[3]
        result = terms.lifted(call.result)
        # What is left out stands in as the result, which is harmless.
        x = worked(call.operands[0], g.dtype)
        x = x if terms.kept is None else ops.where(terms.kept, x, result)

        def total(own: Array, *initial: Array) -> Array:
            return sum(initial, terms.total(terms.only(own)))

        elements = [x, *(worked(first, g.dtype) for first in call.operands[1 + masked :])]
        own, *initial = (terms.lifted(g) * slope for slope in shares(elements, result, total))
        return [terms.only(own), *[None] * masked, *initial]

    return Derivative(rule, reads_all)


def _directions(elements: list[Array], length: Array, _: Any) -> list[Array]:
    return [x / ops.where(length == 0, math.inf, length) for x in elements]


def _softmax(power: str) -> Derivative:
    """The powers are divided by their own total, since a large result has lost their digits."""

    def shares(elements: list[Array], result: Array, total: Callable[..., Array]) -> list[Array]:
        gaps = (ops.where(ops.isinf(x) & (x == result), 0, x - result) for x in elements)
        powers = list(map(getattr(ops, power), gaps))
        whole = total(*powers)
        return [x / ops.where(whole == 0, 1, whole) for x in powers]

    return _of_tree(shares)


#: By the function's name. Those that are missing have rules of their own, or no float results.
OF_TREES = {"hypot": _of_tree(_directions), "logaddexp": _softmax("exp"), "logaddexp2": _softmax("exp2")}


def _partials(op: Elementwise, before: Array, x: Array, after: Array) -> list[Array]:
    """Return the conjugated slopes of `after = op(before, x)`."""
    assert op.derivative is not None
    spec = plain_spec(x._spec)
    ones = ops.broadcast_to(ops.ones((), x.dtype, device=x.device), x.shape)
    found: Any = op.derivative.rule(ones, Call(op, None, (before, x), after, (True, True), (spec, spec)))
    return [ops.zeros_like(x) if slope is None else fitted(slope, spec) for slope in found]


def _pulled(
    op: Elementwise, g: Array, x: Array, running: Array, axis: int, opens: Array, kept: Array
) -> Array:
    """Return the elements' gradient from that of the running results. See `_running` for the masks."""
    if not x.size:
        return g
    joins = kept & ~opens
    # Where nothing is joined, any harmless operands serve.
    before, x, after = (ops.where(joins, each, 1) for each in (delayed(running, axis, 1), x, running))
    of_before, of_element = _partials(op, before, x, after)
    carried = carried_back(g, ops.where(joins, of_before, ~opens), axis)
    return ops.where(joins, carried * of_element, ops.where(opens, carried, 0))


@cache
def _running(op: Elementwise) -> Op:
    """Return the scan of `x, opens, kept`, which starts afresh at each element that opens a segment."""

    @cache
    def scan(work: DType) -> Scan:
        def step(last: Number, x: Number, opens: Value, kept: Value, is_first: Value) -> Element:
            return where(opens | is_first, x, where(kept, scalar_function(op, work)(last, x), last))

        return in_order(step, work, work, bool_, bool_)

    def rule(g: Array, call: Call) -> list[Gradient]:
        x, opens, kept = call.operands
        return [_pulled(op, g, x, call.result, call.options[0], opens, kept), None, None]

    name = f"{op.name}.accumulate"
    return scanning(name, lambda source, *_: scan(source.dtype), derivative=Derivative(rule, reads_all))


def _places(x: Array, axis: int) -> Array:
    return ops.arange(x.shape[axis], device=x.device).reshape(-1, *[1] * (x.ndim - 1 - axis))


def _everywhere(x: Array) -> Array:
    return ops.ones((), bool_, device=x.device)


def _through_segments(op: Elementwise, g: Array, x: Array, axis: int, opens: Array, kept: Array) -> Array:
    running = apply(_running(op), (axis, None, False), x, opens, kept)
    return _pulled(op, g, x, running, axis, opens, kept)


def of_accumulation(op: Elementwise) -> Derivative:
    def rule(g: Array, call: Call) -> list[Gradient]:
        axis, (x, running, g) = (
            call.options[0],
            [worked(x, g.dtype) for x in (*call.operands, call.result, g)],
        )
        if not x.size or x.shape[axis] == 1:
            return [g]
        rest = partial(along, axis=axis, index=slice(1, None))
        of_before, of_element = _partials(op, along(running, axis, slice(-1)), rest(x), rest(running))
        carried = carried_between(g, of_before, axis)
        return [Fresh(ops.concatenate([along(carried, axis, slice(1)), rest(carried) * of_element], axis))]

    return Derivative(rule, reads_all)


def of_fold(op: Elementwise) -> Derivative:
    """The operands are the elements, then a mask and an initial value if there are any, then the start."""

    def rule(g: Array, call: Call) -> list[Gradient]:
        axis, x, has_initial = call.options[0], worked(call.operands[0], g.dtype), len(call.needs) > 2
        kept = _everywhere(x)
        if has_initial:
            mask, first = ops.broadcast_to(call.operands[1], x.shape), worked(call.operands[2], g.dtype)
            x = ops.concatenate([ops.broadcast_to(first, g.shape), x], axis)
            kept = ops.concatenate([ops.broadcast_to(kept, g.shape), mask], axis)
        places = _places(x, axis)
        at_the_end = ops.where(places == x.shape[axis] - 1, worked(g, g.dtype), 0)
        found = _through_segments(op, at_the_end, x, axis, places == 0, kept)
        if not has_initial:
            return [found, None]
        return [along(found, axis, slice(1, None)), None, along(found, axis, slice(1)), None]

    return Derivative(rule, reads_operands)


@cache
def _any_as_status() -> Monoid:
    found = monoids.logical(bool_, "any")
    return replace(found, finish=record(lambda seen, _: (seen, seen & ~seen, seen), *found.state, int64))


def _refuse_overlap(name: str) -> None:
    raise ValueError(
        f"{name}: a gradient needs indices that are an argument of a graph to increase strictly; "
        "let the function find any others outside itself, as constants"
    )


_OVERLAPS = reduction(
    "reduceat", lambda _: _any_as_status(), too_few=_refuse_overlap, derivative=NO_FLOAT_RESULTS
)


def without_overlap(a: Array, indices: Any, starts: Array, axis: int) -> tuple[Array, Array]:
    """Return an array and increasing starts that have the same segments, as `of_segments` needs."""
    if isinstance(starts, Traced) or starts.size < 2:
        return a, starts
    firsts, length = (starts if isinstance(indices, Array) else ops.asarray(indices)), a.shape[axis]
    firsts = firsts.astype(int64).to_device("cpu")
    if ops.all(firsts[1:] > firsts[:-1]) or ops.min(firsts) < 0 or ops.max(firsts) >= length:
        return a, starts
    sizes = ops.maximum(ops.diff(firsts, append=length), 1)
    packed = ops.cumsum(sizes) - sizes
    moves = ops.repeat(firsts - packed, sizes)
    sources = (ops.arange(len(moves)) + moves).to_device(a.device)
    return ops.take(a, sources, axis), packed.to_device(a.device)


def of_segments(op: Elementwise) -> Derivative:
    """For segments that do not overlap."""
    is_sum = op.name == "add"

    def rule(g: Array, call: Call) -> list[Gradient]:
        axis, starts, shape = call.options[0], call.operands[1], call.inputs[0].shape
        if not g.size:
            return [None, None]
        overlaps = reduce_by(_OVERLAPS, starts[1:] <= starts[:-1], None, None, False)
        column = (-1, *[1] * (len(shape) - 1 - axis))
        segments = ops.searchsorted(starts, ops.arange(shape[axis], device=g.device), "right") - 1
        is_inside = ((segments >= 0) & ~overlaps).reshape(column)
        found = ops.take(worked(g, g.dtype), segments, axis, mode="clip")
        if not is_sum:
            opens = (segments != delayed(segments, 0, -2)).reshape(column)
            at_the_ends = ops.where(ops.roll(opens, -1, 0), found, 0)
            x = ops.where(is_inside, worked(call.operands[0], g.dtype), 1)
            found = _through_segments(op, at_the_ends, x, axis, opens, _everywhere(x))
        return [ops.where(is_inside, found, 0), None]

    return Derivative(rule, lambda *_: [1] if is_sum else [0, 1])
