"""The dtypes that each family of element-wise operations works in and returns."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from numr.contract import (
    DType,
    Promotable,
    bool_,
    inexact_dtype,
    int8,
    integer_dtype,
    is_inexact,
    is_integer,
    promote,
    real_dtype,
)


class Signature(NamedTuple):
    #: What each operand is cast to first.
    operands: tuple[DType, ...]
    result: DType


#: `(default_float, *operands)`: return the signature, or None if the operation is not defined.
Typing: TypeAlias = Callable[..., Signature | None]


def promoted(kinds: str = "biufc", *, bools_as_int8: bool = False) -> Typing:
    """Work and answer in the operands' common dtype, which must be of one of these kinds."""

    def typing(default_float: DType, *operands: Promotable) -> Signature | None:
        common = promote(*operands, default_float=default_float)
        common = int8 if bools_as_int8 and common is bool_ else common
        return Signature((common,) * len(operands), common) if common.kind in kinds else None

    return typing


def inexact(default_float: DType, *operands: Promotable) -> Signature:
    """As `promoted`, but integers and bools become the default float."""
    common = inexact_dtype(promote(*operands, default_float=default_float), default_float)
    return Signature((common,) * len(operands), common)


def magnitude(default_float: DType, operand: Promotable) -> Signature:
    dtype = promote(operand, default_float=default_float)
    return Signature((dtype,), real_dtype(dtype))


def predicate(default_float: DType, *operands: Promotable) -> Signature:
    """Answer in bool. Integers that would meet in a float are compared exactly instead."""
    common = promote(*operands, default_float=default_float)
    integers = [x for x in operands if isinstance(x, DType) and is_integer(x)]
    if is_inexact(common) and len(integers) == len(operands):
        return Signature(tuple(integer_dtype(64, signed=x.kind == "i") for x in integers), bool_)
    return Signature((common,) * len(operands), bool_)


def choice(default_float: DType, _condition: Promotable, *alternatives: Promotable) -> Signature:
    common = promote(*alternatives, default_float=default_float)
    return Signature((bool_, common, common), common)
