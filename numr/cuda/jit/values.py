"""One thread's numbers. Arithmetic on them writes instructions, and never changes a float's width."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any, NoReturn, TypeAlias

from llvmlite import ir

from numr.contract import DType, bool_, complex_dtype, float32, int32, int64, real_dtype, uint64
from numr.cuda.jit.emitter import builder, call_symbol, llvm_type
from numr.scalar.expression import machine_parts
from numr.scalar.language import bits_of

#: A `Value`, a `Complex`, or a Python number that takes the type of what it meets.
Number: TypeAlias = Any


def _binary(write: Callable[[Value, Value], Value]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Return an operator and its reflection."""

    def forward(a: Value, b: Number) -> Any:
        return NotImplemented if isinstance(b, Complex) else write(*alike(a, b))

    return forward, lambda b, a: write(*alike(a, b))


def _instruction(signed: str, unsigned: str, floating: str = "") -> Callable[[Value, Value], Value]:
    def write(a: Value, b: Value) -> Value:
        name = {"i": signed, "f": floating}.get(a.dtype.kind, unsigned)
        if not name:
            raise TypeError(f"{signed or floating} is not defined on {a.dtype}")
        return Value(a.dtype, getattr(builder(), name)(a.ir, b.ir))

    return write


def _multiply(a: Value, b: Value) -> Value:
    if a.dtype.kind != "f":
        return Value(a.dtype, builder().mul(a.ir, b.ir))
    # A product with an explicit rounding is never fused with a sum, so `fma` alone rounds once.
    return _float_intrinsic("mul.rn", a, b)


def _float_intrinsic(name: str, *operands: Value) -> Value:
    dtype = operands[0].dtype
    symbol = f"llvm.nvvm.{name}.{'f' if dtype is float32 else 'd'}"
    return Value(dtype, call_symbol(symbol, llvm_type(dtype), *(x.ir for x in operands)))


def _comparison(symbol: str) -> Callable[[Value, Number], Value]:
    def compare(a: Value, b: Number) -> Value:
        a, b = alike(a, b)
        floats = builder().fcmp_unordered if symbol == "!=" else builder().fcmp_ordered
        write = {"f": floats, "i": builder().icmp_signed}.get(a.dtype.kind, builder().icmp_unsigned)
        return Value(bool_, write(symbol, a.ir, b.ir))

    return compare


class Value:
    """A bool, an integer, a float32 or a float64. A narrow float is the unsigned integer of its bits.

    Integers wrap, and `//` and `%` round toward zero. Two integers of one signedness take the wider type.
    """

    __slots__ = ("dtype", "ir")

    def __init__(self, dtype: DType, instruction: Any) -> None:
        self.dtype, self.ir = dtype, instruction

    def __bool__(self) -> NoReturn:
        raise TypeError("a kernel's value has no truth while it is compiled; use when() or select()")

    __add__, __radd__ = _binary(_instruction("add", "add", "fadd"))
    __sub__, __rsub__ = _binary(_instruction("sub", "sub", "fsub"))
    __mul__, __rmul__ = _binary(_multiply)
    __truediv__, __rtruediv__ = _binary(_instruction("", "", "fdiv"))
    __floordiv__, __rfloordiv__ = _binary(_instruction("sdiv", "udiv"))
    __mod__, __rmod__ = _binary(_instruction("srem", "urem"))
    __and__, __rand__ = _binary(_instruction("and_", "and_"))
    __or__, __ror__ = _binary(_instruction("or_", "or_"))
    __xor__, __rxor__ = _binary(_instruction("xor", "xor"))
    __lt__, __le__, __gt__, __ge__ = (_comparison(x) for x in ("<", "<=", ">", ">="))

    def __eq__(self, other: Number) -> Value:  # type: ignore[override]
        return _comparison("==")(self, other)

    def __ne__(self, other: Number) -> Value:  # type: ignore[override]
        return _comparison("!=")(self, other)

    def __lshift__(self, count: Number) -> Value:
        """The count, of any integer type, must be less than the width."""
        return Value(self.dtype, builder().shl(self.ir, convert(count, self.dtype).ir))

    def __rlshift__(self, number: int) -> Value:
        return constant(self.dtype, number) << self

    def __rshift__(self, count: Number) -> Value:
        return _instruction("ashr", "lshr")(self, convert(count, self.dtype))

    def __neg__(self) -> Value:
        return (-0.0 if self.dtype.kind == "f" else 0) - self

    def __invert__(self) -> Value:
        return Value(self.dtype, builder().not_(self.ir))

    def __abs__(self) -> Value:
        return _float_intrinsic("fabs", self) if self.dtype.kind == "f" else select(self < 0, -self, self)

    @property
    def real(self) -> Value:
        return self

    @property
    def imag(self) -> Value:
        return constant(self.dtype, 0)

    def conj(self) -> Value:
        return self


class Complex:
    """A pair of floats. Products are fused, and a divisor must be real: scaling is the caller's concern."""

    __slots__ = ("imag", "real")

    def __init__(self, real: Number, imag: Number) -> None:
        self.real, self.imag = alike(real, imag)

    @property
    def dtype(self) -> DType:
        return complex_dtype(self.real.dtype)

    def conj(self) -> Complex:
        return Complex(self.real, -self.imag)

    def __neg__(self) -> Complex:
        return Complex(-self.real, -self.imag)

    def __add__(self, other: Number) -> Complex:
        return Complex(self.real + other.real, self.imag + other.imag if _is_complex(other) else self.imag)

    def __sub__(self, other: Number) -> Complex:
        return Complex(self.real - other.real, self.imag - other.imag if _is_complex(other) else self.imag)

    def __rsub__(self, other: Number) -> Complex:
        return -self + other

    def __mul__(self, other: Number) -> Complex:
        a, b = self.real, self.imag
        if not _is_complex(other):
            return Complex(a * other, b * other)
        return Complex(fma(a, other.real, -(b * other.imag)), fma(a, other.imag, b * other.real))

    def __truediv__(self, divisor: Value | float) -> Complex:
        return Complex(self.real / divisor, self.imag / divisor)

    def __eq__(self, other: Number) -> Value:  # type: ignore[override]
        return (self.real == other.real) & (self.imag == other.imag)

    def __ne__(self, other: Number) -> Value:  # type: ignore[override]
        return ~(self == other)

    __radd__, __rmul__ = __add__, __mul__


def _is_complex(x: Number) -> bool:
    return isinstance(x, Complex | complex)


def parts_of(x: Number) -> tuple[Value, ...]:
    return (x.real, x.imag) if isinstance(x, Complex) else (x,)


def from_parts(parts: Iterable[Value]) -> Number:
    first, *rest = parts
    return Complex(first, *rest) if rest else first


def constant(dtype: DType, number: complex) -> Number:
    """Return a number of any dtype. For a narrow float, it is the bits."""
    if dtype.kind == "c":
        return Complex(constant(real_dtype(dtype), number.real), constant(real_dtype(dtype), number.imag))
    (dtype,) = machine_parts(dtype)
    bits = bits_of(dtype, number)  # type: ignore[arg-type]
    return from_bits(dtype, bits)


def from_bits(dtype: DType, bits: int) -> Value:
    if dtype.kind == "f":
        return Value(dtype, ir.IntType(dtype.bits)(bits).bitcast(llvm_type(dtype)))
    return Value(dtype, llvm_type(dtype)(bits))


def alike(*numbers: Number) -> list[Any]:
    """Return the numbers in one type. Python's integers alone are int32."""
    dtypes = [x.dtype for x in numbers if isinstance(x, Value | Complex)] or [int32]
    widest = max(dtypes, key=lambda dtype: dtype.bits)
    for dtype in dtypes:
        if dtype is not widest and not dtype.kind == widest.kind in "iu":
            raise TypeError(f"{dtype} and {widest} do not mix in a kernel; convert() one of them")
    return [convert(x, widest) for x in numbers]


def convert(x: Number, dtype: DType) -> Number:
    """Convert by value between machine types, or to complex. Integers wrap, and a float must fit."""
    if not isinstance(x, Value | Complex):
        return constant(dtype, x)
    if x.dtype is dtype:
        return x
    if dtype.kind == "c":
        return Complex(convert(x.real, real_dtype(dtype)), convert(x.imag, real_dtype(dtype)))
    if isinstance(x, Complex) or machine_parts(dtype) != (dtype,):
        raise TypeError(f"a kernel's {x.dtype} becomes {dtype} by cast(), not by convert()")
    if dtype is bool_:
        return x != 0
    source, target, is_signed = x.dtype, llvm_type(dtype), x.dtype.kind == "i"
    if source.kind == "f":
        widening = "fpext" if dtype.bits > source.bits else "fptrunc"
        name = {"f": widening, "i": "fptosi", "u": "fptoui"}[dtype.kind]
    elif dtype.kind == "f":
        name = "sitofp" if is_signed else "uitofp"
    else:
        name = "trunc" if dtype.bits < source.bits else "sext" if is_signed else "zext"
    return Value(dtype, getattr(builder(), name)(x.ir, target))


def bitcast(x: Value, dtype: DType) -> Value:
    """Read the same bits as another machine type of the same width."""
    return Value(dtype, builder().bitcast(x.ir, llvm_type(dtype)))


def select(condition: Value | bool, chosen: Number, otherwise: Number) -> Number:
    """Choose without a branch, between two numbers or two sequences of them."""
    if isinstance(condition, bool):
        return chosen if condition else otherwise
    if isinstance(chosen, tuple | list):
        return [select(condition, a, b) for a, b in zip(chosen, otherwise, strict=True)]
    pairs = zip(*map(parts_of, alike(chosen, otherwise)), strict=True)
    return from_parts(Value(a.dtype, builder().select(condition.ir, a.ir, b.ir)) for a, b in pairs)


def minimum(a: Number, b: Number) -> Value:
    """Return the lesser, or `b` if either is NaN."""
    return select(a < b, a, b)


def maximum(a: Number, b: Number) -> Value:
    return select(a > b, a, b)


def all_of(conditions: Iterable[Value]) -> Value:
    return functools.reduce(operator.and_, conditions, constant(bool_, True))


def fma(a: Number, b: Number, c: Number) -> Number:
    """Return `a * b + c`. Real floats round once."""
    if _is_complex(a) and _is_complex(b):
        real = fma(-a.imag, b.imag, fma(a.real, b.real, c.real))
        return Complex(real, fma(a.imag, b.real, fma(a.real, b.imag, c.imag)))
    if _is_complex(a) or _is_complex(b):
        pair, real = (a, b) if _is_complex(a) else (b, a)
        return Complex(fma(pair.real, real, c.real), fma(pair.imag, real, c.imag))
    a, b, c = alike(a, b, c)
    return _float_intrinsic("fma.rn", a, b, c) if a.dtype.kind == "f" else a * b + c


def squared_size(x: Number) -> Value:
    return fma(x.real, x.real, x.imag * x.imag) if isinstance(x, Complex) else x * x


def sqrt(x: Value) -> Value:
    return _float_intrinsic("sqrt.rn", x)


def floor(x: Value) -> Value:
    return _float_intrinsic("floor", x)


def is_finite(x: Number) -> Value:
    return all_of(abs(part) < float("inf") for part in parts_of(x))


def high_product(a: Value, b: Value) -> Value:
    """Return the upper half of the product of two uint32 or two uint64."""
    name = "llvm.nvvm.mulhi." + ("ull" if a.dtype is uint64 else "ui")
    return Value(a.dtype, call_symbol(name, a.ir.type, a.ir, b.ir))


def count_ones(x: Value) -> Value:
    return convert(Value(x.dtype, call_symbol(f"llvm.ctpop.i{x.dtype.bits}", x.ir.type, x.ir)), int32)


def leading_zeros(x: Value) -> Value:
    """Zero has as many as it has bits."""
    found = call_symbol(f"llvm.ctlz.i{x.dtype.bits}", x.ir.type, x.ir, constant(bool_, False).ir)
    return convert(Value(x.dtype, found), int32)


def wide(x: Number) -> Value:
    """Return an integer as int64."""
    return convert(x, int64)
