"""How a length is cut into passes over memory, and how a block of threads takes one pass."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

from numr.gpu.words import blocks_for, power_of_two_from

WARP = 32
#: A butterfly takes time and registers by its radix, so a greater prime goes to Bluestein's method.
PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31)
WIDEST_RADIX = 16
FEW_THREADS, MOST_THREADS = 128, 512
#: Lines that lie side by side are taken so many bytes abreast: a line of cache, or at least a sector.
WIDE_BYTES, NARROW_BYTES = 128, 32
PROCESSOR_REGISTERS = 1 << 16


class Limits(NamedTuple):
    """What a kind of GPU has room for."""

    #: The most bytes that a thread of a full block keeps in registers, and that a block does.
    held_bytes: int
    tile_bytes: int
    #: Two tiles of this size fit a multiprocessor, so that one computes while the other waits for memory.
    paired_bytes: int
    #: The longest of several passes.
    longest_pass: int


class Tile(NamedTuple):
    """The lines that a block transforms, in a stage for each radix."""

    radices: tuple[int, ...]
    #: How many threads share a line.
    team: int
    lines: int

    @property
    def length(self) -> int:
        return math.prod(self.radices)

    @property
    def threads(self) -> int:
        return blocks_for(self.team * self.lines, WARP) * WARP

    def rounds(self, radix: int) -> int:
        """How many butterflies a thread has in that stage."""
        return blocks_for(self.length // radix, self.team)

    @property
    def held(self) -> int:
        """The most elements that a thread has at once."""
        return max(self.rounds(radix) * radix for radix in self.radices)


def is_smooth(length: int) -> bool:
    return pow(math.prod(PRIMES), length.bit_length(), length) == 0


@lru_cache(maxsize=1024)
def tile_for(length: int, itemsize: int, is_across: bool, limits: Limits) -> Tile | None:
    """Return the tile of a smooth length, if one holds it. `is_across` says that lines lie side by side."""
    lines = NARROW_BYTES // itemsize if is_across else 1
    if length * lines * itemsize > limits.tile_bytes:
        return None
    while (
        is_across and lines * itemsize < WIDE_BYTES and 2 * lines * length * itemsize <= limits.paired_bytes
    ):
        lines *= 2
    radices = _radices(length, itemsize, is_across, lines, limits)
    for share in range(max(radices), 2 * limits.held_bytes // itemsize + 1):
        tile = Tile(radices, max(blocks_for(length // x, round(share / x)) for x in radices), lines)
        # A block of half the threads has twice the registers for each.
        room = limits.held_bytes * min(MOST_THREADS // tile.threads, 2)
        if tile.held * itemsize <= room:
            return _filled(tile, is_across)
    return None


def _radices(length: int, itemsize: int, is_across: bool, lines: int, limits: Limits) -> tuple[int, ...]:
    """Return the fewest stages, largest first."""
    # A thread that had a whole line to itself would use a small part of each access to memory.
    widest = WIDEST_RADIX if is_across else min(WIDEST_RADIX, length - 1)
    if length * lines * itemsize >= limits.paired_bytes and length.bit_count() == 1:
        widest = limits.held_bytes // itemsize
    return _fewest_factors(length, widest) or (1,)


def _filled(tile: Tile, is_across: bool) -> Tile:
    """Add lines until the block has enough threads."""
    wanted = FEW_THREADS // tile.team
    return tile._replace(lines=max(tile.lines, power_of_two_from(wanted + 1) // 2 if is_across else wanted))


@lru_cache(maxsize=4096)
def _fewest_factors(length: int, most: int) -> tuple[int, ...]:
    """Return factors that are primes or at most `most`, as even as can be, in descending order."""
    divisors = (x for x in range(2, min(max(most, PRIMES[-1]), length) + 1) if length % x == 0)
    choices = [(x, *_fewest_factors(length // x, most)) for x in divisors if x <= most or x in PRIMES]
    ordered = (tuple(sorted(each, reverse=True)) for each in choices)
    return min(ordered, key=lambda each: (len(each), each), default=())


def resident_blocks(tile: Tile, itemsize: int, is_busy: bool) -> int:
    """A thread needs registers for its elements and their twiddle factors. More blocks hide more waiting.

    A pass that `is_busy` with more than one plain transform needs a few more.
    """
    words = tile.held * itemsize // 4
    registers = max(2 * words + 16, 64) if words < 48 else 128 if words <= 64 else 256
    blocks = PROCESSOR_REGISTERS // (registers * tile.threads)
    return max(blocks - (is_busy and blocks > 2), 1)


def passes_for(length: int, itemsize: int, is_across: bool, limits: Limits) -> tuple[int, ...]:
    """Return the lengths of the passes that transform a smooth length."""
    if tile_for(length, itemsize, is_across, limits):
        return (length,)
    longest = limits.longest_pass
    while True:
        passes = _fewest_factors(length, longest)
        if all(tile_for(each, itemsize, True, limits) for each in passes):
            return passes
        longest = passes[0] - 1


def convolution_passes(length: int, itemsize: int, is_across: bool, limits: Limits) -> tuple[int, ...]:
    """Return the passes of the padded length in Bluestein's method. The last is a power of two."""
    least = 2 * length - 1
    if tile_for(padded := power_of_two_from(least), itemsize, is_across, limits):
        return (padded,)
    padded = min(odd * power_of_two_from(blocks_for(least, odd)) for odd in (1, 3, 5))
    passes = _fewest_factors(padded, limits.longest_pass // 2)
    return tuple(sorted(passes, key=lambda each: each.bit_count() == 1))
