"""Looking into a finished R: whether it has full rank, and its entries as compressed rows."""

from __future__ import annotations

from numr.contract import DType, float64, int32, int64
from numr.cpu.dense.columns import scale_column
from numr.cpu.dense.qr.reflector import column_norm
from numr.cpu.jit import Entry, Pointer, Tensor, inline, kernel
from numr.cpu.simd import cast, taxicab_modulus
from numr.cpu.sparse.qr.plan import Factors, Plan, entry_with_plan
from numr.cpu.sparse.qr.rows import zero_row
from numr.cpu.sparse.qr.sweeps import Sweep, divide_by_r, divide_by_r_adjoint, nearby_rows
from numr.cpu.threads.workspace import open_workspace

_MULTIPLIER, _INCREMENT = 0x2545F4914F6CDD1D, 0x1D8E4E27C47D124F


def find_dependent(dtype: DType) -> Entry:
    return entry_with_plan(_find_dependent, float, dtype)


def unpack_r(dtype: DType) -> Entry:
    return entry_with_plan(_unpack_r, dtype, float64, dtype, int32, int64)


@kernel
def _find_dependent(plan: Plan, scratch: Tensor, tolerance: float, r: Tensor) -> int:
    """Return 1 + a column that is within `tolerance` of a combination of the others, or 0.

    Columns were not pivoted, so the diagonal need not show one. A step of inverse iteration does.
    """
    x, space = open_workspace(scratch).take(r.data, plan.size + nearby_rows(plan))
    if space.is_short:
        return space.request
    factors = Factors(r.data, r.data, r.data)
    for number in range(plan.fronts):
        front = plan.front(number)
        for pivot in range(front.pivots):
            if not taxicab_modulus(factors.r_row(front, pivot)[0]) > tolerance:
                return 1 + front.first + pivot
    sweep = Sweep(plan, factors, x, x + plan.size, zero_row(x, 0))
    _fill_irregularly(x, plan.size)
    divide_by_r_adjoint(sweep)
    scale_column(x, plan.size, cast(1 / column_norm(x, plan.size), x))
    divide_by_r(sweep)
    return 0 if tolerance * column_norm(x, plan.size) < 1 else 1 + _largest_place(x, plan.size)


@inline
def _fill_irregularly(x: Pointer, count: int) -> None:
    """Fill with numbers in (-1, 1) from a congruential generator, which no structure is orthogonal to."""
    state = 0
    for at in range(count):
        state = state * _MULTIPLIER + _INCREMENT
        x[at] = (state >> 32) / 2.0**31


@inline
def _largest_place(x: Pointer, count: int) -> int:
    """Search in the order of the substitution, and stop at a NaN, which spoils what follows."""
    place = count - 1
    for at in range(count - 1, -1, -1):
        if x[at] != x[at]:
            break
        if taxicab_modulus(x[at]) > taxicab_modulus(x[place]):
            place = at
    return place


@kernel
def _unpack_r(
    plan: Plan, scratch: Tensor, r: Tensor, scales: Tensor, data: Tensor, indices: Tensor, indptr: Tensor
) -> int:
    """Write R without its scales or its zeros, and return how many entries that leaves."""
    factors, count = Factors(r.data, r.data, scales.data), 0
    indptr.data[0] = 0
    for number in range(plan.fronts):
        front = plan.front(number)
        for pivot in range(front.pivots):
            row = factors.r_row(front, pivot) - pivot
            for at in range(pivot, front.width):
                column = front.columns[at]
                data.data[count], indices.data[count] = row[at] * (1 / scales.data[column]), column
                count += row[at] != 0
            indptr.data[front.first + pivot + 1] = count
    return count
