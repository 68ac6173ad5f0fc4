"""A module taken apart into its arrays, by name, and what puts a copy of it together again."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from numr.core.array import Array
from numr.core.tracing import all_recordings, recordings
from numr.graph.guards import CONTAINERS, Same, opened
from numr.graph.state import Stateful, depend_on_all
from numr.graph.trees import LEAF, Tree
from numr.nn.closures import Rebound, may_capture, rebound, source_of, wrapped_by

if TYPE_CHECKING:
    from numr.nn.module import Module

#: What a copy has, and its original lacks.
_OF_COPIES = ("_original", "_is_passing")
_PARTS = (Array, Stateful, np.ndarray)


class Member(NamedTuple):
    """An array or a module, under the first name that leads to it."""

    name: str
    value: Any


class Members:
    """All that is in a module, at any depth, in the order of assignment."""

    def __init__(self, root: Module) -> None:
        self.modules, self.parameters, self.buffers = list[Member](), list[Member](), list[Member]()
        #: The arrays under names that start with an underscore.
        self.hidden: list[Member] = []
        #: The first name of each array or module, by its later ones.
        self.aliases: dict[str, str] = {}
        self._names: dict[int, str] = {}
        #: Of each module: each attribute's name, value, nesting and leaves.
        self._fields: list[list[tuple[str, Any, Tree, Sequence[Any]]]] = []
        self._functions: list[Member] = []
        self._add_module("", root)
        for name, function in self._functions:
            if _is_module(inner := wrapped_by(function)) and id(inner) not in self._names:
                raise TypeError(
                    f"the module's {name} is a function that hides a {type(inner).__name__}'s parameters. "
                    "Assign that itself, and wrap it where it is called, as in `checkpoint(self.block)(x)`"
                )

    def _add_module(self, path: str, module: Module) -> None:
        self._names[id(module)] = path
        self.modules.append(Member(path, module))
        self._fields.append([])
        fields = self._fields[-1]
        attributes = {"training": type(module).training, **vars(module)}
        prefix, buffers = f"{path}." if path else "", attributes.get("_buffers", ())
        if all_recordings:
            depend_on_all(module, attributes)
        for name, value in attributes.items():
            if name in _OF_COPIES:
                continue
            if isinstance(value, CONTAINERS):
                leaves, tree = opened(value)
                if any(isinstance(x, _PARTS) or may_capture(x) for x in leaves):
                    for pair in zip(_paths(prefix + name, tree), leaves, strict=True):
                        self._add(*pair, name, buffers)
                    fields.append((name, value, tree, leaves))
                    continue
            elif isinstance(value, _PARTS) or callable(value):
                self._add(prefix + name, value, name, buffers)
            fields.append((name, value, LEAF, (value,)))

    def _add(self, path: str, value: Any, attribute: str, buffers: Sequence[str]) -> None:
        is_hidden = attribute.startswith("_")
        if id(value) in self._names:
            self.aliases[path] = self._names[id(value)]
        elif isinstance(value, Array):
            if is_hidden:
                self.hidden.append(Member(path, value))
                return
            is_buffer = attribute in buffers or value.dtype.kind not in "fc"
            (self.buffers if is_buffer else self.parameters).append(Member(path, value))
            self._names[id(value)] = path
        elif _is_module(value):
            self._add_module(path, value)
        elif isinstance(value, np.ndarray) and not is_hidden:
            raise TypeError(f"the module's {path} is a NumPy array; convert it with numr.array()")
        elif may_capture(value) and not (is_hidden or type(value) is Rebound):
            self._functions.append(Member(path, value))

    def first_name(self, name: str) -> str:
        """Return the name that an array has in `state_dict`, given any that leads to it."""
        found = ""
        for part in name.split("."):
            found = f"{found}.{part}" if found else part
            found = self.aliases.get(found, found)
        return found

    def spared(self, given: Collection[str]) -> list[str]:
        """Return the buffers that are not among those given, and that a load may leave as they are."""
        names = (f"{path}.{x}".removeprefix(".") for path, module in self.modules for x in module._optional)
        return [x for x in names if x not in given]

    def skeleton(self) -> Skeleton:
        places: dict[int, Any] = {id(x.value): ("module", at) for at, x in enumerate(self.modules)}
        places.update((id(x.value), ("parameter", at)) for at, x in enumerate(self.parameters))

        def place(x: Any) -> Any:
            return places.get(id(x)) or (("function", Same(source_of(x))) if may_capture(x) else Same(x))

        def field(name: str, value: Any, tree: Tree, leaves: Sequence[Any]) -> tuple[Any, ...]:
            found = tuple(map(place, leaves))
            # What has no parameters is shared, so that a change to it is not lost with the copy.
            is_shared = tree is not LEAF and all(type(x) is Same for x in found)
            return (name, LEAF, (Same(value),)) if is_shared else (name, tree, found)

        originals = (vars(x.value).get("_original", x.value) for x in self.modules)
        layouts = (
            (type(module), tuple([field(*x) for x in fields]))
            for (_, module), fields in zip(self.modules, self._fields, strict=True)
        )
        return Skeleton(tuple(map(Same, originals)), tuple(layouts))


def _is_module(value: Any) -> bool:
    return isinstance(value, Stateful) and hasattr(type(value), "_as_tree")


def _paths(path: str, tree: Tree) -> Iterator[str]:
    if tree.kind is None:
        yield path
    else:
        keys = tree.label.keys if tree.label else range(len(tree.children))
        for key, child in zip(keys, tree.children, strict=True):
            yield from _paths(f"{path}.{key}", child)


class Skeleton(NamedTuple):
    """All of a module but its parameters."""

    originals: tuple[Same, ...]
    layouts: tuple[Any, ...]

    def __repr__(self) -> str:
        return "its identity, its mode and its settings"

    def filled(self, parameters: Sequence[Any]) -> Module:
        """Return a copy that has these parameters, and shares all else with the original."""
        copies = [object.__new__(kind) for kind, _ in self.layouts]
        found, replacements = {"module": copies, "parameter": parameters}, dict[int, Any]()

        def value(leaf: Any) -> Any:
            if type(leaf) is Same:
                return leaf.value
            if leaf[0] != "function":
                return found[leaf[0]][leaf[1]]
            if not replacements:
                replacements.update(self._replacements(copies, parameters))
            return rebound(leaf[1].value, replacements)

        for copy, original, (_, fields) in zip(copies, self.originals, self.layouts, strict=True):
            attributes = vars(copy)
            for name, tree, leaves in fields:
                attributes[name] = value(leaves[0]) if tree is LEAF else tree.build(map(value, leaves))
            attributes.update(_original=original.value, _is_passing=recordings.count > 0)
        return copies[0]

    def _replacements(self, copies: Sequence[Module], parameters: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """Give the id of each module and parameter of the original, with what the copy has for it."""
        for copy, original, (_, fields) in zip(copies, self.originals, self.layouts, strict=True):
            yield id(original.value), copy
            for name, _, leaves in fields:
                if any(type(x) is tuple and x[0] == "parameter" for x in leaves):
                    pairs = zip(opened(vars(original.value).get(name))[0], leaves, strict=False)
                    for old, leaf in pairs:
                        if type(leaf) is tuple and leaf[0] == "parameter":
                            yield id(old), parameters[leaf[1]]


def check_entries(name: str, wanted: dict[str, Array], shapes: dict[str, tuple[int, ...]]) -> None:
    """Raise unless there are entries of just these names and shapes."""
    faults = {
        "missing": [x for x in wanted if x not in shapes],
        "unexpected": [x for x in shapes if x not in wanted],
        "misshapen": [
            f"{key} is {shapes[key]}, not {x.shape}"
            for key, x in wanted.items()
            if shapes.get(key, x.shape) != x.shape
        ],
    }
    if found := [f"{kind}: {_some(names)}" for kind, names in faults.items() if names]:
        raise ValueError(f"{name}: the entries do not fit, so nothing was changed; {'; '.join(found)}")


def _some(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more
