"""The launches of gathers."""

from __future__ import annotations

from collections.abc import Sequence

from numr.contract import uint8
from numr.core.backend import Launch, Specs
from numr.core.primitives.indexing import Selection
from numr.core.shapes import broadcast_together
from numr.core.spec import Spec
from numr.gpu.base import GpuBase, nothing
from numr.gpu.runtime import Kernel
from numr.gpu.selections import checked_mode, in_units, index_strides, kept_strides
from numr.gpu.views import VECTOR_BYTES, View
from numr.gpu.words import Axes, blocks_for

THREADS, ROUNDS = 256, 4


class Gathering(GpuBase):
    def gather(self, selection: Selection, inputs: Specs, outputs: Specs) -> Launch:
        shape, dtypes = outputs[0].shape, tuple(index.dtype for index in inputs[1:])
        if not outputs[0].size:
            check = self.checking(selection, inputs[0], inputs[1:])
            return lambda *views: check(*views[1:-1])
        mode = checked_mode(selection, inputs[0].shape)
        plans: dict[object, tuple[Kernel, int, tuple[int, ...]]] = {}

        def plan(x: View, indices: Sequence[View], out: View) -> tuple[Kernel, int, tuple[int, ...]]:
            lengths = [x.shape[axis] for axis in selection.indexed]
            scales = [x.strides[axis] for axis in selection.indexed]
            strides = kept_strides(selection, x.shape, x.strides), *index_strides(selection, shape, indices)
            axes, unit = in_units(Axes(shape, strides), x.itemsize, 1, (x.address, out.address, *scales))
            kernel = self.kernel("index.gather", "gather", THREADS, *unit, dtypes, mode, axes.ndim, ROUNDS)
            return (
                kernel,
                blocks_for(axes.size, THREADS * ROUNDS),
                (*lengths, *scales, axes.size, *axes.words()),
            )

        def launch(*views: View) -> int:
            x, *indices, out = views
            layout = (x.address | out.address) % VECTOR_BYTES, *[each.strides for each in views]
            kernel, blocks, words = plans.get(layout) or plans.setdefault(layout, plan(x, indices, out))
            if mode != "raise":
                kernel(blocks, x, out, *indices, *words)
                return 0
            with self.status() as status:
                kernel(blocks, x, out, *indices, status.slot, *words)
            return status

        return launch

    def checking(self, selection: Selection, x: Spec, indices: Specs) -> Launch:
        """Return a launch that only checks indices, as an empty selection must, by gathering a byte."""
        shape = broadcast_together("index", [index.shape for index in indices])
        if 0 in shape:
            return nothing
        lengths = tuple(x.shape[axis] for axis in selection.indexed)
        every_axis = Selection(tuple(range(len(lengths))), (), len(shape), 0, selection.mode)
        gather = self.gather(every_axis, (x.replace(lengths, uint8), *indices), (x.replace(shape, uint8),))
        return lambda *views: gather(
            self.empty((), uint8).broadcast_to(lengths), *views, self.empty(shape, uint8)
        )
