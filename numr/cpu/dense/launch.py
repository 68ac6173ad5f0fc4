"""The backend's triangular factorisations, and what is solved with them.

Beside the primitives there are overrides and host operations. A failure's status is
`1 + matrix * n + pivot`, and a `lenient` method fills that matrix's result with NaN instead.
"""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.cpu.drivers import driver
from numr.cpu.lanes.alone import alone
from numr.cpu.lanes.launch import in_lanes, in_lanes_with_swaps

_PACKAGE = "numr.cpu.dense."
#: A band is eliminated an element at a time if a pivot takes at most so many multiply-adds.
_NARROW_BAND_WORK = 64


def _by_size(module: str, routine: str, inputs: Specs, outputs: Specs, *options: int) -> Launch:
    """Return the route for one small matrix or a stack of them, or else the general driver."""
    return (
        alone(routine, inputs, outputs, lenient=any(options[-1:]))
        or in_lanes(routine, inputs, outputs, *options)
        or driver(_PACKAGE + module, routine, inputs, *options)
    )


class Eliminating:
    def triangular_solve(
        self, lower: bool, unit_diagonal: bool, lenient: bool, inputs: Specs, outputs: Specs
    ) -> Launch:
        return _by_size(
            "triangular.entry", "triangular_solve", inputs, outputs, lower, unit_diagonal, lenient
        )

    def cholesky(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        return _by_size("cholesky.entry", "cholesky", inputs, outputs, lenient)

    def lu(self, inputs: Specs, outputs: Specs) -> Launch:
        return _by_size("lu.entry", "lu", inputs, outputs)

    def solve(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        """`a, b -> x`."""
        return _by_size("lu.systems", "solve", inputs, outputs, lenient)

    def inv(self, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        """`a -> inverse`."""
        return _by_size("lu.inverse", "inv", inputs, outputs, lenient)

    def det(self, inputs: Specs, outputs: Specs) -> Launch:
        """`a -> determinant`."""
        return _by_size("lu.determinant", "det", inputs, outputs)

    def slogdet(self, inputs: Specs, outputs: Specs) -> Launch:
        """`a -> sign, logarithm of the magnitude`."""
        return _by_size("lu.determinant", "slogdet", inputs, outputs)

    def unpack_lu(self, permute_l: bool, inputs: Specs, outputs: Specs) -> Launch:
        """`factors, swaps -> places, P, L, U`, trusting the swaps. P has no columns if it is not wanted."""
        return driver(_PACKAGE + "lu.unpack", "unpack_lu", inputs, permute_l)

    def lu_solve(
        self, transposed: bool, conjugated: bool, lenient: bool, inputs: Specs, outputs: Specs
    ) -> Launch:
        """`factors, swaps, b -> x`. The status is doubled, and odd for a swap that is out of range."""
        options = transposed, conjugated, lenient
        return in_lanes_with_swaps("lu_solve", inputs, outputs, *options) or driver(
            _PACKAGE + "lu.systems", "lu_solve", inputs, *options
        )

    def cho_solve(self, lower: bool, lenient: bool, inputs: Specs, outputs: Specs) -> Launch:
        """`factor, b -> x`."""
        return _by_size("cholesky.entry", "cho_solve", inputs, outputs, lower, lenient)

    def cho_update(self, options: tuple[bool, bool, bool], inputs: Specs, outputs: Specs) -> Launch:
        """`factor, x -> factor`, transposed if it is lower. The options are `lower, downdate, lenient`."""
        return driver(_PACKAGE + "cholesky.update", "cho_update", inputs, *options)

    def solve_banded(self, options: tuple[str, bool, int, int], inputs: Specs, outputs: Specs) -> Launch:
        """`ab, b -> x`. The options are a name, `lenient`, and the diagonals below and above the main one."""
        _, lenient, below, above = options
        route = "narrow" if (below + 1) * (below + above) <= _NARROW_BAND_WORK else "wide"
        return driver(_PACKAGE + "banded." + route, "solve_banded", inputs, lenient, below, above)

    def all_finite(self, diagonal_suffices: bool, inputs: Specs, outputs: Specs) -> Launch:
        """`x -> bool`, with no temporary."""
        return driver(_PACKAGE + "triangular.finite", "all_finite", inputs, diagonal_suffices)
