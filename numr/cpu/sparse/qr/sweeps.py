"""Q, Qᴴ, R⁻¹ and R⁻ᴴ times a vector, or a band of vectors that ride in the lanes.

`x` has the rows of Qᴴ A in their final order. Each front gathers its own into `near`.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.jit import Pointer, inline, kernel, record
from numr.cpu.simd import conj, quotient
from numr.cpu.sparse.qr.plan import Factors, Plan
from numr.cpu.sparse.qr.rows import add_multiples, read_row, reflect_rows, row_width, weighted_sum, write_row


@record
class Sweep:
    plan: Plan
    factors: Factors
    x: Pointer
    near: Pointer
    zero: Any

    def row(self, row: int) -> Pointer:
        return self.x + row * row_width(self.zero)

    def near_row(self, row: int) -> Pointer:
        return self.near + row * row_width(self.zero)

    def gather(self, rows: Pointer, count: int) -> None:
        for at in range(count):
            write_row(self.near_row(at), read_row(self.row(rows[at]), self.zero))

    def scatter(self, rows: Pointer, count: int) -> None:
        for at in range(count):
            write_row(self.row(rows[at]), read_row(self.near_row(at), self.zero))


@inline
def nearby_rows(plan: Plan) -> int:
    """Return how many rows `near` needs."""
    most = 0
    for number in range(plan.fronts):
        most = max(most, max(plan.front(number).height, plan.front(number).width))
    return most


@kernel
def multiply_by_q(sweep: Sweep, adjoint: bool) -> None:
    fronts, width = sweep.plan.fronts, row_width(sweep.zero)
    for index in range(fronts):
        front = sweep.plan.front(index if adjoint else fronts - 1 - index)
        sweep.gather(front.slots, front.height)
        edge = sweep.factors.reflectors_of(front) + (0 if adjoint else front.reflector_entries)
        for turn in range(front.steps):
            step = turn if adjoint else front.steps - 1 - turn
            count = front.stairs[step] - step
            reflector = edge if adjoint else edge - count
            edge = edge + count if adjoint else reflector
            if reflector[0] != 0:
                tau = conj(reflector[0]) if adjoint else reflector[0]
                reflect_rows(sweep.near_row(step), width, reflector, count, tau, sweep.zero)
        sweep.scatter(front.slots, front.height)


@kernel
def divide_by_r(sweep: Sweep) -> None:
    zero = sweep.zero
    for number in range(sweep.plan.fronts - 1, -1, -1):
        front = sweep.plan.front(number)
        sweep.gather(front.columns, front.width)
        for pivot in range(front.pivots - 1, -1, -1):
            r, count = sweep.factors.r_row(front, pivot), front.width - pivot - 1
            known = weighted_sum(sweep.near_row(pivot + 1), row_width(zero), r + 1, count, zero, False)
            write_row(sweep.near_row(pivot), quotient(read_row(sweep.near_row(pivot), zero) - known, r[0]))
        sweep.scatter(front.columns, front.pivots)


@kernel
def divide_by_r_adjoint(sweep: Sweep) -> None:
    zero = sweep.zero
    for number in range(sweep.plan.fronts):
        front = sweep.plan.front(number)
        sweep.gather(front.columns, front.width)
        for pivot in range(front.pivots):
            r, count = sweep.factors.r_row(front, pivot), front.width - pivot - 1
            solved = quotient(read_row(sweep.near_row(pivot), zero), conj(r[0]))
            write_row(sweep.near_row(pivot), solved)
            add_multiples(sweep.near_row(pivot + 1), row_width(zero), r + 1, count, -solved, True)
        sweep.scatter(front.columns, front.width)
