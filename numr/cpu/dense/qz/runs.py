"""Applying transforms to row-major matrices, always by whole vectors.

In a *run*, transform `k` mixes the rows or columns from `k`, and they follow each other in ascending order.
So the one or two lines that the next transform shares stay in registers.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.qz.transforms import (
    REFLECTOR,
    ROTATION,
    read_transform,
    transformed,
    width_of,
    write_identity,
)
from numr.cpu.jit import Const, Pointer, Variable, kernel, loop, staged, when
from numr.cpu.simd import holds_complex, lanes_of, load, load_strided, store, store_strided, transpose

#: Enough vectors to hide the wait of each transform for the one before.
_STRIP_VECTORS = 4


@staged
def band_height(like: Any) -> Const:
    """Return how many rows `run_along_rows` transposes at once."""
    return min(lanes_of(like), 8)


@staged
def strip_width(like: Any) -> Const:
    return _STRIP_VECTORS * lanes_of(like)


@staged
def mix_rows(transform: Any, tops: Any, stride: int, start: int, stop: int) -> None:
    """Transform the rows from each pointer of `tops`, between two columns.

    It goes on to the end of an aligned vector, and for at least a vector from `start`.
    """
    lanes = lanes_of(tops[0])
    groups = [[top + row * stride for row in range(width_of(transform))] for top in tops]

    def mixed(column: Any) -> list[tuple[Any, Any]]:
        results = (transformed(transform, [load(row + column) for row in rows]) for rows in groups)
        return [
            pair for rows, new in zip(groups, results, strict=True) for pair in zip(rows, new, strict=True)
        ]

    # The first vector overlaps the aligned ones, and is stored last so that nothing is mixed twice.
    first = mixed(start)
    with loop((start + lanes) & -lanes, stop, lanes) as column:
        for row, vector in mixed(column):
            store(row + column, vector)
    for row, vector in first:
        store(row + start, vector)


@staged
def mix_columns(transform: Any, lefts: Any, stride: int, start: int, stop: int) -> None:
    """Transform the columns from each pointer of `lefts`, between two rows that are close together."""
    with loop(start, stop) as row:
        for left in lefts:
            line = left + row * stride
            values = transformed(transform, [line[at] for at in range(width_of(transform))])
            for at, value in enumerate(values):
                line[at] = value


@staged
def pad_run(log: Pointer, stop: int, width: Const) -> None:
    """Follow a run with the identities that `run_along_rows` may read."""
    with loop(stop, stop + band_height(log)) as at:
        write_identity(log, at, width)


@kernel
def run_along_rows(
    log: Pointer, start: int, stop: int, width: Const, one: Pointer, other: Pointer, stride: int
) -> None:
    """Apply a padded run to the columns of two bands of rows, which need `band_height` spare columns."""
    _run_along_rows(log, start, stop, width, (one, other), stride)


@staged
def _run_along_rows(log: Pointer, start: int, stop: int, width: Const, bands: Any, stride: int) -> None:
    height, held = band_height(log), width - 1
    carried = [
        [Variable(load_strided(x + (start + at), stride, height)) for at in range(held)] for x in bands
    ]
    with loop(start, stop, height) as first:
        corners = [band + first for band in bands]
        tiles = [
            list(transpose([load(x + held + row * stride, height) for row in range(height)])) for x in corners
        ]
        for at in range(height):
            transform = read_transform(log, first + at, width)
            for tile, shared in zip(tiles, carried, strict=True):
                tile[at] = _advance(transform, shared, tile[at])
        for corner, tile in zip(corners, tiles, strict=True):
            for row, vector in enumerate(transpose(tile)):
                store(corner + row * stride, vector)
    end = start + ((stop - start + height - 1) & -height)
    for band, shared in zip(bands, carried, strict=True):
        for at, line in enumerate(shared):
            store_strided(band + (end + at), stride, line.value)


def _advance(transform: Any, shared: list[Variable], fresh: Any) -> Any:
    """Return the line that is finished, and keep the others for the next transform."""
    finished, *rest = transformed(transform, [*(line.value for line in shared), fresh])
    for line, value in zip(shared, rest, strict=True):
        line.value = value
    return finished


@staged
def run_down_strip(log: Pointer, start: int, stop: int, width: int, strip: Pointer) -> None:
    """Apply a run to the rows of a packed matrix that is `strip_width` wide."""
    for known in (ROTATION,) if holds_complex(log) else (ROTATION, REFLECTOR):
        with when(width == known):
            _run_down_strip(log, start, stop, known, strip)


def _run_down_strip(log: Any, start: Any, stop: Any, width: int, strip: Any) -> None:
    stride, held = strip_width(log), width - 1
    tops = [strip + at for at in range(0, stride, lanes_of(log))]
    carried = [[Variable(load(top + (start + at) * stride)) for at in range(held)] for top in tops]
    with loop(start, stop) as row:
        transform = read_transform(log, row, width)
        for top, shared in zip(tops, carried, strict=True):
            store(top + row * stride, _advance(transform, shared, load(top + (row + held) * stride)))
    for top, shared in zip(tops, carried, strict=True):
        for at, line in enumerate(shared):
            store(top + (stop + at) * stride, line.value)
