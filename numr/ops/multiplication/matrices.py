"""The backend takes an epilogue or a semiring only on matrices with terms. Others are made so here."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from numr import ops
from numr.core.apply import apply, apply_view
from numr.core.array import Array
from numr.core.shapes import Shape
from numr.core.spec import Spec
from numr.ops.products import MATMUL, ProductOptions, product_shape
from numr.ops.views import RESHAPE
from numr.scalar.contractions import SELECTIVE

Multiplier = Callable[..., Array]


def multiplier(options: ProductOptions, a: Spec, b: Spec, *extras: Spec) -> Multiplier:
    """Return the product, as a function of such operands and extras."""
    shape = product_shape(options.name, a.shape, b.shape, *(x.shape for x in extras))
    multiply: Multiplier = partial(apply, MATMUL, options) if a.shape[-1] else partial(_of_no_terms, options)
    if min(a.ndim, b.ndim) > 1:
        return multiply

    def beside_matrices(extra: Shape) -> Shape:
        extra = (*extra, 1) if b.ndim == 1 and extra else extra
        return (*extra[:-1], 1, extra[-1]) if a.ndim == 1 and len(extra) > 1 else extra

    shapes = [(1, *a.shape) if a.ndim == 1 else a.shape, (*b.shape, 1) if b.ndim == 1 else b.shape]
    shapes += [beside_matrices(x.shape) for x in extras]
    changes = [(at, shapes[at]) for at, x in enumerate((a, b, *extras)) if x.shape != shapes[at]]

    def with_vectors(*given: Array) -> Array:
        operands = list(given)
        for at, new in changes:
            operands[at] = apply_view(RESHAPE, new, operands[at])
        result = multiply(*operands)
        return apply_view(RESHAPE, shape, result) if shape else result[0, 0]

    return with_vectors


def _of_no_terms(options: ProductOptions, a: Array, b: Array, *extras: Array) -> Array:
    shape = product_shape(options.name, a.shape, b.shape)
    if selective := SELECTIVE.get(options.semiring):
        assert options.dtype is not None
        return ops.full(shape, selective.identity(options.dtype), options.dtype, device=a.device)
    left = ops.zeros((*a.shape[:-1], 1), a.dtype, device=a.device)
    right = ops.zeros((*b.shape[:-2], 1, b.shape[-1]), b.dtype, device=b.device)
    return apply(MATMUL, options, left, right, *extras)
