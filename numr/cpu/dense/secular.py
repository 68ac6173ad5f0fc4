"""The secular equation of divide and conquer, 1 + Σ z² / (pole - root) = 0, with one root in each lane.

`gap` is `plain_gap`, or for singular values `gap_of_squares`, with which the poles and the roots stand for
their squares. The equation is solved in float64 whatever the dtype of the matrix.

A root is kept as a shift from the nearer of its two poles, so that its distance from every pole has
full relative accuracy. Each step keeps that pole's term as it is, and fits a constant and one free pole to
the value and two derivatives of the rest. This converges cubically; a bracket makes sure that it converges.
"""

from __future__ import annotations

import math
from typing import Any

from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, Variable, inline, kernel, loop, record, shared, staged, when
from numr.cpu.simd import (
    any_lane,
    copysign,
    from_lanes,
    lanes_of,
    load_first,
    multiply_add,
    select,
    splat,
    sqrt,
    store_first,
)
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up

#: A root and a pole cost about as much as this many multiply-adds.
PAIR_WORK = 32
_EPSILON = 2.0**-52
#: The model's error is the cube of the relative step, so after one this small nothing is left to gain.
_LAST_STEP = 2.0**-18
_LEAST_SHIFT = 2.0**-400
#: After the first of these, every other step halves the bracket. That closes it well before the second.
_TRUSTED_STEPS, _MOST_STEPS = 12, 160


@record
class Secular:
    """Each pointer is to `count` float64s. The equation must have been scaled and deflated.

    That is, the poles ascend, and they and `z` are at most about 1. No `z`, and no difference of two
    poles, is below about 2⁻⁶⁰. With `gap_of_squares`, no pole is negative.
    """

    count: int
    poles: Pointer
    z: Pointer
    #: `pole - root` is `gap(pole, origins[i]) - shifts[i]` for root number `i`.
    origins: Pointer
    shifts: Pointer


@staged
def plain_gap(pole: Any, origin: Any) -> Any:
    return pole - origin


@staged
def gap_of_squares(pole: Any, origin: Any) -> Any:
    return (pole - origin) * (pole + origin)


@kernel
def find_roots(equation: Secular, gap: Any, team: Team) -> None:
    """Fill `origins` and `shifts`, unless Ctrl-C stops it. Each root is above the pole of the same index."""
    total = 0.0
    for pole in range(equation.count):
        total += equation.z[pole] * equation.z[pole]
    _for_each_group(_solve_group, equation, gap, total, team)


@kernel
def refit_z(equation: Secular, gap: Any, team: Team) -> None:
    """Replace `z` with that for which the computed roots are exact (Gu and Eisenstat).

    The vectors `z / (pole - root)` are then orthogonal to working precision.
    """
    _for_each_group(_refit_group, equation, gap, 0.0, team)


@inline
def _for_each_group(task: Any, equation: Secular, gap: Any, total: float, team: Team) -> None:
    count, lanes = equation.count, lanes_of(equation.z)
    step = round_up(1 + team.round_work // (PAIR_WORK * count + 1), lanes)
    for start in range(0, count, step):
        size = min(step, count - start)
        work = PAIR_WORK * count * size
        parallel_for(ceil_div(size, lanes), team.threads_for(work), task, equation, gap, start, total)
        if team.should_stop(work):
            return


@shared
def _solve_group(group: int, seat: int, equation: Secular, gap: Any, start: int, total: float) -> None:
    _solve_from(start + group * lanes_of(equation.z), equation, gap, total)


@staged
def _solve_from(first: int, equation: Any, gap: Any, total: Any) -> None:
    """Find a vector of roots. `total` is Σ z², beyond which the last cannot lie."""
    left, right = (_read_group(equation, equation.poles, first + side) for side in (0, 1))
    left_z, right_z = (_read_group(equation, equation.z, first + side) for side in (0, 1))
    is_last = _indices(equation, first) == equation.count - 1
    width = select(is_last, 2 * total, gap(right, left))
    left_weight, right_weight = left_z * left_z, select(is_last, 0, right_z * right_z)

    # The sign in the middle tells which pole is nearer. Seen from the right one, all is mirrored.
    middle = width * 0.5
    sums = _sum_outer_poles(equation, gap, first, left, middle)
    from_left = is_last | ((1 + sums[0]) * middle >= left_weight - right_weight)
    origin, side = select(from_left, left, right), select(from_left, splat(1, left), -1)
    weights = select(from_left, left_weight, right_weight), select(from_left, right_weight, left_weight)
    search = _Search(middle, width, side, weights)
    search.step(sums, True)
    with loop(0, _MOST_STEPS) as step, when(any_lane(~search.is_done.value)):
        sums = _sum_outer_poles(equation, gap, first, origin, side * search.distance.value)
        search.step(sums, (step < _TRUSTED_STEPS) | (step & 1 == 0))
    store_first(equation.origins + first, origin, equation.count - first)
    store_first(equation.shifts + first, side * search.distance.value, equation.count - first)


class _Search:
    """The search for the `distance` of each root from its nearer pole, in the direction `side`."""

    def __init__(self, middle: Any, width: Any, side: Any, weights: tuple[Any, Any]) -> None:
        self.width, self.side = width, side
        self.near_weight, self.far_weight = weights
        self.distance, self.is_done = Variable(middle), Variable(middle < 0)
        self.low, self.high = Variable(splat(_LEAST_SHIFT, middle)), Variable(middle)

    def step(self, sums: tuple[Any, ...], may_guess: Any) -> None:
        at, (outer, size, slope, bend) = self.distance.value, sums
        inverse = 1 / (self.width - at)
        far, near = self.far_weight * inverse, self.near_weight / at
        rest = multiply_add(self.side, 1 + outer, far)
        slope, bend = slope + far * inverse, self.side * bend + far * inverse * inverse
        low = self.low.value = select(rest < near, at, self.low.value)
        high = self.high.value = select(rest < near, self.high.value, at)

        guess = _root_of_model(at, self.near_weight, rest, slope, bend / (slope + _LEAST_SHIFT))
        is_close = abs(guess - at) <= _LAST_STEP * at
        is_noise = abs(rest - near) <= 2 * _EPSILON * (1 + size + far + near)
        is_stuck = is_noise | (high - low <= 2 * _EPSILON * high)
        is_trusted = (low < guess) & (guess < high) & may_guess
        following = select(is_stuck, at, select(is_trusted, guess, sqrt(low * high)))
        self.distance.value = select(self.is_done.value, at, select(is_close, guess, following))
        self.is_done.value |= is_close | is_stuck


def _root_of_model(at: Any, weight: Any, rest: Any, slope: Any, curvature: Any) -> Any:
    """Return the least positive x with rest + slope (x - at) / (1 - curvature (x - at)) = weight / x."""
    stretch = multiply_add(curvature, at, 1)
    stretch = select(stretch > _EPSILON, stretch, _EPSILON)  # it is positive but for rounding
    a, b, c = slope - rest * curvature, rest * stretch - slope * at + weight * curvature, weight * stretch
    larger = abs(b) + sqrt(abs(multiply_add(b, b, 4 * a * c)))
    return select(b > 0, 2 * c, larger) / select(b > 0, larger, 2 * a)


def _sum_outer_poles(equation: Any, gap: Any, first: Any, origin: Any, shift: Any) -> tuple[Any, ...]:
    """Return Σ t, Σ |t|, Σ t r and Σ t r², where r = 1 / (pole - root) and t = z² r.

    The two poles beside each root are left out.
    """
    count, own = equation.count, _indices(equation, first)
    below, above, slope, bend = (Variable(splat(0, shift)) for _ in range(4))

    def distance(pole: Any) -> Any:
        return gap(splat(equation.poles[pole], shift), origin) - shift

    def add_slopes(terms: list[Any], inverses: list[Any]) -> None:
        slopes = [term * inverse for term, inverse in zip(terms, inverses, strict=True)]
        slope.value += sum(slopes[1:], slopes[0])
        for part, inverse in zip(slopes, inverses, strict=True):
            bend.value = multiply_add(part, inverse, bend.value)

    def add_four(total: Variable, start: Any) -> None:
        inverses = _four_reciprocals(*(distance(start + at) for at in range(4)))
        terms = [equation.z[start + at] * equation.z[start + at] * inverses[at] for at in range(4)]
        total.value += (terms[0] + terms[1]) + (terms[2] + terms[3])
        add_slopes(terms, inverses)

    # From the ends inward, so that small terms come first.
    start, outside = first & -4, count - (first + lanes_of(shift) + 1)
    stop = count - select(outside > 0, outside & -4, 0)
    with loop(0, start, 4) as pole:
        add_four(below, pole)
    with loop(4, count - stop + 1, 4) as back:
        add_four(above, count - back)
    with loop(start, stop) as pole:
        inverse = select((own > pole) | (own + 1 < pole), 1 / distance(pole), 0)
        term = equation.z[pole] * equation.z[pole] * inverse
        below.value += select(own > pole, term, 0)
        above.value += select(own > pole, 0, term)
        add_slopes([term], [inverse])
    return above.value + below.value, above.value - below.value, slope.value, bend.value


def _four_reciprocals(a: Any, b: Any, c: Any, d: Any) -> list[Any]:
    """One division serves all four, since it takes as long as thirty multiplications."""
    first, second = a * b, c * d
    inverse = 1 / (first * second)
    of_first, of_second = second * inverse, first * inverse
    return [b * of_first, a * of_first, d * of_second, c * of_second]


@staged
def _refit_group(group: int, seat: int, equation: Any, gap: Any, start: int, _: Any) -> None:
    """z² is the product of each `root - pole`, over that of each other pole's distance from the pole."""
    count, first = equation.count, start + group * lanes_of(equation.z)
    own, poles = _indices(equation, first), _read_group(equation, equation.poles, first)
    square = Variable(splat(1, poles))

    def multiply_by(*indices: Any) -> None:
        roots = [equation.shifts[at] - gap(poles, splat(equation.origins[at], poles)) for at in indices]
        others = [select(own == at, 1, gap(splat(equation.poles[at], poles), poles)) for at in indices]
        square.value *= math.prod(roots[1:], start=roots[0]) / math.prod(others[1:], start=others[0])

    with loop(0, count & -4, 4) as index:
        multiply_by(*(index + at for at in range(4)))
    with loop(count & -4, count) as index:
        multiply_by(index)
    z = copysign(sqrt(abs(square.value)), _read_group(equation, equation.z, first))
    store_first(equation.z + first, z, count - first)


def _indices(equation: Any, first: Any) -> Any:
    """Return the index in each lane. Lanes past the end repeat the last."""
    indices = from_lanes([first + lane for lane in range(lanes_of(equation.z))])
    return select(indices < equation.count, indices, equation.count - 1)


def _read_group(equation: Any, values: Any, first: Any) -> Any:
    is_there = _indices(equation, first) < equation.count - 1
    return select(is_there, load_first(values + first, equation.count - first), values[equation.count - 1])
