"""Overlapping segments of a signal, and their sum. Each is the other's adjoint."""

from __future__ import annotations

from numr import ops
from numr.contract import real_dtype
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import Call, Gradient, derivative, reads_nothing
from numr.core.op import Op
from numr.core.spec import Spec
from numr.core.tracing import Traced
from numr.ops.manipulation.windows import sliding_window_view
from numr.ops.views import along
from numr.signal.direct import stretch_with_zeros

#: The axis, the length of a segment, and the step from the start of one to that of the next.
_Cut = tuple[int, int, int]


def segments_of(x: Array, axis: int, length: int, step: int) -> Array:
    """Return segments, only to be read. They run along `axis`, and their points along a new last axis."""
    cut = axis, length, step
    # The gradient of the view would hold every window, of which only one in each step is used.
    return apply(_SEGMENTS, cut, x) if isinstance(x, Traced) else _viewed(cut, x)


def _viewed(cut: _Cut, x: Array) -> Array:
    axis, length, step = cut
    return along(sliding_window_view(x, length, axis), axis, slice(None, None, step))


def _rule(cut: _Cut, x: Spec) -> Spec:
    axis, length, step = cut
    return x.replace((*x.shape[:axis], (x.shape[axis] - length) // step + 1, *x.shape[axis + 1 :], length))


@derivative(reads_nothing)
def _derivative(g: Array, call: Call) -> list[Gradient]:
    axis, length, step = call.options
    window = ops.ones(length, real_dtype(g.dtype), device=g.device)
    total = ops.moveaxis(overlap_and_add(ops.moveaxis(g, axis, -2), window, step), -1, axis)
    return [stretch_with_zeros(total, axis, 0, call.inputs[0].shape[axis])]


_SEGMENTS = Op(
    "segments", _rule, lambda *_: None, composed=lambda cut, x: _viewed(cut, x).copy(), derivative=_derivative
)


def overlap_and_add(segments: Array, window: Array, step: int) -> Array:
    """Return the sum of the windowed segments, each a step later than the one before."""
    *batch, count, size = segments.shape
    parts = -(-size // step)
    dtype = window.dtype if window.dtype.kind == "c" else segments.dtype
    total = ops.zeros((*batch, count + parts - 1, step), dtype, device=segments.device)
    for part in range(parts):
        points = slice(part * step, min((part + 1) * step, size))
        target = total[..., part : part + count, : points.stop - points.start]
        ops.fma(segments[..., points], window[points], target, target)
    return total.reshape(*batch, (count + parts - 1) * step)[..., : (count - 1) * step + size]
