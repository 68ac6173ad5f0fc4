"""Batch norm. Each entry takes `eps, samples, channels, positions`, and then its operation's arrays.

A band of channels is first surveyed one by one. Its results are then written sample by sample, in the order
of memory: a channel's short runs lie a power of two apart too often, and evict each other from the cache.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from numr.cpu.jit import Entry, Pointer, Tensor, loop
from numr.cpu.normalizing.layouts import Layout
from numr.cpu.normalizing.moments import factor_of, survey
from numr.cpu.normalizing.patches import Patch, Spot, evaluated, lanes_in, least, on_row_major, pieces, share
from numr.cpu.simd import multiply_add, select, stack_array
from numr.cpu.threads.pool import thread_count
from numr.scalar import Expression

#: A band has about so many elements of each sample. It is whole vectors at every SIMD level.
_BAND = 1024
_RUNS_AHEAD = 8


class _Steps(NamedTuple):
    """How far on the same spot lies."""

    to_next_band: Any
    to_next_sample: Any


def _while_studying(patch: Patch, spot: Spot, sources: Sequence[Pointer], target: Pointer) -> None:
    """Ask for the results' memory. Strips abreast are too narrow for the processor to ask for their own."""
    spot.prefetch(
        *([x + _RUNS_AHEAD * patch.stride for x in sources] if patch.layout.is_abreast else [target])
    )


def _while_finishing(layout: Layout, spot: Spot, steps: _Steps, sources: Any, target: Pointer) -> None:
    if layout.is_abreast:
        spot.prefetch(*(x + steps.to_next_sample for x in (*sources, target)))
    else:
        spot.prefetch(*(x + steps.to_next_band for x in sources))


def _by_bands(
    layout: Layout, arrays: int, study: Callable[..., Sequence[Any]], finish: Callable[..., None]
) -> Entry:
    """`study(patch, channel, eps, *arrays)` gives numbers for `finish(spot, steps, numbers, *arrays)`."""
    width = lanes_in(layout) if layout.is_abreast else 1

    def one_band(band: Any, together: Any, eps: Any, shape: Any, *own: Pointer) -> None:
        (samples, channels, positions), first = shape, band * together
        count = least(channels - first, together)
        steps = _Steps(count * positions, channels * positions)

        def patch_at(at: Any) -> Patch:
            length = least(count - at, width) if layout.is_abreast else positions
            return Patch(layout, (first + at) * positions, length, samples, channels * positions)

        with loop(0, count, width) as at:
            found = study(patch := patch_at(at), first + at, eps, *own)
            tables = [stack_array(layout.dtype, _BAND) for _ in found]
            for table, number in zip(tables, found, strict=True):
                patch.write(table + at, number)
        with loop(0, samples) as sample:
            if layout.is_abreast:
                row = Patch(layout._replace(is_abreast=False), sample * channels + first, count)
                row.each(lambda spot: finish(spot, steps, list(map(spot.at(spot.column).load, tables)), *own))
                return
            with loop(0, count) as at:
                numbers = [table[at] for table in tables]
                patch_at(at).one_run(sample).each(lambda spot: finish(spot, steps, numbers, *own))

    def enter(eps: Any, samples: Any, channels: Any, positions: Any, *tensors: Tensor) -> Any:
        # The bands affect no result, so they may follow the threads.
        together = least(pieces(_BAND, positions), pieces(channels, thread_count() * width) * width)
        given = pieces(channels, together), samples * positions * together, one_band, together, eps
        return on_row_major(tensors, lambda *own: share(*given, (samples, channels, positions), *own))

    return Entry(enter, float, int, int, int, *[layout.dtype] * arrays)


def _rescale(epilogue: Expression | None, spot: Spot, numbers: Any, x: Pointer, y: Pointer) -> None:
    origin, scale, shift = numbers
    result = multiply_add(spot.load(x) - origin, scale, shift)
    spot.store(y, evaluated(epilogue, result) if epilogue else result)


def batch_norm_training(layout: Layout, epilogue: Expression | None) -> Entry:
    def study(patch: Patch, channel: Any, eps: Any, *arrays: Pointer) -> Sequence[Any]:
        x, weight, bias, y, mean, variance = arrays
        moments = survey(patch, x, eps, lambda spot: _while_studying(patch, spot, [x], y))[0]
        patch.write(mean + channel, moments.origin + moments.offset)
        patch.write(variance + channel, moments.variance)
        scale = patch.read(weight + channel) * moments.factor
        return moments.origin, scale, multiply_add(-moments.offset, scale, patch.read(bias + channel))

    def finish(spot: Spot, steps: _Steps, numbers: Any, *arrays: Pointer) -> None:
        _while_finishing(layout, spot, steps, arrays[:1], arrays[3])
        _rescale(epilogue, spot, numbers, arrays[0], arrays[3])

    return _by_bands(layout, 6, study, finish)


def batch_norm_inference(layout: Layout, epilogue: Expression | None) -> Entry:
    def study(patch: Patch, channel: Any, eps: Any, x: Pointer, *arrays: Pointer) -> Sequence[Any]:
        weight, bias, mean, variance = (patch.read(array + channel) for array in arrays[:4])
        return mean, weight * factor_of(patch, variance, eps), bias

    def finish(spot: Spot, steps: _Steps, numbers: Any, *arrays: Pointer) -> None:
        goes_on = (steps.to_next_band > 2 * _BAND) | (steps.to_next_band == steps.to_next_sample)
        ahead = select(goes_on, _BAND // 2, steps.to_next_sample)
        spot.prefetch(arrays[0] + ahead, arrays[5] + ahead)
        _rescale(epilogue, spot, numbers, arrays[0], arrays[5])

    return _by_bands(layout, 6, study, finish)


def batch_norm_gradient(layout: Layout) -> Entry:
    def study(patch: Patch, channel: Any, eps: Any, *arrays: Pointer) -> Sequence[Any]:
        x, weight, mean, _, g, for_x, for_weight, for_bias = arrays
        moments, total, along = survey(
            patch,
            x,
            eps,
            lambda spot: _while_studying(patch, spot, [x, g], for_x),
            origin=patch.read(mean + channel),
            weighing=lambda spot: spot.load(g),
        )
        patch.write(for_weight + channel, along)
        patch.write(for_bias + channel, total)
        slope = patch.mean(along) * moments.factor
        shift = multiply_add(-slope, moments.offset, patch.mean(total))
        return moments.origin, -slope, shift, moments.factor * patch.read(weight + channel)

    def finish(spot: Spot, steps: _Steps, numbers: Any, *arrays: Pointer) -> None:
        (origin, slope, shift, scale), x, (g, for_x) = numbers, arrays[0], arrays[4:6]
        _while_finishing(layout, spot, steps, [x, g], for_x)
        spot.store(for_x, multiply_add(spot.load(x) - origin, slope, spot.load(g) - shift) * scale)

    return _by_bands(layout, 8, study, finish)


def frozen_norm_gradient(layout: Layout) -> Entry:
    def study(patch: Patch, channel: Any, eps: Any, *arrays: Pointer) -> Sequence[Any]:
        x, weight, mean, variance, g, for_x, for_weight, for_bias = arrays
        centre, factor = patch.read(mean + channel), factor_of(patch, patch.read(variance + channel), eps)

        def terms(spot: Spot, sums: list[Any]) -> list[Any]:
            _while_studying(patch, spot, [x, g], for_x)
            given = spot.load(g)
            return [multiply_add(given, spot.only(spot.load(x) - centre), sums[0]), sums[1] + given]

        along, total = patch.sums(2, terms)
        patch.write(for_weight + channel, along * factor)
        patch.write(for_bias + channel, total)
        return [patch.read(weight + channel) * factor]

    def finish(spot: Spot, steps: _Steps, numbers: Any, *arrays: Pointer) -> None:
        x, (g, for_x) = arrays[0], arrays[4:6]
        _while_finishing(layout, spot, steps, [x, g], for_x)
        spot.store(for_x, spot.load(g) * numbers[0])

    return _by_bands(layout, 8, study, finish)
