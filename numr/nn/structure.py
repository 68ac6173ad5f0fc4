"""A module taken apart into its arrays, by name, and what puts a copy of it together again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from numr.core.array import Array
from numr.core.tracing import all_recordings, recordings
from numr.graph.state import CONTAINERS, Same, Stateful, depend_on, opened
from numr.graph.trees import LEAF, Tree

if TYPE_CHECKING:
    from numr.nn.module import Module

#: What a copy has, and its original lacks.
_OF_COPIES = ("_original", "_is_passing")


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
        self._places: dict[int, tuple[str, int]] = {}
        #: Of each module: its class, and each attribute's name, nesting and leaves.
        self._layouts: list[Any] = []
        self._add_module("", root)

    def _add_module(self, path: str, module: Module) -> tuple[str, int]:
        place = self._places[id(module)] = "module", len(self.modules)
        self.modules.append(Member(path, module))
        self._layouts.append(None)
        attributes = {"training": type(module).training, **vars(module)}
        prefix, fields = f"{path}." if path else "", []
        buffers = attributes.get("_buffers", ())
        if all_recordings:
            for name in ("_buffers", *attributes):
                depend_on(module, name)
        for name, value in attributes.items():
            if isinstance(value, CONTAINERS):
                leaves, tree = opened(value)
                if name != "_buffers" and any(isinstance(x, Array | Stateful | np.ndarray) for x in leaves):
                    pairs = zip(_paths(prefix + name, tree), leaves, strict=True)
                    fields.append((name, tree, tuple([self._add(*x, name, buffers) for x in pairs])))
                    continue
            if name not in _OF_COPIES:
                fields.append((name, LEAF, (self._add(prefix + name, value, name, buffers),)))
        self._layouts[place[1]] = type(module), tuple(fields)
        return place

    def _add(self, path: str, value: Any, attribute: str, buffers: Sequence[str]) -> Any:
        if (place := self._places.get(id(value))) is not None:
            return place
        if isinstance(value, Stateful) and hasattr(type(value), "_as_tree"):
            return self._add_module(path, value)  # type: ignore[arg-type]
        is_hidden = attribute.startswith("_")
        if isinstance(value, np.ndarray) and not is_hidden:
            raise TypeError(f"the module's {path} is a NumPy array; convert it with numr.array()")
        if not isinstance(value, Array):
            return Same(value)
        if is_hidden:
            self.hidden.append(Member(path, value))
            return Same(value)
        if attribute in buffers or value.dtype.kind not in "fc":
            self._places[id(value)] = place = Same(value)  # type: ignore[assignment]
            self.buffers.append(Member(path, value))
        else:
            self._places[id(value)] = place = "parameter", len(self.parameters)
            self.parameters.append(Member(path, value))
        return place

    def skeleton(self) -> Skeleton:
        originals = (vars(x.value).get("_original", x.value) for x in self.modules)
        return Skeleton(tuple(map(Same, originals)), tuple(self._layouts))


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
        found = {"module": copies, "parameter": parameters}

        def value(leaf: Any) -> Any:
            return leaf.value if type(leaf) is Same else found[leaf[0]][leaf[1]]

        for copy, original, (_, fields) in zip(copies, self.originals, self.layouts, strict=True):
            attributes = vars(copy)
            for name, tree, leaves in fields:
                attributes[name] = value(leaves[0]) if tree is LEAF else tree.build(map(value, leaves))
            attributes.update(_original=original.value, _is_passing=recordings.count > 0)
        return copies[0]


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
