"""The matrix of cofactors, which is the determinant's derivative even where there is no inverse."""

from __future__ import annotations

from typing import Any

import numr.ops as ops
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import Call, Gradient, derivative, reads_result
from numr.core.op import Op
from numr.linalg.elimination import permutation, solve_factored
from numr.linalg.gradients import adjoint, identity_like, on_diagonal
from numr.linalg.operands import override
from numr.linalg.singular import SVD, Decomposition
from numr.linalg.substitution import System, left_divided
from numr.ops.gradients import conjugated

#: So many fractions of at least a half have a product that float32 holds.
_FRACTIONS_AT_ONCE = 100


def scaled_product(sizes: Array) -> tuple[Array, Array]:
    """Return the product along the last axis as a fraction and a power of two, which cannot overflow."""
    fractions, exponents = ops.frexp(sizes)
    product, exponent = ops.ones(sizes.shape[:-1], sizes.dtype, device=sizes.device), ops.sum(exponents, -1)
    for start in range(0, sizes.shape[-1], _FRACTIONS_AT_ONCE):
        product, gained = ops.frexp(
            product * ops.prod(fractions[..., start : start + _FRACTIONS_AT_ONCE], -1)
        )
        exponent = exponent + gained
    return product, exponent


def _products_of_others(pivots: Array) -> Array:
    is_zero = pivots == 0
    pivots = ops.where(is_zero, 1, pivots)
    sizes, signs = abs(pivots), ops.sign(pivots)
    (product, exponent), (own, own_exponent) = scaled_product(sizes), ops.frexp(sizes)
    others = ops.ldexp(product[..., None] / own, exponent[..., None] - own_exponent)
    others = others * (ops.prod(signs, -1, keepdims=True) * conjugated(signs))
    return ops.where(ops.sum(is_zero, -1, keepdims=True) > is_zero, 0, others)


def _from_factors(_: None, a: Array, factors: Array, swaps: Array) -> Array:
    """With U = D V for a unit triangle V, the adjugate of U is V⁻¹ times that of D.

    A zero pivot is moved by a rounding error of its row. The cofactors are polynomials, and move as little.
    """
    order, upper = a.shape[-1], ops.triu(factors)
    if a.size == 0:
        return a.copy()
    pivots = ops.diagonal(factors, 0, -2, -1)
    pivots = ops.where(pivots == 0, ops.finfo(a.dtype).eps * ops.max(abs(upper), -1), pivots)
    is_moved = swaps != ops.arange(order, dtype=swaps.dtype, device=a.device)
    others = _products_of_others(pivots)
    others = ops.where(ops.sum(is_moved, -1, keepdims=True) % 2 == 1, -others, others)
    unit = upper / ops.where(pivots == 0, 1, pivots)[..., None]
    adjugate = left_divided(unit, ops.where(on_diagonal(a), others[..., None], 0), unit_diagonal=True)
    cofactors = left_divided(factors.mT, adjugate.mT, unit_diagonal=True)
    return ops.take_along_axis(cofactors, permutation(swaps, order, undo=True)[..., None], -2)


def _products_of_all_but_two(values: Array) -> Array:
    """Return that without the elements i and j at [i, j], and zero on the diagonal. Nothing is divided."""
    is_own = on_diagonal(values)
    rows = ops.where(is_own, 1, values[..., None, :])
    ones = ops.ones_like(rows[..., :1])
    before, after = (
        ops.cumprod(ops.concatenate([ones, x[..., :-1]], -1), -1) for x in (rows, rows[..., ::-1])
    )
    return ops.where(is_own, 0, before * after[..., ::-1])


@derivative(lambda *_: (0,))
def _second_derivative(g: Array, call: Call) -> list[Gradient]:
    """In the singular vectors' bases the matrix is diagonal, and its minors are products."""
    from numr.linalg.determinants import det

    parts: Any = apply(SVD, Decomposition("det", "reduced", lenient=True), call.operands[0])
    u, values, vh = parts
    weights, turned = _products_of_all_but_two(values), u.mT @ g @ vh.mT
    middle = identity_like(u) * (weights @ ops.diagonal(turned, 0, -2, -1)[..., None]) - weights * turned.mT
    return [conjugated(det(u @ vh))[..., None, None] * (u @ middle @ vh), None, None]


#: `a, factors, swaps`: the matrix, and its LU factors as constants.
COFACTORS = Op(
    "cofactors",
    lambda _, a, *factors: a,
    override("cofactors", lambda _: (False,)),
    composed=_from_factors,
    derivative=_second_derivative,
)


def _transposed_inverse(name: str, a: Array, factors: Array, swaps: Array) -> Array:
    return solve_factored(System(name, lenient=True), a, factors, swaps, identity_like(a)).mT


@derivative(reads_result)
def _relative_derivative(g: Array, call: Call) -> list[Gradient]:
    back = adjoint(call.result)
    return [-(back @ g @ back).mT, None, None]


#: The same over the determinant, which is the inverse's transpose, or NaN if there is none.
RELATIVE_COFACTORS = Op(
    "relative_cofactors",
    COFACTORS.rule,
    override("cofactors", lambda _: (True,)),
    composed=_transposed_inverse,
    derivative=_relative_derivative,
)
