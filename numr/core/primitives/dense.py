"""The factorisations of dense matrices. All operands have one dtype: float32, float64 or their complex.

A `lenient` primitive fills with NaN every output of a matrix that fails, goes on, and returns 0.
"""

from __future__ import annotations

from typing import Protocol

from numr.core.launch import Launch, Specs


class DensePrimitives(Protocol):
    def triangular_solve(
        self, lower: bool, unit_diagonal: bool, lenient: bool, inputs: Specs, outputs: Specs
    ) -> Launch:
        """`a, b -> x` with `a @ x = b`, reading one triangle of `a`. A 1-d `b` is a column.

        The status is `1 + matrix * n + pivot` for the first zero on a diagonal.
        """

    def cholesky(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        """`a -> L` with `L @ Lᴴ = a`, reading the lower triangle of `a`.

        The status is `1 + matrix * n + pivot` for the first pivot that is not positive and finite.
        """

    def lu(self, inputs: Specs, outputs: Specs) -> Launch:
        """`a -> factors, swaps`: L below the diagonal and U from it; row `i` was exchanged with `swaps[i]`.

        `a` may be rectangular, and `swaps` is int32. A zero pivot is no error.
        """

    def qr(self, inputs: Specs, outputs: Specs) -> Launch:
        """`a -> R` or `a -> Q, R`, reduced or complete as the outputs' shapes say."""

    def eigh(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        """`a -> w` or `a -> w, V` with `a @ V = V * w`, reading the lower triangle. `w` is real, and ascends.

        The status is `1 + 2 * matrix` for the first with NaN or infinity, or one more if it did not converge.
        """

    def svd(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        """`a -> s` or `a -> U, s, Vh`, reduced or full as the outputs' shapes say. `s` is real, and descends.

        The status is that of `eigh`.
        """
