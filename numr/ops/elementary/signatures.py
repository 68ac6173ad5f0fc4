"""The dtypes of the elementary functions that take, or give, only reals."""

from __future__ import annotations

from numr.contract import DType, Promotable, real_dtype
from numr.ops.signatures import Signature, inexact


def real_inexact(default_float: DType, *operands: Promotable) -> Signature | None:
    signature = inexact(default_float, *operands)
    return None if signature.result.kind == "c" else signature


def real_result(default_float: DType, operand: Promotable) -> Signature:
    signature = inexact(default_float, operand)
    return Signature(signature.operands, real_dtype(signature.result))
