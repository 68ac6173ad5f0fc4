"""The launches of convolutions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from numr.contract import DType, compute_dtype
from numr.core.launch import Launch, Specs
from numr.core.primitives.windows import Convolution
from numr.core.shapes import Shape
from numr.gpu.convolution import correlations
from numr.gpu.convolution.correlations import Correlation, by_groups
from numr.gpu.convolution.plans import is_direct, plan_correlation, takes_vectors
from numr.gpu.convolution.tiles import WindowTiling
from numr.gpu.gemm.launch import Multiplying
from numr.gpu.gemm.plans import Plan, update_words
from numr.gpu.gemm.recipes import Recipe, casting, of_floats
from numr.gpu.gemm.tiles import Tiling
from numr.gpu.views import VECTOR_BYTES, Strides, View
from numr.gpu.words import blocks_for

#: With fewer layers, vectors of narrow floats would be mostly padding.
_LEAST_LAYERS = 3


class _Face(NamedTuple):
    """How a primitive becomes correlations."""

    correlate: Callable[..., list[Correlation]]
    #: For the filters, the images and the result: the `axis` and the `first` of `by_groups`.
    axes: tuple[tuple[int, int], ...]


_FORWARD = _Face(correlations.forward, ((0, 0), (1, 0), (1, 1)))
_TRANSPOSED = _Face(correlations.transposed, ((0, 1), (1, 0), (1, 1)))
_FOR_WEIGHTS = _Face(correlations.for_weights, ((1, 1), (1, 1), (0, 0)))


class _Step(NamedTuple):
    plan: Plan
    #: What `restrided` takes to make each view of the correlation.
    views: Sequence[tuple[Shape, Strides, int]]


class Convolving(Multiplying):
    """See `numr.core.primitives.windows.WindowPrimitives`."""

    window_tiling: Tiling = WindowTiling()

    def convolve_images(self, convolution: Convolution, inputs: Specs, outputs: Specs) -> Launch:
        return self._correlate(_FORWARD, convolution, inputs, outputs)

    def convolve_transposed(self, convolution: Convolution, inputs: Specs, outputs: Specs) -> Launch:
        return self._correlate(_TRANSPOSED, convolution, inputs, outputs)

    def convolve_for_weights(self, convolution: Convolution, inputs: Specs, outputs: Specs) -> Launch:
        return self._correlate(_FOR_WEIGHTS, convolution, inputs, outputs)

    def _correlate(self, face: _Face, convolution: Convolution, inputs: Specs, outputs: Specs) -> Launch:
        (geometry, epilogue), dtype, shape = convolution, inputs[0].dtype, outputs[0].shape

        def grouped(images: View, filters: View, *results: View) -> list[View]:
            return [
                by_groups(filters, geometry.groups, *face.axes[0]),
                by_groups(images, geometry.groups, *face.axes[1]),
                *(by_groups(x.broadcast_to(shape), geometry.groups, *face.axes[2]) for x in results),
            ]

        outlines = (View(None, None, 0, x.shape, (0,) * 4, dtype.storage) for x in (*inputs[:2], outputs[0]))
        roles = grouped(*outlines)
        sizes = [x.sizes for x in face.correlate(geometry, *roles)]
        is_tiled, work = not all(map(is_direct, sizes)), compute_dtype(dtype)
        finish, tf32 = epilogue or casting(work, dtype), self.allows_tf32 and dtype.itemsize == 4
        recipe, word = of_floats(work, (dtype, dtype), finish, tf32=tf32), dtype
        packs = is_tiled and takes_vectors(self.window_tiling, recipe)
        if packs and roles[0].shape[2] < _LEAST_LAYERS:
            recipe, word = of_floats(work, (work, work), finish), work
        update = () if finish else update_words(work, 1.0, False)
        plans: dict[object, list[_Step]] = {}

        def launch(*given: View) -> int:
            views = grouped(*given)
            if packs:
                views[:2] = (self._copyable(x, dtype, word) for x in views[:2])
            if (steps := plans.get(key := tuple([x.strides for x in views]))) is None:
                found = face.correlate(geometry, *views)
                steps = plans[key] = [self._step(recipe, x, views, is_tiled) for x in found]
            for plan, cuts in steps:
                filters, images, *results = [x.restrided(*cut) for x, cut in zip(views, cuts, strict=True)]
                self._follow(plan, (filters, images), (*results, *update))
            return 0

        return launch

    def _step(
        self, recipe: Recipe, correlation: Correlation, wholes: Sequence[View], is_tiled: bool
    ) -> _Step:
        cuts = [
            (x.shape, x.strides, x.address - whole.address)
            for x, whole in zip(correlation.views, wholes, strict=True)
        ]
        return _Step(plan_correlation(self.runtime, self.window_tiling, recipe, correlation, is_tiled), cuts)

    def _copyable(self, view: View, dtype: DType, word: DType) -> View:
        """Return an operand of narrow floats as wider words, or else with whole vectors of layers."""
        if word is not dtype:
            self.convert(view, dtype, widened := self.empty(view.shape, word), word)
            return widened
        turned, layers, width = view.transpose((0, 1, 3, 4, 2)), view.shape[2], VECTOR_BYTES // view.itemsize
        if not layers % width and view.strides[2] == view.itemsize and turned.is_aligned(VECTOR_BYTES):
            return view
        shape = *turned.shape[:-1], blocks_for(layers, width) * width
        packed = (self.cleared if layers % width else self.empty)(shape, dtype)
        self.copy(turned, packed[..., :layers])
        return packed.transpose((0, 1, 4, 2, 3))
