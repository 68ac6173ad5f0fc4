"""Products that sum nothing. They are element-wise, so integers keep their dtype and wrap."""

from __future__ import annotations

from typing import SupportsIndex

from numr import ops
from numr.contract import bool_, promote
from numr.core.array import Array, ArrayLike
from numr.core.shapes import Shape, as_integers, broadcast_together, normalize_axis
from numr.ops.gradients import slopes
from numr.ops.mapping import Out, elementwise, variadic
from numr.ops.meeting import as_pair
from numr.ops.signatures import promoted
from numr.ops.views import along, remembered
from numr.scalar.functions import multiply, subtract

MINOR = elementwise(
    lambda a, b, c, d: subtract(multiply(a, b), multiply(c, d)),
    promoted(),
    "cross",
    derivative=slopes(lambda g, b: g * b, lambda g, a: g * a, lambda g, d: -g * d, lambda g, c: -g * c),
)


def outer(a: ArrayLike, b: ArrayLike, out: Out = None) -> Array:
    """Return the matrix of each element of `a` times each of `b`. Both are flattened.

    >>> outer([1, 10], [1, 2, 3]).tolist()
    [[1, 2, 3], [10, 20, 30]]
    """
    a, b = as_pair(a, b)
    column = (a if len(a._spec.shape) == 1 else ops.ravel(a))[:, None]
    return ops.multiply(column, b if len(b._spec.shape) == 1 else ops.ravel(b), out)


def kron(a: ArrayLike, b: ArrayLike) -> Array:
    """Return the Kronecker product, whose blocks are `b` times each element of `a`.

    >>> kron([[1, 10]], [[1, 2], [3, 4]]).tolist()
    [[1, 2, 10, 20], [3, 4, 30, 40]]
    """
    a, b = as_pair(a, b)
    of_a, of_b, merged = _interleaved(a.shape, b.shape)
    return ops.reshape(ops.multiply(ops.reshape(a, of_a), ops.reshape(b, of_b)), merged)


@remembered
def _interleaved(a: Shape, b: Shape) -> tuple[Shape, Shape, Shape]:
    """Return shapes for `a` and `b` whose axes alternate, and that of their product once pairs merge."""
    pairs = list(zip((1,) * (len(b) - len(a)) + a, (1,) * (len(a) - len(b)) + b, strict=True))
    of_a = tuple(length for m, _ in pairs for length in (m, 1))
    of_b = tuple(length for _, n in pairs for length in (1, n))
    return of_a, of_b, tuple(m * n for m, n in pairs)


def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: SupportsIndex = -1,
    axisb: SupportsIndex = -1,
    axisc: SupportsIndex = -1,
    axis: SupportsIndex | None = None,
) -> Array:
    """Return the cross products of the vectors along `axisa` and `axisb`, along `axisc`; `axis` sets all.

    A vector of two components has a third that is zero. Of two such, only the third component is returned.

    >>> cross([1, 0, 0], [[0, 1, 0], [0, 0, 2]]).tolist(), cross([1, 2], [3, 4])
    ([[0, 0, 1], [0, -2, 0]], Array(-2))
    """
    a, b = as_pair(a, b)
    if a.dtype is b.dtype is bool_:
        raise TypeError(
            "cross: bools have no difference, and so no cross product; convert with astype() first"
        )
    axes = as_integers("cross", (axisa, axisb, axisc) if axis is None else (axis,) * 3, "each axis")
    shape, (in_a, in_b, in_result) = _cross_layout(a.shape, b.shape, axes)
    u, v = _components(a, in_a), _components(b, in_b)
    if len(u) == len(v) == 2:
        return variadic(MINOR, (u[0], v[1], u[1], v[0]))
    u, v = (x if len(x) == 3 else [*x, ops.zeros((), x[0].dtype, device=a.device)] for x in (u, v))
    result = ops.empty(shape, promote(a.dtype, b.dtype, default_float=a._spec.default_float), device=a.device)
    for at, component in enumerate(_components(result, in_result)):
        variadic(MINOR, (u[at - 2], v[at - 1], u[at - 1], v[at - 2]), component)
    return result


@remembered
def _cross_layout(a: Shape, b: Shape, axes: tuple[int, ...]) -> tuple[Shape, tuple[int, int, int]]:
    """Return the shape of a result of three components, and the axis of the components in each array."""
    in_a, in_b = normalize_axis("cross", axes[0], a), normalize_axis("cross", axes[1], b)
    if not {a[in_a], b[in_b]} <= {2, 3}:
        raise ValueError(
            f"cross: a vector has 2 or 3 components, but those of the shapes {a} and {b} "
            f"have {a[in_a]} and {b[in_b]}"
        )
    stack = broadcast_together("cross", (a[:in_a] + a[in_a + 1 :], b[:in_b] + b[in_b + 1 :]), shown=(a, b))
    at = 0 if a[in_a] == b[in_b] == 2 else normalize_axis("cross", axes[2], stack, 1)
    return (*stack[:at], 3, *stack[at:]), (in_a, in_b, at)


def _components(x: Array, axis: int) -> list[Array]:
    return [along(x, axis, at) for at in range(x.shape[axis])]
