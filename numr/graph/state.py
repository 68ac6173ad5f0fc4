"""Objects whose arrays a graph reads afresh, and may change, each time that it runs.

While a thread records, such an object hands it traced stand-ins for its arrays. Other threads see no change.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from numr.core.array import Array
from numr.core.tracing import all_recordings, tracer_of
from numr.graph.guards import CONTAINERS, Attributes, can_change, opened

_attribute = object.__getattribute__


class Held(NamedTuple):
    """An array from outside, the number of its value when a run starts, and of any that the run leaves."""

    array: Array
    before: int
    after: int | None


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
    attributes: Attributes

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
            if not attributes.get("_is_passing"):
                if tracer_of(tuple(opened(value)[0])):
                    raise cannot_rebind(keeper.name, self, name)
                keeper.attributes.assign(self, name, value)
        object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        object.__delattr__(self, name)
        if (keeper := keepers.outermost) and not vars(self).get("_is_passing"):
            keeper.attributes.spoil(self, name)


def cannot_rebind(trace: str, owner: object, name: str) -> TypeError:
    return TypeError(
        f"{trace}: a traced array cannot become {type(owner).__name__}.{name}. Write into an array that is "
        f"there already, with `.{name}[...] = value`, or return the value"
    )


def is_original(value: object) -> bool:
    return isinstance(value, Stateful) and _attribute(value, "_original") is None


def depend_on_all(owner: Stateful, names: Collection[str]) -> None:
    """Note that what is being recorded, if anything is, depends on these attributes and on lacking others."""
    if keeper := keepers.outermost:
        for name in names:
            _depend_on(keeper, owner, name)
        if not vars(owner).get("_is_passing"):
            keeper.attributes.search(owner, names)


def _depend_on(keeper: Keeper, owner: Stateful, name: str) -> None:
    attributes = vars(owner)
    if not attributes.get("_is_passing"):
        keeper.attributes.read(owner, name)
    # A copy that was made meanwhile is out of anyone's reach, but for the lists that it shares.
    elif can_change(value := attributes.get(name)) and value is vars(attributes["_original"]).get(name):
        keeper.attributes.read(attributes["_original"], name)


def _as_recorded(owner: Stateful, name: str) -> Any:
    is_own = name in _attribute(owner, "__dict__")
    if (keeper := keepers.outermost) is None or name.startswith("__"):
        return _attribute(owner, name)
    if is_own or not hasattr(getattr(type(owner), name, None), "__get__"):  # neither method nor property
        _depend_on(keeper, owner, name)
    value = _attribute(owner, name)
    if not is_own:
        return value
    if not isinstance(value, CONTAINERS):
        return current(value)
    return keeper.attributes.lend(owner, name, value, current)
