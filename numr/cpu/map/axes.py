"""The operands of a call, and the axes that they are walked along. Strides are in bytes."""

from __future__ import annotations

from numr.cpu.jit import Pointer, kernel, record, shared
from numr.cpu.simd import pointer_at

#: Inputs and outputs together.
MOST_OPERANDS = 32
OPERAND_WORDS = 5
#: NumPy's 64 axes, each with an extent, the operands' strides and a reduction's positions.
AXES_WORDS = 64 * (MOST_OPERANDS + 2)


@record
class Operands:
    """Inputs, then outputs. Each is its address, item size, ndim, and the addresses of shape and strides."""

    table: Pointer
    count: int
    inputs: int

    def address(self, operand: int) -> int:
        return self.table[OPERAND_WORDS * operand]

    def itemsize(self, operand: int) -> int:
        return self.table[OPERAND_WORDS * operand + 1]

    def ndim(self, operand: int) -> int:
        return self.table[OPERAND_WORDS * operand + 2]

    def extent(self, operand: int, back: int) -> int:
        """Return the extent of the axis `back` places before the last, as broadcasting sees it."""
        axis = self.ndim(operand) - 1 - back
        return 1 if axis < 0 else pointer_at(self.table[OPERAND_WORDS * operand + 3], self.table)[axis]

    def stride(self, operand: int, back: int) -> int:
        if self.extent(operand, back) == 1:
            return 0
        strides = pointer_at(self.table[OPERAND_WORDS * operand + 4], self.table)
        return strides[self.ndim(operand) - 1 - back]


@record
class Axes:
    """A row for each axis, innermost first: its extent, then `width - 1` strides."""

    table: Pointer
    width: int
    count: int

    def row(self, axis: int) -> Pointer:
        return self.table + axis * self.width

    def extent(self, axis: int) -> int:
        return self.table[axis * self.width]

    def stride(self, axis: int, operand: int) -> int:
        return self.table[axis * self.width + 1 + operand]

    def size(self, first: int) -> int:
        """Return the number of elements along the axes from `first` outward."""
        size = 1
        for axis in range(first, self.count):
            size *= self.extent(axis)
        return size


@shared
def simplify(table: Pointer, width: int, count: int, leader: int) -> int:
    """Order the axes by the strides of the operand `leader`, merge those that run on, and return the count.

    Axes of extent 1 pad the table to two rows, which are not counted.
    """
    axes = Axes(table, width, count)
    for axis in range(1, count):
        while axis > 0 and _distance(axes, axis, leader) < _distance(axes, axis - 1, leader):
            exchange(axes, axis, axis - 1)
            axis -= 1
    kept = min(count, 1)
    for axis in range(1, count):
        if _runs_on(axes, kept - 1, axis):
            axes.row(kept - 1)[0] *= axes.extent(axis)
        else:
            exchange(axes, kept, axis)
            kept += 1
    for axis in range(kept, 2):
        for word in range(width):
            axes.row(axis)[word] = 1 if word == 0 else 0
    return kept


@kernel
def exchange(axes: Axes, first: int, second: int) -> None:
    a, b = axes.row(first), axes.row(second)
    for word in range(axes.width):
        a[word], b[word] = b[word], a[word]


@kernel
def longest(axes: Axes, first: int) -> int:
    """Return the longest of the axes from `first` outward."""
    best = first
    for axis in range(first + 1, axes.count):
        if axes.extent(axis) > axes.extent(best):
            best = axis
    return best


@kernel
def advance(addresses: Pointer, axes: Axes, first: int, index: int) -> None:
    """Move each operand's address to the element `index` of the axes from `first` outward."""
    for axis in range(first, axes.count):
        step = index % axes.extent(axis)
        index //= axes.extent(axis)
        for operand in range(axes.width - 1):
            addresses[operand] += step * axes.stride(axis, operand)


@kernel
def _distance(axes: Axes, axis: int, operand: int) -> int:
    """An axis that does not move the operand belongs outside."""
    stride = abs(axes.stride(axis, operand))
    return stride if stride > 0 else 1 << 62


@kernel
def _runs_on(axes: Axes, inner: int, outer: int) -> bool:
    for operand in range(axes.width - 1):
        if axes.stride(outer, operand) != axes.stride(inner, operand) * axes.extent(inner):
            return False
    return True
