"""Sparse arrays as SciPy, NumPy, pickle and the console see them."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

from numr import ops
from numr.contract import is_narrow_float
from numr.core.array import Array
from numr.ops.outputs import deliver
from numr.sparse.arithmetic import binary, map_values, power
from numr.sparse.stored import FORMATS, Stored

PICKLE_VERSION = 1

_MOST_PRINTED = 50
_TITLES = {"csr": "Compressed Sparse Row", "csc": "Compressed Sparse Column", "coo": "COOrdinate"}
_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
_BINARY = frozenset({"add", "subtract", "multiply", "divide", "maximum", "minimum", *_COMPARISONS})


def _constructor_parts(a: Stored, entries: Any, convert: Any) -> tuple[Any, ...]:
    first, second, data = map(convert, entries[:3])
    return (data, (first, second)[-a.ndim :]) if a.format == "coo" else (data, second, first)


def to_scipy(a: Stored) -> Any:
    if is_narrow_float(a.dtype):
        raise TypeError(f"to_scipy: SciPy's sparse arrays cannot hold {a.dtype}; convert with astype() first")
    # SciPy's kernels trust their indices.
    parts = _constructor_parts(a, a._surveyed("to_scipy")[0], Array.to_numpy)
    result = getattr(importlib.import_module("scipy.sparse"), f"{a.format}_array")(parts, shape=a.shape)
    if a.format != "coo":  # the constructor copies a short view of a long array
        result.data, result.indices, result.indptr = parts
    return result


def pickled(a: Stored) -> tuple[Any, ...]:
    parts = _constructor_parts(a, a._surveyed("pickle")[0], lambda x: x)
    return restore, (PICKLE_VERSION, a.format, a.shape, parts)


def restore(version: int, *fields: Any) -> Stored:
    """Rebuild a pickled sparse array, and check it. Pickles name this function, so it can never move."""
    if version != PICKLE_VERSION:
        raise ValueError(
            f"this sparse array was pickled in format {version}, by a later numr; upgrade to read it"
        )
    format, shape, parts = fields
    if format not in FORMATS:
        raise ValueError(f"this pickle of a sparse array is damaged: there is no format {format!r}")
    return FORMATS[format](parts, shape)


def call_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Serve NumPy's functions that have a sparse form, and so the operators of its arrays."""
    name, (out,) = ufunc.__name__, keywords.get("out", (None,))[:1]
    is_plain = method == "__call__" and ufunc.nout == 1 and getattr(np, name, None) is ufunc
    if not is_plain or keywords.keys() - {"out"} or isinstance(out, Stored):
        return NotImplemented
    result = _unary(name, inputs[0]) if len(inputs) == 1 else _of_two(name, *inputs)
    if out is None or result is NotImplemented:
        return result
    dense: Any = result.toarray() if hasattr(result, "toarray") else result
    return deliver(name, dense, out)


def _unary(name: str, a: Stored) -> Any:
    function = getattr(ops, name, None)
    if function is None or function(ops.zeros((), a.dtype, device=a.device)):
        raise TypeError(
            f"{name} would not keep the zeros of a sparse array; use toarray(), or apply it to data"
        )
    return map_values(name, a, function)


def _of_two(name: str, first: Any, second: Any) -> Any:
    is_reflected = not isinstance(first, Stored)
    a, other = (second, first) if is_reflected else (first, second)
    if name == "matmul":
        return a.__rmatmul__(other) if is_reflected else a @ other
    if name == "power" and not is_reflected:
        return power(a, other, None)
    return binary(name, a, other, is_reflected) if name in _BINARY else NotImplemented


def summary(a: Any) -> str:
    where = "" if a.device == "cpu" else f" on {a.device}"
    return (
        f"<{_TITLES[a.format]} sparse array of dtype '{a.dtype}'{where}\n"
        f"\twith {a.nnz} stored elements and shape {a.shape}>"
    )


def listing(a: Stored) -> str:
    """Return the summary, and the first and last entries."""
    triplets, half = a._triplets("str"), _MOST_PRINTED // 2
    if not triplets.entries:
        return summary(a)
    is_long = triplets.entries > _MOST_PRINTED
    row, col, data = (ops.concatenate((x[:half], x[-half:])) if is_long else x for x in triplets[:3])
    places = zip(*(x.tolist() for x in (row, col)[-a.ndim :]), strict=True)
    entries = [f"  {place}\t{value}" for place, value in zip(places, data, strict=True)]
    if is_long:
        entries.insert(half, "  :\t:")
    return "\n".join([summary(a), "  Coords\tValues", *entries])
