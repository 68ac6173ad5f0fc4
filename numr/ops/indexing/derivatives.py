"""The derivatives of gather and scatter."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from numr import ops
from numr.contract import compute_dtype, int32, int64
from numr.core.apply import apply
from numr.core.array import Array, Scalar
from numr.core.derivative import FLAT, RESULT, Call, Fresh, Gradient, Update, no_derivative
from numr.core.primitives.indexing import Selection
from numr.core.shapes import Shape
from numr.core.spec import Spec
from numr.core.tracing import plain_spec, tracer_of
from numr.ops.conversion import CPU
from numr.ops.gradients import conjugated, fitted, zeros_beside
from numr.ops.indexing.operations import GATHER, SCATTER, Picked, scatter
from numr.ops.indexing.totals import accumulate
from numr.ops.operands import from_number

_LINEAR = ("assignment", "add", "subtract")
_EXTREMES = ("maximum", "minimum", "fmax", "fmin")


def of_gather(g: Array, call: Call) -> list[Gradient]:
    indices = call.operands[1:]

    def add_into(total: Array, values: Array) -> None:
        accumulate(Picked("index", total, call.options, indices, call.options.indexed), values, "sum")

    return [Update(add_into, g), *[None] * len(indices)]


def _joining(options: Any) -> str:
    return "assignment" if options[1] is None else options[1].name


def read_by_scatter(options: Any, needs: Sequence[bool]) -> Sequence[int]:
    name = _joining(options)
    others = () if name in _LINEAR else (RESULT, 1) if name in _EXTREMES else (RESULT, 0, 1)
    return [*others, *range(2, len(needs))]


def of_scatter(g: Array, call: Call) -> list[Gradient]:
    name, selection, indices = _joining(call.options), call.options[0], call.operands[2:]
    picked = Picked(name, g, selection, indices, selection.indexed)
    found: Sequence[Gradient]
    if not math.prod(picked.shape):
        found = g, None
    elif name == "assignment":
        found = _of_assignment(picked, call)
    elif name in _LINEAR:
        taken = _taken(picked, g) if call.needs[1] else None
        found = Fresh(g) if call.may_overwrite else g, taken if taken is None or name == "add" else -taken
    elif name in _EXTREMES:
        found = _of_extremes(picked, call)
    else:
        found = (_of_products if name == "multiply" else _of_steps)(picked, call)
    return [*found, *[None] * len(indices)]


def _taken(picked: Picked, x: Array) -> Array:
    return apply(GATHER, picked.selection, x, *picked.indices)


def _assigned(picked: Picked, x: Array, values: Array) -> Array:
    return apply(SCATTER, (picked.selection, None, None), x, values, *picked.indices)


def _numbered(shape: Shape, beside: Array, first: int = 0) -> Array:
    end = first + math.prod(shape)
    return ops.arange(first, end, dtype=int32 if end < 2**31 else int64, device=beside.device).reshape(shape)


def _of_assignment(picked: Picked, call: Call) -> tuple[Gradient, Gradient]:
    g = picked.x
    taken = _taken(picked, g) if call.needs[1] else None
    if taken is not None and any(index.size > 1 for index in picked.indices):
        taken = ops.where(_is_last(picked), taken, 0)
    if not call.needs[0]:
        return None, taken
    zero = from_number(0, g._spec.replace(()), Scalar)
    if call.may_overwrite and not tracer_of((g, *picked.indices)):
        scatter(picked, zero)
        return Fresh(g), taken
    return Fresh(_assigned(picked, g, zero)), taken


def _is_last(picked: Picked) -> Array:
    """Return which writes no later one replaces. Whole slices share an answer, and are written only once."""
    selection, lengths = picked.selection, list(picked.x.shape)
    shape = ops.broadcast_shapes(
        (1,) * selection.ndim, *(index.shape + (1,) * selection.trailing for index in picked.indices)
    )
    for axis, place in selection.kept:
        lengths[axis] = lengths[axis] if shape[place] > 1 else 1
    numbers = _numbered(shape, picked.x)
    writers = _assigned(picked, zeros_beside(numbers._spec.replace(tuple(lengths))), numbers)
    return _taken(picked, writers) == numbers


def _of_extremes(picked: Picked, call: Call) -> tuple[Gradient, Gradient]:
    """An element's gradient goes to the last value that equals it, and to the old element if none does."""
    g, values, extremes = picked.x, call.operands[1].astype(picked.x.dtype), _taken(picked, call.result)
    equals = values == extremes
    if picked.name in ("maximum", "minimum"):  # which pass on a NaN
        equals |= ops.isnan(values)
    numbers = _numbered(picked.shape, g, 1)
    none = zeros_beside(numbers._spec.replace(g.shape))
    update = ops.indexing.at.update_by(ops.maximum._op, g.device, numbers.dtype, numbers.dtype, False)[0]
    candidates = ops.where(equals, numbers, 0)
    winners = apply(SCATTER, (picked.selection, update, "max"), none, candidates, *picked.indices)
    return (
        ops.where(winners == 0, g, 0) if call.needs[0] else None,
        ops.where(_taken(picked, winners) == numbers, _taken(picked, g), 0) if call.needs[1] else None,
    )


def _in_groups(picked: Picked) -> tuple[Array, Array]:
    """Return the order that lists the selection by the element that it names, and those elements' places."""
    places = _taken(picked, _numbered(picked.x.shape, picked.x)).reshape(-1)
    order = ops.argsort(places, stable=True)
    return order, places[order]


def _in_selection_order(picked: Picked, order: Array, grouped: Array) -> Array:
    line = Selection((0,), (), 1, 0)
    return apply(SCATTER, (line, None, None), grouped, grouped, order).reshape(picked.shape)


def _of_products(picked: Picked, call: Call) -> tuple[Gradient, Gradient]:
    """Where zeros or underflow might do harm, nothing is divided, which is exact at any order."""
    g, (x, values) = picked.x, map(conjugated, call.operands[:2])
    own = apply(SCATTER, call.options, g, values, *picked.indices) if call.needs[0] else None
    if not call.needs[1]:
        return own, None
    values = values.astype(compute_dtype(g.dtype), copy=False)
    if _is_known_to_be_normal(call.result):
        return own, _taken(picked, g) * (conjugated(_taken(picked, call.result)) / values)
    order, places = _in_groups(picked)
    factors = ops.broadcast_to(values, picked.shape).reshape(-1)[order]
    others = _product_before(factors, places) * _product_before(factors[::-1], places[::-1])[::-1]
    return own, _taken(picked, g) * (_taken(picked, x) * _in_selection_order(picked, order, others))


def _is_known_to_be_normal(x: Array) -> bool:
    if type(x) is not Array or x.device is not CPU:
        return False
    sizes = ops.abs(x)
    return bool(sizes.min() >= ops.finfo(x.dtype).smallest_normal and ops.isfinite(sizes.max()))


def _product_before(factors: Array, groups: Array) -> Array:
    """Return the product of the earlier factors of each one's group, by a scan that doubles its reach."""
    first = ops.ones(1, factors.dtype, device=factors.device)
    products = ops.concatenate([first, ops.where(groups[1:] == groups[:-1], factors[:-1], 1)])
    reach = 1
    while reach < len(factors) - 1:
        earlier = ops.where(groups[reach:] == groups[:-reach], products[:-reach], 1)
        products, reach = ops.concatenate([products[:reach], products[reach:] * earlier]), 2 * reach
    return products


def _of_steps(picked: Picked, call: Call) -> tuple[Gradient, Gradient]:
    """Run any function's `at` again, in rounds that name no element twice, and go back through those."""
    op, is_unary = call.options[1].op, call.options[1].is_unary
    if tracer_of(tuple(picked.indices)):
        raise no_derivative(f"{op.name}.at with recorded indices")
    order, places = _in_groups(picked)
    ranks = ops.arange(len(places), device=places.device) - ops.searchsorted(places, places)
    by_rank, ends = ops.argsort(ranks, stable=True), ops.cumsum(ops.bincount(ranks)).tolist()
    order, places = order[by_rank], places[by_rank]
    x, values = (
        call.operands[0].flatten(),
        ops.broadcast_to(call.operands[1], picked.shape).reshape(-1)[order],
    )
    rounds = []
    for part in map(slice, [0, *ends], ends):
        operands = (x[places[part]], values[part])[: 2 - is_unary]
        result = apply(op, None, *operands)
        x[places[part]] = result if x.dtype.kind == "c" else result.real
        rounds.append((places[part], operands, result))
    g, found = picked.x.flatten(), []
    for own, operands, result in reversed(rounds):
        g[own], *others = _pulled_back(op, g[own], operands, result, (True, call.needs[1]))
        found += others
    taken = _in_selection_order(picked, order, ops.concatenate(found[::-1])) if call.needs[1] else None
    return g.reshape(picked.x.shape), taken


def _pulled_back(
    op: Any, g: Array, operands: tuple[Array, ...], result: Array, needs: tuple[bool, ...]
) -> list[Array]:
    specs: tuple[Spec, ...] = tuple(plain_spec(x._spec) for x in operands)
    rule = op.derivative if result.dtype.kind in "fc" else FLAT
    if rule is None:
        raise no_derivative(op.name)
    g = g if rule is FLAT else fitted(g, result._spec)
    found: Any = rule.rule(g, Call(op, None, operands, result, needs[: len(specs)], specs))
    return [
        zeros_beside(spec) if x is None else fitted(x, spec) for x, spec in zip(found, specs, strict=True)
    ]
