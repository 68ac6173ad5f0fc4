"""What NumPy's functions, other than its ufuncs, do with an Array."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from numr.contract import DType
from numr.contract.widening import widened_sum_dtype
from numr.core.array import Array, Scalar
from numr.interop.fallback import LACKING, call_numpy, is_on_host

_OUR_MODULES = {
    "numpy": "numr.ops",
    "numpy.fft": "numr.fft",
    "numpy.lib.stride_tricks": "numr.lib.stride_tricks",
    "numpy.linalg": "numr.linalg",
}
_WIDENING = frozenset(
    {"cumulative_prod", "cumulative_sum", "trace"}
    | {nan + cum + fold for nan in ("", "nan") for cum in ("", "cum") for fold in ("sum", "prod")}
)
#: These write into their first argument.
_WRITING = frozenset({"copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask"})
_PLAIN = frozenset({Array, Scalar, np.ndarray, np.memmap})
_OMITTED = np._NoValue  # type: ignore[attr-defined]


class _Route(NamedTuple):
    """How to pass on the calls of one of NumPy's functions."""

    ours: Callable[..., Any] | None
    #: NumPy's names for what can be passed by position.
    positional: tuple[str, ...]
    #: How many of those mean the same to `ours`. The rest go by name.
    shared: int


def call_function(
    function: Callable[..., Any],
    types: Collection[type],
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
) -> Any:
    """Run numr's function of that name if it can do the job, and otherwise NumPy's on the shared memory.

    Sums and products of integers widen to 64 bits, as NumPy's do. A NumPy target is NumPy's to write.
    Beside another library's array, an Array acts as an ndarray would.
    """
    route = _route(function)
    named = dict(zip(route.positional, arguments, strict=False), **keywords)
    written = _written(function.__name__, arguments, named)
    if (
        route.ours is not None
        and all(kind in _PLAIN or issubclass(kind, Array) for kind in types)
        and (not written or all(isinstance(x, Array) for x in written))
    ):
        try:
            result = _call_ours(function.__name__, route, arguments, keywords, named)
        except LACKING as error:
            if isinstance(error, np.linalg.LinAlgError) or not is_on_host([arguments, *keywords.values()]):
                raise
        else:
            return result.dtype if isinstance(result, DType) else result
    return call_numpy(function, arguments, keywords, written)


def _written(name: str, arguments: tuple[Any, ...], named: dict[str, Any]) -> list[Any]:
    if name in _WRITING or (name == "nan_to_num" and not named.get("copy", True)):
        target = arguments[0] if arguments else next(iter(named.values()))
        return [] if name == "nan_to_num" and isinstance(target, Scalar) else [target]
    return [] if named.get("out") is None else [named["out"]]


def _call_ours(
    name: str, route: _Route, arguments: tuple[Any, ...], keywords: dict[str, Any], named: dict[str, Any]
) -> Any:
    assert route.ours is not None
    shared = min(route.shared, 1) if name in _WIDENING else route.shared
    for at, argument in enumerate(arguments[:shared]):
        if argument is _OMITTED:
            shared = at
            break
    if len(arguments) > shared:
        keywords = dict(zip(route.positional[shared:], arguments[shared:], strict=False), **keywords)
    keywords = {key: value for key, value in keywords.items() if value is not _OMITTED}
    if name in _WIDENING and keywords.get("dtype") is None and keywords.get("out") is None:
        source = arguments[0] if arguments else named.get("a")
        if isinstance(source, Array) and source.dtype.kind in "biu":
            keywords["dtype"] = widened_sum_dtype(source.dtype)
    return route.ours(*arguments[:shared], **keywords)


@lru_cache(maxsize=1024)
def _route(function: Callable[..., Any]) -> _Route:
    theirs, module = _positional(function), _OUR_MODULES.get(function.__module__)
    ours = getattr(importlib.import_module(module), function.__name__, None) if module else None
    shared = 1 << 30
    if ours is not None and theirs:
        mine = _positional(ours)
        # The names of the required arguments vary, as `a` and `x` do, but their meaning does not.
        alike = [
            a.name == b.name or a.default is b.default is a.empty for a, b in zip(theirs, mine, strict=False)
        ]
        count = [*alike, False].index(False)
        shared = shared if count == len(theirs) else count
    return _Route(ours, tuple(x.name for x in theirs), shared)


def _positional(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # before NumPy 2.4, those that are written in C have no signature
        return []
    return [x for x in parameters if x.kind in (x.POSITIONAL_ONLY, x.POSITIONAL_OR_KEYWORD)]
