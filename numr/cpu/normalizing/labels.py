"""Cross-entropy with labels.

Each entry takes `outer, classes, inner, ignore_index, is_reduced, is_mean, smoothing`, then its arrays.
"""

from __future__ import annotations

import math
from typing import Any

from numr.contract import int64, uint64
from numr.core.primitives.indexing import BAD_INDEX, MOST_INDEX_ARRAYS
from numr.cpu.jit import Entry, Pointer, Variable, loop, when
from numr.cpu.normalizing.layouts import Layout
from numr.cpu.normalizing.patches import Patch, Spot, least, on_row_major
from numr.cpu.normalizing.scores import decayed, each_patch, partition
from numr.cpu.simd import cast, multiply_add, select

_NUMBERS = (*[int] * 6, float)
#: How many elements ahead the gradient's one pass asks for memory.
_AHEAD = 512


def _is_class(label: Any, classes: Any) -> Any:
    return cast(label, uint64) < cast(classes, uint64)


def cross_entropy(layout: Layout, is_smoothed: bool) -> Entry:
    """With smoothing, a last array has room for each line's mean distance below its peak."""

    def work(patch: Patch, line: Any, ahead: Any, x: Pointer, *results: Pointer) -> None:
        for array, found in zip(results, partition(patch, x, x + ahead), strict=False):
            patch.write(array + line, found)

    def enter(*given: Any) -> Any:
        def run(
            x: Pointer, labels: Pointer, loss: Pointer, peak: Pointer, logarithm: Pointer, *rest: Any
        ) -> Any:
            each_patch(layout, given[:3], work, x, peak, logarithm, *rest[1:])
            return _judge(given[:3], given[3:7], x, labels, loss, peak, logarithm, *rest)

        return on_row_major(given[7:], run)

    return Entry(enter, *_NUMBERS, layout.dtype, int64, *[layout.dtype] * (4 + is_smoothed))


def _judge(shape: Any, settings: Any, *arrays: Pointer) -> Any:
    """Write the losses, or their compensated sum. Return the status that a gather would."""
    (outer, classes, inner), (ignored, is_reduced, is_mean, smoothing) = shape, settings
    x, labels, loss, peak, logarithm, count, *spreads = arrays
    zero, kept, spread = (cast(number, x) for number in (0.0, 1.0 - smoothing, smoothing))
    status, counted, total, lost = Variable(0), Variable(0), Variable(0.0), Variable(0.0)
    with loop(0, outer) as sample, loop(0, inner) as position:
        line = sample * inner + position
        label, own = labels[line], Variable(zero)
        with when(_is_class(label, classes) & (label != ignored), likely=True):
            gap = peak[line] - x[(sample * classes + label) * inner + position]
            if spreads:
                gap = select(kept == 0.0, zero, kept * gap) + spread * spreads[0][line]
            own.value = logarithm[line] + gap
            counted.value += 1
        with when(~_is_class(label, classes) & (label != ignored) & (status.value == 0), likely=False):
            status.value = BAD_INDEX + line * MOST_INDEX_ARRAYS
        loss[select(is_reduced != 0, 0, line)] = own.value
        before = total.value
        total.value = before + own.value
        lost.value += (before - total.value) + own.value
    count[0] = cast(counted.value, x)
    with when(is_reduced != 0):
        whole = select(total.value < math.inf, total.value + lost.value, total.value)
        loss[0] = cast(select(is_mean != 0, whole / counted.value, whole), x)
    return status.value


def cross_entropy_gradient(layout: Layout) -> Entry:
    def work(patch: Patch, line: Any, ahead: Any, classes: Any, settings: Any, *arrays: Pointer) -> None:
        (ignored, is_reduced, is_mean, smoothing), (x, labels, *found, count, g, for_x) = settings, arrays
        peak, logarithm = (patch.read(array + line) for array in found)
        own = Variable(patch.number(select(is_mean != 0, g[0] / count[0], g[0])))
        with when(is_reduced == 0):
            own.value = patch.read(g + line)
        scale = select(patch.read(labels + line) == ignored, patch.number(0.0), own.value)
        shift = scale * patch.number(-smoothing / cast(classes, smoothing))

        def finish(spot: Spot) -> None:
            spot.prefetch(x + least(ahead, _AHEAD), for_x + least(ahead, _AHEAD))
            share = decayed(patch, logarithm + (peak - spot.load(x)))
            spot.store(for_x, select(scale == 0.0, patch.splat(0.0), multiply_add(share, scale, shift)))

        patch.each(finish)
        with loop(0, patch.length if layout.is_abreast else 1) as lane:
            label = labels[line + lane]
            with when(_is_class(label, classes)):
                at = patch.start + (label * patch.stride + lane if layout.is_abreast else label)
                for_x[at] -= (scale[lane] if layout.is_abreast else scale) * cast(1.0 - smoothing, x)

    def enter(*given: Any) -> Any:
        return on_row_major(
            given[7:], lambda *own: each_patch(layout, given[:3], work, given[1], given[3:7], *own)
        )

    return Entry(enter, *_NUMBERS, layout.dtype, int64, *[layout.dtype] * 5)
