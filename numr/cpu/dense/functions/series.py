"""The logarithm and the powers of a Schur form, by inverse scaling and squaring.

Square roots bring T near to I, and then a Taylor series in X = T - I is summed by Paterson and Stockmeyer's
method. That takes about as many triangular products as a Padé approximant would take solves. As Al-Mohy,
Higham and Lin advise, the norms of the powers of X decide when it is small, and the diagonal blocks and the
superdiagonal come from closed forms.
"""

from __future__ import annotations

import math
from typing import Any

from numr.cpu.dense.functions.blocks import continues_block, eigenvalue, is_in_pair, set_block
from numr.cpu.dense.functions.roots import take_square_root
from numr.cpu.dense.functions.scalars import (
    as_complex,
    exponential_less_one,
    logarithm,
    logarithm_slope,
    power,
    power_slope,
    scaled,
)
from numr.cpu.dense.functions.squares import Squares, largest_row_sum, multiply_triangles
from numr.cpu.dense.scaling import epsilon_of, largest_entry, scale_matrix, unit_scale
from numr.cpu.dense.schur.scalars import narrowed
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import ADD, SET
from numr.cpu.jit import Pointer, inline, kernel, loop, shared, staged
from numr.cpu.simd import as_reals, call_libm, lanes_of, load, modulus, multiply_add, sqrt, stack_array, store
from numr.cpu.threads.workspace import round_up

#: The first squares hold so many powers of X, and two more hold sums.
_POWERS = 4
SERIES_SQUARES = _POWERS + 2
#: The growth of the powers of X that a series may have, and the terms that this takes in double precision.
_REACH, _MOST_TERMS = 0.3, 32
#: An eigenvalue whose logarithm is no greater is within `_REACH` of 1.
_LOGARITHM_REACH = 0.26
#: Each root at least halves X in the end, so this many shrink any that is finite.
_MOST_ROOTS = 1000


@shared
def take_logarithm(t: Matrix, squares: Squares, team: Team) -> bool:
    """Overwrite a form that has a logarithm. Return false if its roots overflow or never come near I."""
    roots, terms = _approach_identity(t, _centring_scale(t), squares, team)
    if terms == 0:
        return False
    coefficients = stack_array(0.0, _MOST_TERMS)
    for at in range(terms):
        coefficients[at] = (1.0 if at % 2 == 0 else -1.0) / (at + 1)
    f = squares[_sum_series(squares, coefficients, terms, team)]
    scale_matrix(f, call_libm("exp2", roots))
    for at in range(t.rows):
        own = eigenvalue(t, at)
        if not continues_block(t, at):
            set_block(f, t, at, logarithm(own))
        if _joins_singles(t, at):
            f[at, at + 1] = narrowed(
                logarithm_slope(as_complex(t[at, at + 1]), own, eigenvalue(t, at + 1)), f.data
            )
    copy_matrix(t, f)
    return True


@shared
def take_power(t: Matrix, exponent: float, squares: Squares, team: Team) -> bool:
    """As `take_logarithm`. The binomial series gives a root of the result, which is then squared."""
    scale = _centring_scale(t) if abs(exponent) < 1 else 1.0  # or its power might leave the range
    roots, terms = _approach_identity(t, scale, squares, team)
    if terms == 0:
        return False
    squarings = int(max(0.0, roots + call_libm("ceil", call_libm("log2", abs(exponent)))))
    fraction, coefficients = exponent * call_libm("exp2", roots - squarings), stack_array(0.0, _MOST_TERMS)
    coefficients[0] = fraction
    for at in range(1, terms):
        coefficients[at] = coefficients[at - 1] * (fraction - at) / (at + 1)
    f, spare = squares[_sum_series(squares, coefficients, terms, team)], squares[0]
    for left in range(squarings, 0, -1):
        _set_band_of_power(f, t, scale, exponent * call_libm("exp2", -left))
        multiply_triangles(spare, SET, f, f, team)
        f, spare = spare, f
    scale_matrix(f, call_libm("pow", scale, -exponent))
    _set_band_of_power(f, t, 1.0, exponent)
    copy_matrix(t, f)
    return True


@inline
def _joins_singles(t: Matrix, at: int) -> bool:
    """Return whether `t[at, at + 1]` lies between two blocks of 1 x 1, and is not zero."""
    return at + 1 < t.rows and not is_in_pair(t, at) and not is_in_pair(t, at + 1) and t[at, at + 1] != 0


@kernel
def _set_band_of_power(f: Matrix, t: Matrix, scale: float, exponent: float) -> None:
    for at in range(t.rows):
        own = scaled(eigenvalue(t, at), scale)
        if not continues_block(t, at):
            set_block(f, t, at, power(own, exponent))
        if _joins_singles(t, at):
            factor, following = scaled(as_complex(t[at, at + 1]), scale), scaled(eigenvalue(t, at + 1), scale)
            f[at, at + 1] = narrowed(power_slope(factor, own, following, exponent), f.data)


@kernel
def _centring_scale(t: Matrix) -> float:
    """Return the power of two that puts the moduli of the eigenvalues about 1, which saves roots."""
    least, greatest = math.inf, 0.0
    for at in range(t.rows):
        size = modulus(eigenvalue(t, at))
        least, greatest = min(least, size), max(greatest, size)
    return unit_scale(sqrt(least) * sqrt(greatest) * sqrt(2.0), t.data)


@kernel
def _approach_identity(t: Matrix, scale: float, squares: Squares, team: Team) -> Any:
    """Leave the powers of X = (`scale` T)^(1 / 2ˢ) - I. Return s, and the terms to sum or 0 on failure."""
    x, farthest, roots = squares[0], 0.0, 0
    squares.clear_padding(SERIES_SQUARES)
    copy_matrix(x, t)
    scale_matrix(x, scale)
    for at in range(t.rows):
        farthest = max(farthest, modulus(logarithm(scaled(eigenvalue(t, at), scale))))
    more = _octaves_above(farthest / _LOGARITHM_REACH)
    while roots + more <= _MOST_ROOTS and not team.should_stop(0):
        for _ in range(more):
            take_square_root(x, team)
        roots += more
        growth = _form_powers(t, scale, roots, squares, team)
        if growth <= _REACH:
            needed = call_libm("log", epsilon_of(t.data) / 2) / call_libm("log", growth)
            return roots, max(2 * _POWERS, round_up(int(needed) + 2, _POWERS))
        if not largest_entry(x) < math.inf:
            break
        for at in range(t.rows):
            x[at, at] += 1
        # Far from I a root does better than halve X, so take only some of those that seem needed.
        more = 1 + _octaves_above(growth) // 2 if growth < math.inf else 1
    return roots, 0


@inline
def _octaves_above(x: float) -> int:
    return int(min(max(0.0, call_libm("ceil", call_libm("log2", x))), _MOST_ROOTS + 1.0))


@inline
def _form_powers(t: Matrix, scale: float, roots: int, squares: Squares, team: Team) -> float:
    """Turn the root in the first square into X, and return a bound on ‖Xᵏ‖^(1 / k) for k from 6, or NaN."""
    x, fraction = squares[0], call_libm("exp2", -roots)
    for at in range(t.rows):
        if not continues_block(t, at):
            exponent = scaled(logarithm(scaled(eigenvalue(t, at), scale)), fraction)
            set_block(x, t, at, exponential_less_one(exponent))
    for at in range(1, _POWERS):
        multiply_triangles(squares[at], SET, squares[at - 1], x, team)
    third, fourth = largest_row_sum(squares[2]), largest_row_sum(squares[3])
    return max(call_libm("cbrt", third), sqrt(sqrt(fourth))) + 0.0 * fourth


@kernel
def _sum_series(squares: Squares, coefficients: Pointer, terms: int, team: Team) -> int:
    """Sum `coefficients[k - 1]` Xᵏ by Horner's rule in X⁴, and return the number of the result's square."""
    reals, size, own, other = as_reals(squares.data), squares.real_size, _POWERS, _POWERS + 1
    for first in range(terms - _POWERS, -1, -_POWERS):
        own, other = other, own
        _combine_powers(reals + own * size, reals, size, coefficients + first)
        if first + _POWERS < terms:
            multiply_triangles(squares[own], ADD, squares[_POWERS - 1], squares[other], team)
    return own


@staged
def _combine_powers(target: Pointer, powers: Pointer, size: int, coefficients: Pointer) -> None:
    factors = [coefficients[which] for which in range(_POWERS)]
    with loop(0, size, lanes_of(target)) as at:
        total = load(powers + (at + (_POWERS - 1) * size)) * factors[-1]
        for which in reversed(range(_POWERS - 1)):
            total = multiply_add(load(powers + (at + which * size)), factors[which], total)
        store(target + at, total)
