"""The part of pairwise distances that is compiled for each metric: its register tiles."""

from __future__ import annotations

from typing import Any

from numr.contract import int64
from numr.cpu.jit import Const, Pointer, Variable, loop, record, staged, when
from numr.cpu.map.loops import call_native, native_function, on_vectors
from numr.cpu.map.vocabulary import Vectors, assign, values_of
from numr.cpu.simd import (
    LEVEL,
    address_of,
    lanes_of,
    load,
    pointer_at,
    prefetch,
    select,
    splat,
    stack_array,
    store,
    store_first,
)
from numr.scalar.folds import Monoid

#: A tile is two registers wide, and has this many rows if its state is one number and its term is short.
_TILE_ROWS = {"avx512": 8, "avx2": 4, "neon": 8, "baseline": 4}[LEVEL.name]
_LONG_TERM = 24
_POINTERS = ("a", "panels", "weights", "p", "partial", "out")


@record
class Band:
    """One slice of the coordinates, for one block of the result."""

    a: Pointer
    row_stride: int
    column_stride: int
    panels: Pointer
    weights: Pointer
    weight_stride: int
    p: Pointer
    #: What the earlier slices gave.
    partial: Pointer
    out: Pointer
    top: int
    bottom: int
    left: int
    right: int
    start: int
    depth: int
    #: The numbers of coordinates, and of points in `b`.
    coordinates: int
    points: int
    is_condensed: int


@staged
def panel_width(like: Pointer) -> Const:
    return 2 * lanes_of(like)


@staged
def call_band(function: int, band: Band) -> None:
    words = stack_array(int64, len(vars(band)))
    for at, (name, field) in enumerate(vars(band).items()):
        words[at] = address_of(field) if name in _POINTERS else field
    call_native(function, words)


def band_function(metric: Monoid) -> Any:
    """Return the address of the function that `call_band` calls."""

    def take_band(address: Any) -> None:
        words, names = pointer_at(address, int64), enumerate(Band.__annotations__)
        fields = (pointer_at(words[at], metric.result) if x in _POINTERS else words[at] for at, x in names)
        _Tiles(metric, Band(*fields)).run()

    return native_function(take_band, 1)


class _Tiles:
    def __init__(self, metric: Monoid, band: Band) -> None:
        self._metric, self._band, self._width = metric, band, panel_width(band.out)
        is_long = len(metric.run.absorb.body.steps) > _LONG_TERM
        self._height = 1 if is_long else _TILE_ROWS // len(metric.state)
        #: The state of one row of a tile takes so many numbers.
        self._size = len(metric.state) * self._width
        self._states = stack_array(band.out, self._height * self._size)
        self._spare = stack_array(band.out, 2 * self._width)
        self._p = self._splat(band.p[0])

    def run(self) -> None:
        band, height, width = self._band, self._height, self._width
        with loop(band.top, band.bottom, height) as top:
            rows = select(band.bottom - top < height, band.bottom - top, height)
            beyond = (top + 1) & -width & -band.is_condensed
            with loop(select(beyond > band.left, beyond, band.left), band.right, width) as left:
                panel = band.panels + (left - band.left) * band.depth
                if height > 1:
                    with when(rows == height):
                        self._fold(top, height, panel, self._states)
                with when((rows < height) | (height == 1)), loop(0, rows) as row:
                    self._fold(top + row, 1, panel, self._states + row * self._size)
                with loop(0, rows) as row:
                    self._deliver(top + row, left, self._loaded(self._states + row * self._size))

    def _splat(self, number: Any) -> Any:
        return splat(number, self._band.out, self._width)

    def _loaded(self, memory: Pointer) -> Vectors:
        return [load(memory + at, self._width) for at in range(0, self._size, self._width)]

    def _store(self, memory: Pointer, state: Vectors) -> None:
        for at, part in enumerate(state):
            store(memory + at * self._width, part)

    def _fold(self, top: Any, height: int, panel: Pointer, into: Pointer) -> None:
        """The metric's run has the monoid's own state."""
        band, run, width = self._band, self._metric.run, self._width
        states = [[Variable(part) for part in on_vectors(run.identity, width)()] for _ in range(height)]
        points = [band.a + (top + row - band.top) * band.row_stride for row in range(height)]
        absorb = on_vectors(run.absorb, width)
        with loop(0, band.depth) as at:
            others, weight = (
                load(panel + at * width, width),
                self._splat(band.weights[at * band.weight_stride]),
            )
            for point, state in zip(points, states, strict=True):
                own = self._splat(point[at * band.column_stride])
                assign(state, absorb(*values_of(state), own, others, weight, self._p))
        for row, state in enumerate(states):
            self._store(into + row * self._size, values_of(state))

    def _deliver(self, row: Any, left: Any, latest: Vectors) -> None:
        band, width, state = self._band, self._width, [Variable(part) for part in latest]
        panels = (band.right - band.left + (width - 1)) // width
        kept = band.partial + ((row - band.top) * panels + (left - band.left) // width) * self._size
        with when(band.start > 0, likely=False):
            assign(state, on_vectors(self._metric.combine, width)(*self._loaded(kept), *latest))
        is_last = band.start + band.depth == band.coordinates
        with when(~is_last, likely=False):
            self._store(kept, values_of(state))
        with when(is_last):
            count = splat(band.coordinates, int64, width)
            self._write(
                row, left, on_vectors(self._metric.finish, width)(*values_of(state), count, self._p)[0]
            )

    def _write(self, row: Any, left: Any, results: Any) -> None:
        band, width = self._band, self._width
        # A condensed result lacks the pairs up to the diagonal, in this row and in those above.
        missing = ((row + 1) * (row + 2) >> 1) & -band.is_condensed
        target, count = band.out + (row * band.points - missing + left), band.right - left
        skipped = (row + 1 - left) & -band.is_condensed
        is_whole = (count >= width) & (skipped <= 0)
        with when(is_whole):
            for line in range(0, width, width // 2):
                prefetch(target + (4 * width + line))
            store(target, results)
        with when(~is_whole & (skipped < width)):
            skipped = select(skipped > 0, skipped, 0)
            store(self._spare, results)
            count = select(count < width, count, width) - skipped
            store_first(target + skipped, load(self._spare + skipped, width), count)
