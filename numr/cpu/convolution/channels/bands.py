"""Where the pixels of a block lie in its band, and the vector moves that put them there. No Numba here."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

#: The number of each tap in the weights, and its offset in the source.
Taps: TypeAlias = tuple[tuple[int, int], ...]


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


class Axis(NamedTuple):
    """Rows or columns. Place `i` gives the targets from `i * phases` on, and reads about `i * step`."""

    source: int
    target: int
    step: int
    #: Those of each phase. Their offsets are from `i * step`.
    taps: tuple[Taps, ...]

    @property
    def phases(self) -> int:
        return len(self.taps)

    @property
    def places(self) -> int:
        return ceil_div(self.target, self.phases)

    @property
    def reaches_outside(self) -> bool:
        return any(
            offset < 0 or (self.target - 1 - phase) // self.phases * self.step + offset >= self.source
            for phase, taps in enumerate(self.taps)
            for _, offset in taps
        )


def sliding(source: int, target: int, taps: int, stride: int, before: int, dilation: int) -> Axis:
    return Axis(source, target, stride, (tuple((tap, tap * dilation - before) for tap in range(taps)),))


def spreading(source: int, target: int, taps: int, stride: int, before: int, dilation: int) -> Axis:
    """Return the axis of a transposed convolution. Targets a stride apart meet the same taps."""
    phases: list[list[tuple[int, int]]] = [[] for _ in range(min(stride, target))]
    for tap in range(taps):
        ahead, phase = divmod(tap * dilation - before, stride)
        if phase < target:
            phases[phase].append((tap, -ahead))
    return Axis(source, target, 1, tuple(map(tuple, phases)))


class Copies(NamedTuple):
    """The copies of an axis that a band holds. Each has every `step`-th element, from its own start."""

    axis: Axis
    starts: tuple[int, ...]
    #: How much longer than the block a copy is, so that several taps can share it.
    halo: int
    #: For each tap's offset, its copy and its place in that.
    places: dict[int, tuple[int, int]]

    def inside(self, first: int, count: int) -> tuple[range, ...]:
        """Return the part of each copy that is not padding, for the block with these places."""
        source, step = self.axis.source, self.axis.step
        return tuple(
            range(
                max(0, -(start // step) - first), min(count + self.halo, -((start - source) // step) - first)
            )
            for start in self.starts
        )

    def alike(self, taps: Taps, inside: tuple[range, ...], count: int) -> list[tuple[int, int, Taps]]:
        """Return the start, length and taps of each run of places at which the same taps fall `inside`."""
        met = [(tap, inside[copy], shift) for tap in taps for copy, shift in [self.places[tap[1]]]]
        edges = {
            min(max(edge - shift, 0), count) for _, part, shift in met for edge in (part.start, part.stop)
        }
        return [
            (first, stop - first, tuple(tap for tap, part, shift in met if first + shift in part))
            for first, stop in itertools.pairwise(sorted(edges | {0, count}))
        ]


def copies_of(axis: Axis, shares: bool) -> Copies:
    """Sharing copies less, but along the columns it leaves lanes between the rows that give no result."""
    starts: list[int] = []
    known: dict[int, int] = {}
    places = {}
    for offset in sorted({offset for phase in axis.taps for _, offset in phase}):
        copy = known.setdefault(offset % axis.step if shares else offset, len(starts))
        if copy == len(starts):
            starts.append(offset)
        places[offset] = copy, (offset - starts[copy]) // axis.step
    return Copies(
        axis, tuple(starts) or (0,), max((shift for _, shift in places.values()), default=0), places
    )


class Band(NamedTuple):
    """The layout of one channel: a plane for each copy of the rows and each of the columns."""

    down: Copies
    across: Copies
    #: The size of a whole block, in places.
    images: int
    rows: int
    columns: int
    lanes: int

    @property
    def width(self) -> int:
        return self.columns + self.across.halo

    @property
    def pitch(self) -> int:
        """Where rows have a halo, the images lie side by side, so that no lanes are spent on it."""
        return self.width * (self.images if self.down.halo else 1)

    @property
    def image_stride(self) -> int:
        return self.width * (1 if self.down.halo else self.rows)

    @property
    def plane_size(self) -> int:
        return ceil_div(self.images * self.width * (self.rows + self.down.halo), self.lanes) * self.lanes

    @property
    def planes(self) -> int:
        return len(self.down.starts) * len(self.across.starts)

    @property
    def size(self) -> int:
        return self.planes * self.plane_size

    @property
    def pixels(self) -> int:
        return self.images * self.rows * self.columns

    @property
    def vectors(self) -> int:
        return ceil_div(self.extent(self.images, self.rows, self.columns), self.lanes)

    @property
    def is_in_order(self) -> bool:
        """Whether a block's lanes are consecutive pixels of the target."""
        phases = self.down.axis.phases * self.across.axis.phases
        return phases == self.images == 1 and (self.rows == 1 or self.across.halo == 0)

    def extent(self, images: int, rows: int, columns: int) -> int:
        return (images - 1) * self.image_stride + (rows - 1) * self.pitch + columns

    def tap_offset(self, down: int, across: int) -> int:
        (row_copy, row), (column_copy, column) = self.down.places[down], self.across.places[across]
        return (
            (row_copy * len(self.across.starts) + column_copy) * self.plane_size + row * self.pitch + column
        )

    def lines(self, images: int, rows: Iterable[int]) -> list[tuple[int, int, int]]:
        """Return the offset, the image and the number of these rows in each image."""
        return [(n * self.image_stride + row * self.pitch, n, row) for row in rows for n in range(images)]


#: Its start among the lanes, its start in an array, and its length.
Run: TypeAlias = tuple[int, int, int]


def source_runs(
    band: Band, images: int, rows: tuple[range, ...], columns: tuple[range, ...], image_size: int
) -> Iterator[Run]:
    """Give all that is not padding, from the part `inside` each copy."""
    down, across, plane = band.down.axis, band.across.axis, 0
    for top, some_rows in zip(band.down.starts, rows, strict=True):
        for left, some in zip(band.across.starts, columns, strict=True):
            for offset, image, row in band.lines(images, some_rows if some else ()):
                start = image * image_size + (top + row * down.step) * across.source + left
                yield plane + offset + some.start, start + some.start * across.step, len(some)
            plane += band.plane_size


def pieces_of(runs: Iterable[Run], lanes: int, step: int, fills: int = 0) -> list[list[int]]:
    """Cut runs into vectors, in order, each with the bits of the lanes that belong to a run.

    Runs that lie alike in both places share vectors. Those that `fills` a band also cover its gaps.
    """
    pieces: list[list[int]] = []
    end = 0
    for place, start, count in sorted(runs):
        stop, shift = place + count, start - place * step
        while place < stop:
            if place >= end or (pieces[-1][2] and pieces[-1][1] - pieces[-1][0] * step != shift):
                pieces.append([min(place, end) if fills else place, 0, 0])
                end = pieces[-1][0] + lanes
            if place < end:
                piece, reached = pieces[-1], min(stop, end)
                piece[1] = piece[0] * step + shift
                piece[2] |= (1 << reached - piece[0]) - (1 << place - piece[0])
                place = reached
    return pieces + [[place, 0, 0] for place in range(end, fills, lanes)]


def paired_pieces_of(runs: Iterable[Run], lanes: int, fills: int = 0) -> list[list[int]]:
    """As `pieces_of`, where each lane stands for two elements. A run's length counts elements."""
    doubled = pieces_of(((2 * place, start, count) for place, start, count in runs), 2 * lanes, 1, 2 * fills)
    return [[place // 2, start, bits] for place, start, bits in doubled]
