"""Arrays as sets. Elements match when they are `==`, so NaN is a member of nothing."""

from __future__ import annotations

from functools import reduce
from operator import iand, ior, or_
from typing import Any, Literal

from numr import ops
from numr.contract import DType, Promotable, bool_, int32, is_inexact, promote, uint64
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.derivative import NO_FLOAT_RESULTS
from numr.core.tracing import Traced
from numr.ops.mapping import elementwise
from numr.ops.meeting import as_compared_pair, as_pair
from numr.ops.searching.distinct import unique
from numr.ops.searching.operation import Rules, kept_apart, search, sorts_before
from numr.ops.searching.places import searchsorted
from numr.ops.signatures import Signature, predicate
from numr.scalar import functions
from numr.scalar.elements import Number
from numr.scalar.language import Value, convert, select

#: One pass compares each element with this many members. A group that is short repeats one of them.
_SMALL_GROUP, _LARGE_GROUP = 4, 16
#: With so many elements, the number of calls no longer matters.
_MANY_ELEMENTS = 4096
#: Comparing with more members than this takes longer than a search, or a table of marks.
_MOST_COMPARED = 3 * _LARGE_GROUP
#: The most marks for each value that is given, which keeps the table no larger than they are as int64.
_MARKS_PER_VALUE = 8
_MOST_MARKS = 2**31 - 2


def _is_one_of(x: Number, *members: Number) -> Value:
    return reduce(or_, (functions.equal(x, member) for member in members))


def _mark_position(x: Value, least: Value, greatest: Value) -> Value:
    """Count from 1 within the range. All that lies outside it shares position 0."""
    is_inside = functions.less_equal(least, x) & functions.less_equal(x, greatest)
    return select(is_inside, convert(convert(x, uint64) - convert(least, uint64), int32) + 1, 0)


def _as_position(default_float: DType, *operands: Promotable) -> Signature:
    return predicate(default_float, *operands)._replace(result=int32)


_ISIN = search("isin")
_MARK_POSITION = elementwise(_mark_position, _as_position, "isin", derivative=NO_FLOAT_RESULTS)
#: Both are indexed by `invert`.
_COMPARED = (
    elementwise(_is_one_of, predicate, "isin", derivative=NO_FLOAT_RESULTS),
    elementwise(lambda *operands: ~_is_one_of(*operands), predicate, "isin", derivative=NO_FLOAT_RESULTS),
)
_SEARCHED = (
    Rules(sorts_before, lambda key, _place, _below, above: functions.equal(*kept_apart(key, above))),
    Rules(sorts_before, lambda key, _place, _below, above: functions.not_equal(*kept_apart(key, above))),
)


def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: Literal["sort", "table"] | None = None,
) -> Array:
    """Return whether each element equals one of `test_elements`, or with `invert`, none of them.

    `kind` asks for a method: "sort" searches the sorted values, and "table", for integers, marks them in a
    table if their range is under 2**31. No method needs the promise of `assume_unique`.

    >>> isin([[1, 2], [3, 4]], [4, 1, 9])
    Array([[ True, False],
           [False,  True]])
    """
    x, members = as_compared_pair("isin", element, test_elements)
    members, invert = members.reshape(-1), bool(invert)
    if kind not in (None, "sort", "table"):
        raise ValueError(f"isin: kind must be None, 'sort' or 'table', not {kind!r}")
    are_whole = not (is_inexact(x.dtype) or is_inexact(members.dtype))
    if kind == "table" and not are_whole:
        raise ValueError(
            f"isin: kind='table' is for integers, not {x.dtype} and {members.dtype}; leave it out"
        )
    is_large = x.size + members.size >= _MANY_ELEMENTS
    if kind is None and 0 < members.size <= (_MOST_COMPARED if is_large else _SMALL_GROUP):
        return _among_few(x, members, invert)
    has_range = are_whole and members.size and not isinstance(members, Traced)
    if has_range and (kind == "table" or (kind is None and is_large)):
        least, greatest = ops.min(members), ops.max(members)
        span = int(greatest) - int(least) + 1
        if span <= _MOST_MARKS and (kind or span <= _MARKS_PER_VALUE * (x.size + members.size)):
            marks = ops.full(1 + span, invert, bool_, device=x.device)
            marks[apply(_MARK_POSITION, None, members, least, greatest)] = not invert
            return ops.take(marks, apply(_MARK_POSITION, None, x, least, greatest))
    return _among_sorted(x, ops.sort(members), invert)


def intersect1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """Return the distinct values that both arrays hold, in order, and perhaps where each first does.

    >>> intersect1d([4, 1, 3, 4], [3, 5, 4], return_indices=True)
    (Array([3, 4]), Array([2, 0]), Array([0, 2]))
    """
    a, b = as_pair(ar1, ar2)
    dtype = promote(a.dtype, b.dtype, default_float=a._spec.default_float)
    if not return_indices:
        a = _as_set(a, assume_unique)
        return a[_among_sorted(a, ops.sort(b.reshape(-1)))].astype(dtype, copy=False)
    (a, a_positions), (b, b_positions) = (unique(x, return_index=True) for x in (a, b))
    is_shared = _among_sorted(a, b)
    shared = a[is_shared]
    return shared.astype(dtype, copy=False), a_positions[is_shared], b_positions[searchsorted(b, shared)]


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> Array:
    """Return the distinct values that either array holds, in order.

    >>> union1d([3, 1], [[2, 3]])
    Array([1, 2, 3])
    """
    return unique(ops.concatenate([x.reshape(-1) for x in as_pair(ar1, ar2)]))


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """Return the distinct values of `ar1` that `ar2` lacks: in order, or with `assume_unique`, as they stand.

    >>> setdiff1d([5, 1, 2, 1], [2, 7])
    Array([1, 5])
    """
    a = ar1 if isinstance(ar1, Array) else as_pair(ar1, ar2)[0]
    a = a.reshape(-1) if assume_unique else unique(a)
    return a[isin(a, ar2, invert=True)]


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """Return the distinct values that just one of the arrays holds, in order.

    >>> setxor1d([5, 1, 2, 1], [2, 3])
    Array([1, 3, 5])
    """
    a, b = (_as_set(x, assume_unique) for x in as_pair(ar1, ar2))
    return ops.sort(ops.concatenate([x[_among_sorted(x, other, True)] for x, other in ((a, b), (b, a))]))


def _as_set(x: Array, is_unique: bool) -> Array:
    return ops.sort(x.reshape(-1)) if is_unique else unique(x)


def _among_few(x: Array, members: Array, invert: bool) -> Array:
    def compare(start: int) -> Array:
        group = [members[at, ...] for at in range(start, min(start + _LARGE_GROUP, members.size))]
        width = _SMALL_GROUP if len(group) <= _SMALL_GROUP else _LARGE_GROUP
        return apply(_COMPARED[invert], None, x, *group, *group[:1] * (width - len(group)))

    return reduce(iand if invert else ior, map(compare, range(0, members.size, _LARGE_GROUP)))


def _among_sorted(x: Array, members: Array, invert: bool = False) -> Array:
    if members.size:
        return apply(_ISIN, _SEARCHED[invert], x, members)
    answers = ops.full(x.shape, invert, bool_, device=x.device)
    return answers if x.ndim else answers[()]
