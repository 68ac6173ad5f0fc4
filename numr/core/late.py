"""The one import against the layers: `Array`'s methods call `ops`, which is built on `Array`."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numr.ops as ops
else:

    class _LateOps(ModuleType):
        """Fetches the names on first use, and becomes a plain module, which Python reads fastest."""

        def __getattr__(self, name):
            if name.startswith("__"):
                raise AttributeError(name)
            import numr.ops

            vars(self).update({key: x for key, x in vars(numr.ops).items() if not key.startswith("_")})
            self.__class__ = ModuleType
            return getattr(self, name)

    ops = _LateOps("numr.ops")

__all__ = ["ops"]
