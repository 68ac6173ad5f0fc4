"""The norms of each sample's groups: layer, RMS and group norm."""

from __future__ import annotations

from typing import Any, NamedTuple

from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, Variable, inline, loop, when
from numr.cpu.normalizing.layouts import Layout
from numr.cpu.normalizing.moments import survey
from numr.cpu.normalizing.patches import Patch, Spot, greatest, least, on_row_major, pieces, share
from numr.cpu.simd import multiply_add, select
from numr.cpu.threads.workspace import open_workspace

#: A weight's gradient adds at most so many samples plainly. Such parts then join pairwise.
_MOST_SAMPLES = 64
#: There are at least so many parts, for the threads, if each weight meets enough elements in one.
_PARTS, _LEAST_TERMS = 16, 8


class _Kind(NamedTuple):
    layout: Layout
    #: A channel is a run of positions with one weight. Otherwise each element has its own.
    has_positions: bool

    def patch(self, unit: Any, channels: Any, positions: Any) -> Patch:
        if self.has_positions:
            return Patch(self.layout, unit * channels * positions, positions, channels, positions)
        return Patch(self.layout, unit * channels, channels)

    def of_channel(self, spot: Spot, array: Pointer) -> Any:
        return array[spot.run] if self.has_positions else spot.at(spot.column).load(array)


def normalize(layout: Layout, has_positions: bool, is_centred: bool) -> Entry:
    """`eps, *grouped shape, x, weight[, bias], y`"""
    kind = _Kind(layout, has_positions)

    def one_group(unit: Any, eps: Any, groups: Any, channels: Any, positions: Any, *arrays: Pointer) -> None:
        (x, *affine, y), patch = arrays, kind.patch(unit, channels, positions)
        affine = [array + unit % groups * channels for array in affine]
        moments = survey(patch, x, eps, lambda spot: spot.prefetch(y), is_centred=is_centred)[0]

        def finish(spot: Spot) -> None:
            spot.prefetch(x + channels * positions)
            standard = moments.standardized(spot.load(x))
            weight, *bias = (kind.of_channel(spot, array) for array in affine)
            spot.store(y, multiply_add(standard, weight, *bias) if bias else standard * weight)

        patch.each(finish)

    def enter(eps: Any, samples: Any, groups: Any, channels: Any, positions: Any, *tensors: Tensor) -> Any:
        given = one_group, eps, groups, channels, positions
        return on_row_major(
            tensors, lambda *arrays: share(samples * groups, channels * positions, *given, *arrays)
        )

    return Entry(enter, float, *[int] * 4, *[layout.dtype] * (3 + is_centred))


def normalize_gradient(layout: Layout, has_positions: bool, is_centred: bool) -> Entry:
    """`scratch, eps, *grouped shape, x, weight, g, the gradients of x, the weight and the bias`"""
    kind = _Kind(layout, has_positions)

    def one_part(unit: Any, eps: Any, shape: Any, together: Any, sums: Pointer, *arrays: Pointer) -> None:
        (samples, groups, channels, positions), (x, weight, g, for_x) = shape, arrays
        part, group, width = unit // groups, unit % groups, groups * channels
        own = [sums + (2 * part + which) * width + group * channels for which in range(2)]
        for array in own:
            _clear(Patch(layout, 0, channels), array)
        with loop(part * together, least((part + 1) * together, samples)) as sample:
            patch = kind.patch(sample * groups + group, channels, positions)
            ahead = select(together > 1, width, channels) * positions
            _pull_back(kind, patch, is_centred, eps, ahead, x, weight + group * channels, g, for_x, own)

    def enter(scratch: Tensor, eps: Any, *others: Any) -> Any:
        shape, tensors = others[:4], others[4:]
        samples, groups, channels, positions = shape
        together = least(greatest(pieces(samples, _PARTS), pieces(_LEAST_TERMS, positions)), _MOST_SAMPLES)
        parts, width = pieces(samples, together), groups * channels

        def run(*arrays: Pointer) -> Any:
            sums, request = _room(scratch, arrays[0], 2 * parts * width)
            with when(request == 0):
                size = together * channels * positions
                share(parts * groups, size, one_part, eps, shape, together, sums, *arrays[:4])
                _add_pairwise(layout, sums, parts, 2 * width)
                for which, out in enumerate(arrays[4:]):
                    _copy(layout, sums + which * width, out, width)
            return request

        return on_row_major(tensors, run)

    return Entry(enter, Scratch, float, *[int] * 4, *[layout.dtype] * 6)


@inline
def _room(scratch: Tensor, like: Pointer, count: int) -> Any:
    room, rest = open_workspace(scratch).take(like, count)
    return room, rest.request if rest.is_short else 0


def _pull_back(kind: _Kind, patch: Patch, is_centred: bool, eps: Any, ahead: Any, *arrays: Any) -> None:
    """Write one group's gradient, and add to those of its weights and biases."""
    x, weight, g, for_x, (for_weight, for_bias) = arrays
    moments, total, along = survey(
        patch,
        x,
        eps,
        lambda spot: spot.prefetch(for_x),
        is_centred=is_centred,
        weighing=lambda spot: spot.only(spot.load(g) * kind.of_channel(spot, weight)),
    )
    mean, along = patch.mean(total) if is_centred else patch.number(0.0), patch.mean(along)

    def finish(spot: Spot, scale: Any, sums: list[Any]) -> list[Any]:
        spot.prefetch(x + ahead, g + ahead)
        standard, given = moments.standardized(spot.load(x)), spot.load(g)
        spot.store(for_x, multiply_add(standard, -along, multiply_add(given, scale, -mean)) * moments.factor)
        return [multiply_add(given, spot.only(standard), sums[0]), sums[1] + given]

    def finish_channels(spot: Spot) -> None:
        own = spot.at(spot.column)
        sums = finish(spot, own.load(weight), [own.load(for_weight), own.load(for_bias)])
        own.store(for_weight, sums[0])
        if is_centred:
            own.store(for_bias, sums[1])

    if not kind.has_positions:
        patch.each(finish_channels)
        return
    with loop(0, patch.runs) as run:
        scale = weight[run]
        found = patch.one_run(run).sums(2, lambda spot, sums: finish(spot, scale, sums))
        for_weight[run] += found[0]
        for_bias[run] += found[1]


def _add_pairwise(layout: Layout, rows: Pointer, count: Any, width: Any) -> None:
    """Leave the sum of the rows in the first."""
    left = Variable(count)
    with loop(0, 63), when(left.value > 1):
        moved = left.value >> 1
        left.value -= moved
        later = rows + left.value * width
        Patch(layout, 0, moved * width).each(
            lambda spot: spot.store(rows, spot.load(rows) + spot.load(later))
        )


def _clear(line: Patch, array: Pointer) -> None:
    line.each(lambda spot: spot.store(array, line.splat(0.0)))


def _copy(layout: Layout, source: Pointer, target: Pointer, count: Any) -> None:
    Patch(layout, 0, count).each(lambda spot: spot.store(target, spot.load(source)))
