"""Complete sorts. The order is total: NaN comes after +inf, NaNs are equal, and -0.0 equals 0.0."""

from __future__ import annotations

from collections.abc import Sequence
from typing import SupportsIndex

from numr import ops
from numr.contract import complex64, complex_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.shapes import as_integer
from numr.ops.conversion import as_operand
from numr.ops.sorting.arranging import SORT, along_axis, arranged, arrangement

#: Whether each of NumPy's kinds is stable. Like NumPy, we go by the first letter.
_KINDS = {"q": False, "h": False, "m": True, "s": True}


def sort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """Return a copy sorted along `axis`, or flattened and sorted if that is None.

    NaN is the greatest value, so it comes first if `descending`. `kind` only says whether the sort is
    stable, which shows in the order of zeros of both signs and of NaNs. `order` must be None.

    >>> sort([3.0, float("nan"), -1.0]), sort([[1, 4], [3, 2]], axis=0, descending=True)
    (Array([-1.,  3., nan]), Array([[3, 4],
           [1, 2]]))
    """
    if kind is not None or order is not None:
        stable = _is_stable("sort", kind, order, stable)
    a = a if type(a) is Array else as_operand(a)
    spec = a._spec
    if type(axis) is int and axis == -1 and spec.shape and spec.dtype.kind != "c":
        # Tiny calls are mostly overhead, so the commonest is written out.
        return apply(SORT, (len(spec.shape) - 1, bool(descending), bool(stable), None), a)
    a, axis = along_axis("sort", a, axis)
    return arranged(a, axis, bool(descending), bool(stable))


def argsort(
    a: ArrayLike,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """Return the int64 indices that sort `a` along `axis`, or that sort it flattened if that is None.

    Ties keep their order, whatever `kind` and `stable` say, and also if `descending`.

    >>> argsort([20, 10, 20]), argsort([20, 10, 20], descending=True)
    (Array([1, 0, 2]), Array([0, 2, 1]))
    """
    if kind is not None or order is not None:
        _is_stable("argsort", kind, order, stable)
    a = a if type(a) is Array else as_operand(a)
    a, axis = along_axis("argsort", a if a._spec.shape else ops.reshape(a, 1), axis)
    return arrangement(a, axis, bool(descending))


def lexsort(keys: ArrayLike | Sequence[ArrayLike], axis: SupportsIndex = -1) -> Array:
    """Return the indices that sort by the last key, its ties by the key before, and so on, stably.

    `keys` is a sequence of arrays of one shape, or an array whose first axis lists them.

    >>> lexsort(([3, 2, 1], [5, 5, 0]))
    Array([2, 1, 0])
    """
    if not isinstance(keys, list | tuple):
        stacked = as_operand(keys)
        keys = list(stacked) if stacked.ndim else []
    if not keys:
        raise TypeError("lexsort: needs a sequence of at least one key")
    beside = next((key for key in keys if isinstance(key, Array)), None)
    first, *others = (as_operand(key, beside) for key in keys)
    for key in others:
        if key.shape != first.shape:
            raise ValueError(f"lexsort: the keys must have one shape, not {first.shape} and {key.shape}")
    axis = as_integer("lexsort", "an axis", axis)
    if not first.shape and axis in (0, -1):
        return argsort(first)[0]
    first, axis = along_axis("lexsort", first, axis)
    indices = arrangement(first, axis)
    for key in others:
        indices = ops.take_along_axis(
            indices, arrangement(ops.take_along_axis(key, indices, axis), axis), axis
        )
    return indices


def sort_complex(a: ArrayLike) -> Array:
    """Return the values as complex numbers, sorted along the last axis by real and then imaginary part.

    Integers of up to 16 bits give complex64, and all other real dtypes the device's default complex.

    >>> sort_complex([2 + 1j, 1 + 5j, 2 - 1j])
    Array([1.+5.j, 2.-1.j, 2.+1.j])
    """
    a, axis = along_axis("sort_complex", a, -1)
    values = arranged(a, axis)
    if a.dtype.kind == "c":
        return values
    is_small = a.dtype.kind in "iu" and a.dtype.bits <= 16
    return ops.astype(values, complex64 if is_small else complex_dtype(a._spec.default_float))


def check_no_fields(name: str, order: object) -> None:
    if order is not None:
        raise ValueError(f"{name}: order={order!r} names fields, which numr's arrays lack; see lexsort()")


def _is_stable(name: str, kind: object, order: object, stable: bool | None) -> bool:
    check_no_fields(name, order)
    if stable is not None:
        raise ValueError(f"{name}: give kind or stable, but not both (kind={kind!r}, stable={stable!r})")
    if not isinstance(kind, str):
        raise TypeError(f"{name}: kind must be a string or None, not {kind!r}")
    if kind[:1].lower() not in _KINDS:
        raise ValueError(
            f"{name}: kind must be 'quicksort', 'heapsort', 'mergesort' or 'stable', not {kind!r}"
        )
    return _KINDS[kind[0].lower()]
