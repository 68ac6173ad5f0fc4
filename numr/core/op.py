"""The records that describe operations."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Derivative
from numr.core.spec import Spec

#: A cache of prepared calls starts afresh at this size.
MOST_READY = 1024
#: What empties the cache of each operation that has prepared a call.
_clearers: dict[int, Callable[[], None]] = {}
_Cached = TypeVar("_Cached")


@dataclass(frozen=True, eq=False, slots=True)
class Op:
    """An operation that computes. `options` is one hashable value that holds all but its arrays."""

    name: str
    #: `(options, *inputs)`: check the specs, and return that of the output, or a tuple of them.
    rule: Callable[..., Spec | Specs]
    #: `(backend, options, inputs, outputs)`: ask for the primitive, or return None to use `composed`.
    prepare: Callable[[Backend, Any, Specs, Specs], Launch | None]
    #: `(status, options, inputs)`: raise or warn, when a launch returns other than 0.
    on_status: Callable[[int, Any, Specs], None] | None = None
    #: `(options, *arrays)`: the same result from other operations, where a backend has no override.
    composed: Callable[..., Any] | None = None
    derivative: Derivative | None = None
    #: What `apply` has prepared, by `(options, *specs)`. `direct` is the part with one output.
    ready: dict[tuple[Any, ...], Any] = field(default_factory=dict, init=False, repr=False)
    direct: dict[tuple[Any, ...], Any] = field(default_factory=dict, init=False, repr=False)


def enrol(cache: dict[Any, Any]) -> None:
    """Note a cache that holds launches, so that `forget_prepared_calls` empties it."""
    _clearers[id(cache)] = cache.clear


def enrolled(cached: _Cached) -> _Cached:
    """As `enrol`, for an `lru_cache` of arrays that kernels computed, which a GPU's failure may spoil."""
    _clearers[id(cached)] = cached.cache_clear  # type: ignore[attr-defined]
    return cached


def forget_prepared_calls() -> None:
    for clear in list(_clearers.values()):
        clear()


@dataclass(frozen=True, eq=False, slots=True)
class View:
    """An operation that only gives another view of the same memory."""

    name: str
    #: `(backend, storage, options)`: return the new storage.
    take: Callable[[Backend, Any, Any], Any]
    #: `(dtype)`: the view's dtype, if it is not the source's.
    dtype: Callable[[Any], Any] | None = None
    derivative: Derivative | None = None
