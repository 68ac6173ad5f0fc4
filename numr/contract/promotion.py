"""The common dtype of mixed operands: NumPy 2's rules, extended to bfloat16 and FP8."""

from __future__ import annotations

from functools import reduce
from typing import TypeAlias

from numr.contract.dtypes import (
    DType,
    bool_,
    complex_dtype,
    float16,
    float32,
    float64,
    int64,
    integer_dtype,
    is_inexact,
    real_dtype,
)

#: A dtype, or the type (`bool`, `int`, `float`, `complex`) of a weak Python scalar.
Promotable: TypeAlias = DType | type

_RANK_OF_KIND = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}
_RANK_OF_SCALAR: dict[type, int] = {bool: 0, int: 1, float: 2, complex: 3}


def promote(*operands: Promotable, default_float: DType = float64) -> DType:
    """Return the dtype in which the operands meet. A Python scalar's type counts only by its kind.

    >>> from numr.contract import bfloat16, int8, uint8
    >>> promote(int8, uint8), promote(float32, float), promote(bfloat16, float16)
    (numr.int16, numr.float32, numr.float32)
    """
    if not operands:
        raise ValueError("promotion needs at least one dtype")
    # Highest kind first: int8 and uint8 each fit float16, though their common int16 does not.
    dtypes = sorted((x for x in operands if isinstance(x, DType)), key=lambda x: -_RANK_OF_KIND[x.kind])
    strong = reduce(_promote_pair, dtypes, bool_)
    if is_inexact(strong) and not is_inexact(dtypes[0]):
        strong = default_float  # uint64 met a signed integer
    weak = max((_RANK_OF_SCALAR[x] for x in operands if not isinstance(x, DType)), default=0)
    if weak <= _RANK_OF_KIND[strong.kind]:
        return strong
    if weak == _RANK_OF_SCALAR[int]:
        return int64
    if weak == _RANK_OF_SCALAR[float]:
        return default_float
    return complex_dtype(strong if strong.kind == "f" else default_float)


def can_cast(source: DType, target: DType, casting: str = "safe") -> bool:
    """Return whether NumPy's rule named `casting` allows the conversion."""
    if casting in ("no", "equiv"):
        return source is target
    if casting == "safe":
        return promote(source, target) is target
    if casting == "same_kind":
        return "buifc".index(source.kind) <= "buifc".index(target.kind)
    if casting == "unsafe":
        return True
    raise ValueError(f"casting must be 'no', 'equiv', 'safe', 'same_kind' or 'unsafe', not {casting!r}")


def _promote_pair(a: DType, b: DType) -> DType:
    if a is b or b is bool_:
        return a
    if a is bool_:
        return b
    if "c" in (a.kind, b.kind):
        return complex_dtype(_promote_pair(real_dtype(a), real_dtype(b)))
    if a.kind == b.kind == "f" and a.bits == b.bits:
        return float16 if a.bits == 8 else float32
    if a.kind == b.kind:
        return a if a.bits > b.bits else b
    if "f" in (a.kind, b.kind):
        floating, integer = (a, b) if a.kind == "f" else (b, a)
        needed = {8: float16, 16: float32}.get(integer.bits, float64)
        return floating if floating.bits >= needed.bits else needed
    signed, unsigned = (a, b) if a.kind == "i" else (b, a)
    if unsigned.bits == 64:
        return float64
    return integer_dtype(max(signed.bits, 2 * unsigned.bits), signed=True)
