"""The operations that only traces use: a write that returns a new array, a move, and any strided view."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from numr.core.apply import apply, apply_view
from numr.core.array import Array, Scalar
from numr.core.backend import Backend
from numr.core.derivative import FLAT, Call, Derivative, Fresh, Gradient, derivative, reads_nothing
from numr.core.device import Device
from numr.core.op import Op, View
from numr.core.shapes import Shape
from numr.core.spec import spec_of
from numr.core.tracing import Traced, tracer_of
from numr.ops.casting import CAST, assign
from numr.ops.operands import from_number
from numr.ops.views import GATHERED_BACK

#: Views, each of the one before, with their options.
Steps: TypeAlias = tuple[tuple[View, Any], ...]


def take_view(view: View, options: Any, source: Array) -> Array:
    """A trace takes each array to be row-major, so one whose strides allow no such view is copied."""
    try:
        return apply_view(view, options, source)
    except ValueError:
        return apply_view(view, options, source.copy())


def follow(steps: Sequence[tuple[View, Any]], source: Array) -> Array:
    for view, options in steps:
        source = take_view(view, options, source)
    return source


class Place:
    """Where a write goes. Slices cannot be hashed, so places are compared by their text."""

    __slots__ = ("_key", "steps")

    def __init__(self, steps: Steps) -> None:
        self.steps, self._key = steps, tuple((view, repr(options)) for view, options in steps)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and self._key == other._key

    def __repr__(self) -> str:
        return " ".join(f"{view.name}{options}" for view, options in self._key)


def _written(place: Place, base: Array, value: Array) -> Array:
    assign(follow(place.steps, result := base.copy()), value)
    return result


@derivative(reads_nothing)
def _write_derivative(g: Array, call: Call) -> list[Gradient]:
    part = follow(call.options.steps, g)
    if not call.needs[0]:
        return [None, part]
    if tracer_of((g,)) or not call.may_overwrite:
        return [Fresh(apply(WRITE, call.options, g, from_number(0, part._spec.replace(()), Scalar))), part]
    kept = part.copy() if call.needs[1] else None
    assign(part, 0)
    return [Fresh(g), kept]


#: `base, value`: a copy of the base, with the value broadcast into the `Place`.
WRITE = Op(
    "write",
    lambda _, base, value: base.replace(base.shape),
    lambda *_: None,
    composed=_written,
    derivative=_write_derivative,
)

#: Its options are those of a cast.
STOP_GRADIENT = replace(CAST, name="stop_gradient", derivative=FLAT)


def held(x: Array) -> Array:
    """Return the same values, which every derivative takes as constants."""
    return apply(STOP_GRADIENT, (x.dtype, False, None), x) if isinstance(x, Traced) else x


#: Its options are the device.
TRANSFER = Op(
    "to_device",
    lambda device, x: spec_of(x.shape, x.dtype, device),
    lambda *_: None,
    composed=lambda device, x: x.to_device(device)[()] if not x.shape else x.to_device(device),
    derivative=Derivative(lambda g, call: [g.to_device(call.inputs[0].device)], reads_nothing),
)


def transfer(x: Array, device: Device) -> Array:
    return apply(TRANSFER, device, x)


def _take_strided(backend: Backend, line: Any, options: tuple[int, Shape, tuple[int, ...], bool]) -> Any:
    first, shape, steps, writable = options
    strides = tuple(step * line.strides[0] for step in steps)
    return backend.restride(line[first, ...], shape, strides, writable)


#: Of a vector. The options: the first element, the shape, its steps in elements, and whether it is writable.
STRIDED = View("strided", _take_strided, derivative=GATHERED_BACK)
