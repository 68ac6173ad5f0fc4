"""What NumPy's functions, other than its ufuncs, do with an Array."""

from __future__ import annotations

import importlib
import inspect
import sys
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from numr.contract import DType
from numr.core.array import Array, Scalar
from numr.interop.dask_chunks import dask_array_among, refuse_records_to_dask
from numr.interop.fallback import (
    LACKING,
    OMITTED,
    call_numpy,
    is_numpys_call,
    is_on_host,
    total_dtype,
    without_omitted,
)

_OUR_MODULES = {
    "numpy": "numr",
    "numpy.fft": "numr.fft",
    "numpy.lib.stride_tricks": "numr.lib.stride_tricks",
    "numpy.linalg": "numr.linalg",
}
_WIDENING = frozenset(
    {"cumulative_prod", "cumulative_sum", "trace"}
    | {nan + cum + fold for nan in ("", "nan") for cum in ("", "cum") for fold in ("sum", "prod")}
)
#: These write into their first argument, which has this name.
_TARGETS = {
    "copyto": "dst",
    "fill_diagonal": "a",
    "place": "arr",
    "put": "a",
    "put_along_axis": "arr",
    "putmask": "a",
}
#: These may fail after writing to the caller's file, so NumPy's must not run after them.
_UNREPEATABLE = frozenset({"savetxt"})
_PLAIN = frozenset({Array, Scalar, np.ndarray, np.memmap})


class _Route(NamedTuple):
    """How to pass on the calls of one of NumPy's functions."""

    name: str
    ours: Callable[..., Any] | None
    #: NumPy's names for what can be passed by position.
    positional: tuple[str, ...]
    #: How many of those go on by position. The rest go by name.
    shared: int


def call_function(
    function: Callable[..., Any],
    types: Collection[type],
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
) -> Any:
    """Run numr's function of that name if it can do the job, and otherwise NumPy's on the shared memory.

    Sums and products of integers widen to 64 bits, as NumPy's do. A NumPy target is NumPy's to write.
    Beside another library's array, an Array acts as an ndarray would, and a Scalar as a number.
    """
    route = _route(function)
    target = _target(route, arguments, keywords)
    if (
        route.ours is not None
        and not (target is None and is_numpys_call(types, [arguments, *keywords.values()]))
        and (_PLAIN.issuperset(types) or all(x in _PLAIN or issubclass(x, Array) for x in types))
        and (target is None or isinstance(target, Array))
    ):
        try:
            ours, by_name = _our_arguments(route, arguments, keywords)
            result = route.ours(*ours, **by_name)
        except LACKING as error:
            is_final = isinstance(error, np.linalg.LinAlgError) or route.name in _UNREPEATABLE
            if is_final or not is_on_host([arguments, *keywords.values()]):
                raise
        else:
            return result.dtype if isinstance(result, DType) else result
    if route.name == "empty_like":
        refuse_records_to_dask(sys._getframe(1).f_back)
    if (
        not _PLAIN.issuperset(types)
        and (lazy := dask_array_among([arguments, *keywords.values()])) is not None
    ):
        return lazy.__array_function__(function, types, arguments, keywords)
    return call_numpy(function, arguments, keywords, [target])


def _target(route: _Route, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Return the argument that the call writes into, or None."""
    if route.name in _TARGETS:
        return arguments[0] if arguments else keywords.get(_TARGETS[route.name])
    if len(arguments) > 1:
        keywords = dict(zip(route.positional, arguments, strict=False), **keywords)
    if route.name == "nan_to_num" and not keywords.get("copy", True):
        source = arguments[0] if arguments else keywords.get("x")
        return None if isinstance(source, Scalar) else source
    return keywords.get("out")


def _our_arguments(
    route: _Route, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if len(arguments) > 1:
        shared = min([route.shared, *(at for at, x in enumerate(arguments) if x is OMITTED)])
        keywords = dict(zip(route.positional[shared:], arguments[shared:], strict=False), **keywords)
        arguments = arguments[:shared]
    keywords = without_omitted(keywords) if keywords else {}
    if route.name in _WIDENING and keywords.get("dtype") is None and keywords.get("out") is None:
        keywords["dtype"] = total_dtype(arguments[0] if arguments else keywords["a"])
    return arguments, keywords


@lru_cache(maxsize=1024)
def _route(function: Callable[..., Any]) -> _Route:
    name, module = function.__name__, _OUR_MODULES.get(function.__module__)
    ours = getattr(importlib.import_module(module), name, None) if module else None
    theirs, shared = _positional(function), sys.maxsize
    if name in _WIDENING:
        shared = 1  # so that the dtype is found by its name
    elif ours is not None:
        # The names of the required arguments vary, as `a` and `x` do, but their meaning does not.
        pairs = zip(theirs, _positional(ours), strict=False)
        alike = [a.name == b.name or a.default is b.default is a.empty for a, b in pairs]
        if (count := [*alike, False].index(False)) < len(theirs):
            shared = count
    return _Route(name, ours, tuple(x.name for x in theirs), shared)


def _positional(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # before NumPy 2.4, those that are written in C have no signature
        return []
    return [x for x in parameters if x.kind in (x.POSITIONAL_ONLY, x.POSITIONAL_OR_KEYWORD)]
