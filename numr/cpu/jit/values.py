"""Symbolic values: an operator on one writes an instruction, and never widens as Numba's would.

Mixed operands meet in one type. A Python number takes the other operand's type, a scalar takes a
vector's and fills its lanes, and a real becomes complex.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import types

from numr.cpu.jit.emitter import I32, builder, call_intrinsic, gather_scalars, llvm_type, pick
from numr.cpu.jit.types import (
    ADDRESS,
    NumbaType,
    PointerType,
    VectorType,
    element_type,
    is_bool,
    is_complex,
    is_float,
    is_signed,
    real_type,
    with_element,
)

_PYTHON_TYPES = {bool: types.boolean, int: types.int64, float: types.float64, complex: types.complex128}
_Operator: TypeAlias = Callable[["Value", Any], Any]


def _instruction(floating: str, signed: str, unsigned: str | None = None) -> tuple[_Operator, _Operator]:
    """Return an operator that is one instruction, and its reflection."""

    def forward(left: Any, right: Any) -> Any:
        if isinstance(getattr(left, "type", None), PointerType):
            return left.offset({"add": right, "sub": -right}[signed])
        a, b = unify(left, right)
        if is_complex(a.type):
            return _complex_arithmetic(floating, a, b)
        name = floating if is_float(a.type) else signed if is_signed(a.type) else unsigned or signed
        if not name:
            raise TypeError(f"there is no {floating or signed} instruction for {a.type}")
        return Value(a.type, getattr(builder(), name)(a.ir, b.ir))

    return forward, lambda right, left: forward(left, right)


def _comparison(symbol: str) -> _Operator:
    def compare(left: Any, right: Any) -> Any:
        a, b = unify(left, right)
        if is_complex(a.type):
            equal = (a.real == b.real) & (a.imag == b.imag)
            return {"==": equal, "!=": ~equal}[symbol]
        if is_float(a.type):
            name = "fcmp_unordered" if symbol == "!=" else "fcmp_ordered"
        else:
            name = "icmp_signed" if is_signed(a.type) else "icmp_unsigned"
        return Value(with_element(a.type, types.boolean), getattr(builder(), name)(symbol, a.ir, b.ir))

    return compare


class Value:
    """A scalar, vector or pointer of the function being written. `//` and `%` truncate, as in C."""

    def __init__(self, kind: NumbaType, llvm: Any) -> None:
        self.type, self.ir = kind, llvm

    __add__, __radd__ = _instruction("fadd", "add")
    __sub__, __rsub__ = _instruction("fsub", "sub")
    __mul__, __rmul__ = _instruction("fmul", "mul")
    __truediv__, __rtruediv__ = _instruction("fdiv", "")
    __floordiv__, __rfloordiv__ = _instruction("", "sdiv", "udiv")
    __mod__, __rmod__ = _instruction("", "srem", "urem")
    __and__, __rand__ = _instruction("", "and_")
    __or__, __ror__ = _instruction("", "or_")
    __xor__, __rxor__ = _instruction("", "xor")
    __lshift__, __rlshift__ = _instruction("", "shl")
    __rshift__, __rrshift__ = _instruction("", "ashr", "lshr")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__: Any = _comparison("==")
    __ne__: Any = _comparison("!=")

    def __neg__(self) -> Any:
        if is_complex(self.type):
            return from_pairs(self.type, builder().fneg(as_pairs(self)))
        return Value(self.type, (builder().fneg if is_float(self.type) else builder().neg)(self.ir))

    def __invert__(self) -> Any:
        return self ^ (True if is_bool(self.type) else -1)

    def __abs__(self) -> Any:
        if is_float(self.type):
            return Value(self.type, call_intrinsic("fabs", self.ir))
        if is_complex(self.type):
            raise TypeError("use modulus() for a complex value")
        return select(self < 0, -self, self)

    def __bool__(self) -> bool:
        raise TypeError("a symbolic value has no truth while staging: use `select` or `with when(...)`")

    def __getitem__(self, index: Any) -> Any:
        """Return a pointer's element or a vector's lane."""
        element = self.type.element
        if isinstance(self.type, PointerType):
            if is_bool(element):
                return Value(PointerType(types.uint8), self.ir)[index] != 0
            return Value(element, builder().load(self.offset(index).pointing_to(llvm_type(element))))
        if is_complex(element):
            return make_complex(self.real[index], self.imag[index])
        return Value(element, builder().extract_element(self.ir, convert(index, types.int64).ir))

    def __setitem__(self, index: Any, value: Any) -> None:
        stored = convert(value, self.type.element)
        if is_bool(stored.type):
            stored = convert(stored, types.uint8)
        builder().store(stored.ir, self.offset(index).pointing_to(stored.ir.type))

    def offset(self, count: Any) -> Value:
        element = types.uint8 if is_bool(self.type) else self.type.element
        moved = builder().gep(self.pointing_to(llvm_type(element)), [convert(count, types.int64).ir])
        return Value(self.type, builder().bitcast(moved, ADDRESS))

    def pointing_to(self, llvm: Any) -> Any:
        return builder().bitcast(self.ir, llvm.as_pointer())

    @property
    def real(self) -> Any:
        return self._part(0) if is_complex(self.type) else self

    @property
    def imag(self) -> Any:
        return self._part(1) if is_complex(self.type) else convert(0, self.type)

    def _part(self, part: int) -> Value:
        kind = with_element(self.type, real_type(element_type(self.type)))
        if isinstance(self.type, VectorType):
            return Value(kind, pick(self.ir, self.ir, range(part, 2 * self.type.lanes, 2)))
        return Value(kind, builder().extract_value(self.ir, part))


def as_value(value: Any) -> Value:
    return value if isinstance(value, Value) else convert(value, _PYTHON_TYPES[type(value)])


def convert(value: Any, kind: NumbaType) -> Any:
    """Return `value` in the type `kind`, as C converts. A scalar fills the lanes of a vector type."""
    if isinstance(value, Value) and value.type == kind:
        return value
    if isinstance(kind, VectorType) and not isinstance(getattr(value, "type", None), VectorType):
        scalar = convert(value, kind.element)
        first = as_pairs(scalar) if is_complex(kind) else gather_scalars([scalar.ir])
        return Value(kind, pick(first, first, [*range(first.type.count)] * kind.lanes))
    if is_complex(kind):
        part = with_element(kind, real_type(element_type(kind)))
        return make_complex(convert(value.real, part), convert(value.imag, part))
    if not isinstance(value, Value):
        if not is_float(kind) and value != int(value):
            raise TypeError(f"{value} is not a whole number, so it cannot be a constant of {kind}")
        return Value(kind, ir.Constant(llvm_type(kind), float(value) if is_float(kind) else int(value)))
    if is_complex(value.type):
        raise TypeError(f"converting {value.type} to {kind} would drop the imaginary part")
    return value != 0 if is_bool(kind) else Value(kind, _convert_real(value, kind))


def _convert_real(value: Value, kind: NumbaType) -> Any:
    source_bits, bits = (getattr(element_type(x), "bitwidth", 1) for x in (value.type, kind))
    if is_float(value.type) and is_float(kind):
        name = "fpext" if bits > source_bits else "fptrunc"
    elif is_float(value.type):
        name = "fptosi" if is_signed(kind) else "fptoui"
    elif is_float(kind):
        name = "sitofp" if is_signed(value.type) else "uitofp"
    else:
        name = "trunc" if bits < source_bits else "sext" if is_signed(value.type) else "zext"
    return getattr(builder(), name)(value.ir, llvm_type(kind))


def unify(*operands: Any) -> list[Any]:
    """Return the operands in one type."""

    def strength(operand: Any) -> tuple[bool, bool, int, int]:
        if not isinstance(operand, Value):
            return False, False, 0, 0
        element = element_type(operand.type)
        category = 3 if is_complex(element) else 2 if is_float(element) else 0 if is_bool(element) else 1
        return isinstance(operand.type, VectorType), True, category, getattr(element, "bitwidth", 1)

    kind = as_value(max(operands, key=strength)).type
    if any(isinstance(x, Value) and isinstance(x.type, VectorType) and x.type != kind for x in operands):
        raise TypeError(f"vectors of different types do not mix: {[str(as_value(x).type) for x in operands]}")
    return [convert(operand, kind) for operand in operands]


def select(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Return `chosen` where `condition` holds and `otherwise` elsewhere, lane by lane."""
    a, b = unify(chosen, otherwise)
    condition = as_value(condition)
    if isinstance(condition.type, VectorType):
        a, b = (convert(x, with_element(condition.type, element_type(a.type))) for x in (a, b))
    return Value(a.type, builder().select(mask_for(condition, a.type), a.ir, b.ir))


def mask_for(mask: Value, kind: NumbaType) -> Any:
    """Return the LLVM mask for values of `kind`, in which a complex lane is two."""
    if isinstance(mask.type, VectorType) and is_complex(kind):
        return pick(mask.ir, mask.ir, [lane // 2 for lane in range(2 * mask.type.lanes)])
    return mask.ir


def make_complex(real: Value, imag: Value) -> Value:
    kind = with_element(real.type, getattr(types, f"complex{2 * element_type(real.type).bitwidth}"))
    if isinstance(kind, VectorType):
        woven = [part * kind.lanes + lane for lane in range(kind.lanes) for part in (0, 1)]
        return Value(kind, pick(real.ir, imag.ir, woven))
    empty = ir.Constant(llvm_type(kind), None)
    return Value(kind, builder().insert_value(builder().insert_value(empty, real.ir, 0), imag.ir, 1))


def as_pairs(value: Value) -> Any:
    """Return a complex scalar or vector as an LLVM vector of interleaved parts."""
    return value.ir if isinstance(value.type, VectorType) else gather_scalars([value.real.ir, value.imag.ir])


def from_pairs(kind: NumbaType, pairs: Any) -> Value:
    if isinstance(kind, VectorType):
        return Value(kind, pairs)
    real, imag = (Value(real_type(kind), builder().extract_element(pairs, I32(part))) for part in (0, 1))
    return make_complex(real, imag)


def product_terms(a: Value, b: Value) -> list[tuple[Any, Any]]:
    """Return LLVM factors whose products add up to the complex `a * b`: re(a) b and im(a) (i b)."""
    left, right = as_pairs(a), as_pairs(b)
    count = left.type.count
    turned = pick(right, builder().fneg(right), [i - 1 if i % 2 else count + i + 1 for i in range(count)])
    real, imag = (pick(left, left, [i - i % 2 + part for i in range(count)]) for part in (0, 1))
    return [(real, right), (imag, turned)]


def _complex_arithmetic(name: str, a: Value, b: Value) -> Value:
    if name in ("fadd", "fsub"):
        return from_pairs(a.type, getattr(builder(), name)(as_pairs(a), as_pairs(b)))
    if name != "fmul":
        raise TypeError("complex values only add, subtract and multiply: use quotient() to divide")
    first, second = product_terms(a, b)
    return from_pairs(a.type, call_intrinsic("fmuladd", *second, builder().fmul(*first)))
