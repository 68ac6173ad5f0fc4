"""The stages of a tile: their seats, their butterflies' constants, and their layouts in memory."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import NamedTuple

from numr.contract import DType, complex64, float32
from numr.gpu.fft.layouts import Layout, best_layout
from numr.gpu.fft.passes import Pass
from numr.gpu.fft.roots import root
from numr.gpu.fft.tiles import Tile
from numr.metal.spelling import Table

#: A larger tile passes its real parts and then its imaginary. That leaves room for the padding.
_MOST_WHOLE_BYTES = 16 << 10


class Stage(NamedTuple):
    """The butterflies of one radix."""

    radix: int
    #: Between a butterfly's inputs.
    spacing: int
    rounds: int
    #: The product of the earlier radices.
    done: int
    team: int
    lines: int
    is_across: bool
    #: The real and imaginary parts of the roots of unity whose order is the radix.
    roots: Table
    #: Where the outputs are left, if they are exchanged.
    layout: Layout | None


def transform_tiles(kind: Pass) -> tuple[Hashable, ...]:
    """All stages are seated as the source is read, but for the very last, which is seated for the target."""
    tile, source, target = kind.tile, kind.source, kind.target
    word = complex64 if tile.length * tile.lines * complex64.itemsize <= _MOST_WHOLE_BYTES else float32
    reading = [source.is_across] * len(tile.radices)
    writing = [*reading[1:], target.is_across] if len(reading) > 1 else reading
    earlier = _stages(tile, word, reading, mirrors=False) if kind.convolves else ()
    stages = _stages(tile, word, writing, mirrors=target.form == "folded")
    slots = tile.lines * max((x.layout.pitch for x in (*earlier, *stages) if x.layout), default=0)
    return source, target, kind.ndim, kind.is_partial, kind.is_twisted, earlier, stages, word, slots


def _stages(tile: Tile, word: DType, crossings: list[bool], *, mirrors: bool) -> tuple[Stage, ...]:
    """If it `mirrors`, the last stage's threads also exchange outputs among themselves."""
    stages, last = [], len(tile.radices) - 1
    for at, radix in enumerate(tile.radices):
        seating = crossings[at], crossings[min(at + 1, last)]
        layout = best_layout(tile, word.itemsize, at, seating) if at < last or mirrors else None
        roots = [root(power, radix) for power in range(radix)]
        table = Table(float32, tuple(part for x in roots for part in (x.real, x.imag)))
        sizes = tile.length // radix, tile.rounds(radix), math.prod(tile.radices[:at]), tile.team, tile.lines
        stages.append(Stage(radix, *sizes, crossings[at], table, layout))
    return tuple(stages)
