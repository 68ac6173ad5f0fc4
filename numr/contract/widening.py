"""The dtype of a sum or product that is asked for in the terms of NumPy or of the array API standard."""

from __future__ import annotations

from numr.contract.dtypes import DType, int64, uint64


def widened_sum_dtype(dtype: DType) -> DType:
    """Return 64 bits for an integer or a bool, and any other dtype as it is.

    >>> from numr.contract import float16, int8, uint8
    >>> widened_sum_dtype(int8), widened_sum_dtype(uint8), widened_sum_dtype(float16)
    (numr.int64, numr.uint64, numr.float16)
    """
    return {"b": int64, "i": int64, "u": uint64}.get(dtype.kind, dtype)
