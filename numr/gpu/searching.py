"""The launches of searches."""

from __future__ import annotations

from collections.abc import Sequence

from numr.contract import int32, int64
from numr.core.backend import Launch, Specs
from numr.gpu.base import GpuBase, nothing
from numr.gpu.runtime import Kernel
from numr.gpu.views import View
from numr.gpu.words import Axes, blocks_for
from numr.scalar.expression import Expression

THREADS, RUN = 256, 4
#: The shared memory for the top of the tree, and how many blocks fit a processor with it.
PIVOT_BYTES, _RESIDENT = 16 << 10, 8
#: A block's keys must outnumber its pivots so many times.
_KEYS_PER_PIVOT = 2
#: Places in a shorter table, and the ends of its stretches, fit int32.
LONG_TABLE = 1 << 30
_MOST_UNROLLED_STEPS = 150


class Searching(GpuBase):
    def search(
        self, before: Expression, finish: Expression, indirect: bool, inputs: Specs, outputs: Specs
    ) -> Launch:
        count, length = outputs[0].size, inputs[1].size
        if not count:
            return nothing
        columns = tuple((x.dtype, x.ndim) for x in inputs[1 : len(inputs) - indirect])
        run = (
            RUN if len(before.body.all_steps()) + len(finish.body.all_steps()) <= _MOST_UNROLLED_STEPS else 1
        )
        blocks = min(blocks_for(count, THREADS * run), _RESIDENT * self.runtime.processors)
        most_levels = (PIVOT_BYTES // inputs[1].dtype.itemsize).bit_length() - 1
        levels = min(
            most_levels, length.bit_length(), (count // (blocks * _KEYS_PER_PIVOT) | 1).bit_length() - 1
        )
        options = before, finish, columns, indirect, int32 if length < LONG_TABLE else int64
        plans: dict[object, tuple[Kernel, tuple[int, ...]]] = {}

        def plan(keys: View, table: Sequence[View], results: View) -> tuple[Kernel, tuple[int, ...]]:
            walk = Axes.of(keys.shape, (keys, results)).merged()
            kernel = self.kernel("search", "search", THREADS, *options, walk.ndim, run, most_levels)
            strides = (x.strides[0] if x.ndim else 0 for x in table)
            return kernel, (
                *strides,
                length,
                count,
                levels,
                blocks_for(length + 1, 1 << levels),
                *walk.words(),
            )

        def launch(*views: View) -> int:
            keys, *table, results = views
            key = tuple([x.strides for x in views])
            kernel, words = plans.get(key) or plans.setdefault(key, plan(keys, table, results))
            if not indirect:
                kernel(blocks, keys, results, *table, *words)
                return 0
            with self.status() as status:
                kernel(blocks, keys, results, status.slot, *table, *words)
            return status

        return launch
