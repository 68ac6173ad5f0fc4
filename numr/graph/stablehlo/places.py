"""Views, writes, gathers and scatters. An index out of bounds is clamped, as StableHLO cannot raise."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from numr.contract import bool_, int64, uint8, uint64
from numr.core.op import View
from numr.core.primitives.indexing import Selection
from numr.core.shapes import Shape, broadcast_together
from numr.core.spec import Spec
from numr.gpu.views import row_major_strides
from numr.graph import layouts
from numr.graph.stablehlo.scalars import evaluate
from numr.graph.stablehlo.text import Tensor, Unsupported, Writer, integers
from numr.ops.elementwise.parts import IMAG, REAL
from numr.ops.functional import Steps
from numr.ops.views import BROADCAST, RESHAPE, SLICE, TRANSPOSE
from numr.scalar.expression import Expression


def view(write: Writer, view: View, options: Any, x: Tensor, source: Spec, out: Spec) -> Tensor:
    if view is RESHAPE or view is BROADCAST:
        return (write.reshape if view is RESHAPE else write.broadcast)(x, out.shape)
    if view is TRANSPOSE:
        return write.transpose(x, options)
    if view is REAL or view is IMAG:
        return write(view.name, x, dtype=out.dtype)
    if view is SLICE:
        ranges = _ranges(options, x.shape)
        x = write.sliced(x, [at if at.step > 0 else at[::-1] for at in ranges]) if ranges else x
        falling = [axis for axis, at in enumerate(ranges) if at.step < 0]
        return write.reshape(write("reverse", x, dimensions=integers(falling)) if falling else x, out.shape)
    if out.dtype is x.dtype:
        return _taken(write, x, _positions_of(write, ((view, options),), source))
    return _reinterpreted(write, x, out)


def _reinterpreted(write: Writer, x: Tensor, out: Spec) -> Tensor:
    """The narrower dtype has one more axis, for the pieces of the wider. A bool's bits are a byte's."""
    if "c" in (x.dtype.kind, out.dtype.kind):
        raise Unsupported
    x, dtype = (
        (write.convert(x, uint8) if x.dtype is bool_ else x),
        uint8 if out.dtype is bool_ else out.dtype,
    )
    own, wanted, shape = x.dtype.itemsize, dtype.itemsize, out.shape
    if own < wanted:
        x = write.reshape(x, (*shape, wanted // own))
    elif own > wanted:
        shape = (*x.shape, own // wanted)
    return write.convert(
        write.reshape(write("bitcast_convert", x, shape=shape, dtype=dtype), out.shape), out.dtype
    )


def _ranges(index: Sequence[Any], shape: Shape) -> list[range]:
    parts = [x for x in index if x is not None]
    at = parts.index(...) if ... in parts else len(parts)
    parts[at : at + 1] = [slice(None)] * (len(shape) - len(parts) + (... in parts))
    return [
        range(n)[x] if type(x) is slice else range(x % n, x % n + 1)
        for x, n in zip(parts, shape, strict=True)
    ]


def _positions_of(write: Writer, steps: Steps, base: Spec) -> Tensor:
    layout, spec, size = layouts.row_major(base), base, base.dtype.itemsize
    for each, options in steps:
        layout, spec = layouts.viewed(each, options, layout, spec)
    if spec.dtype is not base.dtype:
        raise Unsupported
    return write.positions(spec.shape, [stride // size for stride in layout.strides], layout.address // size)


def _taken(write: Writer, x: Tensor, positions: Tensor) -> Tensor:
    if 0 in positions.shape:
        return write.full(0, positions.shape, x.dtype)
    numbers = f"collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = {len(positions.shape)}"
    line, numbers = write.reshape(x, (math.prod(x.shape),)), f"#stablehlo.gather<{numbers}>"
    return write(
        "gather", line, positions, dtype=x.dtype, dimension_numbers=numbers, slice_sizes=integers([1])
    )


def _joined_into(
    write: Writer, x: Tensor, positions: Tensor, values: Tensor, join: Callable[..., Any]
) -> Tensor:
    if 0 in positions.shape:
        return x
    line, region = write.reshape(x, (math.prod(x.shape),)), write.region([((), x.dtype)] * 2, join)
    last = len(positions.shape)
    numbers = f"inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = {last}"
    operands, types = (line, positions, write.broadcast(values, positions.shape)), [(line.shape, x.dtype)]
    (result,) = write.several(
        "scatter", operands, types, [region], scatter_dimension_numbers=f"#stablehlo.scatter<{numbers}>"
    )
    return write.reshape(result, x.shape)


def written(write: Writer, steps: Steps, base: Tensor, value: Tensor, spec: Spec) -> Tensor:
    (first, index), *others = steps
    if first is SLICE and not others and all(x.step == 1 for x in _ranges(index, base.shape)):
        ranges, own = (
            _ranges(index, base.shape),
            layouts.viewed(first, index, layouts.row_major(spec), spec)[1],
        )
        value = write.reshape(write.broadcast(value, own.shape), tuple(map(len, ranges)))
        starts = (write.full(x.start, (), int64) for x in ranges)
        return write("dynamic_update_slice", base, value, *starts, shape=base.shape, dtype=base.dtype)
    return _joined_into(write, base, _positions_of(write, steps, spec), value, lambda old, new: [new])


def _selected(write: Writer, selection: Selection, x: Tensor, indices: Sequence[Tensor]) -> Tensor:
    """Return the row-major position in `x` of each element of the selection."""
    units, kept, steps = row_major_strides(x.shape, 1), [1] * selection.ndim, [0] * selection.ndim
    for axis, place in selection.kept:
        kept[place], steps[place] = x.shape[axis], units[axis] * (x.shape[axis] > 1)
    indices = [write.reshape(index, index.shape + (1,) * selection.trailing) for index in indices]
    shape = broadcast_together("index", [tuple(kept), *(index.shape for index in indices)])
    total = write.positions(shape, steps)
    for axis, index in zip(selection.indexed, indices, strict=True):
        wide = index if index.dtype is uint64 and x.shape[axis] else write.convert(index, int64)
        at = write.convert(_in_bounds(write, wide, x.shape[axis], selection.mode), int64)
        total = write(
            "add", total, write.broadcast(write("multiply", at, write.like(units[axis], at)), shape)
        )
    return total


def _in_bounds(write: Writer, index: Tensor, length: int, mode: str) -> Tensor:
    zero, size = write.like(0, index), write.like(length, index)
    if mode != "clip":
        index = write("remainder", index, size) if mode == "wrap" else index
        index = write("select", write.compare("LT", index, zero), write("add", index, size), index)
    return write("clamp", zero, index, write.like(length - 1, index))


def gather(write: Writer, selection: Selection, operands: Sequence[Tensor], out: Spec) -> Tensor:
    return _taken(write, operands[0], _selected(write, selection, operands[0], operands[1:]))


def scatter(
    write: Writer, selection: Selection, update: Expression | None, operands: Sequence[Tensor], out: Spec
) -> Tensor:
    x, values, *indices = operands
    positions = _selected(write, selection, x, indices)
    if update is not None:
        # StableHLO promises no order, and takes one dtype.
        if update.inputs != (x.dtype, x.dtype) or x.dtype.kind not in "fc" or not _commutes(update):
            raise Unsupported
        return _joined_into(write, x, positions, values, lambda *pair: evaluate(write, update, pair)[:1])
    turns = write.positions(positions.shape, row_major_strides(positions.shape, 1))
    last = _joined_into(
        write, write.full(-1, x.shape, int64), positions, turns, lambda *pair: [write("maximum", *pair)]
    )
    chosen = _taken(write, write.broadcast(values, positions.shape), last) if 0 not in positions.shape else x
    return write("select", write.compare("GE", last, write.like(0, last)), chosen, x)


def _commutes(update: Expression) -> bool:
    """Return whether it is a plain sum or a plain product."""
    return {step.operation for step in update.body.steps} - {"constant"} in ({"add"}, {"multiply"})
