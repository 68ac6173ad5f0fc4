"""Iterative refinement, in the precision of the factors."""

from __future__ import annotations

from collections.abc import Callable

from numr.core.backend import HostArray
from numr.cpu.memory import allocator
from numr.cpu.sparse.lu.launch import Pattern, add_to, residual

_MOST_STEPS = 5
#: By the bytes of a real.
_EPSILON = {4: 2.0**-23, 8: 2.0**-52}
#: A residual's own rounding is about this many epsilons.
_NOISE = 2.0


def solve_and_refine(
    solve: Callable[[HostArray, HostArray], object],
    pattern: Pattern,
    a: HostArray,
    b: HostArray,
    x: HostArray,
    trans: tuple[bool, bool] = (False, False),
    by_elements: bool = False,
) -> float:
    """Write `x`, and return its backward error in norm, in epsilons.

    It stops when the error is noise or no longer halves. `by_elements` asks that of each equation.
    """
    allocate, epsilon = allocator(b.shape, b.dtype), _EPSILON[b.real.itemsize]
    solve(b, x)
    rest = allocate()
    errors = residual(pattern, a, trans, b, x, rest)
    for _ in range(_MOST_STEPS):
        if not errors[by_elements] > _NOISE * epsilon:
            break
        better = allocate()
        solve(rest, better)
        add_to(better, x)
        new = residual(pattern, a, trans, b, better, rest)
        if not new[0] <= max(errors[0], epsilon):
            break
        x[...], errors, old = better, new, errors
        if 2 * new[by_elements] > old[by_elements] and (2 * new[0] > old[0] or new[0] <= _NOISE * epsilon):
            break
    return errors[0] / epsilon
