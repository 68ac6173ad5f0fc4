"""The plans of the two drivers: how the work is cut, and where each term lies. No Numba here."""

from __future__ import annotations

import itertools
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from numr.core.launch import HostArray
from numr.cpu.convolution.channels import choices
from numr.cpu.convolution.channels.bands import Band, Taps, ceil_div
from numr.cpu.convolution.channels.choices import Cuts, Problem, Tile, evenly
from numr.cpu.convolution.channels.records import Convolving, Strip, Table, Weighing
from numr.cpu.convolution.channels.tables import Rows, Strips, Writer
from numr.store.loader import load_entry

#: Weights are copied if each few terms lie this far from the last, since they would crowd a cache's sets.
_FAR_BYTES, _FEW_TAPS = 512, 4
#: The weights' gradient is cut into about so many tasks, if each part has pixels enough to pay for its sums.
_TASKS, _PART_PIXELS, _PARTS_BYTES = 32, 2048, 16 << 20


class WeightStrides(NamedTuple):
    group: int
    filter: int
    channel: int
    row: int


@cache
def _address_of(factory: str, *parameters: object) -> int:
    address = np.zeros(1, np.int64)
    load_entry(f"{__package__}.products", factory, *parameters)(address)
    return int(address[0])


def _groups_at_once(problem: Problem, band: Band, channels: int, filters: int) -> int:
    if (channels, filters) != (problem.channels, problem.filters):
        return 1
    return evenly(problem.groups, problem.fit(choices.NEAR_BYTES, channels * band.size))


def plan_for_images(problem: Problem, strides: WeightStrides) -> HostArray:
    band, tile = choices.for_images(problem)
    writer, phase_stride = Writer(problem, band), band.vectors * band.lanes
    sums_stride = problem.spread(problem.phases * phase_stride)
    deepest = choices.DEPTH * problem.phases // problem.taps
    channels = evenly(problem.channels, min(deepest, problem.fit(choices.BAND_BYTES, writer.band_stride)))
    most = problem.fit(choices.SUMS_BYTES, sums_stride)
    is_far = strides.channel > max(strides.filter, problem.fit(_FAR_BYTES, 1) - 1)
    if copies := is_far and problem.taps < _FEW_TAPS * problem.phases:
        most = min(most, problem.fit(choices.BAND_BYTES, channels * problem.taps))
    filters = evenly(problem.filters, most, tile[0])
    copied_stride = problem.spread(filters * strides.filter) if copies else 0
    strips = _strips(writer, tile, channels, strides._replace(channel=copied_stride or strides.channel))
    own = Convolving(
        phase_stride=phase_stride,
        sums_stride=0 if band.is_in_order else sums_stride,
        filter_starts=writer.table([range(0, (problem.filters + 1) * strides.filter, strides.filter)]),
        group_stride=strides.group,
        channel_stride=strides.channel,
        copied_stride=copied_stride,
    )
    cuts = Cuts(_groups_at_once(problem, band, channels, filters), channels, filters, tile[0])
    targets = partial(writer.target_pieces, phase_stride)
    return writer.close(cuts, targets, _address_of("outer_products", problem.dtype, *tile), own, strips)


def _strips(writer: Writer, tile: Tile, channels: int, strides: WeightStrides) -> Strips:
    problem, band = writer.problem, writer.band

    @cache
    def terms(rows: Taps, columns: Taps) -> tuple[int, Table]:
        taps = [
            (row * strides.row + column, band.tap_offset(down, across))
            for (row, down), (column, across) in itertools.product(rows, columns)
        ]
        starts = ((at * strides.channel, at * writer.band_stride) for at in range(channels))
        return len(taps), writer.table((a + p, b + q) for a, b in starts for p, q in taps)

    def strips(images: int, rows: int, columns: int, inside: tuple[range, ...]) -> list[Strip]:
        found = []
        for phase, (down, across) in enumerate(itertools.product(problem.down.taps, problem.across.taps)):
            _, runs = choices.cut_rows(problem, band, tile, down, inside, images, rows, columns)
            sums = phase * band.vectors * band.lanes
            for top, count, taps in runs:
                start, width = top * band.pitch, band.extent(images, count, columns)
                found.append(Strip(sums + start, start, width, *terms(taps, across)))
        return found

    return strips


def plan_for_weights(problem: Problem) -> tuple[HostArray, bool]:
    """Return the words, and whether the lanes are filters."""
    band, tile, by_panels = choices.for_weights(problem)
    # Panels meet single pixels, so without padding those can be read where they lie.
    in_place = by_panels and not problem.is_padded
    writer = Writer(problem, band, fills_band=not in_place)
    width = tile[1] * band.lanes if by_panels else tile[0]
    # Each task transposes its panels anew, so its band may be as large as its sums.
    deepest = min(2 * choices.DEPTH // problem.taps, problem.fit(choices.SUMS_BYTES, band.size))
    channels = evenly(problem.channels, deepest)
    filters = evenly(problem.filters, problem.fit(choices.SUMS_BYTES, channels * problem.taps), width)
    groups = 1 if by_panels else _groups_at_once(problem, band, channels, filters)
    cuts = Cuts(groups, channels, filters, width)
    offsets = [(i, j) for _, i in problem.down.taps[0] for _, j in problem.across.taps[0]]
    taps = [i * problem.across.source + j if in_place else band.tap_offset(i, j) for i, j in offsets]
    channel_stride = writer.band_stride or problem.down.source * problem.across.source
    own = Weighing(
        taps=len(taps),
        terms=writer.table([at * channel_stride + tap for tap in taps] for at in range(channels)),
        parts=_count_parts(problem, band, cuts),
        most_pixels=band.pixels if by_panels else 0,
    )
    if not by_panels:
        address = _address_of("inner_products", problem.dtype, *tile)
        return writer.close(cuts, partial(writer.target_pieces, 0), address, own), False
    steps = problem.source_image, problem.down.step * problem.across.source, problem.across.step
    pixels = partial(_pixels, steps if in_place else (band.image_stride, band.pitch, 1), width)
    return writer.close(cuts, pixels, _address_of("outer_products", problem.dtype, *tile), own), True


def _pixels(strides: tuple[int, ...], panel_width: int, *size: int) -> Rows:
    places = itertools.product(
        *(range(0, n * stride, stride) for n, stride in zip(size, strides, strict=True))
    )
    return [(sum(place), at * panel_width) for at, place in enumerate(places)]


def _count_parts(problem: Problem, band: Band, cuts: Cuts) -> int:
    """This fixes the order of the sums, so it looks only at shapes."""
    _, images, groups, channels, filters, down, across = problem
    tasks = (
        ceil_div(groups, cuts.groups) * ceil_div(channels, cuts.channels) * ceil_div(filters, cuts.filters)
    )
    affordable = problem.fit(_PARTS_BYTES, groups * channels * filters * problem.taps)
    worthwhile = images * down.target * across.target // _PART_PIXELS
    return max(1, min(ceil_div(_TASKS, tasks), affordable, worthwhile, choices.count_blocks(problem, band)))
