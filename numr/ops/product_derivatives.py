"""The gradients of a matrix product, from which those of its fused forms are made."""

from __future__ import annotations

import math
from collections.abc import Sequence

from numr import ops
from numr.core.array import Array
from numr.core.derivative import Call, Fresh, Gradient, derivative, reads_others
from numr.core.shapes import Shape
from numr.ops.gradients import conjugated


@derivative(reads_others)
def plain_derivative(g: Array, call: Call) -> list[Gradient]:
    a, b = call.operands
    return fresh(factor_gradients(g, a, b, call.needs))


def fresh(gradients: Sequence[Array | None]) -> list[Gradient]:
    return [None if x is None else Fresh(x) for x in gradients]


def factor_gradients(
    g: Array, a: Array, b: Array, needs: Sequence[bool]
) -> tuple[Array | None, Array | None]:
    """Return `g @ bᴴ` and `aᴴ @ g` in the shapes of `a` and `b`. Of a factor not read, its spec will do."""
    rows, columns = a.shape[-2:-1] or (1,), b.shape[-1:] if b.ndim > 1 else (1,)
    if min(a.ndim, b.ndim) == 1:
        g = g.reshape(*g.shape[: g.ndim - (a.ndim > 1) - (b.ndim > 1)], *rows, *columns)
    for_a = for_b = None
    if needs[0]:
        for_a = _adjoint_product(g, b.mT if b.ndim > 1 else b[None], a.shape, is_left=False)
    if needs[1]:
        for_b = _adjoint_product(g, a.mT if a.ndim > 1 else a[:, None], b.shape, is_left=True)
    return for_a, for_b


def _adjoint_product(g: Array, other: Array, shape: Shape, is_left: bool) -> Array:
    """Multiply `g` by the conjugate of `other`. A large matrix between vectors is not the one conjugated."""
    turns_others = other.dtype.kind == "c" and other.size > g.size + math.prod(shape)
    g, other = (conjugated(g), other) if turns_others else (g, conjugated(other))
    left, right = (other, g) if is_left else (g, other)
    if g.ndim > 2:
        left, right = _with_shared_axes_inside(left, right, shape[:-2])
    total = left * right if left.shape[-1] == 1 else ops.matmul(left, right)
    total = conjugated(total) if turns_others else total
    return total if total.shape == shape else total.reshape(shape)


def _with_shared_axes_inside(left: Array, right: Array, batch: Shape) -> tuple[Array, Array]:
    """Merge the stacks' axes that `batch` lacks into the summed one, so no stack of gradients is made."""
    count = max(left.ndim, right.ndim) - 2
    left, right = (x.reshape((1,) * (count + 2 - x.ndim) + x.shape) for x in (left, right))
    batch = (1,) * (count - len(batch)) + batch
    shared = [axis for axis in range(count) if batch[axis] == 1]
    depth = left.shape[-1] * math.prod(left.shape[axis] for axis in shared)
    if depth == left.shape[-1] != 0:
        return left, right
    kept = [axis for axis in range(count) if axis not in shared]

    def merged(x: Array) -> Array:
        moved = ops.permute_dims(x, (*kept, *shared, count, count + 1))
        return moved.reshape(*moved.shape[: len(kept)], depth, x.shape[-1])

    return merged(left.mT).mT, merged(right)
