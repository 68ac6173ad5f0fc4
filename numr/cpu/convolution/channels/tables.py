"""Writing the words of a plan, which `records.py` describes: its blocks and their pieces. No Numba here."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from numr.core.launch import HostArray
from numr.cpu.convolution.channels.bands import (
    Band,
    Copies,
    Run,
    ceil_div,
    paired_pieces_of,
    pieces_of,
    source_runs,
)
from numr.cpu.convolution.channels.choices import Cuts, Problem
from numr.cpu.convolution.channels.records import Block, Convolving, Outline, Plan, Strip, Table, Weighing

Rows: TypeAlias = Sequence[Sequence[int]]
#: `(images, rows, columns) ->` the table of the targets of a block of that size.
Targets: TypeAlias = Callable[[int, int, int], Rows]
#: `(images, rows, columns, the parts of the rows' copies that are inside) ->` its strips. These count places.
Strips: TypeAlias = Callable[[int, int, int, tuple[range, ...]], Sequence[Strip]]
#: Moving an element takes about as long as this many multiply-adds.
_MOVE_WORK = 16


class _Stretch(NamedTuple):
    """A block along one axis, wherever it starts."""

    places: int
    targets: int
    inside: tuple[range, ...]


def _stretches(copies: Copies, size: int) -> list[tuple[int, _Stretch]]:
    axis, found = copies.axis, []
    for first in range(0, axis.places, size):
        places = min(size, axis.places - first)
        targets = min(places * axis.phases, axis.target - first * axis.phases)
        found.append((first, _Stretch(places, targets, copies.inside(first, places))))
    return found


class Writer:
    def __init__(self, problem: Problem, band: Band, fills_band: bool = True) -> None:
        self.problem, self.band, self._fills_band = problem, band, fills_band
        self.band_stride = problem.spread(band.size) if fills_band else 0
        self._words = [0] * len(dataclasses.fields(Plan))

    def table(self, rows: Iterable[Iterable[int]]) -> Table:
        start = len(self._words)
        self._words.extend(itertools.chain.from_iterable(rows))
        return start

    def _records(self, *records: Any) -> Table:
        return self.table(vars(x).values() for x in records)

    def _source_pieces(self, images: int, rows: _Stretch, columns: _Stretch) -> Rows:
        band, step = self.band, self.problem.across.step
        runs = source_runs(band, images, rows.inside, columns.inside, self.problem.source_image)
        if step == 2:
            return paired_pieces_of(((at, start, 2 * n - 1) for at, start, n in runs), band.lanes, band.size)
        return pieces_of(runs, band.lanes, step, band.size)

    def target_pieces(self, phase_stride: int, images: int, rows: int, columns: int) -> Rows:
        """Two phases of columns are woven by one piece. More have a piece each."""
        problem, band, step = self.problem, self.band, self.problem.across.phases
        down, across = problem.down, problem.across
        image_size = problem.groups * problem.filters * down.target * across.target
        runs: list[Run] = []
        for phase in range(down.phases):
            for offset, image, place in band.lines(images, range(ceil_div(rows - phase, down.phases))):
                start = image * image_size + (place * down.phases + phase) * across.target
                runs.append((offset + phase * step * phase_stride, start, columns))
        if step == 2:
            return paired_pieces_of(runs, band.lanes)
        apart = (
            (at + phase * phase_stride, start + phase, ceil_div(count - phase, step))
            for at, start, count in runs
            for phase in range(step)
        )
        return pieces_of(apart, band.lanes, step)

    def _blocks(self, images: int, targets: Targets, strips: Strips | None) -> tuple[Table, int]:
        """Return the table of the blocks of so many images, and their number."""
        band, down, across = self.band, self.problem.down, self.problem.across

        def counted(rows: Rows) -> tuple[Table, int]:
            return self.table(rows), len(rows)

        target_table = cache(lambda *size: counted(targets(images, *size)))

        @cache
        def outline(rows: _Stretch, columns: _Stretch) -> Table:
            sources = counted(self._source_pieces(images, rows, columns) if self._fills_band else ())
            found = strips(images, rows.places, columns.places, rows.inside) if strips else ()
            size = rows.targets, columns.targets
            tables = *sources, *target_table(*size), self._records(*found), len(found)
            return self._records(Outline(images, *size, *tables))

        grid = itertools.product(_stretches(band.down, band.rows), _stretches(band.across, band.columns))
        blocks = [
            Block(
                top * down.step * across.source + left * across.step,
                top * down.phases * across.target + left * across.phases,
                outline(rows, columns),
            )
            for (top, rows), (left, columns) in grid
        ]
        return self._records(*blocks), len(blocks)

    def close(
        self,
        cuts: Cuts,
        targets: Targets,
        multiply: int,
        own: Convolving | Weighing,
        strips: Strips | None = None,
    ) -> HostArray:
        problem, band = self.problem, self.band
        _, images, groups, channels, filters, down, across = problem
        blocks, count = self._blocks(band.images, targets, strips)
        per_place = channels * filters * problem.taps + _MOVE_WORK * (channels + filters * problem.phases)
        plan = Plan(
            work=min(images * groups * down.places * across.places * per_place, 1 << 62),
            images=images,
            block_images=band.images,
            image_blocks=count,
            blocks=blocks,
            last_blocks=self._blocks(images % band.images, targets, strips)[0]
            if images % band.images
            else blocks,
            groups=groups,
            block_groups=cuts.groups,
            channels=channels,
            block_channels=cuts.channels,
            filters=filters,
            block_filters=cuts.filters,
            source_pixels=down.source * across.source,
            target_pixels=down.target * across.target,
            target_columns=across.target,
            source_step=across.step,
            target_step=across.phases,
            band_stride=self.band_stride,
            multiply=multiply,
            tile_filters=cuts.tile_filters,
            own=self._records(own),
        )
        self._words[: len(vars(plan))] = vars(plan).values()
        return np.array(self._words, np.int64)
