"""The launches of a level-scheduled triangular solve. The rows of one level do not depend on each other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from numr.contract import DType, int64
from numr.core.backend import HostArray, Launch, Specs
from numr.core.primitives.sparse import DAMAGED, Layout
from numr.gpu.base import nothing
from numr.gpu.runtime import Kernel
from numr.gpu.sparse.regrouping import THREADS, Regrouping, Rows, Types
from numr.gpu.views import View
from numr.gpu.words import blocks_for, divisor_words

WARP, FEW_THREADS, MANY_THREADS = 32, 64, 512
#: A level with at most so many rows and entries is left to one block, which spares a launch.
NARROW_WORK = 1 << 13
#: The logarithm of the most columns that a block takes.
_LANE_BITS = 3


class _Schedule(NamedTuple):
    """A triangle in order of level."""

    triangle: Rows
    #: The first row and the first entry of each level.
    table: View
    #: The row at each place, and the place of each row.
    order: View
    ranks: View
    #: A kernel, its first level, the level after its last, and its blocks for each group of columns.
    launches: list[tuple[Kernel, int, int, int]]


class _System(NamedTuple):
    layout: Layout
    lower: bool
    unit_diagonal: bool
    types: Types
    dtype: DType
    columns: int

    @classmethod
    def of(cls, layout: Layout, lower: bool, unit_diagonal: bool, inputs: Specs) -> _System:
        b = inputs[-1]
        return cls(layout, lower, unit_diagonal, Types.of(layout, inputs), b.dtype, b.size // layout.rows)

    @property
    def lane_bits(self) -> int:
        return min((self.columns - 1).bit_length(), _LANE_BITS)


class SparseSolving(Regrouping):
    #: The most levels that one launch may take, if a device limits how long it runs.
    most_levels: int | None = None

    def sparse_triangular_solve(
        self, layout: Layout, lower: bool, unit_diagonal: bool, inputs: Specs, outputs: Specs
    ) -> Launch:
        if not outputs[0].size:
            return nothing
        system = _System.of(layout, lower, unit_diagonal, inputs)
        return lambda *views: self._substitute(system, self._schedule(system, views[:3]), *views[3:])

    def repeated_sparse_triangular_solve(
        self, layout: Layout, lower: bool, unit_diagonal: bool, inputs: Specs, outputs: Specs
    ) -> Launch:
        """As `sparse_triangular_solve`, for one matrix that stays as it is. It is analysed once."""
        if not outputs[0].size:
            return nothing
        system, schedule = _System.of(layout, lower, unit_diagonal, inputs), None

        def launch(*views: View) -> int:
            nonlocal schedule
            schedule = schedule or self._schedule(system, views[:3])
            return self._substitute(system, schedule, *views[3:])

        return launch

    def _schedule(self, system: _System, vectors: Sequence[View]) -> _Schedule | None:
        """Return None if the matrix is damaged."""
        size, types = system.layout.rows, system.types.as_rows(system.layout)
        levels, counters = self.cleared((size,), types.key), self.cleared((2,), int64)
        with self.status() as status:
            rows = self.as_rows(system.layout, system.types, vectors, status.slot)
            check = self.kernel("sparse.regroup", "check_pointers", THREADS, types.indices)
            check(blocks_for(size + 1, THREADS), *rows.pattern, status.slot)
            self.find_levels(rows, types, system.lower, status.slot, levels, counters)
        if self.now(status):
            return None
        count = int(self.download(counters)[1])
        levels, order = self.sorted_with_positions(levels, count.bit_length())
        ranks, table = self.empty((size,), int64), self.empty((count + 1, 2), int64)
        rank = self.kernel("sparse.levels", "rank_rows", THREADS, types.key)
        rank(blocks_for(size, THREADS), levels, order, ranks, table, size)
        triangle = self._ranked(system, types, rows, ranks)
        finish = self.kernel("sparse.levels", "count_entries", THREADS, types.new_index)
        finish(blocks_for(count + 1, THREADS), triangle.pointers, table, count)
        return _Schedule(triangle, table, order, ranks, self._launches(system, self.download(table)))

    def find_levels(
        self, rows: Rows, types: Types, lower: bool, slot: View, levels: View, counters: View
    ) -> None:
        """Write each row's level, from 1, and the highest in the second counter. All start as zeros."""
        find = self.kernel("sparse.levels", "find_levels", WARP, types.indices, types.key)
        find(blocks_for(levels.size, WARP), *rows.pattern, slot, levels, counters, lower)

    def _ranked(self, system: _System, types: Types, rows: Rows, ranks: View) -> Rows:
        keys, columns = (self.empty(rows.data.shape, x) for x in (types.key, types.new_index))
        kernel = self.kernel("sparse.levels", "list_ranked", THREADS, *types[1:])
        kernel(
            blocks_for(keys.size, THREADS),
            *rows.pattern,
            ranks,
            keys,
            columns,
            system.lower,
            system.unit_diagonal,
        )
        return self.grouped(types._replace(indices=types.new_index), rows.data, keys, columns, ranks.size)

    def _launches(self, system: _System, table: HostArray) -> list[tuple[Kernel, int, int, int]]:
        """A wide level is a launch of many blocks, and a run of narrow ones a launch of one."""
        work = (table[:, 0] + table[:, 1]) << system.lane_bits
        dtypes, count = (system.types.data, system.types.new_index, system.dtype), len(table) - 1
        launches, first, most = [], 0, self.most_levels or count

        def kernel(threads: int) -> Kernel:
            return self.kernel("sparse.substitution", "solve_levels", threads, *dtypes)

        for wide in (*np.flatnonzero(np.diff(work) > NARROW_WORK).tolist(), count):
            for start in range(first, wide, most):
                end = min(start + most, wide)
                is_thin = work[end] - work[start] <= 4 * FEW_THREADS * (end - start)
                launches.append((kernel(FEW_THREADS if is_thin else MANY_THREADS), start, end, 1))
            if wide < count:
                rows, entries = (table[wide + 1] - table[wide]).tolist()
                blocks = min(rows, blocks_for(max(rows, entries // 4) << system.lane_bits, MANY_THREADS))
                launches.append((kernel(MANY_THREADS), wide, wide + 1, blocks))
            first = wide + 1
        return launches

    def _substitute(self, system: _System, schedule: _Schedule | None, b: View, out: View) -> int:
        if schedule is None:
            return DAMAGED
        x, groups = self.empty(b.shape, system.dtype), blocks_for(system.columns, 1 << system.lane_bits)
        self._take_rows(system, b, x, schedule.order)
        with self.status() as status:
            arrays = *schedule.triangle, schedule.table, schedule.order, x, status.slot
            words = (
                system.columns,
                system.lane_bits,
                system.lower,
                system.unit_diagonal,
                *divisor_words(groups),
            )
            for kernel, first, end, blocks in schedule.launches:
                kernel(blocks * groups, *arrays, *words, first, end, blocks)
        self._take_rows(system, x, out, schedule.ranks)
        return 0 if system.unit_diagonal else self.soon(status)

    def _take_rows(self, system: _System, source: View, target: View, chosen: View) -> None:
        kernel = self.kernel("sparse.substitution", "take_rows", THREADS, system.dtype)
        words = (word for x in (source, target) for word in (x, x.strides[0], x.strides[-1]))
        kernel(blocks_for(source.size, THREADS), *words, chosen, chosen.size, *divisor_words(system.columns))
