"""The backend takes an epilogue or a semiring only on matrices with terms. Others are made so here."""

from __future__ import annotations

from numr import ops
from numr.core.apply import apply
from numr.core.array import Array
from numr.ops.products import MATMUL, ProductOptions, product_shape


def multiply(options: ProductOptions, a: Array, b: Array, *extras: Array, identity: float = 0) -> Array:
    """Return the product. `identity` times 0, or times itself, must be the semiring's sum of nothing."""
    a_shape, b_shape = a._spec.shape, b._spec.shape
    if len(a_shape) > 1 and len(b_shape) > 1 and a_shape[-1]:
        return apply(MATMUL, options, a, b, *extras)
    shape = product_shape(options.name, a_shape, b_shape, *(x.shape for x in extras))
    a, b = a if a.ndim > 1 else a[None], b if b.ndim > 1 else b[:, None]
    if a.shape[-1] == 0:
        dtype = options.dtype if identity else None
        adds = options.semiring.endswith("plus")
        a = ops.broadcast_to(ops.asarray(identity, dtype or a.dtype, device=a.device), (*a.shape[:-1], 1))
        term = ops.asarray(0 if adds else identity, dtype or b.dtype, device=b.device)
        b = ops.broadcast_to(term, (*b.shape[:-2], 1, b.shape[-1]))
    whole = product_shape(options.name, a.shape, b.shape)
    result = apply(MATMUL, options, a, b, *(ops.broadcast_to(x, shape).reshape(whole) for x in extras))
    return result.reshape(shape) if shape else result[0, 0]
