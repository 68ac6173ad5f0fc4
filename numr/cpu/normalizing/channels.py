"""Batch norm. Each entry takes `eps, samples, channels, positions`, and then its operation's arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.cpu.jit import Entry, Pointer, Tensor
from numr.cpu.normalizing.layouts import Layout
from numr.cpu.normalizing.moments import factor_of, gradient, survey
from numr.cpu.normalizing.patches import Patch, Spot, evaluated, lanes_in, least, on_row_major, pieces, share
from numr.cpu.simd import multiply_add, sqrt
from numr.scalar import Expression

#: How many elements ahead a single pass asks for memory, and how many samples it may follow at once.
_AHEAD, _MOST_STREAMS = 256, 8


def _by_channels(layout: Layout, arrays: int, work: Callable[..., None]) -> Entry:
    """`work(patch, channel, the offset of the next patch, eps, *pointers)`"""
    width = lanes_in(layout) if layout.is_abreast else 1

    def one_patch(unit: Any, eps: Any, samples: Any, channels: Any, positions: Any, *own: Pointer) -> None:
        channel = unit * width
        length = least(channels - channel, width) if layout.is_abreast else positions
        patch = Patch(layout, channel * positions, length, samples, channels * positions)
        work(patch, channel, length, eps, *own)

    def enter(eps: Any, samples: Any, channels: Any, positions: Any, *tensors: Tensor) -> Any:
        given = pieces(channels, width), samples * positions * width, one_patch, eps
        return on_row_major(tensors, lambda *own: share(*given, samples, channels, positions, *own))

    return Entry(enter, float, int, int, int, *[layout.dtype] * arrays)


def batch_norm_training(layout: Layout, epilogue: Expression | None) -> Entry:
    def work(patch: Patch, channel: Any, ahead: Any, eps: Any, *arrays: Pointer) -> None:
        x, weight, bias, y, mean, variance = arrays
        moments = survey(patch, x, eps, lambda spot: spot.prefetch(y))[0]
        patch.write(mean + channel, moments.origin + moments.offset)
        patch.write(variance + channel, moments.variance)
        scale = patch.read(weight + channel) * moments.factor
        shift = multiply_add(-moments.offset, scale, patch.read(bias + channel))

        def finish(spot: Spot) -> None:
            spot.prefetch(x + ahead)
            result = multiply_add(spot.load(x) - moments.origin, scale, shift)
            spot.store(y, evaluated(epilogue, result) if epilogue else result)

        patch.each(finish)

    return _by_channels(layout, 6, work)


def batch_norm_gradient(layout: Layout) -> Entry:
    def work(patch: Patch, channel: Any, ahead: Any, eps: Any, *arrays: Pointer) -> None:
        x, weight, mean, _, g, for_x, for_weight, for_bias = arrays
        moments, total, along = survey(
            patch,
            x,
            eps,
            lambda spot: spot.prefetch(for_x),
            origin=patch.read(mean + channel),
            weighing=lambda spot: spot.load(g),
        )
        patch.write(for_weight + channel, along)
        patch.write(for_bias + channel, total)
        scaled = moments._replace(factor=moments.factor * patch.read(weight + channel))
        means = patch.mean(total), patch.mean(along)

        def finish(spot: Spot) -> None:
            spot.prefetch(x + ahead), spot.prefetch(g + ahead)
            spot.store(for_x, gradient(scaled, spot.load(g), moments.standardized(spot.load(x)), *means))

        patch.each(finish)

    return _by_channels(layout, 8, work)


def batch_norm_inference(layout: Layout, epilogue: Expression | None) -> Entry:
    """Nothing is summed, so memory is taken nearly in order: each channel, for a few samples at a time."""
    width = lanes_in(layout) if layout.is_abreast else 1

    def one_patch(unit: Any, eps: Any, shape: Any, together: Any, *arrays: Pointer) -> None:
        (samples, channels, positions), (x, *of_channels, y) = shape, arrays
        strips = pieces(channels, width)
        first, channel = unit // strips * together, unit % strips * width
        length = least(channels - channel, width) if layout.is_abreast else positions
        start, runs = (first * channels + channel) * positions, least(samples - first, together)
        patch = Patch(layout, start, length, runs, channels * positions)
        weight, bias, mean, variance = (patch.read(array + channel) for array in of_channels)
        scale = weight / sqrt(variance + patch.number(eps))
        ahead = least(length, _AHEAD)

        def finish(spot: Spot) -> None:
            spot.prefetch(x + ahead, 1), spot.prefetch(y + ahead, 1)
            result = multiply_add(spot.load(x) - mean, scale, bias)
            spot.store(y, evaluated(epilogue, result) if epilogue else result)

        patch.each(finish)

    def enter(eps: Any, samples: Any, channels: Any, positions: Any, *tensors: Tensor) -> Any:
        together = least(pieces(_AHEAD, positions), _MOST_STREAMS)
        given = pieces(samples, together) * pieces(channels, width), together * positions * width, one_patch
        return on_row_major(
            tensors, lambda *own: share(*given, eps, (samples, channels, positions), together, *own)
        )

    return Entry(enter, float, int, int, int, *[layout.dtype] * 6)


def frozen_norm_gradient(layout: Layout) -> Entry:
    def work(patch: Patch, channel: Any, ahead: Any, eps: Any, *arrays: Pointer) -> None:
        x, weight, mean, variance, g, for_x, for_weight, for_bias = arrays
        centre, factor = patch.read(mean + channel), factor_of(patch, patch.read(variance + channel), eps)
        scale = patch.read(weight + channel) * factor

        def terms(spot: Spot, sums: list[Any]) -> list[Any]:
            for array in (x, g, for_x):
                spot.prefetch(array + least(ahead, _AHEAD))
            given = spot.load(g)
            spot.store(for_x, given * scale)
            return [multiply_add(given, spot.only(spot.load(x) - centre), sums[0]), sums[1] + given]

        along, total = patch.sums(2, terms)
        patch.write(for_weight + channel, along * factor)
        patch.write(for_bias + channel, total)

    return _by_channels(layout, 8, work)
