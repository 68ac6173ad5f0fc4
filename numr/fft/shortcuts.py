"""Repeating a short transform with default arguments, where Python's frames cost more than the kernel.

A launch may offer `bound()`, a quicker form of itself that holds its plan, and may decline with a status.
"""

from __future__ import annotations

from typing import Any

from numr.core.apply import apply
from numr.core.array import Array
from numr.core.op import Op, enrol
from numr.core.spec import Spec

_DEFAULTS = None, -1, None
#: Each keeps a short plan alive, beyond the limits of the plans' own cache.
MOST_SHORTCUTS = 64

#: The bound launch, the allocator and the result's spec.
shortcuts: dict[tuple[Op, Spec], tuple[Any, Any, Spec]] = {}
enrol(shortcuts)


def apply_and_learn(op: Op, x: Array) -> Array:
    """Transform the last axis. Only a second call is learned, so that a new length pays nothing for it."""
    direct = op.direct.get((_DEFAULTS, x._spec))
    result = apply(op, _DEFAULTS, x)
    if direct and hasattr(direct[0], "bound"):
        # A shortcut that is known already has just declined, and would again.
        launch = direct[0] if (op, x._spec) in shortcuts else direct[0].bound()
        if len(shortcuts) >= MOST_SHORTCUTS:
            shortcuts.clear()
        shortcuts[op, x._spec] = launch, direct[1], direct[2]
    return result
