"""The imports against the layers: `Array`'s methods call `ops` and `interop`, which are built on `Array`.

The sparse solvers call `autograd`, but only once they have met a traced array.
"""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numr.autograd as autograd
    import numr.autograd.closures as closures
    import numr.interop as interop
    import numr.ops as ops
else:

    def _late(name):
        """Return a stand-in that fetches each of the module's names on first use."""
        module = ModuleType(name)

        def fetch(attribute):
            if attribute.startswith("__"):
                raise AttributeError(attribute)
            return vars(module).setdefault(attribute, getattr(importlib.import_module(name), attribute))

        module.__getattr__ = fetch
        return module

    interop, ops = _late("numr.interop"), _late("numr.ops")
    autograd, closures = _late("numr.autograd"), _late("numr.autograd.closures")

__all__ = ["autograd", "closures", "interop", "ops"]
