"""Loops in Python over the positions, elements or lines of an array. They are convenient, not fast."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, SupportsIndex

from numr.contract import DTypeLike
from numr.core.array import Array, ArrayLike
from numr.core.operators import is_array_like
from numr.core.shapes import Shape, ShapeLike, as_shape, normalize_axis
from numr.core.tracing import Traced
from numr.ops.conversion import as_operand, asarray
from numr.ops.manipulation.axes import broadcast_arrays, moveaxis
from numr.ops.manipulation.joining import join
from numr.ops.views import reshape


def ndindex(*shape: ShapeLike) -> Iterator[Shape]:
    """Return an iterator over every index of a shape, in row-major order.

    >>> list(ndindex(2, 1))
    [(0, 0), (1, 0)]
    """
    lengths: Any = shape[0] if len(shape) == 1 else shape
    return itertools.product(*map(range, as_shape("ndindex", lengths)))


def ndenumerate(arr: ArrayLike) -> Iterator[tuple[Shape, Array]]:
    """Return an iterator over every index, with the element there.

    >>> [(index, int(x)) for index, x in ndenumerate([[5, 6]])]
    [((0, 0), 5), ((0, 1), 6)]
    """
    a = as_operand(arr)
    return ((index, a[index]) for index in ndindex(a.shape))


def apply_along_axis(
    func1d: Callable[..., Any], axis: SupportsIndex, arr: ArrayLike, *args: Any, **kwargs: Any
) -> Array:
    """Return `func1d(line, *args, **kwargs)` for each line along `axis`, whose place the result's axes take.

    The dtype is that in which all the results meet, where NumPy's is that of the first.

    >>> apply_along_axis(lambda line: line[::-1], 1, [[1, 2], [3, 4]])
    Array([[2, 1],
           [4, 3]])
    """
    a = as_operand(arr)
    at = normalize_axis("apply_along_axis", axis, a.shape)
    lines = moveaxis(a, at, -1)
    outer = lines.shape[:-1]
    # Copies, because the function may return the same buffer each time.
    results = [as_operand(func1d(lines[index], *args, **kwargs), a).copy() for index in ndindex(outer)]
    if not results:
        raise ValueError(f"apply_along_axis: the shape {a.shape} has no lines, so the result's is unknown")
    inner = results[0].shape
    stacked = reshape(join("apply_along_axis", results, 0, is_new_axis=True), (*outer, *inner))
    return moveaxis(stacked, range(len(outer), stacked.ndim), range(at, at + len(inner)))


def vectorize(
    pyfunc: Callable[..., Any] | None = None,
    otypes: str | Sequence[DTypeLike] | None = None,
    *,
    excluded: Collection[int | str] | None = None,
) -> Callable[..., Any]:
    """Return a function that calls `pyfunc`, in Python, on each element of its broadcast arguments.

    Arguments whose positions or names are `excluded` pass whole, as do None, text and other objects.
    Elements are read on the host, as Python's numbers. Without `otypes`, each output's dtype is that in
    which all its values meet, where NumPy's is that of the first. Without `pyfunc`, it is a decorator.

    >>> vectorize(lambda x, limit: x if x < limit else 0)([1, 5, 2], 3)
    Array([1, 0, 2])
    """
    if pyfunc is None:
        return functools.partial(vectorize, otypes=otypes, excluded=excluded)

    @functools.wraps(pyfunc)
    def vectorized(*args: Any, **kwargs: Any) -> Any:
        given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
        keys = [key for key in given if key not in (excluded or ()) and is_array_like(given[key])]
        if not keys:
            return pyfunc(*args, **kwargs)
        arrays, results = broadcast_arrays(*(given[key] for key in keys)), []
        for numbers in zip(*map(_elements, arrays), strict=True):
            given.update(zip(keys, numbers, strict=True))
            results.append(pyfunc(*(given[at] for at in range(len(args))), **{x: given[x] for x in kwargs}))
        outputs = _outputs(results, otypes, arrays[0])
        return outputs[0] if len(outputs) == 1 else outputs

    vars(vectorized)["pyfunc"] = pyfunc
    return vectorized


def _elements(x: Array) -> list[Any]:
    return list(reshape(x, -1)) if isinstance(x, Traced) else reshape(x, -1).tolist()


def _outputs(results: list[Any], otypes: Sequence[Any] | None, like: Array) -> tuple[Array, ...]:
    if not results and otypes is None:
        raise ValueError("vectorize: with no elements the result's dtype is unknown; pass otypes")
    rows = [x if isinstance(x, tuple) else (x,) for x in results]
    dtypes = [None] * len(rows[0]) if otypes is None else otypes
    if any(len(row) != len(dtypes) for row in rows):
        raise ValueError(f"vectorize: each call must return {len(dtypes)} numbers")
    columns = (asarray([row[at] for row in rows], x, device=like.device) for at, x in enumerate(dtypes))
    return tuple(reshape(column, like.shape) for column in columns)
