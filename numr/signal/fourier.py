"""Convolution as a product of spectra: of the whole operands, or block by block."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from numr import fft, ops
from numr.core.array import Array
from numr.core.shapes import Shape, broadcasts_to
from numr.ops.views import along
from numr.signal.direct import stretch_with_zeros
from numr.signal.overlaps import segments_of
from numr.signal.regions import Region

#: Blocks are transformed about this many elements at a time, so that each step finds them in the cache.
_BATCH_ELEMENTS = 1 << 17
_MOST_LANES = 16
_SHORTEST_BLOCK = 128
#: Times in nanoseconds, in double precision: of the calls for one batch, of moving an element through it,
#: and of an element's share in one level of a real transform.
_CALLS_TIME, _MOVE_TIME, _LEVEL_TIME = 50_000, 3.5, 0.33
#: A transform of more levels than this outgrows the caches, and slows in proportion.
_CACHED_LEVELS = 12


class Layout(NamedTuple):
    """How a convolution is transformed."""

    axes: tuple[int, ...]
    lengths: Shape
    #: The axis along which the larger operand is cut into blocks, if any.
    blocked: int | None
    time: float


def transformed_axes(a: Shape, b: Shape, convolved: Iterable[int]) -> tuple[int, ...]:
    """Where an operand has length 1, a convolution only broadcasts."""
    return tuple(axis for axis in convolved if a[axis] > 1 and b[axis] > 1)


def choose_layout(x: Shape, taps: Shape, region: Region, axes: tuple[int, ...]) -> Layout:
    """Return the quickest layout."""
    whole = tuple(_unaliased(x[at] + taps[at] - 1, region.starts[at], region.shape[at]) for at in axes)
    lines = math.prod(max(x[at], taps[at]) for at in range(len(x)) if at not in axes)
    layouts = [Layout(axes, whole, None, _time(math.prod(whole), lines, 1))]
    for place, axis in enumerate(axes):
        length = max(_SHORTEST_BLOCK, 1 << taps[axis].bit_length())
        while length < whole[place]:
            lengths = (*whole[:place], length, *whole[place + 1 :])
            blocks = -(-region.shape[axis] // (length - taps[axis] + 1))
            layouts.append(Layout(axes, lengths, axis, _time(math.prod(lengths), lines, blocks)))
            length *= 2
    return min(layouts, key=lambda layout: layout.time)


def _unaliased(full: int, start: int, count: int) -> int:
    """Return a quick, even period. It may be less than `full`, if only unwanted results then overlap."""
    return 2 * fft.next_fast_len((max(start + count, full - start) + 1) // 2, real=True)


def batch_size(elements: int) -> int:
    """Return how many blocks of that size are transformed at once: whole vectors of them, if they fit."""
    count = max(_BATCH_ELEMENTS // elements, 1)
    return count if count < _MOST_LANES else count - count % _MOST_LANES


def _time(size: int, lines: int, blocks: int) -> float:
    levels, batches = math.log2(size), -(-blocks // batch_size(size * lines))
    transform = _LEVEL_TIME * size * levels
    work = transform + blocks * lines * (2 * transform + _MOVE_TIME * size)
    return max(1, levels / _CACHED_LEVELS) * work + _CALLS_TIME * (batches + 2 * (blocks > 1))


def convolve_by_fft(layout: Layout, region: Region, x: Array, taps: Array) -> Array:
    """The operands have one dtype, which transforms take."""
    if not layout.axes:
        return _compact((x * taps)[region.slices])
    if layout.blocked is not None:
        return _overlap_and_save(layout, layout.blocked, region, x, taps)
    spectrum = _spectrum(taps, layout.lengths, layout.axes)
    return _compact(_circular(x, spectrum, layout.lengths, layout.axes)[region.slices])


def _compact(view: Array) -> Array:
    return view if view.ndim == 1 else view.copy()


def _spectrum(x: Array, lengths: Shape, axes: tuple[int, ...]) -> Array:
    return (fft.fftn if x.dtype.kind == "c" else fft.rfftn)(x, lengths, axes)


def _circular(x: Array, spectrum: Array, lengths: Shape, axes: tuple[int, ...]) -> Array:
    product = _spectrum(x, lengths, axes)
    product = ops.multiply(
        product, spectrum, product if broadcasts_to(spectrum.shape, product.shape) else None
    )
    return (fft.ifftn if x.dtype.kind == "c" else fft.irfftn)(product, lengths, axes)


def _overlap_and_save(layout: Layout, axis: int, region: Region, x: Array, taps: Array) -> Array:
    """Blocks of `x` overlap, and the start of each block's circular convolution is thrown away.

    It gives what overlap-add gives, but reads its blocks in place and writes each result once.
    """
    length, overlap = layout.lengths[layout.axes.index(axis)], taps.shape[axis] - 1
    step, count = length - overlap, region.shape[axis]
    before, after, blocks = region.shape[:axis], region.shape[axis + 1 :], -(-count // step)
    # The blocks get an axis of their own, just before the one that was cut.
    axes = tuple(at + (at >= axis) for at in layout.axes)
    spectrum = _spectrum(along(taps, axis, None), layout.lengths, axes)
    kept = (*region.slices[:axis], slice(None), slice(overlap, None), *region.slices[axis + 1 :])
    result = ops.empty((*before, blocks, step, *after), x.dtype, device=x.device)
    batch = batch_size(math.prod(before) * length * math.prod(after))
    for first in range(0, blocks, batch):
        start, size = region.starts[axis] + first * step, min(batch, blocks - first) * step
        cut = segments_of(stretch_with_zeros(x, axis, start - overlap, start + size), axis, length, step)
        cut = cut if axis == x.ndim - 1 else ops.moveaxis(cut, -1, axis + 1)
        along(result, axis, slice(first, first + batch))[...] = _circular(
            cut, spectrum, layout.lengths, axes
        )[kept]
    trimmed = along(result.reshape(*before, blocks * step, *after), axis, slice(count))
    return trimmed if axis == 0 else trimmed.copy()
