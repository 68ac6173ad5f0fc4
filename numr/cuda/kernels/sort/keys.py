"""Elements as unsigned keys in the contract's order. Elements that tie have one key."""

from __future__ import annotations

from typing import NamedTuple

from numr.contract import DType, uint32, uint64
from numr.cuda.jit import Arguments, Value, constant, convert, global_index, leave_if, select


class Order(NamedTuple):
    """The host's `numr.gpu.sorting.Order`, for elements that are read as the unsigned dtype `raw`."""

    raw: DType
    is_float: bool
    flip: Value
    bound: Value

    @classmethod
    def read(cls, given: Arguments, raw: DType, is_float: bool) -> Order:
        return cls(raw, is_float, *given.integers(2, uint64 if raw is uint64 else uint32))

    def key(self, element: Value) -> Value:
        """Return a uint32, or a uint64 for so wide an element."""
        bits = convert(element, self.flip.dtype)
        if not self.is_float:
            return (bits ^ self.flip) & self.bound
        sign = 1 << self.raw.bits - 1
        number = select(bits >= sign, sign - (bits - sign), bits + sign)
        return select(self.is_nan(bits), constant(bits.dtype, 2 * sign - 1), number) ^ self.flip

    def is_nan(self, bits: Value) -> Value:
        return bits & (1 << self.raw.bits - 1) - 1 > self.bound


def complex_keys(given: Arguments, raw: DType) -> None:
    """Write the key of each contiguous complex number, as one uint64 or as the first and second of two."""
    source, targets = given.pointer(raw), given.pointers([uint64] * (raw.bits // 32))
    order, count, at = Order.read(given, raw, True), given.integer(), global_index()
    leave_if(at >= count)
    real, imag = source[2 * at], source[2 * at + 1]
    lost_real, lost_imag = order.is_nan(real), order.is_nan(imag)
    # Each way to hold a NaN has one first key, beyond that of any number.
    beyond = (1 << raw.bits) - 4 + 2 * convert(lost_real, raw) + convert(lost_imag, raw)
    first = select(lost_real | lost_imag, beyond ^ order.flip, order.key(real))
    second = order.key(select(lost_imag, real, imag))
    if raw is uint64:
        targets[0][at], targets[1][at] = first, second
    else:
        targets[0][at] = convert(first, uint64) << 32 | second
