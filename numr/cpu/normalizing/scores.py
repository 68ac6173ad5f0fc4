"""Softmax and cross-entropy along the middle axis. Each entry first takes `outer, length, inner`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from numr.contract import int64, uint64
from numr.core.primitives.indexing import BAD_INDEX, MOST_INDEX_ARRAYS
from numr.cpu.jit import Entry, Pointer, Variable, loop, when
from numr.cpu.normalizing.layouts import Layout
from numr.cpu.normalizing.patches import Patch, Spot, evaluated, lanes_in, least, on_row_major, pieces, share
from numr.cpu.simd import cast, multiply_add, select
from numr.scalar import record
from numr.scalar.logarithm import log1p
from numr.scalar.scores import decay


def _each_patch(layout: Layout, shape: Any, work: Callable[..., None], *arrays: Pointer) -> None:
    """`work(patch, the number of its first line, the offset of the next patch, *arrays)`"""
    width = lanes_in(layout)

    def one_patch(unit: Any, length: Any, inner: Any, *own: Pointer) -> None:
        if not layout.is_abreast:
            return work(Patch(layout, unit * length, length), unit, length, *own)
        outer, first = unit // pieces(inner, width), unit % pieces(inner, width) * width
        patch = Patch(layout, outer * length * inner + first, least(inner - first, width), length, inner)
        return work(patch, outer * inner + first, width, *own)

    outer, length, inner = shape
    count, size = (outer * pieces(inner, width), length * width) if layout.is_abreast else (outer, length)
    share(count, size, one_patch, length, inner, *arrays)


def _entry(layout: Layout, arrays: int, work: Callable[..., None]) -> Entry:
    def enter(*given: Any) -> Any:
        return on_row_major(given[3:], lambda *own: _each_patch(layout, given[:3], work, *own))

    return Entry(enter, int, int, int, *[layout.dtype] * arrays)


def _decayed(patch: Patch, gap: Any) -> Any:
    return evaluated(record(decay, patch.layout.dtype), gap)


def _partition(patch: Patch, x: Pointer, *coming: Pointer) -> tuple[Any, Any]:
    """Return the peak, and the logarithm of the sum of `exp(x - peak)`, whose ones are counted apart."""
    peak = patch.peak(x)

    def terms(spot: Spot, sums: list[Any]) -> list[Any]:
        for array in coming:
            spot.prefetch(array)
        gap = spot.only(peak - spot.load(x), math.inf)
        return [
            select(gap == 0.0, sums[0], sums[0] + _decayed(patch, gap)),
            select(gap == 0.0, sums[1] + 1.0, sums[1]),
        ]

    lesser, ties = patch.sums(2, terms)
    return peak, evaluated(record(log1p, patch.layout.dtype), lesser + (ties - 1.0))


def _softmax(patch: Patch, line: Any, ahead: Any, x: Pointer, y: Pointer) -> None:
    peak = patch.peak(x)

    def terms(spot: Spot, sums: list[Any]) -> list[Any]:
        spot.prefetch(x + ahead), spot.prefetch(y + ahead)
        term = _decayed(patch, peak - spot.load(x))
        spot.store(y, term)
        return [sums[0] + spot.only(term)]

    scale = 1.0 / patch.sums(1, terms)[0]
    patch.each(lambda spot: spot.store(y, spot.load(y) * scale))


def _log_softmax(patch: Patch, line: Any, ahead: Any, x: Pointer, y: Pointer) -> None:
    peak, logarithm = _partition(patch, x, x + ahead, y)
    patch.each(lambda spot: spot.store(y, (spot.load(x) - peak) - logarithm))


def softmax(layout: Layout, is_logarithmic: bool) -> Entry:
    return _entry(layout, 2, _log_softmax if is_logarithmic else _softmax)


def softmax_gradient(layout: Layout, is_logarithmic: bool) -> Entry:
    def work(patch: Patch, line: Any, ahead: Any, y: Pointer, g: Pointer, for_x: Pointer) -> None:
        def terms(spot: Spot, sums: list[Any]) -> list[Any]:
            spot.prefetch(for_x)
            given = spot.load(g)
            return [sums[0] + given if is_logarithmic else multiply_add(given, spot.load(y), sums[0])]

        def finish(spot: Spot) -> None:
            spot.prefetch(y + ahead), spot.prefetch(g + ahead)
            own, given = spot.load(y), spot.load(g)
            if is_logarithmic:
                spot.store(for_x, multiply_add(_decayed(patch, -own), -total, given))
            else:
                spot.store(for_x, own * (given - total))

        (total,) = patch.sums(1, terms)
        patch.each(finish)

    return _entry(layout, 3, work)


def _partition_into(patch: Patch, line: Any, ahead: Any, x: Pointer, *results: Pointer) -> None:
    for array, found in zip(results, _partition(patch, x, x + ahead), strict=True):
        patch.write(array + line, found)


def cross_entropy(layout: Layout) -> Entry:
    """After the shape come `ignore_index, is_reduced, is_mean`, and then the operation's arrays."""

    def enter(outer: Any, length: Any, inner: Any, *others: Any) -> Any:
        def run(
            x: Pointer, labels: Pointer, loss: Pointer, peak: Pointer, log: Pointer, count: Pointer
        ) -> Any:
            _each_patch(layout, (outer, length, inner), _partition_into, x, peak, log)
            return _judge((outer, length, inner), *others[:3], x, labels, loss, peak, log, count)

        return on_row_major(others[3:], run)

    return Entry(enter, *[int] * 6, layout.dtype, int64, *[layout.dtype] * 4)


def _judge(shape: Any, ignored: Any, is_reduced: Any, is_mean: Any, *arrays: Pointer) -> Any:
    """Write the losses, or their compensated sum. Return the status that a gather would."""
    (outer, length, inner), (x, labels, loss, peak, logarithm, count) = shape, arrays
    zero = cast(0.0, x)
    status, counted, total, lost = Variable(0), Variable(0), Variable(zero), Variable(zero)
    with loop(0, outer) as sample, loop(0, inner) as position:
        line = sample * inner + position
        label, own = labels[line], Variable(zero)
        is_class = cast(label, uint64) < cast(length, uint64)
        with when(is_class & (label != ignored), likely=True):
            own.value = logarithm[line] - (x[(sample * length + label) * inner + position] - peak[line])
            counted.value += 1
        with when(~is_class & (label != ignored) & (status.value == 0), likely=False):
            status.value = BAD_INDEX + line * MOST_INDEX_ARRAYS
        loss[select(is_reduced != 0, 0, line)] = own.value
        before = total.value
        total.value = before + own.value
        lost.value += (before - total.value) + own.value
    count[0] = cast(counted.value, x)
    with when(is_reduced != 0):
        whole = select(total.value < math.inf, total.value + lost.value, total.value)
        loss[0] = select(is_mean != 0, whole / count[0], whole)
    return status.value
