"""Read-only views whose elements may overlap."""

from __future__ import annotations

from numr.core.apply import apply_view
from numr.core.array import Array, ArrayLike
from numr.core.op import View
from numr.core.shapes import Shape, ShapeLike, as_integers, as_shape
from numr.ops.conversion import as_operand
from numr.ops.manipulation.windows import refuse_writeable, sliding_window_view

__all__ = ["as_strided", "sliding_window_view"]

_STRIDED = View(
    "as_strided", lambda backend, storage, layout: backend.restride(storage, layout[0], layout[1], False)
)


def as_strided(
    x: ArrayLike, shape: ShapeLike | None = None, strides: ShapeLike | None = None, *, writeable: bool = False
) -> Array:
    """Return the view from the first element of `x` with this shape and these strides, in bytes.

    Unlike NumPy's, it is read-only, and is refused if it would reach outside the memory that `x` spans.

    >>> as_strided([1, 2, 3, 4], (2, 2), (16, 8))
    Array([[1, 2],
           [3, 4]])
    """
    x = as_operand(x)
    refuse_writeable("as_strided", writeable)
    lengths = x.shape if shape is None else as_shape("as_strided", shape)
    steps = x.strides if strides is None else as_integers("as_strided", strides, "strides")
    if len(steps) != len(lengths) or any(step % x.itemsize for step in steps):
        raise ValueError(
            f"as_strided: the strides {steps} must be a multiple of {x.itemsize} for each axis of {lengths}"
        )
    (low, high), (least, greatest) = _reach(lengths, steps), _reach(x.shape, x.strides)
    if 0 not in lengths and (x.size == 0 or low < least or high > greatest):
        raise ValueError(
            f"as_strided: the shape {lengths} with strides {steps} reaches outside the source, "
            f"whose shape is {x.shape} and strides {x.strides}"
        )
    return apply_view(_STRIDED, (lengths, steps), x)


def _reach(shape: Shape, strides: tuple[int, ...]) -> tuple[int, int]:
    """Return the least and the greatest offset of an element from the first."""
    spans = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    return sum(min(span, 0) for span in spans), sum(max(span, 0) for span in spans)
