"""What the element-wise functions of `numr.special` return inside `@njit`."""

from __future__ import annotations

import inspect
from typing import Any

from numr import special
from numr.njit.rules import Operand, rule
from numr.ops.conversion import CPU
from numr.ops.mapped import NO_KEYWORDS, signature_of


def _add(function: Any) -> None:
    def results(**operands: Operand) -> Any:
        dtypes = signature_of(function._op, NO_KEYWORDS, CPU, *(x.dtype for x in operands.values())).results
        found = tuple(Operand(dtype, max(x.ndim for x in operands.values())) for dtype in dtypes)
        return found if function.nout > 1 else found[0]

    operands = list(inspect.signature(function).parameters.values())[: function.nin]
    results.__signature__ = inspect.Signature([x.replace(annotation=Operand) for x in operands])  # type: ignore[attr-defined]
    rule(f"numr.special.{function.__name__}")(results)


for _name in special.__all__:
    if hasattr(getattr(special, _name), "_op"):
        _add(getattr(special, _name))
