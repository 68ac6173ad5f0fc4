"""The dtypes that each family of element-wise operations works in and returns."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from numr.contract import (
    DType,
    Promotable,
    bool_,
    complex_dtype,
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
    #: The dtypes of the results after the first, where there are several.
    further: tuple[DType, ...] = ()

    @property
    def results(self) -> tuple[DType, ...]:
        return self.result, *self.further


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


def floating(default_float: DType, *operands: Promotable) -> Signature | None:
    """As `inexact`, for real operands only."""
    signature = inexact(default_float, *operands)
    return signature if signature.result.kind == "f" else None


def twice(single: Typing) -> Typing:
    """Answer with two results of the dtype that `single` gives."""

    def typing(default_float: DType, *operands: Promotable) -> Signature | None:
        signature = single(default_float, *operands)
        return signature and signature._replace(further=(signature.result,))

    return typing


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


def real_predicate(default_float: DType, operand: Promotable) -> Signature | None:
    signature = predicate(default_float, operand)
    return None if signature.operands[0].kind == "c" else signature


def logical(_default_float: DType, *operands: Promotable) -> Signature:
    """Answer in bool. Only the truth of each operand counts, so they need no common dtype."""
    return Signature(tuple(x if isinstance(x, DType) else bool_ for x in operands), bool_)


def choice(default_float: DType, _condition: Promotable, *alternatives: Promotable) -> Signature:
    common = promote(*alternatives, default_float=default_float)
    return Signature((bool_, common, common), common)


def answering_in(
    dtype: DType, typing: Typing, default_float: DType, *operands: Promotable
) -> Signature | None:
    """Return the signature that `dtype=` asks for: one whose result is `dtype`, if there is any."""
    natural = typing(default_float, *operands)
    if natural is None:
        tried = [dtype] * len(operands)
    elif natural.result is dtype:
        return natural
    else:
        # Only the operands that decide the result change, and a magnitude's stays complex.
        main = natural.operands[0]
        is_magnitude = main.kind == "c" and natural.result.kind == dtype.kind == "f"
        tried = [
            (complex_dtype(dtype) if is_magnitude else dtype) if x is main else x for x in natural.operands
        ]
    signature = typing(default_float, *tried)
    return signature if signature and signature.result is dtype else None
