"""The launches of LU and Cholesky."""

from __future__ import annotations

from numr.contract import DType, int32, integer_dtype, real_dtype, uint32
from numr.core.launch import Launch, Specs
from numr.gpu.base import nothing
from numr.gpu.dense.sizes import TILE, Strips, first_half
from numr.gpu.dense.substitution import TILE_THREADS, Substituting, stacked
from numr.gpu.views import View
from numr.gpu.words import blocks_for, divisor_words, stack_words

#: A block moves so many columns of the rows that a panel exchanges.
_MOVED_COLUMNS = 8
#: The last block of a tall panel's step reads what each of at most so many has found.
_MOST_TALL_BLOCKS = 1024


class Eliminating(Substituting):
    def cholesky(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        (*batch, order, _), dtype = inputs[0].shape, inputs[0].dtype
        if not inputs[0].size:
            return nothing
        size, threads = self.dense_sizes.team_size(dtype, order), self.dense_sizes.small_threads

        def launch(a: View, factor: View) -> int:
            a, factor = self.as_stack(a, tuple(batch)), stacked(factor, order, order)
            if not size:
                self.copy_lower(dtype, a, factor)
                with self.enlarged(dtype, factor, factor, 0.5):
                    self._factor_definite(dtype, factor)
            with self.status() as status:
                if size:
                    words = *stack_words(a), *stack_words(factor), status.slot, not lenient, not lenient
                    kernel = self.kernel("dense.small", "small_cholesky", threads, dtype, size)
                    kernel(blocks_for(a.shape[0] * size, threads), *words, a.shape[0], order)
                else:
                    self.judge(dtype, factor, factor, status, not lenient, not lenient)
            return 0 if lenient else self.soon(status)

        return launch

    def _factor_definite(self, dtype: DType, a: View) -> None:
        order = a.shape[1]
        for first in range(0, order, self.dense_sizes.cholesky_panel):
            stop = min(first + self.dense_sizes.cholesky_panel, order)
            self._factor_definite_panel(dtype, a[:, first:, first:stop])
            if stop < order:
                panel, rest = a[:, stop:, first:stop], a[:, stop:, stop:]
                self.multiply(
                    dtype, panel, panel.mT, rest, scale=-1.0, adds=True, conjugates=(False, True), lower=True
                )

    def _factor_definite_panel(self, dtype: DType, panel: View) -> None:
        count, rows, columns = panel.shape
        height, breadth = blocks_for(rows, TILE), blocks_for(columns, TILE)
        words = *stack_words(panel), self.cleared((1 + count * height,), int32)
        kernel = self.kernel("dense.tiles", "cholesky_tiles", TILE_THREADS, dtype)
        kernel(count * height * breadth, *words, rows, columns, count, height)

    def solve(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch | None:
        """`a, b -> x` in one launch, if the matrices are small."""
        dtype = outputs[0].dtype
        if not outputs[0].size:
            return nothing

        def launch(*views: View) -> int:
            stacks = self.system_stacks(*views)
            with self.status() as status:
                self.solve_small(dtype, stacks, status, not lenient, None)
            return 0 if lenient else self.soon(status)

        return launch if self.dense_sizes.team_size(dtype, inputs[0].shape[-1]) else None

    def lu_solve(
        self, transposed: bool, conjugated: bool, lenient: bool, inputs: Specs, outputs: Specs
    ) -> Launch | None:
        """`factors, swaps, b -> x`. The status is doubled, and odd for a swap that is out of range."""
        dtype, batch = outputs[0].dtype, outputs[0].shape[: -min(inputs[2].ndim, 2)]

        def launch(factors: View, swaps: View, *sides: View) -> int:
            (a, b, x), swaps = self.system_stacks(factors, *sides), self.as_stack(swaps[..., None], batch)
            count, order, columns = x.shape
            origins, ordered, halfway = (
                self.empty((count, order), int32),
                *(self.empty(x.shape, dtype) for _ in range(2)),
            )
            with self.status() as status:
                words = *stack_words(swaps), origins, status.slot, origins.size, *divisor_words(order)
                self.kernel("dense.exchanges", "trace_rows", 64)(blocks_for(origins.size, 64), *words)
                words = (
                    *stack_words(b),
                    ordered,
                    origins,
                    x.size,
                    *divisor_words(columns),
                    *divisor_words(order),
                )
                self.kernel("dense.exchanges", "take_rows", 256, dtype)(blocks_for(x.size, 256), *words)
                with self.enlarged(dtype, ordered, x):
                    self.solve_triangles(dtype, (a, ordered, halfway), status, 0, True, True)
                    self.solve_triangles(dtype, (a, halfway, x), status, 0 if lenient else 2, False, False)
            return self.soon(status)

        return None if transposed or not outputs[0].size else launch

    def lu(self, inputs: Specs, outputs: Specs) -> Launch:
        (*batch, rows, columns), dtype = inputs[0].shape, inputs[0].dtype
        if not inputs[0].size:
            return nothing
        steps, size, threads = (
            min(rows, columns),
            self.dense_sizes.team_size(dtype, rows, columns),
            self.dense_sizes.small_threads,
        )

        def launch(a: View, factors: View, swaps: View) -> int:
            stack = stacked(factors, rows, columns)
            if size:
                words = *stack_words(self.as_stack(a, tuple(batch))), *stack_words(stack), swaps
                kernel = self.kernel("dense.small", "small_lu", threads, dtype, size)
                kernel(
                    blocks_for(stack.shape[0] * size, threads), *words, stack.shape[0], rows, columns, steps
                )
                return 0
            self.copy(a, factors)
            with self.enlarged(dtype, stack, stack, is_upper=True):
                self._factor_general(dtype, stack, swaps)
            return 0

        return launch

    def _factor_general(self, dtype: DType, a: View, swaps: View) -> None:
        _, rows, columns = a.shape
        self._eliminate(dtype, a, swaps, 0, min(rows, columns))
        if columns > rows:
            self.substitute(dtype, a[:, :, :rows], a[:, :, rows:], True, True)

    def _eliminate(self, dtype: DType, a: View, swaps: View, first: int, stop: int) -> None:
        """Factor these columns by halves. Each panel exchanges whole rows."""
        strips = self.dense_sizes.strips(dtype, a.shape[1] - first)
        widest = strips.columns if strips else self.dense_sizes.tall_lu_panel
        if stop - first > widest:
            middle = first + first_half(stop - first, widest)
            self._eliminate(dtype, a, swaps, first, middle)
            upper, rest = a[:, first:middle, middle:stop], a[:, middle:, middle:stop]
            self.substitute(dtype, a[:, first:middle, first:middle], upper, True, True)
            self.multiply(dtype, a[:, middle:, first:middle], upper, rest, scale=-1.0, adds=True)
            self._eliminate(dtype, a, swaps, middle, stop)
        elif strips:
            moves = self.empty((a.shape[0], stop - first, 2), int32)
            self._eliminate_in_strips(dtype, a, swaps, moves, first, strips)
            self._move_rows(dtype, a, moves, first)
        else:
            self._eliminate_tall(dtype, a, swaps, first, stop)

    def _eliminate_in_strips(
        self, dtype: DType, a: View, swaps: View, moves: View, first: int, strips: Strips
    ) -> None:
        (count, rows, _), (threads, slots, width, _), steps = a.shape, strips, moves.shape[1]
        blocks = count * blocks_for(steps, width)
        handed_on = (
            self.empty((blocks, width, slots * threads), dtype),
            self.empty((blocks, width, width), dtype),
            self.empty((blocks, threads, 4), uint32),
        )
        words = *stack_words(a), self.cleared((1 + count,), int32), swaps, moves, *handed_on
        kernel = self.kernel("dense.lu_panel", "lu_strips", threads, dtype, slots, width)
        kernel(blocks, *words, swaps.shape[-1], rows - first, steps, first, count)

    def _move_rows(self, dtype: DType, a: View, moves: View, first: int) -> None:
        (count, steps, _), columns = moves.shape, a.shape[2]
        parts, most_steps = (
            blocks_for(columns, _MOVED_COLUMNS),
            self.dense_sizes.panel_strips * self.dense_sizes.strip_width,
        )
        kernel = self.kernel("dense.exchanges", "move_rows", 256, dtype, _MOVED_COLUMNS, most_steps)
        kernel(count * parts, *stack_words(a), moves, columns, steps, first, *divisor_words(parts))

    def _eliminate_tall(self, dtype: DType, a: View, swaps: View, first: int, stop: int) -> None:
        (count, rows, columns), threads = a.shape, self.dense_sizes.tall_threads
        at_once = 4 * threads // self.dense_sizes.tall_lu_panel
        span = blocks_for(rows - first, at_once * _MOST_TALL_BLOCKS) * at_once
        parts, key = blocks_for(rows - first, span), integer_dtype(real_dtype(dtype).bits, signed=False)
        found = self.empty((count, parts), int32), self.empty((count, parts), key)
        words = swaps, *found, rows, columns, swaps.shape[-1]
        take_step = self.tall_step(a, "dense.lu_tall", "lu_column", dtype, self.dense_sizes.tall_lu_panel)
        divisor = divisor_words(parts)
        for step in range(first, stop + 1):
            take_step(parts, *words, step, stop, span, step > first, *divisor, ends=step < stop)
