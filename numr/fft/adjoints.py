"""What the transforms' derivatives share. An adjoint is the inverse, but for its scale and some weights."""

from __future__ import annotations

from collections.abc import Iterable

from numr import ops
from numr.contract import real_dtype
from numr.core.array import Array
from numr.core.shapes import Shape
from numr.fft.arguments import Norm
from numr.ops.views import along

#: The norm under which the inverse has the same scale.
OPPOSITE_NORMS: dict[Norm, Norm] = {
    None: "forward",
    "backward": "forward",
    "ortho": "ortho",
    "forward": "backward",
}


def inverse_name(name: str) -> str:
    return name[1:] if name.startswith("i") else f"i{name}"


def weighted(x: Array, axis: int, ends: Iterable[int], at_ends: float, elsewhere: float = 1.0) -> Array:
    """Return `x` times one factor at these places along an axis, and another at the rest."""
    shape = (x.shape[axis],) + (1,) * (x.ndim - 1 - axis)
    factors = ops.full(shape, elsewhere, real_dtype(x.dtype), device=x.device)
    for end in ends:
        factors[end] = at_ends
    return x * factors


def resized(x: Array, shape: Shape) -> Array:
    """Cut `x`, or pad it with zeros. Each is the adjoint of the other."""
    for axis, length in enumerate(shape):
        if length < x.shape[axis]:
            x = along(x, axis, slice(length))
        elif length > x.shape[axis]:
            missing = (*x.shape[:axis], length - x.shape[axis], *x.shape[axis + 1 :])
            x = ops.concatenate([x, ops.zeros(missing, x.dtype, device=x.device)], axis)
    return x
