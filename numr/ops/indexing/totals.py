"""Sums and products at repeated indices, under the contract: exact for integers, wide for narrow floats.

Integers are first joined in place with wrapping arithmetic, which is exact unless a step overflows.
If one does, that is undone, and the totals are taken again in several words each.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np

from numr.contract import (
    DType,
    compute_dtype,
    float32,
    integer_range,
    is_inexact,
    is_integer,
    is_narrow_float,
    uint64,
)
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.errors import raise_if_late
from numr.core.late import ops
from numr.core.tracing import Traced, tracer_of
from numr.ops.casting import assign
from numr.ops.checks import checked
from numr.ops.conversion import asarray
from numr.ops.indexing.arguments import as_index_operand
from numr.ops.indexing.operations import (
    MAP,
    Picked,
    apart_from,
    gather,
    joining,
    scatter,
    selection_of,
    unflagged,
)
from numr.ops.indexing.positions import ravel_multi_index, unravel_index
from numr.ops.meeting import met
from numr.ops.outputs import warn_of_clamping
from numr.scalar import Expression, functions, record, wide
from numr.scalar.casts import cast, clamp_to
from numr.scalar.language import Value, Values, convert

Total: TypeAlias = Literal["sum", "prod"]

#: An array this many times larger than the selection is not widened as a whole.
_SPARSE = 8


def as_terms(values: ArrayLike, x: Array) -> Array:
    """Return values to be joined to `x`. Python's integers take its dtype if they fit."""
    if isinstance(values, Array):
        return values
    terms = as_index_operand(values, x)
    if is_inexact(x.dtype):
        return met((x, values), (x, terms))[1]
    if isinstance(values, np.ndarray | np.generic) or not (is_integer(terms.dtype) and is_integer(x.dtype)):
        return terms
    try:
        return terms if terms.dtype is x.dtype else asarray(values, x.dtype, device=x.device)
    except OverflowError:
        raise_if_late()
        return terms


@cache
def updating(function: Callable[..., Any], target: DType, source: DType) -> Expression:
    """Return the update that applies a scalar function in the arithmetic of `target`."""
    working = compute_dtype(target)
    name = function.__name__
    return joining(lambda a, b: function(cast(a, working), cast(b, working)), target, source, name)


def accumulate(picked: Picked, values: Array, how: Total) -> None:
    """Add or multiply the values into the picked elements. For an array of integers they must be whole."""
    dtype, function = picked.x.dtype, functions.add if how == "sum" else functions.multiply
    if is_integer(dtype):
        _accumulate_integers(picked, values, how)
    elif is_narrow_float(dtype):
        touched, store = _touched(picked, values)
        totals = touched.x.astype(float32)
        scatter(touched.of(totals), values, updating(function, float32, values.dtype))
        store(totals)
    else:
        scatter(picked, values, updating(function, dtype, values.dtype))


def _accumulate_integers(picked: Picked, values: Array, how: Total) -> None:
    name, x, selection, indices, axes = picked
    values = apart_from(x, values)
    picked = Picked(name, x, selection, [apart_from(x, index) for index in indices], axes)
    # A trace cannot take back a write.
    if not tracer_of((x, values, *indices)) and _joins_without_overflow(picked, values, how):
        return
    touched, store = _touched(picked, values)
    totals, clamped = exact_totals(touched, values, how, x.dtype)
    if isinstance(totals, Traced):
        store(with_warning(name, totals, clamped))
    else:  # a warning that is made an error must not leave the totals unwritten
        store(totals)
        with_warning(name, totals, clamped)


def with_warning(name: str, totals: Array, clamped: Array) -> Array:
    """Return the totals, after a warning if any of them was clamped."""
    return checked(totals, ops.any(clamped), _warn, name, totals.dtype)


def _warn(name: str, dtype: DType) -> None:
    warn_of_clamping(name, dtype, takes_dtype=name == "scatter_reduce")


def _joins_without_overflow(picked: Picked, values: Array, how: Total) -> bool:
    """Join the values in place; but if a step overflows, put everything back and return False."""
    x = picked.x
    is_small = how == "prod" and x.size <= math.prod(picked.shape)
    before = None if how == "sum" else x.copy() if is_small else gather(picked)
    if not scatter(picked, values, _wrapping(how, x.dtype, values.dtype), "sum" if how == "sum" else None):
        return True
    if before is None:
        scatter(picked, values, updating(functions.subtract, x.dtype, values.dtype))
    elif is_small:
        assign(x, before)
    else:
        scatter(picked, before)
    return False


def _touched(picked: Picked, values: Array) -> tuple[Picked, Callable[[Array], object]]:
    """Return the same selection from an array not much larger than it, and what stores that array back."""
    name, x, selection = picked[:3]
    if x.size <= _SPARSE * math.prod(picked.shape) or tracer_of((x, values, *picked.indices)):
        return picked, lambda totals: assign(x, totals)
    gather(picked)  # refuses an index out of range: on a GPU, when `unique_inverse` waits for it
    lengths = [x.shape[axis] for axis in selection.indexed]
    positions = ravel_multi_index(picked.indices, lengths, mode="wrap")
    distinct, slots = ops.unique_inverse(positions.reshape(-1))
    once = Picked(
        name, x, selection_of(x.ndim, selection.indexed, 1, 0), unravel_index(distinct, lengths), picked.axes
    )
    kept = tuple((at, place) for at, (_, place) in enumerate(selection.kept, 1))
    compact = selection._replace(indexed=(0,), kept=kept)
    return Picked(name, gather(once), compact, [slots.reshape(positions.shape)], [0]), lambda x: scatter(
        once, x
    )


def exact_totals(
    picked: Picked, values: Array, how: Total, dtype: DType, counts: Array | None = None
) -> tuple[Array, Array]:
    """Return `x` with the values joined, divided by any counts and clamped; and where it was clamped."""
    x = picked.x
    state = ops.stack(apply(MAP, _starting(how, x.dtype), x), axis=-1)
    scatter(picked.of(state), values, _extending(how, values.dtype))
    divisors = () if counts is None else (counts,)
    finish = _finishing(how, dtype, *(each.dtype for each in divisors))
    return apply(MAP, finish, *(state[..., at] for at in range(state.shape[-1])), *divisors)


@cache
def _wrapping(how: Total, target: DType, source: DType) -> Expression:
    """The flag is raised at every overflow, and may be at a product that comes near one."""

    def join(a: Value, given: Value) -> tuple[Value, Value]:
        b = convert(given, target)
        if how == "prod":
            result = a * b
            overflows = abs(convert(a, float32) * convert(b, float32)) > 0.999 * integer_range(target)[1]
        else:
            result = a + b
            overflows = (a ^ result) & (b ^ result) < 0 if target.kind == "i" else result < a
        return result, overflows | (clamp_to(given, target) != given) if is_integer(source) else overflows

    return record(join, target, source)


def _words(how: Total, x: Value) -> Values:
    """Return an integer as the state of a total, in uint64 words."""
    return wide.extend(x, 2) if how == "sum" else _as_words(wide.factor(x))


def _as_words(product: Values) -> Values:
    return tuple(convert(part, uint64) for part in product)


def _as_product(words: Sequence[Value]) -> Values:
    return words[0] != 0, words[1], words[2] != 0


@cache
def _starting(how: Total, dtype: DType) -> Expression:
    return record(lambda x: _words(how, x), dtype)


@cache
def _extending(how: Total, dtype: DType) -> Expression:
    def extend(*operands: Value) -> Values:
        *state, value = operands
        if how == "sum":
            *first, last = wide.add(state, _words(how, value))
        else:
            *first, last = _as_words(wide.multiply(_as_product(state), wide.factor(value)))
        return *first, *unflagged(last)

    return record(extend, *_starting(how, dtype).outputs, dtype)


@cache
def _finishing(how: Total, dtype: DType, *counts: DType) -> Expression:
    def finish(*words: Value) -> tuple[Value, Value]:
        if how == "prod":
            return wide.clamp_product(_as_product(words), dtype)
        total = wide.signed_magnitude(words[:2])
        return wide.clamp(wide.divide(total, words[2]) if counts else total, dtype)

    return record(finish, *_starting(how, dtype).outputs, *counts)
