"""The launches of triangular solves."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Hashable, Sequence
from typing import Protocol

from numr.contract import DType, int32
from numr.core.launch import Launch, Specs
from numr.gpu.base import nothing
from numr.gpu.dense.sizes import TILE, Sizes, first_half
from numr.gpu.gemm.launch import Multiplying
from numr.gpu.statuses import Pending
from numr.gpu.views import View
from numr.gpu.words import blocks_for, divisor_words, stack_words

TILE_THREADS = 128


class TallStep(Protocol):
    def __call__(self, parts: int, *words: View | int, ends: bool) -> None:
        """Launch so many blocks for each matrix. If the step `ends`, one more then joins their findings."""


def stacked(output: View, rows: int, columns: int) -> View:
    """Return a row-major array, that is not empty, as a stack of such matrices."""
    size = output.itemsize
    strides = rows * columns * size, columns * size, size
    return output.restrided((output.size // (rows * columns), rows, columns), strides)


def _as_lower(lower: bool, a: View, *sides: View) -> tuple[View, ...]:
    """An upper triangle is a lower one with the equations and the unknowns in reverse order."""
    return (a, *sides) if lower else (a[:, ::-1, ::-1], *(x[:, ::-1] for x in sides))


class Substituting(Multiplying):
    dense_sizes = Sizes()

    def enlarged(
        self, dtype: DType, operand: View, result: View, degree: float = 1, *, is_upper: bool = False
    ) -> contextlib.AbstractContextManager[None]:
        """On a GPU that flushes subnormals, scale up a stack's tiny matrices for the work queued inside.

        That work makes the result, or just its upper triangle, grow by the scale to the power `degree`.
        """
        return contextlib.nullcontext()

    def tall_step(self, a: View, module: str, function: str, *parameters: Hashable) -> TallStep:
        """Return a step of a tall panel of `a`. The last of a matrix's blocks to finish does the joining."""
        kernel = self.kernel(module, function, self.dense_sizes.tall_threads, *parameters)
        first = *stack_words(a), self.cleared(a.shape[:1], int32)
        return lambda parts, *words, ends: kernel(a.shape[0] * parts, *first, *words)

    def triangular_solve(
        self, lower: bool, unit_diagonal: bool, lenient: bool, inputs: Specs, outputs: Specs
    ) -> Launch:
        dtype, may_fail = outputs[0].dtype, not (lenient or unit_diagonal)
        if not outputs[0].size:
            return nothing

        def launch(*views: View) -> int:
            system = self.system_stacks(*views)
            with self.status() as status:
                self.solve_triangles(dtype, system, status, may_fail, lower, unit_diagonal)
            return self.soon(status) if may_fail else 0

        return launch

    def solve_triangles(
        self, dtype: DType, system: Sequence[View], status: Pending, weight: int, lower: bool, is_unit: bool
    ) -> None:
        """`weight` multiplies the status of a zero pivot."""
        a, b, x = system
        if self.dense_sizes.team_size(dtype, a.shape[1]):
            self.solve_small(dtype, system, status, weight, (lower, is_unit))
            return
        self.copy(b, x)
        with self.enlarged(dtype, x, x):
            self.substitute(dtype, a, x, lower, is_unit)
        if not is_unit:
            self.judge(dtype, a, x, status, weight, 0)

    def system_stacks(self, a: View, b: View, x: View) -> tuple[View, View, View]:
        if b.ndim == 1:
            b, x = b[:, None], x[..., None]
        *batch, rows, columns = x.shape
        return self.as_stack(a, tuple(batch)), self.as_stack(b, tuple(batch)), stacked(x, rows, columns)

    def solve_small(
        self,
        dtype: DType,
        system: Sequence[View],
        status: Pending,
        weight: int,
        triangle: tuple[bool, bool] | None,
    ) -> None:
        """`triangle` says whether the matrix is lower and whether its diagonal is 1, unless it is general."""
        lower, is_unit = triangle or (True, False)
        a, b, x = _as_lower(lower, *system)
        count, order, columns = x.shape
        size = self.dense_sizes.team_size(dtype, order)
        parts = blocks_for(columns, size)
        threads = self.dense_sizes.small_threads
        kernel = self.kernel("dense.small", "small_solve", threads, dtype, size, not triangle, columns == 1)
        words = *stack_words(a), *stack_words(b), *stack_words(x), status.slot, weight, 0
        lengths = count * parts, columns, order, is_unit, not lower, *divisor_words(parts)
        kernel(blocks_for(count * parts * size, threads), *words, *lengths)

    def substitute(self, dtype: DType, a: View, x: View, lower: bool, is_unit: bool) -> None:
        """Overwrite a stack with the solutions for a stack of triangles. Nothing is checked."""
        _, order, columns = x.shape
        if order > self.dense_sizes.solve_leaf and columns > self.dense_sizes.few_sides:
            half = first_half(order, self.dense_sizes.solve_leaf)
            first, second = (slice(half), slice(half, None))[:: 1 if lower else -1]
            self.substitute(dtype, a[:, first, first], x[:, first], lower, is_unit)
            self.multiply(dtype, a[:, second, first], x[:, first], x[:, second], scale=-1.0, adds=True)
            return self.substitute(dtype, a[:, second, second], x[:, second], lower, is_unit)
        a, x = _as_lower(lower, a, x)
        return self._substitute_in_tiles(dtype, a, x, is_unit)

    def _substitute_in_tiles(self, dtype: DType, a: View, x: View, is_unit: bool) -> None:
        count, order, columns = x.shape
        breadth = blocks_for(columns, TILE)
        words = *stack_words(a), *stack_words(x), self.cleared((1 + count * breadth,), int32)
        kernel = self.kernel("dense.tiles", "solve_tiles", TILE_THREADS, dtype)
        kernel(count * breadth * blocks_for(order, TILE), *words, columns, order, count, breadth, is_unit)

    def judge(self, dtype: DType, a: View, results: View, status: Pending, *weights: int) -> None:
        """Make NaN the results of each triangle with a bad pivot. The weights are for zero, and the rest."""
        words = *stack_words(a), results, status.slot, *weights, a.shape[1], math.prod(results.shape[1:])
        self.kernel("dense.triangles", "judge_diagonal", 256, dtype)(a.shape[0], *words)

    def copy_lower(self, dtype: DType, source: View, target: View, depth: int = 0) -> None:
        """Copy what lies at least `depth` below the diagonal, and fill the rest as the identity."""
        count, rows, columns = target.shape
        down, across = blocks_for(rows, TILE), blocks_for(columns, TILE)
        words = *stack_words(source), *stack_words(target), rows, columns, depth
        kernel = self.kernel("dense.triangles", "copy_lower", 256, dtype)
        kernel(count * down * across, *words, *divisor_words(across), *divisor_words(down))
