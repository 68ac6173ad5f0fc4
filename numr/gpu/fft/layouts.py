"""Where a tile's threads leave their elements in shared memory for one another."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from typing import Any, NamedTuple, TypeAlias

from numr.gpu.fft.tiles import Tile

#: An int, or a kernel's value.
Index: TypeAlias = Any
#: The bytes that shared memory's banks serve at once.
_BANK_BYTES = 128
#: Conflicts are counted among so many threads, since the pattern soon repeats.
_SAMPLE = 64


def seat_of(thread: Index, tile: Tile, is_across: bool) -> tuple[Index, Index]:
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

    def written(self, line: Index, butterfly: Index) -> Index:
        """Return the place of a butterfly's first output. The others follow at steps of `done`."""
        return self.place(line, butterfly // self.done * (self.done * self.radix) + butterfly % self.done)

    def place(self, line: Index, index: Index) -> Index:
        place = line * self.pitch + index
        return place + index // self.period * self.padding if self.padding else place


def best_layout(tile: Tile, itemsize: int, stage: int, crossings: tuple[bool, bool]) -> Layout:
    """Return the smallest layout of the fewest bank conflicts. `crossings` seat the writers and readers."""
    done, radix = math.prod(tile.radices[:stage]), tile.radices[stage]
    banks, run = _BANK_BYTES // itemsize, done * radix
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
