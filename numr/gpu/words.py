"""Spelling a kernel's arguments as the words of a launch: views, and integers that fit int64."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from numr.contract import DType
from numr.core.shapes import Shape
from numr.gpu.views import Strides, View


def blocks_for(count: int, each: int) -> int:
    """Divide, rounding up."""
    return -(-count // each)


def power_of_two_from(count: int) -> int:
    """Return the least power of two that is at least `count`."""
    return 1 << max(count - 1, 0).bit_length()


def number_words(number: complex, dtype: DType) -> tuple[int, ...]:
    """A float goes as its bits, so that a float32 kernel needs no float64 instruction to read it."""
    part = dtype.itemsize // 2 if dtype.kind == "c" else dtype.itemsize
    with np.errstate(over="ignore"):
        return tuple(np.array([number], dtype.storage).view(f"i{part}").tolist())


def divisor_words(divisor: int, bits: int = 64) -> tuple[int, int, int]:
    """`n // divisor` is `2 n * multiplier >> bits + shift`, if `2 n` has so many bits. 0 is taken as 1."""
    divisor = max(divisor, 1)
    shift = (divisor - 1).bit_length()
    return divisor, (1 << bits - 1 + shift) // divisor + 1 - (1 << bits), shift


def stack_words(stack: View) -> tuple[View | int, ...]:
    """A view with three axes."""
    return stack, *stack.strides


class Axes(NamedTuple):
    """A shape, and the strides of several operands over it."""

    shape: Shape
    strides: tuple[Strides, ...]

    @classmethod
    def of(cls, shape: Shape, views: Sequence[View]) -> Axes:
        """The views broadcast to the shape."""
        return cls(shape, tuple(view.strides_as(shape) for view in views))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def taken(self, axes: Sequence[int]) -> Axes:
        return Axes(
            tuple(self.shape[x] for x in axes), tuple(tuple(each[x] for x in axes) for each in self.strides)
        )

    def in_memory_order(self, operand: int) -> Axes:
        """Put last the axis along which that operand's elements are closest."""
        return self.taken(sorted(range(self.ndim), key=lambda axis: -abs(self.strides[operand][axis])))

    def merged(self) -> Axes:
        """Return the same row-major walk over as few axes as can be, and at least one."""
        shape: list[int] = []
        kept: list[int] = []
        for axis, length in enumerate(self.shape):
            if length == 1:
                continue
            if kept and all(each[kept[-1]] == each[axis] * length for each in self.strides):
                shape[-1], kept[-1] = shape[-1] * length, axis
            else:
                shape.append(length)
                kept.append(axis)
        return Axes(tuple(shape), self.taken(kept).strides).padded(1)

    def padded(self, ndim: int) -> Axes:
        """Add leading axes up to `ndim`, so that fewer kernels serve all shapes."""
        extra = max(ndim - self.ndim, 0)
        return Axes((1,) * extra + self.shape, tuple((0,) * extra + each for each in self.strides))

    def words(self) -> tuple[int, ...]:
        lengths = (word for length in self.shape[1:] for word in divisor_words(length))
        return *lengths, *(stride for each in self.strides for stride in each)
