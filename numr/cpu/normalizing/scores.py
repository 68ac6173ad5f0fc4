"""Softmax along the middle axis. Each entry first takes `outer, length, inner`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from numr.cpu.jit import Entry, Pointer
from numr.cpu.normalizing.layouts import Layout
from numr.cpu.normalizing.patches import Patch, Spot, evaluated, lanes_in, least, on_row_major, pieces, share
from numr.cpu.simd import multiply_add, select
from numr.scalar import record
from numr.scalar.activations import decay
from numr.scalar.logarithm import log1p


def each_patch(layout: Layout, shape: Any, work: Callable[..., None], *arguments: Any) -> None:
    """`work(patch, the number of its first line, the offset of the next patch, *arguments)`"""
    width = lanes_in(layout)

    def one_patch(unit: Any, length: Any, inner: Any, *own: Pointer) -> None:
        if not layout.is_abreast:
            return work(Patch(layout, unit * length, length), unit, length, *own)
        outer, first = unit // pieces(inner, width), unit % pieces(inner, width) * width
        patch = Patch(layout, outer * length * inner + first, least(inner - first, width), length, inner)
        return work(patch, outer * inner + first, width, *own)

    outer, length, inner = shape
    count, size = (outer * pieces(inner, width), length * width) if layout.is_abreast else (outer, length)
    share(count, size, one_patch, length, inner, *arguments)


def _entry(layout: Layout, arrays: int, work: Callable[..., None]) -> Entry:
    def enter(*given: Any) -> Any:
        return on_row_major(given[3:], lambda *own: each_patch(layout, given[:3], work, *own))

    return Entry(enter, int, int, int, *[layout.dtype] * arrays)


def decayed(patch: Patch, gap: Any) -> Any:
    return evaluated(record(decay, patch.layout.dtype), gap)


def partition(patch: Patch, x: Pointer, *coming: Pointer) -> tuple[Any, Any, Any]:
    """Return the peak, the logarithm of the sum of `exp(x - peak)`, and the mean of `peak - x`.

    The ones are counted apart, so that the other terms count even if they are lost beside them.
    """
    peak = patch.peak(x)

    def terms(spot: Spot, sums: list[Any]) -> list[Any]:
        spot.prefetch(*coming)
        gap = peak - spot.load(x)
        is_peak, term = spot.only(gap, math.inf) == 0.0, spot.only(decayed(patch, gap))
        lesser, ties = select(is_peak, sums[0], sums[0] + term), select(is_peak, sums[1] + 1.0, sums[1])
        return [lesser, ties, sums[2] + spot.only(gap)]

    lesser, ties, gaps = patch.sums(3, terms)
    return peak, evaluated(record(log1p, patch.layout.dtype), lesser + (ties - 1.0)), patch.mean(gaps)


def _softmax(patch: Patch, line: Any, ahead: Any, x: Pointer, y: Pointer) -> None:
    peak = patch.peak(x)

    def terms(spot: Spot, sums: list[Any]) -> list[Any]:
        spot.prefetch(x + ahead, y + ahead)
        term = decayed(patch, peak - spot.load(x))
        spot.store(y, term)
        return [sums[0] + spot.only(term)]

    scale = 1.0 / patch.sums(1, terms)[0]
    patch.each(lambda spot: spot.store(y, spot.load(y) * scale))


def _log_softmax(patch: Patch, line: Any, ahead: Any, x: Pointer, y: Pointer) -> None:
    peak, logarithm, _ = partition(patch, x, x + ahead, y)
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
            spot.prefetch(y + ahead, g + ahead)
            own, given = spot.load(y), spot.load(g)
            if is_logarithmic:
                spot.store(for_x, multiply_add(decayed(patch, -own), -total, given))
            else:
                spot.store(for_x, own * (given - total))

        (total,) = patch.sums(1, terms)
        patch.each(finish)

    return _entry(layout, 3, work)
