"""Questions about dtypes, and NumPy's other names for them."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

from numr import contract
from numr.contract import DType, DTypeLike, as_dtype, integer_range, is_inexact, is_integer, real_dtype
from numr.contract.formats import FLOAT_FORMATS
from numr.core.array import Array, Scalar

__all__ = [
    "bool_",
    "can_cast",
    "cdouble",
    "complexfloating",
    "csingle",
    "double",
    "dtype",
    "euler_gamma",
    "finfo",
    "floating",
    "generic",
    "half",
    "iinfo",
    "inexact",
    "int_",
    "intc",
    "integer",
    "intp",
    "isdtype",
    "issubdtype",
    "ndarray",
    "number",
    "promote_types",
    "result_type",
    "signedinteger",
    "single",
    "uint",
    "uintc",
    "uintp",
    "unsignedinteger",
]

ndarray = Array
bool_ = contract.bool_
intc, uintc = contract.int32, contract.uint32
int_ = intp = contract.int64
uint = uintp = contract.uint64
half, single, double = contract.float16, contract.float32, contract.float64
csingle, cdouble = contract.complex64, contract.complex128
euler_gamma = 0.5772156649015329

HasDType: TypeAlias = DTypeLike | Array | np.ndarray[Any, Any] | np.generic


class _Family(type):
    """Each family subclasses NumPy's and decides its own members, so NumPy's `issubdtype` takes it too."""

    def __subclasscheck__(cls, other: Any) -> bool:
        return issubdtype(other, cls)

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Scalar | np.generic) and issubdtype(value.dtype, cls)


class generic(np.generic, metaclass=_Family):
    """The family of all dtypes. Each family serves `issubdtype`, and `isinstance` on scalar results."""


class number(np.number, metaclass=_Family):
    """The family of all dtypes but bool."""


class integer(np.integer, metaclass=_Family):
    """The family of the signed and unsigned integers."""


class signedinteger(np.signedinteger, metaclass=_Family):
    """The family of `int8` to `int64`."""


class unsignedinteger(np.unsignedinteger, metaclass=_Family):
    """The family of `uint8` to `uint64`."""


class inexact(np.inexact, metaclass=_Family):
    """The family of the real and complex floats."""


class floating(np.floating, metaclass=_Family):
    """The family of the real floats, with `bfloat16` and FP8 among them."""


class complexfloating(np.complexfloating, metaclass=_Family):
    """The family of `complex64` and `complex128`."""


_FAMILY_OF_KIND: dict[str, type] = {
    "b": np.bool,
    "i": np.signedinteger,
    "u": np.unsignedinteger,
    "f": np.floating,
    "c": np.complexfloating,
}
_NUMPYS_FAMILIES = frozenset(x for kind in _FAMILY_OF_KIND.values() for x in kind.__mro__) - {np.bool, object}
_KINDS_BY_NAME = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


class _DTypeLookup(type):
    def __call__(cls, dtype: DTypeLike | None) -> DType:
        return contract.float64 if dtype is None else as_dtype(dtype)

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, DType)


class dtype(metaclass=_DTypeLookup):
    """Return the dtype that a name, a NumPy dtype or a Python type stands for. Byte order is dropped.

    >>> dtype("f4"), dtype(int), isinstance(dtype("bfloat16"), dtype)
    (numr.float32, numr.int64, True)
    """


def issubdtype(arg1: DTypeLike, arg2: DTypeLike) -> bool:
    """Return whether `arg1` is the dtype `arg2`, or belongs to the family `arg2`: numr's or NumPy's.

    >>> issubdtype("bfloat16", floating), issubdtype("int8", np.integer), issubdtype("float32", float)
    (True, True, False)
    """
    member, family = _classified(arg1), _classified(arg2)
    if isinstance(family, DType):
        return member is family
    return issubclass(_FAMILY_OF_KIND[member.kind] if isinstance(member, DType) else member, family)


def _classified(spelling: Any) -> DType | type:
    """Return our dtype, or else NumPy's class for a family or for a dtype that we lack."""
    if isinstance(spelling, _Family):
        return spelling.__bases__[0]
    if isinstance(spelling, type) and spelling in _NUMPYS_FAMILIES | {np.flexible, np.character}:
        return spelling
    if isinstance(spelling, Array):
        raise TypeError("issubdtype: an array is no dtype; pass its dtype attribute")
    try:
        return as_dtype(spelling)
    except TypeError:
        return np.dtype(spelling).type


def isdtype(dtype: DTypeLike, kind: DTypeLike | tuple[DTypeLike, ...]) -> bool:
    """Return whether `dtype` is of `kind`: a dtype, a name such as "integral", or a tuple of those.

    >>> isdtype(half, "real floating"), isdtype(bool_, ("numeric", intp))
    (True, False)
    """
    found, matches = as_dtype(dtype), False
    for one in kind if isinstance(kind, tuple) else (kind,):
        if not isinstance(one, str):
            matches |= found is as_dtype(one)
        elif one in _KINDS_BY_NAME:
            matches |= found.kind in _KINDS_BY_NAME[one]
        else:
            raise ValueError(
                f"isdtype: {one!r} is no kind; the kinds are {', '.join(map(repr, _KINDS_BY_NAME))}"
            )
    return matches


def result_type(*arrays_and_dtypes: HasDType | complex) -> DType:
    """Return the dtype in which these arrays, dtypes and Python numbers meet. Values never matter.

    >>> result_type("int8", "uint8"), result_type("bfloat16", half), result_type(single, 1e300)
    (numr.int16, numr.float32, numr.float32)
    """
    if not arrays_and_dtypes:
        raise ValueError("result_type: at least one array or dtype is needed")
    arrays = [x for x in arrays_and_dtypes if isinstance(x, Array)]
    default = arrays[0]._spec.default_float if arrays else contract.float64
    operands = (
        type(x) if type(x) in (bool, int, float, complex) else _dtype_of(x, default)
        for x in arrays_and_dtypes
    )
    return contract.promote(*operands, default_float=default)


def promote_types(type1: DTypeLike, type2: DTypeLike, /) -> DType:
    """Return the dtype in which two dtypes meet.

    >>> promote_types("float8_e4m3fn", "float8_e5m2")
    numr.float16
    """
    return contract.promote(as_dtype(type1), as_dtype(type2))


def can_cast(from_: HasDType, to: DTypeLike, casting: str = "safe") -> bool:
    """Return whether the rule `casting` lets a dtype, or an array's, become `to`. Byte order is ignored.

    >>> can_cast("int8", "bfloat16"), can_cast(double, single), can_cast(double, single, "same_kind")
    (True, False, True)
    """
    return contract.can_cast(_dtype_of(from_), as_dtype(to), casting)


def _dtype_of(value: Any, default_float: DType = contract.float64) -> DType:
    """Return the dtype that `value` names, or that it has."""
    is_spelling = isinstance(value, DType | type)
    return as_dtype(value if is_spelling else getattr(value, "dtype", value), default_float)


class finfo:
    """The limits of a float dtype, or of the parts of a complex one. Unlike NumPy's, they are Python numbers.

    >>> finfo("float8_e4m3fn").max, finfo("bfloat16").eps, finfo("complex64").dtype
    (448.0, 0.0078125, numr.float32)
    """

    def __init__(self, dtype: HasDType | complex) -> None:
        found = _dtype_of(type(dtype) if type(dtype) in (float, complex) else dtype)
        if not is_inexact(found):
            raise ValueError(f"finfo: {found} is no float; use iinfo() for an integer")
        self.dtype = real_dtype(found)
        self.bits = self.dtype.bits
        self.nexp, self.nmant, has_infinity = FLOAT_FORMATS[self.dtype]
        self.iexp = self.nexp
        bias = 2 ** (self.nexp - 1) - 1
        self.minexp, self.maxexp = 1 - bias, bias + (1 if has_infinity else 2)
        self.machep, self.negep = -self.nmant, -self.nmant - 1
        self.eps, self.epsneg = math.ldexp(1, self.machep), math.ldexp(1, self.negep)
        self.max = math.ldexp(2 - self.eps * (1 if has_infinity else 2), self.maxexp - 1)
        self.min = -self.max
        self.tiny = self.smallest_normal = math.ldexp(1, self.minexp)
        self.smallest_subnormal = math.ldexp(1, self.minexp - self.nmant)
        self.precision = max(1, int(self.nmant * math.log10(2)))
        fraction, exponent = math.frexp(1 / 10**self.precision)
        self.resolution = math.ldexp(round(fraction / self.epsneg), exponent + self.negep)

    def __repr__(self) -> str:
        return f"finfo(eps={self.eps}, min={self.min}, max={self.max}, dtype={self.dtype})"


class iinfo:
    """The limits of an integer dtype.

    >>> iinfo("int8")
    iinfo(min=-128, max=127, dtype=int8)
    """

    def __init__(self, int_type: HasDType | int) -> None:
        self.dtype = _dtype_of(int if type(int_type) is int else int_type)
        if not is_integer(self.dtype):
            raise ValueError(f"iinfo: {self.dtype} is no integer; use finfo() for a float")
        self.bits, self.kind = self.dtype.bits, self.dtype.kind
        self.min, self.max = integer_range(self.dtype)

    def __repr__(self) -> str:
        return f"iinfo(min={self.min}, max={self.max}, dtype={self.dtype})"
