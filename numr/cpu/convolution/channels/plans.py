"""Writing the words of a plan, which `records.py` describes. No Numba here."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from numr.core.launch import HostArray
from numr.cpu.convolution.channels import choices
from numr.cpu.convolution.channels.bands import Band, Copies, Run, paired_pieces_of, pieces_of, source_runs
from numr.cpu.convolution.channels.choices import Problem, evenly, pieces
from numr.cpu.convolution.channels.records import Block, Convolving, Outline, Plan, Table, Weighing
from numr.store.loader import load_entry

_LINE_BYTES = 64
#: Moving an element takes about as long as this many multiply-adds.
_MOVE_WORK = 16
#: The weights' gradient is cut into about so many tasks, if each part has pixels enough to pay for its sums.
_TASKS, _PART_PIXELS, _PARTS_BYTES = 32, 2048, 16 << 20


class WeightStrides(NamedTuple):
    group: int
    filter: int
    channel: int
    row: int


class _Words:
    def __init__(self) -> None:
        self.words = [0] * len(dataclasses.fields(Plan))

    def table(self, rows: Iterable[Iterable[int]]) -> Table:
        start = len(self.words)
        self.words.extend(itertools.chain.from_iterable(rows))
        return start

    def record(self, *records: Any) -> Table:
        return self.table(vars(x).values() for x in records)

    def close(self, plan: Plan) -> HostArray:
        self.words[: len(vars(plan))] = vars(plan).values()
        return np.array(self.words, np.int64)


class _Stretch(NamedTuple):
    """A block along one axis, wherever it starts."""

    places: int
    targets: int
    inside: tuple[range, ...]


class _Cuts(NamedTuple):
    groups: int
    channels: int
    filters: int


def _stretches(copies: Copies, size: int) -> list[tuple[int, _Stretch]]:
    axis, found = copies.axis, []
    for first in range(0, axis.places, size):
        places = min(size, axis.places - first)
        targets = min(places * axis.phases, axis.target - first * axis.phases)
        found.append((first, _Stretch(places, targets, copies.inside(first, places))))
    return found


def _spread(problem: Problem, length: int) -> int:
    """Return a stride of an odd number of cache lines, which spreads rows over all of a cache's sets."""
    line = _LINE_BYTES // problem.dtype.itemsize
    return (pieces(length, line) | 1) * line


def _source_pieces(problem: Problem, band: Band, images: int, rows: _Stretch, columns: _Stretch) -> Any:
    step = problem.across.step
    image_size = problem.groups * problem.channels * problem.down.source * problem.across.source
    runs = source_runs(band, images, rows.inside, columns.inside, image_size)
    if step == 2:
        return paired_pieces_of(((at, start, 2 * n - 1) for at, start, n in runs), band.lanes, band.size)
    return pieces_of(runs, band.lanes, step, band.size)


def _target_pieces(
    problem: Problem, band: Band, phase_stride: int, images: int, rows: int, columns: int
) -> Any:
    down, across, step = problem.down, problem.across, problem.across.phases
    image_size = problem.groups * problem.filters * down.target * across.target
    runs: list[Run] = []
    for phase in range(down.phases):
        for offset, image, place in band.lines(images, range(pieces(rows - phase, down.phases))):
            start = image * image_size + (place * down.phases + phase) * across.target
            runs.append((offset + phase * step * phase_stride, start, columns))
    if step == 2:
        return paired_pieces_of(runs, band.lanes)
    apart = (
        (at + phase * phase_stride, start + phase, pieces(count - phase, step))
        for at, start, count in runs
        for phase in range(step)
    )
    return pieces_of(apart, band.lanes, step)


def _write_blocks(
    words: _Words, problem: Problem, band: Band, images: int, targets: Callable[[int, int, int], Any]
) -> tuple[Table, int]:
    """Return the table of the blocks of so many images, and their number."""

    @cache
    def target_table(rows: int, columns: int) -> tuple[Table, int]:
        found = targets(images, rows, columns)
        return words.table(found), len(found)

    @cache
    def outline(rows: _Stretch, columns: _Stretch) -> Table:
        moves = _source_pieces(problem, band, images, rows, columns)
        size, extent = (rows.targets, columns.targets), band.extent(images, rows.places, columns.places)
        return words.record(
            Outline(images, *size, extent, words.table(moves), len(moves), *target_table(*size))
        )

    down, across = problem.down, problem.across
    grid = itertools.product(_stretches(band.down, band.rows), _stretches(band.across, band.columns))
    blocks = [
        Block(
            top * down.step * across.source + left * across.step,
            top * down.phases * across.target + left * across.phases,
            outline(rows, columns),
        )
        for (top, rows), (left, columns) in grid
    ]
    return words.record(*blocks), len(blocks)


def _close(
    words: _Words,
    problem: Problem,
    band: Band,
    cuts: _Cuts,
    targets: Callable[[int, int, int], Any],
    multiply: tuple[int, int],
    own: Convolving | Weighing,
) -> HostArray:
    _, images, groups, channels, filters, down, across = problem
    blocks, count = _write_blocks(words, problem, band, band.images, targets)
    left_over = images % band.images
    last_blocks = _write_blocks(words, problem, band, left_over, targets)[0] if left_over else blocks
    per_place = channels * filters * problem.taps + _MOVE_WORK * (channels + filters * problem.phases)
    plan = Plan(
        min(images * groups * down.places * across.places * per_place, 1 << 62),
        *(images, band.images, count, blocks, last_blocks),
        *(groups, cuts.groups, channels, cuts.channels, filters, cuts.filters),
        *(down.source * across.source, down.target * across.target, across.target),
        *(across.step, across.phases, _spread(problem, band.size), *multiply, words.record(own)),
    )
    return words.close(plan)


@cache
def _address_of(*factory: Any) -> int:
    address = np.zeros(1, np.int64)
    load_entry(f"{__package__}.products", *factory)(address)
    return int(address[0])


def _groups_at_once(problem: Problem, band: Band, channels: int, filters: int) -> int:
    if (channels, filters) != (problem.channels, problem.filters):
        return 1
    return evenly(problem.groups, choices.NEAR_BYTES // (problem.dtype.itemsize * channels * band.size))


def plan_for_images(problem: Problem, strides: WeightStrides) -> HostArray:
    (band, tile), size, words = choices.for_images(problem), problem.dtype.itemsize, _Words()
    phase_stride = choices.vectors_of(band) * band.lanes
    sums_stride, band_stride = _spread(problem, problem.phases * phase_stride), _spread(problem, band.size)
    deepest = choices.DEPTH * problem.phases // problem.taps
    channels = evenly(problem.channels, min(deepest, choices.BAND_BYTES // (size * band_stride)))
    filters = evenly(problem.filters, choices.SUMS_BYTES // (size * sums_stride), tile[0])
    phases = []
    for rows, columns in itertools.product(problem.down.taps, problem.across.taps):
        taps = [
            (i * strides.row + j, band.tap_offset(down, across)) for i, down in rows for j, across in columns
        ]
        terms = ((c * strides.channel + p, c * band_stride + q) for c in range(channels) for p, q in taps)
        phases.append((len(taps), words.table(terms)))
    in_order = choices.is_in_order(band)
    own = Convolving(
        *(words.table(phases), len(phases), *((0, 0) if in_order else (phase_stride, sums_stride))),
        *(words.table([range(0, problem.filters * strides.filter, strides.filter)]), strides.group),
        strides.channel,
    )

    def targets(*block: int) -> Any:
        return [] if in_order else _target_pieces(problem, band, phase_stride, *block)

    cuts = _Cuts(_groups_at_once(problem, band, channels, filters), channels, filters)
    multiply = _address_of("outer_products", problem.dtype, *tile), tile[0]
    return _close(words, problem, band, cuts, targets, multiply, own)


def plan_for_weights(problem: Problem) -> tuple[HostArray, bool]:
    """Return the words, and whether the lanes are filters."""
    (band, tile, by_panels), size, words = choices.for_weights(problem), problem.dtype.itemsize, _Words()
    band_stride, width = _spread(problem, band.size), tile[1] * band.lanes if by_panels else tile[0]
    deepest = 2 * choices.DEPTH // problem.taps
    channels = evenly(problem.channels, min(deepest, choices.BAND_BYTES // (size * band_stride)))
    filters = evenly(problem.filters, choices.SUMS_BYTES // (size * channels * problem.taps), width)
    cuts = _Cuts(1 if by_panels else _groups_at_once(problem, band, channels, filters), channels, filters)
    taps = [band.tap_offset(i, j) for _, i in problem.down.taps[0] for _, j in problem.across.taps[0]]
    terms = words.table([channel * band_stride + tap for tap in taps] for channel in range(channels))
    most_pixels = band.images * band.rows * band.columns if by_panels else 0
    own = Weighing(len(taps), terms, _count_parts(problem, band, cuts), most_pixels)

    def targets(images: int, rows: int, columns: int) -> Any:
        if not by_panels:
            return _target_pieces(problem, band, 0, images, rows, columns)
        lines = sorted(band.lines(images, range(rows)), key=lambda line: line[1:])
        places = (offset + column for offset, _, _ in lines for column in range(columns))
        return [(place, at * width) for at, place in enumerate(places)]

    address = _address_of("outer_products" if by_panels else "inner_products", problem.dtype, *tile)
    return _close(words, problem, band, cuts, targets, (address, width), own), by_panels


def _count_parts(problem: Problem, band: Band, cuts: _Cuts) -> int:
    """This fixes the order of the sums, so it looks only at shapes."""
    dtype, images, groups, channels, filters, down, across = problem
    tasks = pieces(groups, cuts.groups) * pieces(channels, cuts.channels) * pieces(filters, cuts.filters)
    affordable = _PARTS_BYTES // (dtype.itemsize * groups * channels * filters * problem.taps)
    worthwhile = images * down.target * across.target // _PART_PIXELS
    return max(1, min(pieces(_TASKS, tasks), affordable, worthwhile, choices.count_blocks(problem, band)))
