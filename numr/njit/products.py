"""What a matrix product returns inside `@njit`."""

from __future__ import annotations

from typing import Any

from numr.contract import as_dtype, matmul_output_dtype
from numr.njit.rules import Operand, constant, rule


@rule("numr.matmul", takes_sparse=True)
def _matmul(x1: Operand, x2: Operand, dtype: Any = None) -> Operand:
    result = as_dtype(dtype) if constant("dtype", dtype) else matmul_output_dtype(x1.dtype, x2.dtype)
    return Operand(result, max(2, x1.ndim, x2.ndim) - (x1.ndim < 2) - (x2.ndim < 2))
