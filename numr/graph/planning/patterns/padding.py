"""Recognising an array that was written into the middle of a constant one, as `pad` does."""

from __future__ import annotations

from typing import NamedTuple

from numr import ops
from numr.core.shapes import Shape
from numr.graph.planning.forms import Written
from numr.graph.planning.patterns.digits import Selection
from numr.graph.planning.patterns.rewriting import Rewriter
from numr.graph.planning.simplifying import can_read, is_copy
from numr.ops.views import SLICE


class Padded(NamedTuple):
    inner: int
    #: Along each axis.
    before: Shape


def without_padding(rewriter: Rewriter, value: int, filler: float) -> Padded | None:
    """Return what lies within the value, if all the rest is the filler."""
    program, write = rewriter.program, rewriter.makers.get(value)
    if write is None or not isinstance(write.form, Written) or write.inputs[0] not in program.constants:
        return None
    (base, inner), steps = write.inputs, write.form.steps
    if [view for view, _ in steps] != [SLICE] or program.specs[inner].dtype is not program.specs[value].dtype:
        return None
    place = Selection.whole(program.specs[base].shape).sliced(steps[0][1])
    if place is None or place.axes != Selection.whole(program.specs[inner].shape).axes:
        return None
    frame = program.constants[base]
    if len(place.axes) != frame.ndim or not can_read(frame):
        return None
    distinct = frame[tuple(slice(None) if stride else slice(1) for stride in frame.strides)]
    if distinct.tobytes() != ops.full((), filler, frame.dtype, device="cpu").tobytes() * distinct.size:
        return None
    maker = rewriter.makers.get(inner)
    return Padded(maker.inputs[0] if maker and is_copy(program, maker) else inner, place.starts)
