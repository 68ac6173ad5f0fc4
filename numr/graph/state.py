"""Objects whose arrays a graph reads afresh, and may change, each time that it runs.

While a thread records, such an object hands it traced stand-ins for its arrays. Other threads see no change.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from numr.core.array import Array
from numr.core.tracing import all_recordings, tracer_of
from numr.graph.trees import Tree, flatten

CONTAINERS = (list, tuple, dict)
_VALUES = frozenset({bool, int, float, complex, str, bytes})
_MISSING = object()
_attribute = object.__getattribute__


class Held(NamedTuple):
    """An array from outside, the number of its value when a run starts, and of any that the run leaves."""

    array: Array
    before: int
    after: int | None


class Same:
    """A wrapper that compares by identity, or by value for a number or a string."""

    __slots__ = ("_key", "value")

    def __init__(self, value: Any) -> None:
        self.value = value
        self._key = repr(value) if type(value) in _VALUES else id(value)

    def __eq__(self, other: object) -> bool:
        return type(other) is Same and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def opened(value: Any) -> tuple[list[Any], Tree]:
    """As `flatten`, but through nothing other than tuples, lists and dicts."""
    return flatten(value, whole=lambda x: not isinstance(x, CONTAINERS))


def _contents(value: Any) -> Hashable:
    if not isinstance(value, CONTAINERS):
        return Same(value)
    leaves, tree = opened(value)
    return tree, *map(Same, leaves)


class Guard:
    """An attribute as a recording found it. The graph serves only while it stays so."""

    __slots__ = ("_attributes", "_contents", "_default", "_name", "_value")

    def __init__(self, owner: object, name: str) -> None:
        self._attributes, self._name, self._default = vars(owner), name, getattr(type(owner), name, _MISSING)
        value = self._attributes.get(name, self._default)
        self._contents = _contents(value)
        self._value = self if _can_change(value) else value

    def holds(self) -> bool:
        value = self._attributes.get(self._name, self._default)
        return value is self._value or _contents(value) == self._contents


def _can_change(value: Any) -> bool:
    return any(map(_can_change, value)) if isinstance(value, tuple) else isinstance(value, CONTAINERS)


def first_overlap(arrays: Sequence[Array]) -> tuple[int, int] | None:
    """Return the places of two that may share memory, if any do."""
    earlier: defaultdict[Hashable, list[int]] = defaultdict(list)
    for at, x in enumerate(arrays):
        owner = x._owned()
        kin = earlier[x.device if owner.is_exposed else owner]
        for other in kin:
            if x.device._backend.overlap(x._storage, arrays[other]._storage) != "none":
                return other, at
        kin.append(at)
    return None


def write_back(state: Sequence[Held], values: Iterable[Array]) -> None:
    """Store what a run has left, for each array that it changes."""
    for held, value in zip((x for x in state if x.after is not None), values, strict=True):
        current(held.array)[...] = value


class Keeper(Protocol):
    """The recording that takes over this thread's state."""

    name: str
    guards: dict[tuple[int, str], Guard]

    def stand_in(self, array: Array) -> Array: ...


class _Keepers(threading.local):
    outermost: Keeper | None = None


keepers = _Keepers()


def current(value: Any) -> Any:
    """Return what stands for an array of state here: itself, unless a graph is being recorded."""
    keeper = keepers.outermost if all_recordings else None
    return keeper.stand_in(value) if keeper and type(value) is Array else value


class Stateful:
    """A compiled function follows the arrays among its attributes, and is recorded again if others change."""

    #: Set in a copy that holds other arrays, such as gradients. Those are values like any others.
    _original: Any = None

    def __getattribute__(self, name: str) -> Any:
        return _as_recorded(self, name) if all_recordings else _attribute(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        is_property = hasattr(getattr(type(self), name, None), "__set__")
        if all_recordings and (keeper := keepers.outermost) and not is_property:
            attributes = vars(self)
            if name in attributes and value is current(attributes[name]):
                return  # the end of `self.count += 1`
            if is_original(self) and tracer_of(tuple(opened(value)[0])):
                raise cannot_rebind(keeper.name, self, name)
            depend_on(self, name)
        object.__setattr__(self, name, value)


def cannot_rebind(trace: str, owner: object, name: str) -> TypeError:
    return TypeError(
        f"{trace}: a traced array cannot become {type(owner).__name__}.{name}. Write into an array that is "
        f"there already, with `.{name}[...] = value`, or return the value"
    )


def is_original(value: object) -> bool:
    return isinstance(value, Stateful) and _attribute(value, "_original") is None


def depend_on(owner: Stateful, name: str) -> None:
    """Note that what is being recorded, if anything is, depends on this attribute."""
    if all_recordings and (keeper := keepers.outermost):
        attributes = vars(owner)
        # A copy that was made meanwhile is out of anyone's reach, and its original has been read.
        if not attributes.get("_is_passing") and (id(owner), name) not in keeper.guards:
            keeper.guards[id(owner), name] = Guard(owner, name)


def _as_recorded(owner: Stateful, name: str) -> Any:
    is_own = name in _attribute(owner, "__dict__")
    if keepers.outermost is None or name.startswith("__"):
        return _attribute(owner, name)
    if is_own or not hasattr(getattr(type(owner), name, None), "__get__"):  # neither method nor property
        depend_on(owner, name)
    value = _attribute(owner, name)
    if not is_own:
        return value
    if not isinstance(value, CONTAINERS):
        return current(value)
    leaves, tree = opened(value)
    return tree.build(map(current, leaves)) if Array in map(type, leaves) else value
