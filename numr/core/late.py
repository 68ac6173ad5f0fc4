"""The imports against the layers: `Array`'s methods call `ops` and `interop`, which are built on `Array`."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numr.interop as interop
    import numr.ops as ops
else:

    class _Late(ModuleType):
        """Fetches the names on first use, and becomes a plain module, which Python reads fastest."""

        def __getattr__(self, name):
            if name.startswith("__"):
                raise AttributeError(name)
            names = vars(importlib.import_module(self.__name__))
            vars(self).update({key: value for key, value in names.items() if not key.startswith("_")})
            self.__class__ = ModuleType
            return getattr(self, name)

    interop, ops = _Late("numr.interop"), _Late("numr.ops")

__all__ = ["interop", "ops"]
