"""What an operator needs to repeat a call without its function: see `numr.core.operators`."""

from __future__ import annotations

from typing import Any

from numr.core.array import Array
from numr.ops.meeting import would_round
from numr.ops.operands import weak_places


def find_shortcut(function: Any, x1: Any, x2: Any) -> tuple[Any, ...] | None:
    """Return what `apply` has prepared for this call, and then the place of its Python number, or None."""
    if (type(x2) is float and would_round(x1)) or (type(x1) is float and would_round(x2)):
        return None  # a comparison first looks at the number's value
    specs, place = [x._spec if isinstance(x, Array) else type(x) for x in (x1, x2)], None
    for place in weak_places.get((function._op, None, *specs), ()):
        specs[place.position] = place.spec
    direct = function._op.direct.get((None, *specs))
    return direct and (*direct, place)
