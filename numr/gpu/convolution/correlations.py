"""All three primitives as one sum over other views of their operands, so that they share their kernels."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from numr.core.primitives.windows import Geometry
from numr.gpu.views import View
from numr.gpu.words import Axes


class Slide(NamedTuple):
    """Along one axis, tap `t` of window `o` is at `origin + o * window_step + t * tap_step` of the image."""

    origin: int
    window_step: int
    tap_step: int


class Correlation(NamedTuple):
    """A stack of matrix products, whose second factors are the windows of images.

    A row is a filter. A column is a window: (image, y, x). A term is (layer, y, x) in a filter or a window.
    """

    #: (*stack, filters, layers, rows, columns)
    filters: View
    #: (*stack, images, layers, rows, columns), and zeros all around.
    images: View
    #: The extras and then the result: (*stack, filters, images, rows, columns).
    results: tuple[View, ...]
    slides: tuple[Slide, ...]

    @property
    def views(self) -> tuple[View, ...]:
        return self.filters, self.images, *self.results

    @property
    def stack(self) -> Axes:
        return Axes(self.results[-1].shape[:-4], tuple(x.strides[:-4] for x in self.views))

    @property
    def sizes(self) -> tuple[int, int, int, int]:
        """How many products there are, and their rows, columns and depth."""
        shape = self.results[-1].shape
        return math.prod(shape[:-4]), shape[-4], math.prod(shape[-3:]), math.prod(self.filters.shape[-3:])


def by_groups(view: View, groups: int, axis: int, first: int) -> View:
    """Return the view with the groups of `axis` in front, and then its axis `first` and the other."""
    shape, strides = [*view.shape], [*view.strides]
    shape[axis] //= groups
    split = view.restrided((groups, *shape), (shape[axis] * strides[axis], *strides))
    return split.transpose((0, 1 + first, 2 - first, 3, 4))


def forward(geometry: Geometry, filters: View, images: View, *results: View) -> list[Correlation]:
    slides = tuple(map(Slide, (-x for x in geometry.before), geometry.strides, geometry.dilations))
    return [Correlation(filters, images, results, slides)]


def for_weights(geometry: Geometry, filters: View, images: View, *results: View) -> list[Correlation]:
    """The gradients are the filters and the batch is the layers, so strides and dilations change roles."""
    swapped = geometry._replace(strides=geometry.dilations, dilations=geometry.strides)
    return forward(swapped, filters, images, *results)


class _Phases(NamedTuple):
    """Neighbouring phases that differ only in where they start. A phase is every `stride`-th result."""

    #: The first result of each.
    starts: range
    length: int
    #: The taps that reach the first, and how much further on those of each next one are.
    taps: range
    tap_shift: int
    origin: int


def transposed(geometry: Geometry, filters: View, images: View, *results: View) -> list[Correlation]:
    """Only some taps reach each phase. They make a correlation of stride 1, with no zeros to skip."""
    sizes = zip(results[-1].shape[-2:], filters.shape[-2:], strict=True)
    axes = list(zip(geometry.strides, geometry.dilations, geometry.before, strict=True))
    each_way = [_joined(_phases(*size, *axis)) for size, axis in zip(sizes, axes, strict=True)]
    found = []
    for pair in itertools.product(*each_way):
        counts = [len(x.starts) for x in pair]
        kept = [
            range(x.starts[0], x.starts[0] + x.length * stride, stride)
            for x, stride in zip(pair, geometry.strides, strict=True)
        ]
        slides = (
            Slide(x.origin, 1, dilation // math.gcd(stride, dilation))
            for x, (stride, dilation, _) in zip(pair, axes, strict=True)
        )
        found.append(
            Correlation(
                _stacked(filters, [x.taps for x in pair], counts, [x.tap_shift for x in pair]),
                _stacked(images, [range(x) for x in images.shape[-2:]], counts, (0, 0)),
                tuple(_stacked(x, kept, counts, (1, 1)) for x in results),
                tuple(slides),
            )
        )
    return found


def _phases(length: int, taps: int, stride: int, dilation: int, before: int) -> Iterator[_Phases]:
    """Give each phase that some tap reaches alone, and those between together."""
    period = stride // math.gcd(stride, dilation)
    first_taps = {(tap * dilation - before) % stride: tap for tap in range(min(taps, period))}
    edges = {0, stride, length % stride, *first_taps, *(x + 1 for x in first_taps)}
    for start, stop in itertools.pairwise(sorted(x for x in edges if x <= length)):
        # The last tap meets the earliest element, so going backwards through them goes forwards in the image.
        reaching = range(first_taps.get(start, taps), taps, period)[::-1]
        origin = (start + before - reaching[0] * dilation) // stride if reaching else 0
        yield _Phases(range(start, stop), len(range(start, length, stride)), reaching, 0, origin)


def _joined(phases: Iterator[_Phases]) -> list[_Phases]:
    """Join those that one launch can take. Without dilation, that leaves at most four for any stride."""
    runs = [next(phases)]
    for phase in phases:
        run = runs[-1]
        shift = phase.taps[0] - run.taps[0] if phase.taps and run.taps else 0
        each = shift if len(run.starts) == 1 else run.tap_shift
        is_alike = (run.length, len(run.taps), run.origin) == (phase.length, len(phase.taps), phase.origin)
        if is_alike and shift == each * len(run.starts):
            runs[-1] = run._replace(starts=range(run.starts[0], phase.starts.stop), tap_shift=each)
        else:
            runs.append(phase)
    return runs


def _stacked(view: View, kept: Sequence[range], counts: Sequence[int], shifts: Sequence[int]) -> View:
    """Keep those rows and columns, and after the groups add axes along which they shift."""
    rows, columns = view.strides[-2:]
    steps = [x.step if len(x) > 1 else 0 for x in kept]
    return view.restrided(
        (view.shape[0], *counts, *view.shape[1:3], *map(len, kept)),
        (
            view.strides[0],
            *(shifts[0] * rows, shifts[1] * columns),
            *view.strides[1:3],
            *(steps[0] * rows, steps[1] * columns),
        ),
        kept[0][0] * rows + kept[1][0] * columns if all(kept) else 0,
    )
