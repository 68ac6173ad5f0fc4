"""The 17 dtypes, and the other spellings that name them."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

Kind: TypeAlias = Literal["b", "i", "u", "f", "c"]


class DType:
    """The type of an array's elements. Each exists once, so `is` compares them.

    `==` also accepts whatever names a dtype:

    >>> float32 == np.float32, float32 == "float32", float32 == float
    (True, True, False)
    """

    __slots__ = ("_hash", "bits", "itemsize", "kind", "name", "storage")

    #: Set by `numr.ops.conversion`, since this layer knows nothing of arrays.
    convert: ClassVar[Callable[[Any, DType], Any]]

    def __init__(
        self, name: builtins.str, kind: Kind, bits: int, storage: builtins.str | None = None
    ) -> None:
        self.name = name
        self.kind = kind
        self.bits = bits
        self.itemsize = bits // 8
        #: The NumPy dtype of its memory: raw bits, for the formats that NumPy lacks.
        self.storage: np.dtype[Any] = np.dtype(storage or name)
        self._hash = hash(name if storage else self.storage)

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's equivalent. NumPy looks for this attribute, so it accepts our dtypes."""
        if self.storage.kind == self.kind:
            return self.storage
        import ml_dtypes  # slow, and needed only to exchange these formats with NumPy

        return np.dtype(getattr(ml_dtypes, self.name))

    @property
    def type(self) -> Any:
        """NumPy's scalar type."""
        return self.dtype.type

    @property
    def char(self) -> builtins.str:
        """NumPy's one-letter code."""
        return self.dtype.char

    @property
    def str(self) -> builtins.str:
        """NumPy's code with a byte order, such as "<f8"."""
        return self.dtype.str

    def __call__(self, value: Any = 0, /) -> Any:
        """Return `value` in this dtype: a scalar for a number, and otherwise an array."""
        return DType.convert(value, self)

    def __eq__(self, other: object) -> builtins.bool:
        try:
            return self is as_dtype(other)
        except TypeError:
            return NotImplemented

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> builtins.str:
        return f"numr.{self.name}"

    def __str__(self) -> builtins.str:
        return self.name


DTypeLike: TypeAlias = DType | np.dtype[Any] | type | str

bool_ = DType("bool", "b", 8)
int8 = DType("int8", "i", 8)
int16 = DType("int16", "i", 16)
int32 = DType("int32", "i", 32)
int64 = DType("int64", "i", 64)
uint8 = DType("uint8", "u", 8)
uint16 = DType("uint16", "u", 16)
uint32 = DType("uint32", "u", 32)
uint64 = DType("uint64", "u", 64)
float8_e4m3fn = DType("float8_e4m3fn", "f", 8, storage="uint8")
float8_e5m2 = DType("float8_e5m2", "f", 8, storage="uint8")
bfloat16 = DType("bfloat16", "f", 16, storage="uint16")
float16 = DType("float16", "f", 16)
float32 = DType("float32", "f", 32)
float64 = DType("float64", "f", 64)
complex64 = DType("complex64", "c", 64)
complex128 = DType("complex128", "c", 128)

SIGNED = (int8, int16, int32, int64)
UNSIGNED = (uint8, uint16, uint32, uint64)
INTEGERS = (*SIGNED, *UNSIGNED)
NARROW_FLOATS = (float8_e4m3fn, float8_e5m2, bfloat16, float16)
FLOATS = (*NARROW_FLOATS, float32, float64)
COMPLEX = (complex64, complex128)
ALL_DTYPES = (bool_, *INTEGERS, *FLOATS, *COMPLEX)

_BY_NAME = {dtype.name: dtype for dtype in ALL_DTYPES}
_BY_NUMPY = {dtype.storage: dtype for dtype in ALL_DTYPES if dtype.storage.name == dtype.name}


def as_dtype(spelling: object, default_float: DType = float64) -> DType:
    """Return the dtype that a NumPy dtype, a name, or `float`, `int`, `complex` or `bool` stands for.

    >>> as_dtype("f4"), as_dtype(int), as_dtype(float, default_float=float32)
    (numr.float32, numr.int64, numr.float32)
    """
    if isinstance(spelling, DType):
        return spelling
    if isinstance(spelling, np.dtype):
        # Reading `name` is slow, and only swapped byte orders and ml_dtypes' formats need it.
        found = _BY_NUMPY.get(spelling) or _BY_NAME.get(spelling.name)
        if found is None:
            raise TypeError(f"numr has no dtype {spelling}; its dtypes are {', '.join(_BY_NAME)}")
        return found
    if spelling is float:
        return default_float
    if spelling is complex:
        return complex_dtype(default_float)
    if isinstance(spelling, str) and spelling in _BY_NAME:
        return _BY_NAME[spelling]
    if isinstance(spelling, str | type):
        try:
            numpy_dtype = np.dtype(spelling)
        except (TypeError, ValueError, SyntaxError):
            pass
        else:
            return as_dtype(numpy_dtype)
    raise TypeError(f"{spelling!r} does not name a dtype; numr's dtypes are {', '.join(_BY_NAME)}")


def is_integer(dtype: DType) -> bool:
    """Return whether `dtype` is a signed or unsigned integer; bool is neither."""
    return dtype.kind in "iu"


def is_inexact(dtype: DType) -> bool:
    """Return whether `dtype` is a float or a complex."""
    return dtype.kind in "fc"


def is_narrow_float(dtype: DType) -> bool:
    """Return whether `dtype` is a float that is stored in under 32 bits and computed in float32."""
    return dtype.kind == "f" and dtype.bits < 32


def real_dtype(dtype: DType) -> DType:
    """Return the dtype of the real part."""
    if dtype.kind != "c":
        return dtype
    return float32 if dtype is complex64 else float64


def complex_dtype(dtype: DType) -> DType:
    """Return the narrowest complex dtype that holds the float or complex `dtype`."""
    return complex128 if real_dtype(dtype).bits == 64 else complex64


def integer_dtype(bits: int, *, signed: bool) -> DType:
    """Return the integer dtype of that width."""
    return _BY_NAME[f"{'int' if signed else 'uint'}{bits}"]


def integer_range(dtype: DType) -> tuple[int, int]:
    """Return the least and the greatest value of an integer dtype."""
    if dtype.kind == "u":
        return 0, (1 << dtype.bits) - 1
    return -(1 << (dtype.bits - 1)), (1 << (dtype.bits - 1)) - 1
