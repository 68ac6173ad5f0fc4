"""The one import against the layers: `Array`'s methods call `ops`, which is built on `Array`."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numr.ops as ops
else:

    class _LateOps:
        """Fetches each name once; after that it is a plain attribute."""

        def __getattr__(self, name):
            if name.startswith("__"):
                raise AttributeError(name)
            import numr.ops

            setattr(self, name, getattr(numr.ops, name))
            return vars(self)[name]

    ops = _LateOps()

__all__ = ["ops"]
