"""The types in which a sparse product is summed, and the shape of its tiles."""

from __future__ import annotations

from typing import NamedTuple

from numr.contract import DType, ExactInteger, int64, is_integer, matmul_accumulator, real_dtype, uint64
from numr.scalar import wide
from numr.scalar.language import Value, Values, convert


class Terms(NamedTuple):
    """An entry of the dtype `data` times an element of the dtype `dense`."""

    data: DType
    dense: DType
    result: DType
    #: A sum: one number, or the limbs of an exact one.
    state: tuple[DType, ...]

    @classmethod
    def of(cls, data: DType, dense: DType, result: DType, count: int) -> Terms:
        exact = matmul_accumulator(data, dense, count) if is_integer(dense) else None
        return cls(
            data, dense, result, (uint64,) * exact.limbs if isinstance(exact, ExactInteger) else (dense,)
        )


def factor_dtype(data: DType, dense: DType) -> DType:
    """Return what an entry is multiplied as. A real one stays real."""
    if is_integer(dense):
        return data
    return real_dtype(dense) if dense.kind == "c" and data.kind != "c" else dense


def exact_product(entry: Value, element: Value, limbs: int) -> Values:
    if limbs > 1 and max(entry.dtype.bits, element.dtype.bits) == 64:
        return wide.full_product(entry, element)[:limbs]
    room = int64 if element.dtype.kind == "i" else uint64
    return wide.extend(convert(entry, room) * convert(element, room), limbs)


def add_limbs(*both: Value) -> Values:
    """Add two exact sums, which are given end to end."""
    return wide.add(both[: len(both) // 2], both[len(both) // 2 :])


class Tiling(NamedTuple):
    """Tiles cut evenly a path that has a step for each entry, and one for each row's end."""

    #: The most steps that a tile may have.
    room: int
    #: A cut within so many entries of a row's start moves back to it, so that short rows stay whole.
    slack: int

    @property
    def steps(self) -> int:
        return self.room - self.slack
