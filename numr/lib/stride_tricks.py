"""Read-only views whose elements may overlap."""

from __future__ import annotations

from numr.core.apply import apply_view
from numr.core.array import Array, ArrayLike, wrap
from numr.core.shapes import Shape, ShapeLike, as_integers, as_shape
from numr.core.tracing import Traced, traced_spec
from numr.ops.conversion import as_operand
from numr.ops.functional import STRIDED
from numr.ops.gradients import zeros_beside
from numr.ops.manipulation.windows import refuse_writeable, sliding_window_view

__all__ = ["as_strided", "sliding_window_view"]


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
    if isinstance(x, Traced):
        return _of_traced(x, lengths, steps)
    source = x if x._is_mutable else x.copy()
    view = wrap(x.device._backend.restride(source._storage, lengths, steps, False), x._spec.replace(lengths))
    view._owner = source._owned()
    return view


def _of_traced(x: Traced, shape: Shape, strides: tuple[int, ...]) -> Array:
    """The view may reach between the elements of `x`, so it is taken of all the memory that `x` lies in."""
    if 0 in shape:
        return zeros_beside(x._spec.replace(shape))
    whole = object.__new__(Traced)
    whole._spec, whole._owner, whole._place = traced_spec(x._owner.spec), x._owner, None
    line = whole.reshape(-1) if x._is_mutable else x.reshape(-1)
    first, *steps = (count // x.itemsize for count in (x.tracer.layout(x).address, *strides))
    line = line if line.dtype is x.dtype else line.view(x.dtype)
    return apply_view(STRIDED, (first, shape, tuple(steps), False), line)


def _reach(shape: Shape, strides: tuple[int, ...]) -> tuple[int, int]:
    """Return the least and the greatest offset of an element from the first."""
    spans = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    return sum(min(span, 0) for span in spans), sum(max(span, 0) for span in spans)
