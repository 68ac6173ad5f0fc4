"""The diagonal and superdiagonal of the exponential of a triangular matrix, which have closed forms."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.functions.scalars import exponential, exponential_slope, scaled
from numr.cpu.jit import Pointer, record, shared
from numr.cpu.simd import call_libm, make_complex


@record
class Parted:
    """A matrix of a lane or of plain memory. Strides are in reals, and `imaginary` is 0 if it is real."""

    data: Pointer
    down: int
    across: int
    imaginary: int

    def __getitem__(self, index: Any) -> Any:
        at = self.data + (index[0] * self.down + index[1] * self.across)
        return make_complex(float(at[0]), float(at[self.imaginary]) if self.imaginary != 0 else 0.0)

    def __setitem__(self, index: Any, z: Any) -> None:
        at = self.data + (index[0] * self.down + index[1] * self.across)
        at[self.imaginary] = z.imag
        at[0] = z.real


@shared
def set_exact_band(x: Parted, a: Parted, order: int, halvings: int) -> None:
    """Give `x` the two diagonals of the exponential of the upper triangular `a / 2**halvings`."""
    scale = call_libm("exp2", -halvings)
    for at in range(order):
        own = scaled(a[at, at], scale)
        x[at, at] = exponential(own)
        if at + 1 < order:
            x[at, at + 1] = exponential_slope(
                scaled(a[at, at + 1], scale), own, scaled(a[at + 1, at + 1], scale)
            )


@shared
def clear_below_diagonal(x: Parted, order: int) -> None:
    """Restore the zeros, which an overflow elsewhere turns into NaN."""
    for row in range(order):
        for column in range(row):
            x[row, column] = make_complex(0.0, 0.0)
