"""Which element of its operands each element of a map, a slice, a write or a join comes from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from numr.core.shapes import Shape
from numr.graph.planning.forms import Mapped, Viewed, Written
from numr.graph.planning.program import Program, Task
from numr.ops.manipulation.joining import Join
from numr.ops.views import SLICE

#: For each axis of an array, the axis of a loop that its index follows, if any, and what is added to that.
Address: TypeAlias = tuple[tuple[int | None, int], ...]
#: The indices along each axis.
Box: TypeAlias = tuple[range, ...]

_FIRST = None, 0


class Source(NamedTuple):
    value: int
    #: In a loop over the result.
    address: Address
    #: The part of the result that it gives, over those before it. None for all of it.
    box: Box | None = None


def whole(shape: Shape) -> Box:
    return tuple(map(range, shape))


def own_address(shape: Shape) -> Address:
    return broadcast_address(shape, len(shape))


def broadcast_address(shape: Shape, ndim: int) -> Address:
    return tuple(_FIRST if n == 1 else (axis, 0) for axis, n in enumerate(shape, ndim - len(shape)))


def through(inner: Address, outer: Address) -> Address:
    """Return the address of an operand, given its address in a result and the address of that result."""
    return tuple((None, at) if axis is None else (outer[axis][0], outer[axis][1] + at) for axis, at in inner)


def overlap(a: Box, b: Box) -> Box:
    return tuple(range(max(x.start, y.start), min(x.stop, y.stop)) for x, y in zip(a, b, strict=True))


def reaching(box: Box, address: Address, loop: Box) -> Box | None:
    """Return the part of a loop in which the address falls within the box, if it ever does."""
    part = list(loop)
    for span, (axis, at) in zip(box, address, strict=True):
        if axis is not None:
            part[axis] = range(span.start - at, span.stop - at)
        elif at not in span:
            return None
    return found if all(found := overlap(tuple(part), loop)) else None


def index_at(address: Address, loop: Box) -> tuple[Any, ...]:
    """Return the index of the view that a loop reads, which has an axis for each of the loop's."""
    index: list[Any] = []
    done = 0
    for axis, at in address:
        if axis is None:
            index.append(at)
        else:
            index += [*[None] * (axis - done), slice(loop[axis].start + at, loop[axis].stop + at)]
            done = axis + 1
    return (*index, *[None] * (len(loop) - done), ...)


def shape_at(address: Address, loop: Box) -> Shape:
    followed = {axis for axis, _ in address}
    return tuple(len(span) if axis in followed else 1 for axis, span in enumerate(loop))


def sources_of(program: Program, task: Task) -> list[Source] | None:
    """Return a map's operands, or else the layers of the result. None if it is no such task."""
    shapes, result = [x.shape for x in program.specs_of(task.inputs)], program.specs[task.outputs[0]]
    if len(task.outputs) > 1 or not result.size:
        return None
    match task.form:
        case Mapped():
            return [
                Source(x, broadcast_address(shape, result.ndim))
                for x, shape in zip(task.inputs, shapes, strict=True)
            ]
        case Viewed(view, index) if view is SLICE:
            sliced = _sliced(index, shapes[0])
            return sliced and [Source(task.inputs[0], sliced[0])]
        case Written(steps, None) if all(view is SLICE for view, _ in steps):
            return _written(task, [index for _, index in steps], *shapes)
    if task.node and isinstance(task.node.options, Join):
        return _joined(task, task.node.options, shapes, result.shape)
    return None


def _sliced(index: Sequence[Any], shape: Shape) -> tuple[Address, Shape] | None:
    """Return the address of an array in a loop over its slice, and the slice's shape, if it skips nothing."""
    items = list(index) if any(x is ... for x in index) else [*index, ...]
    at = next(at for at, x in enumerate(items) if x is ...)
    items[at : at + 1] = [slice(None)] * (len(shape) + 1 - sum(x is not None for x in items))
    address: list[tuple[int | None, int]] = []
    lengths: list[int] = []
    for item in items:
        if item is None:
            lengths.append(1)
        elif type(item) is int:
            address.append((None, item % shape[len(address)]))
        elif type(item) is slice and (span := range(shape[len(address)])[item]) and span.step == 1:
            address.append((len(lengths) if len(span) > 1 else None, span.start))
            lengths.append(len(span))
        else:
            return None
    return tuple(address), tuple(lengths)


def _written(task: Task, indices: list[Any], base: Shape, value: Shape) -> list[Source] | None:
    place, part = own_address(base), base
    for index in indices:
        if (sliced := _sliced(index, part)) is None:
            return None
        place, part = through(place, sliced[0]), sliced[1]
    box = tuple(range(at, at + (1 if axis is None else part[axis])) for axis, at in place)
    inverse = {axis: (own, -at) for own, (axis, at) in enumerate(place)}
    within = tuple(inverse.get(axis, _FIRST) for axis in range(len(part)))
    address = through(broadcast_address(value, len(part)), within)
    return [Source(task.inputs[0], own_address(base)), Source(task.inputs[1], address, box)]


def _joined(task: Task, join: Join, shapes: list[Shape], result: Shape) -> list[Source]:
    axis, start, layers = join.axis % len(result), 0, []
    for value, shape in zip(task.inputs, shapes, strict=True):
        address, box = list(own_address(result)), list(whole(result))
        length = 1 if join.is_new_axis else shape[axis]
        address[axis : axis + 1] = [] if join.is_new_axis else [(axis, -start) if length > 1 else _FIRST]
        box[axis] = range(start, start := start + length)
        if length:
            layers.append(Source(value, tuple(address), tuple(box)))
    return layers
