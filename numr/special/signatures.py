"""The dtypes that some special functions work in and return."""

from __future__ import annotations

from numr.contract import DType, Promotable, float64
from numr.ops.signatures import Signature, floating


def widened(default_float: DType, *operands: Promotable) -> Signature | None:
    """Answer as `floating` does, but work in float64 where the device has it: long recurrences lose bits."""
    signature = floating(default_float, *operands)
    if signature is None or default_float is not float64:
        return signature
    return signature._replace(operands=(float64,) * len(operands))


def four_times(default_float: DType, operand: Promotable) -> Signature | None:
    signature = floating(default_float, operand)
    return signature and signature._replace(further=(signature.result,) * 3)
