"""The arithmetic of sparse products, for every dtype. For staged code.

A running sum is a machine number: a float, a complex, a bool, or an integer too wide to overflow.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from numba import types

from numr.contract import DType
from numr.cpu.jit import Const, Pointer, Variable, loop, staged, when
from numr.cpu.jit.types import (
    NumbaType,
    VectorType,
    element_type,
    is_bool,
    is_complex,
    is_float,
    is_signed,
    numba_type,
    real_type,
)
from numr.cpu.jit.values import Value, as_pairs, convert, from_pairs
from numr.cpu.simd import any_lane, cast, make_complex, multiply_add, select, size_of
from numr.cpu.sparse.products.entries import Guard
from numr.scalar.folds import CLAMPED

Sums: TypeAlias = list[Any]

#: The terms that a long sum takes at each level of its blocks, from the outermost.
_BLOCKS = 1 << 17, 1 << 12, 1 << 7
LONGEST_LEAF = _BLOCKS[-1]
#: By their bits. The processor adds them limb by limb, with carries.
_WIDE = {bits: types.Integer(f"int{bits}", bits, signed=True) for bits in (128, 256)}
_DOUBLED = {types.float32: types.float64, types.complex64: types.complex128}


def is_inexact(kind: NumbaType) -> bool:
    return is_float(kind) or is_complex(kind)


def sum_type(dtype: DType, fits_int64: bool, is_blocked: bool) -> NumbaType:
    """Return the type that sums products in this dtype. Single precision doubles if it cannot be blocked."""
    element = numba_type(dtype)
    if dtype.kind in "iu":
        return types.int64 if fits_int64 else _WIDE[256 if dtype.bits == 64 else 128]
    return element if is_blocked else _DOUBLED.get(element, element)


@staged
def have_one_type(a: Pointer, b: Pointer) -> Const:
    return a.type == b.type


def add(a: Any, b: Any) -> Any:
    return a | b if is_bool(a.type) else a + b


def add_product(total: Any, entry: Any, x: Any, fuses: bool = True) -> Any:
    """Return `total + entry * x` in the type of the total. A real entry scales both parts of a complex x.

    An addition is ready sooner than a fused multiply-add, which matters if it waits for the one before.
    """
    if is_bool(total.type):
        return total | (entry & x)
    if element_type(total.type) == types.int64:
        return total + cast(entry, total) * cast(x, total)
    if not is_inexact(total.type):
        room = _WIDE[128] if size_of(x) == 8 else types.int64
        product = convert(entry, room) * convert(x, room)
        if not is_signed(x.type):
            product = convert(product, types.Integer(f"uint{room.bitwidth}", room.bitwidth, signed=False))
        return total + convert(product, total.type)
    x = cast(x, total)
    if is_complex(total.type) and not is_complex(entry.type):
        return from_pairs(total.type, multiply_add(_parts_of_real(entry, x), _parts(x), _parts(total)).ir)
    return multiply_add(cast(entry, total), x, total) if fuses else total + cast(entry, total) * x


def _parts(value: Any) -> Any:
    """Return a complex scalar or vector as a vector of twice as many reals."""
    pairs = as_pairs(value)
    return Value(VectorType(real_type(element_type(value.type)), pairs.type.count), pairs)


def _parts_of_real(entry: Any, like: Any) -> Any:
    real = cast(entry, like.real)
    return _parts(make_complex(real, real)) if isinstance(real.type, VectorType) else real


def finished(total: Any, out: Pointer, guard: Guard) -> Any:
    """Return a sum, or a vector of them, rounded or clamped for the output. A clamp is noted."""
    element = element_type(out.type)
    if is_inexact(element) or is_bool(element) or element == element_type(total.type):
        return cast(total, out)
    low, high = element.minval, min(element.maxval, element_type(total.type).maxval)
    is_beyond, result = (total < low) | (total > high), Variable(total)
    with when(any_lane(is_beyond) if isinstance(total.type, VectorType) else is_beyond, likely=False):
        result.value = select(total < low, low, least(total, high))
        guard.note(CLAMPED)
    return cast(result.value, out)


def least(a: Any, b: Any) -> Any:
    return select(a < b, a, b)


def blocked(
    zeros: Sums, start: Any, stop: Any, leaf: Callable[[Any, Any], Sums], sizes: Sequence[int] = _BLOCKS
) -> Sums:
    """Return the sums over a range from `leaf(start, stop)`, in nested blocks, so that errors stay small."""
    if not sizes:
        return leaf(start, stop)
    totals = [Variable(zero) for zero in zeros]
    with loop(start, stop, sizes[0]) as first:
        parts = blocked(zeros, first, least(first + sizes[0], stop), leaf, sizes[1:])
        for total, part in zip(totals, parts, strict=True):
            total.value = add(total.value, part)
    return [total.value for total in totals]


def sum_of_any_length(zeros: Sums, start: Any, stop: Any, leaf: Callable[[Any, Any], Sums]) -> Sums:
    """As `blocked`, and quick for a short range."""
    middle = least(start + LONGEST_LEAF, stop)
    totals = [Variable(part) for part in leaf(start, middle)]
    with when(middle < stop, likely=False):
        for total, part in zip(totals, blocked(zeros, middle, stop, leaf), strict=True):
            total.value = add(total.value, part)
    return [total.value for total in totals]
