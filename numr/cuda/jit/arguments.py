"""How a kernel reads what the host passes. Each method names the host's function that spells its words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from numr.contract import DType, int32, int64, integer_dtype, uint64
from numr.cuda.jit.control import Variable, when, while_
from numr.cuda.jit.memory import Matrix, Pointer, global_pointer
from numr.cuda.jit.threads import atomic, compare_and_swap
from numr.cuda.jit.values import Number, Value, bitcast, convert, from_parts, high_product, select, wide
from numr.scalar.expression import machine_parts


class Divisor(NamedTuple):
    """An int64 that divides by a multiplication, since a GPU takes about a hundred instructions otherwise."""

    value: Value
    multiplier: Value
    shift: Value

    def divmod(self, dividend: Value) -> tuple[Value, Value]:
        """The dividend must not be negative."""
        doubled = bitcast(wide(dividend), uint64) << 1
        quotient = bitcast(high_product(doubled, self.multiplier) >> self.shift, int64)
        return quotient, dividend - quotient * self.value


class Walk(NamedTuple):
    """Several operands' strides over one shape."""

    #: The lengths of all axes but the first.
    lengths: Sequence[Divisor]
    strides: Sequence[Sequence[Value]]

    def coordinates(self, position: Value) -> list[Value]:
        found: list[Value] = []
        for length in reversed(self.lengths):
            position, coordinate = length.divmod(position)
            found.insert(0, coordinate)
        return [wide(position), *found]

    def offsets(self, position: Value) -> list[Value]:
        """Return each operand's bytes to the element at a row-major position."""
        first, *rest = self.coordinates(position)
        return [
            sum((at * stride for at, stride in zip(rest, strides[1:], strict=True)), first * strides[0])
            for strides in self.strides
        ]

    def pointers(self, starts: Sequence[Pointer], position: Value) -> list[Pointer]:
        return [start.shifted(offset) for start, offset in zip(starts, self.offsets(position), strict=True)]


class Stack(NamedTuple):
    """Evenly spaced matrices."""

    first: Matrix
    stride: Value

    def matrix(self, number: Number) -> Matrix:
        first = self.first
        return Matrix(first.start.shifted(number * self.stride), first.row_stride, first.column_stride)


class Status(NamedTuple):
    """Where a kernel reports: a code that starts as 0, and a detail."""

    words: Pointer

    @property
    def code(self) -> Value:
        """What earlier kernels have reported."""
        return self.words[0]

    def flag(self, condition: Value, bits: Number) -> None:
        """Set these bits of the code, where the condition holds."""
        with when(condition), when(self.code & bits != bits):
            atomic("or", self.words, bits)

    def report_least(self, code: Value) -> None:
        """Keep the least of the positive codes that are reported."""
        seen = Variable(compare_and_swap(self.words, 0, code))
        with while_(lambda: seen.value > code):
            found = compare_and_swap(self.words, seen.value, code)
            seen.value = select(found == seen.value, wide(code), found)

    def report_any(self, code: Number, detail: Value) -> None:
        """Keep one of the codes that are reported, with its detail."""
        with when(self.code == 0), when(compare_and_swap(self.words, 0, code) == 0):
            self.words[1] = wide(detail)


class Arguments:
    """The words of a launch, read in the order in which the host passed them."""

    def __init__(self, words: Sequence[Value], kinds: str) -> None:
        self._unread = list(zip(words, kinds, strict=True))[::-1]

    def _next(self, kind: str) -> Value:
        if not self._unread or self._unread[-1][1] != kind:
            wanted = "a view" if kind == "p" else "an integer"
            raise TypeError(f"the kernel reads {wanted} where the host has {len(self._unread)} words left")
        return self._unread.pop()[0]

    def close(self) -> None:
        if self._unread:
            raise TypeError(f"the kernel leaves {len(self._unread)} of the host's words unread")

    def pointer(self, dtype: DType) -> Pointer:
        """A `View`."""
        return global_pointer(dtype, self._next("p"))

    def pointers(self, dtypes: Sequence[DType]) -> list[Pointer]:
        return [self.pointer(dtype) for dtype in dtypes]

    def integer(self, dtype: DType = int64) -> Value:
        """An int or a bool."""
        return convert(self._next("i"), dtype)

    def integers(self, count: int, dtype: DType = int64) -> list[Value]:
        return [self.integer(dtype) for _ in range(count)]

    def number(self, dtype: DType) -> Number:
        """`number_words`."""
        parts = machine_parts(dtype)
        return from_parts([bitcast(self.integer(integer_dtype(x.bits, signed=True)), x) for x in parts])

    def divisor(self) -> Divisor:
        """`divisor_words`."""
        return Divisor(self.integer(), self.integer(uint64), self.integer(int32))

    def walk(self, ndim: int, operands: int) -> Walk:
        """`Axes.words`."""
        return Walk([self.divisor() for _ in range(ndim - 1)], [self.integers(ndim) for _ in range(operands)])

    def stack(self, dtype: DType) -> Stack:
        """`stack_words`."""
        start, (stride, row_stride, column_stride) = self.pointer(dtype), self.integers(3)
        return Stack(Matrix(start, row_stride, column_stride), stride)

    def status(self) -> Status:
        """A `Pending`'s `slot`."""
        return Status(self.pointer(int64))
