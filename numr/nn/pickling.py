"""What a pickle holds of this package's objects: a public name, a version and plain attributes."""

from __future__ import annotations

import importlib
from typing import Any, SupportsIndex

PICKLE_VERSION = 1
_PACKAGES = "numr.nn", "numr.nn.optim"


def restore(package: str, name: str) -> Any:
    """Return a blank object of a public class. Pickles name this function, so it can never move."""
    if (kind := _public(package, name)) is None:
        raise _too_new(name)
    return object.__new__(kind)


def _public(package: str, name: str) -> Any:
    return vars(importlib.import_module(package)).get(name) if package in _PACKAGES else None


def _too_new(name: str) -> ValueError:
    return ValueError(f"this {name} was pickled by a newer numr; upgrade to load it")


class Pickled:
    """To rename or add an attribute of a subclass, raise the version, and convert the older ones here."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        kind = type(self)
        for package in _PACKAGES:
            if _public(package, kind.__name__) is kind:
                return restore, (package, kind.__name__), self.__getstate__()
        return super().__reduce_ex__(protocol)

    def __getstate__(self) -> tuple[int, dict[str, Any]]:
        return PICKLE_VERSION, vars(self)

    def __setstate__(self, state: tuple[int, dict[str, Any]]) -> None:
        if state[0] > PICKLE_VERSION:
            raise _too_new(type(self).__name__)
        vars(self).update(state[1])
