"""The launches of eigh and the SVD."""

from __future__ import annotations

import math
from functools import cache, partial

from numr.contract import DType, int64, real_dtype
from numr.core.backend import Launch, Specs
from numr.gpu.base import nothing
from numr.gpu.dense import jacobi
from numr.gpu.dense.reflection import Reflecting
from numr.gpu.statuses import Pending
from numr.gpu.views import View
from numr.scalar.elements import from_parts, parts_of, record
from numr.scalar.expression import Expression
from numr.scalar.language import select

#: An oblong matrix with no more rows is rotated as it is. A longer one is first reduced by QR.
DIRECT_ROWS = 32
#: From this order, QR comes first for a square matrix too. It saves sweeps on graded spectra.
PRECONDITIONED_ORDER = 512


class Diagonalising(Reflecting):
    jacobi_tuning = jacobi.TUNING

    def eigh(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        (spec,) = inputs
        if not spec.size:
            return nothing
        batch, order = spec.shape[:-2], spec.shape[-1]
        count, tuning = math.prod(batch), self.jacobi_tuning
        problem = jacobi.Problem(spec.dtype, count, order, order, True, len(outputs) > 1, lenient, tuning)
        solve = jacobi.solver(self, problem)

        def launch(a: View, values: View, *vectors: View) -> int:
            sides = (x.reshape((count, order, order)) for x in vectors)
            status = solve(self.as_stack(a, batch), None, values.reshape((count, 1, order)), *sides)
            return 0 if lenient else self.soon(status)

        return launch

    def svd(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        (spec,) = inputs
        if not any(x.size for x in outputs):
            return nothing
        batch, (columns, rows) = spec.shape[:-2], sorted(spec.shape[-2:])
        count, is_wide, tuning = math.prod(batch), spec.shape[-2] < rows, self.jacobi_tuning
        problem = jacobi.Problem(spec.dtype, count, rows, columns, False, len(outputs) > 1, lenient, tuning)
        is_direct = (
            rows < PRECONDITIONED_ORDER if rows == columns else rows <= DIRECT_ROWS and problem.is_small
        )
        if not columns:
            return partial(self._without_values, problem)
        if is_direct:
            solve = jacobi.solver(self, problem)
        else:
            solve = self._after_qr(problem, outputs[-1 if is_wide else 0].size // (count * rows))

        def launch(a: View, *results: View) -> int:
            a, values, sides = self.as_stack(a, batch), results[len(results) // 2], []
            if problem.with_vectors:
                u, vh = (x.reshape((count, *x.shape[-2:])) for x in results[::2])
                # The transpose of a wide matrix has the same factors, transposed and exchanged.
                sides = [vh.mT, u] if is_wide else [u, vh.mT]
            status = solve(a.mT if is_wide else a, None, values.reshape((count, 1, columns)), *sides)
            return 0 if lenient else self.soon(status)

        return launch

    def _without_values(self, problem: jacobi.Problem, a: View, u: View, _: View, vh: View) -> int:
        """All that is left of an empty matrix's full SVD is an identity."""
        planes = self.empty((1, 2, problem.rows, problem.rows), problem.dtype)
        jacobi.load(self, problem, a.reshape((1, 0, 0)), self.cleared((1,), int64), planes)
        self.copy(planes[0, 1], u if u.size else vh)
        return 0

    def _after_qr(self, problem: jacobi.Problem, left_columns: int) -> jacobi.Solver:
        """Solve for R, and take its left vectors back through Q. Scaling first keeps R from overflowing."""
        dtype, count, rows, columns = problem[:4]
        shapes = [(count, columns, columns)]
        if problem.with_vectors:
            shapes = [(count, rows, left_columns), (count, left_columns, columns)]
        factor = self.qr(
            (self.spec((count, rows, columns), dtype),), tuple(self.spec(x, dtype) for x in shapes)
        )
        solve = jacobi.solver(self, problem._replace(rows=columns))

        def solve_tall(a: View, _: None, values: View, *sides: View) -> Pending:
            sizes, scaled = jacobi.measure(self, problem, a), self.empty(a.shape, dtype)
            jacobi.load(self, problem, a, sizes, scaled[:, None])
            *q, r = (self.empty(x, dtype) for x in shapes)
            factor(scaled, *q, r)
            del scaled
            if not sides:
                return solve(r, sizes, values)
            (u, v), inner = sides, self.empty((count, columns, columns), dtype)
            status = solve(r[:, :columns], sizes, values, inner, v)
            self.multiply(dtype, q[0][..., :columns], inner, u[..., :columns])
            self.run_map(_unless_failed(dtype), q[0][..., columns:], values[..., :1], u[..., columns:])
            return status

        return solve_tall


@cache
def _unless_failed(dtype: DType) -> Expression:
    """Copies an element, or gives NaN if its matrix's first value is."""
    return record(
        lambda x, value: from_parts(dtype, [select(value != value, value, part) for part in parts_of(x)]),
        dtype,
        real_dtype(dtype),
    )
