"""The distinct values of an array, found by sorting it and comparing neighbours."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, NamedTuple, SupportsIndex

from numr import ops
from numr.contract import bool_, int64, is_inexact
from numr.core.array import Array, ArrayLike
from numr.core.derivative import NO_FLOAT_RESULTS
from numr.core.shapes import normalize_axis
from numr.ops.conversion import as_operand
from numr.ops.mapping import binary, elementwise
from numr.ops.reductions.arguments import surely
from numr.ops.searching.operation import kept_apart
from numr.ops.searching.places import searchsorted
from numr.ops.signatures import predicate
from numr.scalar import functions
from numr.scalar.elements import Number
from numr.scalar.language import Value

#: Among so few distinct values, searching for each element takes less than sorting positions.
_MOST_SEARCHED = 1 << 14


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def _differs(a: Number, b: Number) -> Value:
    return functions.not_equal(*kept_apart(a, b))


def _differs_beyond_nan(a: Number, b: Number) -> Value:
    return _differs(a, b) & ~(functions.isnan(a) & functions.isnan(b))


_DIFFERS = elementwise(_differs, predicate, "unique", derivative=NO_FLOAT_RESULTS)
_DIFFERS_BEYOND_NAN = elementwise(_differs_beyond_nan, predicate, "unique", derivative=NO_FLOAT_RESULTS)


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: SupportsIndex | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """Return the distinct elements, or the distinct slices along `axis`, in order whatever `sorted` allows.

    The flags add, in a tuple: where each first occurs, which one each element is, and how often each occurs.
    `equal_nan` makes all NaN elements one. As in NumPy, slices that hold a NaN are never equal.

    >>> unique([3, 1, 3, 2], return_inverse=True, return_counts=True)
    (Array([1, 2, 3]), Array([2, 0, 2, 1]), Array([1, 1, 2]))
    """
    a = as_operand(ar)
    along = None if axis is None else normalize_axis("unique", axis, a.shape)
    if along is None or a.ndim == 1:
        runs = _runs_of_elements(_flat(a), return_index, equal_nan)
        results, inverse_shape = [runs.values()], a.shape
    else:
        runs = _runs_of_slices(ops.moveaxis(a, along, 0))
        results, inverse_shape = [ops.moveaxis(runs.values(), 0, along)], (a.shape[along],)
    if return_index:
        results.append(runs.first_positions())
    if return_inverse:
        results.append(runs.inverse(results[0]).reshape(inverse_shape))
    if return_counts:
        results.append(runs.counts())
    return tuple(results) if len(results) > 1 else results[0]


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """Return all four results of `unique`, as the array API standard does: each NaN is distinct.

    >>> unique_all([5, 4, 5]).indices
    Array([1, 0])
    """
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """Return the distinct elements, and how often each occurs. Each NaN is distinct.

    >>> unique_counts([5, 4, 5])
    UniqueCountsResult(values=Array([4, 5]), counts=Array([1, 2]))
    """
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """Return the distinct elements, and the indices that rebuild `x` from them. Each NaN is distinct.

    >>> unique_inverse([5, 4, 5])
    UniqueInverseResult(values=Array([4, 5]), inverse_indices=Array([1, 0, 1]))
    """
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: ArrayLike, /) -> Array:
    """Return the distinct elements, which unlike NumPy's are in order. Each NaN is distinct.

    >>> unique_values([5, 4, 5])
    Array([4, 5])
    """
    return unique(x, equal_nan=False)


class _Runs:
    """The runs of equal items along the first axis of `ordered`, which is `items` sorted."""

    def __init__(self, items: Array, ordered: Array, order: Array | None, begins: Array) -> None:
        self._items, self._ordered, self._order, self._begins = items, ordered, order, begins

    @cached_property
    def _starts(self) -> Array:
        return ops.flatnonzero(self._begins)

    def values(self) -> Array:
        return self._ordered if surely(ops.all(self._begins)) else self._ordered[self._begins]

    def first_positions(self) -> Array:
        assert self._order is not None
        return ops.take(self._order, self._starts)

    def counts(self) -> Array:
        return ops.diff(self._starts, append=len(self._items))

    def inverse(self, values: Array) -> Array:
        items, order = self._items, self._order
        if order is None:
            # A search cannot tell which NaNs were taken as one.
            has_nan = is_inexact(items.dtype) and items.size and ops.isnan(values[-1])
            if values.size <= _MOST_SEARCHED and not has_nan:
                return searchsorted(values, items)
            order = ops.argsort(items, stable=bool(has_nan))
        ranks = ops.cumsum(self._begins)
        ranks -= 1
        inverse = ops.empty(order.shape, int64, device=order.device)
        inverse[order] = ranks
        return inverse


def _runs_of_elements(items: Array, with_order: bool, equal_nan: bool) -> _Runs:
    order = ops.argsort(items, stable=True) if with_order else None
    ordered = ops.sort(items) if order is None else ops.take(items, order)
    begins = _first_marked(items)
    if is_inexact(items.dtype):
        binary(_DIFFERS_BEYOND_NAN if equal_nan else _DIFFERS, ordered[1:], ordered[:-1], begins[1:])
    else:
        ops.not_equal(ordered[1:], ordered[:-1], out=begins[1:])
    return _Runs(items, ordered, order, begins)


def _runs_of_slices(items: Array) -> _Runs:
    count, width = len(items), math.prod(items.shape[1:])
    columns = items.reshape(count, width).T
    order = ops.lexsort(columns[::-1]) if width else ops.arange(count, device=items.device)
    ordered, begins = ops.take(items, order, axis=0), _first_marked(items)
    rows = ordered.reshape(count, width)
    begins[1:] = ops.any(binary(_DIFFERS, rows[1:], rows[:-1], None), axis=1)
    return _Runs(items, ordered, order, begins)


def _first_marked(items: Array) -> Array:
    marks = ops.empty(len(items), bool_, device=items.device)
    if len(items):
        marks[0] = True
    return marks


def _flat(a: Array) -> Array:
    return a if a.ndim == 1 else a.reshape(-1)
