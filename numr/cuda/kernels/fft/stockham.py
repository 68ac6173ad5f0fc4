"""Stockham's transform of a tile: butterflies in registers, and an exchange between stages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from numr.contract import bool_
from numr.cuda.jit import Complex, Pointer, Value, constant, minimum, select, thread_index
from numr.cuda.kernels.fft.butterflies import butterfly
from numr.cuda.kernels.fft.exchanges import Exchange, Run, exchanged_dtype
from numr.gpu.fft.layouts import best_layout, seat_of
from numr.gpu.fft.passes import Pass
from numr.gpu.fft.tiles import Tile


class Seat(NamedTuple):
    """A thread's place in a tile. A spare thread, or a spare round, repeats another's work."""

    line: Value
    member: Value
    is_own: Value

    @classmethod
    def of(cls, tile: Tile, is_across: bool) -> Seat:
        thread, count = thread_index(), tile.team * tile.lines
        own = thread if count == tile.threads else minimum(thread, count - 1)
        return cls(*seat_of(own, tile, is_across), own == thread)

    def butterflies(self, tile: Tile, radix: int) -> list[Butterfly]:
        spacing, found = tile.length // radix, []
        for first in range(0, spacing, tile.team):
            number, is_own = self.member + first, constant(bool_, True)
            if first + tile.team > spacing:
                number, is_own = minimum(number, spacing - 1), number < spacing
            found.append(Butterfly(number, spacing, radix, is_own))
        return found


class Butterfly(NamedTuple):
    """Its inputs are at `number` and then every `spacing`. So are the outputs of the last stage."""

    number: Value
    spacing: int
    radix: int
    is_own: Value

    @property
    def offsets(self) -> range:
        return range(0, self.spacing * self.radix, self.spacing)


#: The elements of each of a thread's butterflies.
Held = list[list[Complex]]


class Stockham:
    """All stages are seated as the source is read, but for the very last, which is seated for the target."""

    def __init__(self, kind: Pass, twiddles: Pointer | None) -> None:
        self._tile = tile = kind.tile
        self._twiddles, stages = twiddles, len(tile.radices)
        reading = kind.source.is_across
        writing = kind.target.is_across if stages > 1 else reading
        self.first_seat, self.last_seat = Seat.of(tile, reading), Seat.of(tile, writing)

        # A layout depends on how its writers and its readers are seated.
        itemsize = exchanged_dtype(tile, kind.dtype).itemsize
        self._layouts = [best_layout(tile, itemsize, at, (reading, reading)) for at in range(stages - 1)]
        self._last_layouts = self._layouts
        if writing != reading:
            self._last_layouts = [
                *self._layouts[:-1],
                best_layout(tile, itemsize, stages - 2, (reading, writing)),
            ]
        used = [*self._layouts, *self._last_layouts]
        if kind.target.form == "folded":
            self._mirror_layout = best_layout(tile, itemsize, stages - 1, (writing, writing))
            used.append(self._mirror_layout)
        self._exchange = Exchange(tile, kind.dtype, max((each.pitch for each in used), default=0))

    def transform(self, held: Held, *, is_last: bool) -> Held:
        tile, seat = self._tile, self.first_seat
        for stage, layout in enumerate(self._last_layouts if is_last else self._layouts):
            writer, radix = seat, tile.radices[stage + 1]
            if is_last and stage == len(self._layouts) - 1:
                seat = self.last_seat
            writes = [
                Run(layout.written(writer.line, each.number), layout.done, layout.radix)
                for each in writer.butterflies(tile, layout.radix)
            ]
            following = seat.butterflies(tile, radix)
            reads = [
                Run(layout.place(seat.line, x.number), layout.place(0, x.spacing), radix) for x in following
            ]
            values = self._exchange.trade([x for each in held for x in butterfly(each)], writes, reads)
            pairs = zip(following, _in_runs(values, radix), strict=True)
            held = [self._twiddled(each.number, layout.done * layout.radix, run) for each, run in pairs]
        return [butterfly(each) for each in held]

    def _twiddled(self, number: Value, done: int, values: list[Complex]) -> list[Complex]:
        assert self._twiddles is not None
        column = self._twiddles + number % done
        return [x * (column + row * done).load(1)[0] if row else x for row, x in enumerate(values)]

    def as_inputs(self, held: Held) -> Held:
        """Regroup a transform's outputs for another. At a power of two, each thread already has its own."""
        radix = self._tile.radices[0]
        in_order = [x for terms in zip(*held, strict=True) for x in terms]
        return [in_order[at :: len(in_order) // radix] for at in range(len(in_order) // radix)]

    def mirrored(self, held: Held) -> Held:
        """Return for each output the one at the opposite index."""
        tile, seat, layout = self._tile, self.last_seat, self._mirror_layout
        writes, reads = [], []
        for number, spacing, radix, _ in seat.butterflies(tile, tile.radices[-1]):
            opposite = tile.length - number
            writes.append(Run(layout.place(seat.line, number), spacing, radix))
            reads.append(Run(layout.place(seat.line, select(number == 0, number, opposite)), 0, 1))
            reads.append(Run(seat.line * layout.pitch + opposite - spacing, -spacing, radix - 1))
        values = self._exchange.trade([x for each in held for x in each], writes, reads)
        return _in_runs(values, tile.radices[-1])


def _in_runs(values: Sequence[Complex], length: int) -> Held:
    return [list(values[at : at + length]) for at in range(0, len(values), length)]
