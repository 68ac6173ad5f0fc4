"""How a tile's threads pass their elements to one another through shared memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from numr.contract import DType, real_dtype
from numr.cuda.jit import Complex, Number, Pointer, barrier, parts_of, shared
from numr.gpu.fft.tiles import Tile

#: A larger tile passes its real parts and then its imaginary, in half the memory.
_MOST_WHOLE_BYTES = 72 << 10


def exchanged_dtype(tile: Tile, dtype: DType) -> DType:
    return dtype if tile.length * tile.lines * dtype.itemsize <= _MOST_WHOLE_BYTES else real_dtype(dtype)


class Run(NamedTuple):
    """Evenly spaced places."""

    first: Number
    step: int
    length: int


class Exchange:
    """The shared memory of a tile."""

    def __init__(self, tile: Tile, dtype: DType, pitch: int) -> None:
        self._memory = shared(exchanged_dtype(tile, dtype), tile.lines * pitch)
        self._is_used = False

    def trade(self, values: Sequence[Complex], writes: Sequence[Run], reads: Sequence[Run]) -> list[Complex]:
        """Write this thread's values, and return those that the block has left at other places."""
        places = self._places(writes), self._places(reads)
        if self._memory.dtype.kind == "c":
            return self._traded(values, *places)
        reals, imags = (self._traded(parts, *places) for parts in zip(*map(parts_of, values), strict=True))
        return list(map(Complex, reals, imags))

    def _places(self, runs: Sequence[Run]) -> list[Pointer]:
        starts = [self._memory + run.first for run in runs]
        return [x + at * run.step for x, run in zip(starts, runs, strict=True) for at in range(run.length)]

    def _traded(self, values: Sequence[Number], writes: list[Pointer], reads: list[Pointer]) -> list[Number]:
        if self._is_used:
            barrier()
        self._is_used = True
        for place, value in zip(writes, values, strict=True):
            place[0] = value
        barrier()
        return [place[0] for place in reads]
