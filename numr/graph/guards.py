"""What a recording has read and set among objects' attributes, so that a replay may stand for a run."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from numr.core.array import Array
from numr.core.tracing import tracer_of
from numr.graph.trees import Tree, flatten

CONTAINERS = (list, tuple, dict)
_VALUES = frozenset({bool, int, float, complex, str, bytes})
_MISSING = object()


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


def can_change(value: Any) -> bool:
    return any(map(can_change, value)) if isinstance(value, tuple) else isinstance(value, CONTAINERS)


def _label(owner: object, name: str) -> str:
    return f"{type(owner).__name__}.{name}"


class Guard:
    """A graph serves only while its guards hold. This one never does."""

    __slots__ = ("label",)

    def __init__(self, label: str) -> None:
        self.label = label

    def holds(self) -> bool:
        return False


class _Unchanged(Guard):
    """An attribute is as the recording found it."""

    __slots__ = ("_attributes", "_contents", "_default", "_name", "_value")

    def __init__(self, owner: object, name: str) -> None:
        super().__init__(_label(owner, name))
        self._attributes, self._name, self._default = vars(owner), name, getattr(type(owner), name, _MISSING)
        self._contents = _contents(value := self.value)
        self._value = self if can_change(value) else value

    @property
    def value(self) -> Any:
        return self._attributes.get(self._name, self._default)

    def holds(self) -> bool:
        value = self._attributes.get(self._name, self._default)
        return value is self._value or _contents(value) == self._contents


class _NoOthers(Guard):
    """An object has gained no attribute."""

    __slots__ = ("_known", "_names")

    def __init__(self, owner: object, known: Iterable[str]) -> None:
        super().__init__(_label(owner, "__dict__"))
        self._names, self._known = vars(owner).keys(), frozenset(known)

    def holds(self) -> bool:
        return self._known.issuperset(self._names)


class Assignment(NamedTuple):
    """What the function does to an attribute, such as `training`, and each replay does again."""

    owner: object
    name: str
    value: Any


class Attributes:
    """The notes of one recording. `name` is the public function that records."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._guards: dict[tuple[int, str], Guard] = {}
        self._assignments: dict[tuple[int, str], Assignment] = {}
        #: By a container's id: that, the copy with stand-ins, the copy's first contents, and whose it is.
        self._lent: dict[int, tuple[Any, Any, Hashable, str]] = {}

    def read(self, owner: object, name: str) -> None:
        if (key := (id(owner), name)) not in self._guards and key not in self._assignments:
            self._guards[key] = _Unchanged(owner, name)

    def search(self, owner: object, names: Iterable[str]) -> None:
        """Note that the object has been searched, and has no attributes but these."""
        self._guards.setdefault((id(owner), "__dict__"), _NoOthers(owner, names))

    def assign(self, owner: object, name: str, value: Any) -> None:
        # Each run would make a new one, where replays would share the first.
        if can_change(value) or any(isinstance(x, Array) for x in opened(value)[0]):
            self.spoil(owner, name)
        self._assignments[id(owner), name] = Assignment(owner, name, value)

    def spoil(self, owner: object, name: str) -> None:
        """Note a change that only running the function can make."""
        self._guards[id(owner), name] = Guard(_label(owner, name))

    def lend(self, owner: object, name: str, container: Any, stand_in: Callable[[Any], Any]) -> Any:
        """Return a container with stand-ins for its arrays."""
        if id(container) not in self._lent:
            leaves, tree = opened(container)
            if Array not in map(type, leaves):
                return container
            copy = tree.build(map(stand_in, leaves))
            self._lent[id(container)] = container, copy, _contents(copy), _label(owner, name)
        return self._lent[id(container)][1]

    def finished(self) -> tuple[tuple[Guard, ...], tuple[Assignment, ...]]:
        """Return the guards and the assignments, once the function has returned."""
        for _, copy, contents, label in self._lent.values():
            if _contents(copy) != contents:
                raise self._cannot_keep(label)
        for key, guard in self._guards.items():
            if type(guard) is _Unchanged and key not in self._assignments and not guard.holds():
                if tracer_of(tuple(opened(guard.value)[0])):
                    raise self._cannot_keep(guard.label)
                self._guards[key] = Guard(guard.label)
        return tuple(self._guards.values()), tuple(self._assignments.values())

    def _cannot_keep(self, label: str) -> TypeError:
        return TypeError(
            f"{self._name}: the function changes which items {label} has, and a replay could not. Write "
            "into an array that is there already, with `array[...] = value`, or return the value"
        )
