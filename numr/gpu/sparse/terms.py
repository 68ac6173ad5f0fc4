"""The types in which a sparse product is summed, and the shape of its tiles."""

from __future__ import annotations

from typing import NamedTuple

from numr.contract import DType, ExactInteger, is_integer, matmul_accumulator, uint64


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


class Tiling(NamedTuple):
    """Tiles cut evenly a path that has a step for each entry, and one for each row's end."""

    #: The most steps that a tile may have.
    room: int
    #: A cut within so many entries of a row's start moves back to it, so that short rows stay whole.
    slack: int

    @property
    def steps(self) -> int:
        return self.room - self.slack
