"""NumPy's own functions, run on the memory that CPU arrays share with it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from numr.contract import DType
from numr.contract.widening import widened_sum_dtype
from numr.core.apply import check_writable
from numr.core.array import Array, Scalar
from numr.ops.conversion import as_operand

#: How numr says that it lacks a keyword, an option or a dtype. If the call is wrong, NumPy says so too.
LACKING = (TypeError, ValueError, NotImplementedError)
#: NumPy's default for an argument whose absence matters. Wrappers of its functions pass it on.
OMITTED = vars(np)["_NoValue"]


def without_omitted(keywords: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if value is not OMITTED}


def total_dtype(source: Any) -> DType | None:
    """Return the dtype to ask for, so that a sum or product has NumPy's."""
    dtype = as_operand(source).dtype
    return widened_sum_dtype(dtype) if dtype.kind in "biu" else None


def call_numpy(
    function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any], written: Iterable[Any]
) -> Any:
    """Return NumPy's result, in which each of the `written` Arrays stands for its own memory."""
    targets = [x for x in written if isinstance(x, Array)]
    for target in targets:
        check_writable(function.__name__, target)
    views: dict[int, Any] = {}
    arguments = _for_numpy(arguments, views)
    keywords = {name: _for_numpy(value, views) for name, value in keywords.items()}
    if not views:
        # The Arrays are in a container that we do not open, so NumPy would only ask us again.
        function = getattr(function, "_implementation", function)
    for target in targets:
        target._owned().writes += 1
    result = function(*arguments, **keywords)
    originals = {id(views[id(x)]): x for x in targets}
    if type(result) is tuple:
        return tuple(originals.get(id(x), x) for x in result)
    return originals.get(id(result), result)


def is_numpys_call(types: Collection[type], arguments: Any) -> bool:
    """Return whether NumPy's arrays meet only scalars of ours, which must not change the result's type."""
    return np.ndarray in types and Scalar in types and Array not in types and is_on_host(arguments)


def is_on_host(value: Any) -> bool:
    """Return whether NumPy can read every Array in a value, which may be nested in lists and tuples."""
    if isinstance(value, list | tuple):
        return all(map(is_on_host, value))
    return not isinstance(value, Array) or (type(value) in (Array, Scalar) and value.device == "cpu")


def _for_numpy(value: Any, views: dict[int, Any]) -> Any:
    if isinstance(value, Array):
        if id(value) not in views:
            # NumPy's own scalars are immutable too, so no function can write to one.
            views[id(value)] = np.asarray(value)[()] if isinstance(value, Scalar) else np.asarray(value)
        return views[id(value)]
    if isinstance(value, list | tuple):
        parts = [_for_numpy(x, views) for x in value]
        if any(new is not old for new, old in zip(parts, value, strict=True)):
            return parts if isinstance(value, list) else tuple(parts)
    return value
