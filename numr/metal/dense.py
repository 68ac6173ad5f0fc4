"""LU, Cholesky, QR and triangular solves on Metal, where no block may wait for another."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterator

from numr.contract import DType, int32
from numr.core.launch import Launch, Specs
from numr.gpu.dense.elimination import Eliminating
from numr.gpu.dense.reflection import Reflecting, Work
from numr.gpu.dense.sizes import TILE, Sizes, Strips
from numr.gpu.dense.substitution import TallStep
from numr.gpu.views import View
from numr.gpu.words import blocks_for, divisor_words, power_of_two_from, stack_words

#: In a triangular solve, a thread holds so much of a row of the right-hand sides.
_SIDES_BYTES = 64
_SCALING_THREADS = 256


class MetalFactoring(Reflecting, Eliminating):
    #: A team is at most a warp. One block does all the work of a panel, which is therefore narrow.
    dense_sizes = Sizes(
        small_order=32,
        cholesky_panel=128,
        few_sides=0,
        strip_bytes=320,
        strip_slots=(1, 2, 4, 8, 16, 32),
        panel_strips=8,
    )

    @contextlib.contextmanager
    def enlarged(
        self, dtype: DType, operand: View, result: View, degree: float = 1, *, is_upper: bool = False
    ) -> Iterator[None]:
        marks = self.empty(operand.shape[:1], int32)

        def launch(function: str, stack: View, *more: int) -> None:
            count, rows, columns = stack.shape
            kernel = self.kernel("dense.gains", function, _SCALING_THREADS, dtype)
            kernel(count, *stack_words(stack), marks, rows, *divisor_words(columns), *more)

        launch("enlarge", operand)
        yield
        launch("restore", result, round(2 * degree), is_upper)

    def solve(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        """Eliminate in [A B]. Unlike the composed form, this keeps a tiny matrix's factors enlarged."""
        dtype = outputs[0].dtype

        def launch(*views: View) -> int:
            a, b, x = self.system_stacks(*views)
            count, order, columns = x.shape
            both = self.empty((count, order, order + columns), dtype)
            factors, sides = both[..., :order], both[..., order:]
            self.copy(a, factors)
            self.copy(b, sides)
            with self.enlarged(dtype, factors, x, -1), self.enlarged(dtype, sides, x):
                self._factor_general(dtype, both, self.empty((count, order), int32))
                self.substitute(dtype, factors, sides, False, False)
                self.copy(sides, x)
            with self.status() as status:
                self.judge(dtype, factors, x, status, not lenient, 0)
            return 0 if lenient else self.soon(status)

        return super().solve(lenient, inputs, outputs) or launch

    def tall_step(self, a: View, module: str, function: str, *parameters: Hashable) -> TallStep:
        """The joining is a launch of its own."""
        count, threads = a.shape[0], self.dense_sizes.tall_threads
        kernel = self.kernel(module, function, threads, *parameters)
        ending = self.kernel(module, f"{function}_ending", threads, *parameters)

        def take_step(parts: int, *words: View | int, ends: bool) -> None:
            kernel(count * parts, *stack_words(a), *words)
            ending(count * ends, *stack_words(a), *words)

        return take_step

    def _substitute_in_tiles(
        self, dtype: DType, a: View, x: View, is_unit: bool, is_conjugate: bool = False
    ) -> None:
        count, order, columns = x.shape
        width = 1 if columns == 1 else _SIDES_BYTES // dtype.itemsize
        parts = blocks_for(columns, width)
        words = *stack_words(a), *stack_words(x), *divisor_words(parts), columns, order, is_unit, is_conjugate
        self.kernel("dense.tiles", "solve_tiles", _threads_for(order), dtype, width)(count * parts, *words)

    def _factor_definite_panel(self, dtype: DType, panel: View) -> None:
        """The transpose of what lies below the corner solves a system with the corner's conjugate."""
        count, rows, order = panel.shape
        corner = panel[:, :order]
        self.kernel("dense.tiles", "cholesky_tiles", _threads_for(order), dtype)(
            count, *stack_words(corner), order
        )
        if rows > order:
            self._substitute_in_tiles(dtype, corner, panel[:, order:].mT, False, True)

    def _eliminate_in_strips(
        self, dtype: DType, a: View, swaps: View, moves: View, first: int, strips: Strips
    ) -> None:
        (count, steps, _), rows = moves.shape, a.shape[1] - first
        words = *stack_words(a), *stack_words(self.empty((count, steps, rows), dtype).mT), swaps, moves
        kernel = self.kernel("dense.lu_panel", "lu_strips", strips.threads, dtype, *_layout(strips))
        kernel(count, *words, swaps.shape[-1], rows, steps, first)

    def _factor_in_strips(self, work: Work, first: int, steps: int, strips: Strips) -> None:
        dtype, a, vectors, taus = work
        words = *stack_words(a), *stack_words(vectors), taus, taus.shape[-1]
        kernel = self.kernel("dense.qr_panel", "qr_strips", strips.threads, dtype, *_layout(strips))
        kernel(a.shape[0], *words, a.shape[1] - first, steps, first)


def _threads_for(rows: int) -> int:
    return power_of_two_from(max(rows, TILE))


def _layout(strips: Strips) -> tuple[int, int, int]:
    """Return the slots, the width, and the most strips."""
    return strips.slots, strips.width, strips.columns // strips.width
