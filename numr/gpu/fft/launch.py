"""The launches of Fourier transforms."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, lru_cache, partial

from numr.contract import DType
from numr.core.backend import Launch, Specs
from numr.core.primitives.fourier import Transform
from numr.core.shapes import Shape
from numr.gpu.base import GpuBase, nothing
from numr.gpu.fft.planner import INPUT, OUTPUT, Operand, Plan
from numr.gpu.fft.tables import Tables
from numr.gpu.fft.tiles import Limits
from numr.gpu.views import Strides, View, row_major_strides

#: How many layouts of its input a prepared call remembers.
_MOST_LAYOUTS = 16


class Transforming(GpuBase):
    fourier_limits = Limits(held_bytes=256, tile_bytes=128 << 10, paired_bytes=64 << 10, longest_pass=2048)

    @cached_property
    def fourier_tables(self) -> Tables:
        return Tables(self, self._invert_line)

    def fft(self, axis: int, inverse: bool, scale: float, inputs: Specs, outputs: Specs) -> Launch:
        transform = Transform((axis,), (outputs[0].shape[axis],), inverse, scale)
        return self.fftn(transform, inputs, outputs)

    def fftn(self, transform: Transform, inputs: Specs, outputs: Specs) -> Launch:
        """As `fft`, over any axes, and either side may be real.

        A real input gives the whole spectrum or half, by the output's shape. A real output comes from half.
        """
        (source,), (target,) = inputs, outputs
        if not target.size:
            return nothing
        if not source.size:
            return self._clear_output
        dtype = target.dtype if target.dtype.kind == "c" else source.dtype
        x = Operand(INPUT, source.shape, (), source.dtype is not dtype)
        y = _output(target.shape, target.dtype, is_real=target.dtype is not dtype)
        size, allocate = dtype.itemsize, self.allocator(target)

        @lru_cache(maxsize=_MOST_LAYOUTS)
        def planned(strides: Strides, is_aligned: bool) -> Callable[[View, View], None]:
            return self._runner(dtype, transform, x._replace(strides=strides, is_aligned=is_aligned), y)

        def launch(given: View, wanted: View) -> int:
            run = planned(given.strides, given.address % size == 0)
            if wanted.address % size:
                run(given, aligned := allocate())
                self.copy(aligned, wanted)
            else:
                run(given, wanted)
            return 0

        return launch

    def _clear_output(self, _: View, target: View) -> int:
        self.runtime.clear(target)
        return 0

    def _invert_line(self, source: View, target: View, dtype: DType) -> None:
        transform = Transform((0,), source.shape, True, 1 / source.size)
        x = Operand(INPUT, source.shape, source.strides)
        self._runner(dtype, transform, x, _output(target.shape, dtype, is_real=False))(source, target)

    def _runner(self, dtype: DType, transform: Transform, x: Operand, y: Operand) -> Callable[..., None]:
        """Return what runs a plan. It holds no device memory, so prepared calls cost none."""
        plan = Plan(self.runtime, self.fourier_limits, dtype, transform, x, y)
        allocators = [self._allocator(shape, dtype.storage) for shape in plan.working]
        tables = list(dict.fromkeys(table for step in plan.steps for table in step.tables))
        fetch, first = partial(self.fourier_tables.fetch, tables, dtype), OUTPUT + 1 + len(allocators)
        steps = [
            (kernel, blocks, (*slots, *(first + tables.index(table) for table in own)), words)
            for kernel, blocks, slots, own, words in plan.steps
        ]

        def run(source: View, target: View) -> None:
            views = [source, target, *[allocate() for allocate in allocators], *fetch()]
            for kernel, blocks, slots, words in steps:
                kernel(blocks, *[views[slot] for slot in slots], *words)

        return run


def _output(shape: Shape, dtype: DType, *, is_real: bool) -> Operand:
    return Operand(OUTPUT, shape, row_major_strides(shape, dtype.itemsize), is_real)
