"""How a tile's threads pass their elements to one another through shared memory."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from numr.contract import DType, real_dtype
from numr.cuda.jit import Complex, Number, Pointer, barrier, parts_of, shared
from numr.gpu.fft.tiles import Tile

#: The bytes that shared memory's banks serve at once.
_BANK_BYTES = 128
#: A larger tile passes its real parts and then its imaginary, in half the memory.
_MOST_WHOLE_BYTES = 72 << 10
#: Conflicts are counted among so many threads, since the pattern soon repeats.
_SAMPLE = 64


def seat_of(thread: Number, tile: Tile, is_across: bool) -> tuple[Number, Number]:
    """Return a thread's line, and its number in that line's team."""
    if is_across:
        return thread % tile.lines, thread // tile.lines
    return thread // tile.team, thread % tile.team


class Layout(NamedTuple):
    """Where the outputs of a stage lie. Padding follows each `period` of places, and each line."""

    done: int
    radix: int
    period: int
    padding: int
    pitch: int

    def written(self, line: Number, butterfly: Number) -> Number:
        """Return the place of a butterfly's first output. The others follow at steps of `done`."""
        return self.place(line, butterfly // self.done * (self.done * self.radix) + butterfly % self.done)

    def place(self, line: Number, index: Number) -> Number:
        place = line * self.pitch + index
        return place + index // self.period * self.padding if self.padding else place


def exchanged_dtype(tile: Tile, dtype: DType) -> DType:
    return dtype if tile.length * tile.lines * dtype.itemsize <= _MOST_WHOLE_BYTES else real_dtype(dtype)


def best_layout(tile: Tile, dtype: DType, stage: int, crossings: tuple[bool, bool]) -> Layout:
    """Return the smallest layout of the fewest bank conflicts. `crossings` seat the writers and readers."""
    done, radix = math.prod(tile.radices[:stage]), tile.radices[stage]
    banks, run = _BANK_BYTES // exchanged_dtype(tile, dtype).itemsize, done * radix
    threads = range(min(tile.team * tile.lines, _SAMPLE))
    writers, readers = ([seat_of(thread, tile, each) for thread in threads] for each in crossings)

    def turns(places: list[int]) -> int:
        together = (places[at : at + banks] for at in range(0, len(places), banks))
        return sum(max(Counter(place % banks for place in each).values()) for each in together)

    def cost(layout: Layout) -> tuple[int, int]:
        writes, reads = [layout.written(*x) for x in writers], [layout.place(*x) for x in readers]
        return turns(writes) + turns(reads), layout.pitch

    # A period divides the spacing of the next stage's inputs, so that they too are evenly spaced.
    spacing = tile.length // math.prod(tile.radices[stage + 1 : stage + 2])
    periods = {run, math.lcm(run, math.gcd(banks, spacing))}
    paddings, extras = {0, 1, (done - run) % banks}, range(banks if tile.lines > 1 else 1)
    layouts = (
        Layout(done, radix, period, padding, tile.length + tile.length // period * padding + extra)
        for period, padding, extra in itertools.product(sorted(periods), sorted(paddings), extras)
        if 4 * padding <= period
    )
    return min(layouts, key=cost)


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
