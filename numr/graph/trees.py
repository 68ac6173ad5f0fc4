"""Nested tuples, lists and dicts, taken apart into their leaves and put together again."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

#: A list that holds itself would otherwise be opened for ever.
_DEEPEST = 100


class _Keys(NamedTuple):
    """The label of a dict."""

    keys: tuple[Hashable, ...]
    #: These tell 1 from 1.0.
    kinds: tuple[type, ...]
    factory: Any


class Tree(NamedTuple):
    """A container's type, what else rebuilds it, and its children. A leaf has no type.

    Any class joins in with `_as_tree(self) -> (children, label)` and a class method
    `_from_tree(label, children)`.
    """

    kind: type | None = None
    label: Any = None
    children: tuple[Tree, ...] = ()

    @property
    def size(self) -> int:
        return 1 if self.kind is None else sum(x.size for x in self.children)

    def build(self, leaves: Iterable[Any]) -> Any:
        return self._build(iter(leaves))

    def _build(self, leaves: Iterator[Any]) -> Any:
        kind: Any = self.kind
        if kind is None:
            return next(leaves)
        children = [x._build(leaves) for x in self.children]
        if hasattr(kind, "_from_tree"):
            return kind._from_tree(self.label, children)
        if issubclass(kind, dict):
            pairs = zip(self.label.keys, children, strict=True)
            return kind(self.label.factory, pairs) if hasattr(kind, "default_factory") else kind(pairs)
        return None if kind is type(None) else kind(*children) if hasattr(kind, "_fields") else kind(children)

    def leaves_of(self, name: str, value: Any, what: str) -> list[Any]:
        """Return the leaves of a value that must have this structure. Dicts may differ in order."""
        if self.kind is None:
            return [value]
        if isinstance(value, dict) and issubclass(self.kind, dict) and {*value} == {*self.label.keys}:
            children = [value[key] for key in self.label.keys]
        else:
            children, label = _opened(value) or ([], None)
            are_sequences = isinstance(value, tuple | list) and issubclass(self.kind, tuple | list)
            is_alike = are_sequences or (type(value) is self.kind and label == self.label)
            if type(value) is self.kind and hasattr(value, "_from_tree") and not is_alike:
                raise TypeError(
                    f"{name}: a {self.kind.__name__} in {what} must keep {self.label!r}, but differs"
                )
            if not is_alike or len(children) != len(self.children):
                raise TypeError(f"{name}: {what} must be nested as {self}, not as {flatten(value)[1]}")
        return [
            x
            for tree, each in zip(self.children, children, strict=True)
            for x in tree.leaves_of(name, each, what)
        ]

    def __str__(self) -> str:
        if self.kind is None or self.kind is type(None):
            return "None" if self.kind else "*"
        parts = list(map(str, self.children))
        if issubclass(self.kind, dict):
            return "{" + ", ".join(map("{!r}: {}".format, self.label.keys, parts)) + "}"
        name, listed = "" if self.kind is tuple else self.kind.__name__, ", ".join(parts)
        return f"[{listed}]" if self.kind is list else f"{name}({listed})"


LEAF = Tree()


def _opened(value: Any) -> tuple[Any, Hashable] | None:
    if hasattr(type(value), "_as_tree"):
        return value._as_tree()
    if isinstance(value, dict):
        return list(value.values()), _Keys(
            tuple(value), tuple(map(type, value)), getattr(value, "default_factory", None)
        )
    if isinstance(value, tuple | list):
        return value, None
    return ((), None) if value is None else None


def flatten(value: Any, whole: Callable[[Any], bool] | None = None) -> tuple[list[Any], Tree]:
    """Return the leaves, in order, and the structure. None is a container with no leaves.

    `whole` picks containers that are to be leaves.
    """
    leaves: list[Any] = []
    return leaves, _walk(value, leaves, whole, 0)


def _walk(value: Any, leaves: list[Any], whole: Callable[[Any], bool] | None, depth: int) -> Tree:
    if (whole and whole(value)) or (opened := _opened(value)) is None:
        leaves.append(value)
        return LEAF
    if depth > _DEEPEST:
        raise ValueError(f"the containers nest over {_DEEPEST} deep; perhaps one holds itself")
    return Tree(type(value), opened[1], tuple([_walk(x, leaves, whole, depth + 1) for x in opened[0]]))


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    leaves, tree = flatten(value)
    return tree.build(map(function, leaves))
