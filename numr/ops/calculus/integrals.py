"""`trapezoid`: one reduction, which works out each strip's area as it adds."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, SupportsIndex

from numr import ops
from numr.contract import (
    DType,
    Promotable,
    compute_dtype,
    inexact_dtype,
    int64,
    is_integer,
    promote,
    real_dtype,
    uint64,
)
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import (
    Call,
    Gradient,
    derivative,
)
from numr.core.op import Op
from numr.core.shapes import broadcast_together, normalize_axis
from numr.core.spec import Spec, spec_of
from numr.ops import chain
from numr.ops.calculus.lines import laid_along, shifted, times
from numr.ops.conversion import as_operand
from numr.ops.gradients import conjugated
from numr.ops.mapping import PYTHON_SCALARS, from_number
from numr.ops.meeting import as_pair
from numr.scalar import Expression, functions, monoids, record
from numr.scalar.casts import cast
from numr.scalar.language import Value, constant, convert, select
from numr.scalar.monoids import Monoid

#: The axis, counted from the back, and the result's dtype.
Options = tuple[int, DType]


def _width(dtype: DType, *ends: Any) -> Any:
    """Return a strip's width, from itself or from its ends. Large integers subtract exactly."""
    if len(ends) == 1:
        return cast(ends[0], dtype)
    start, stop = ends
    if not (is_integer(start.dtype) and start.dtype.bits >= dtype.bits):
        return functions.subtract(*(_width(dtype, x) for x in (stop, start)))
    falls, rise = stop < start, convert(stop, uint64) - convert(start, uint64)
    size: Value = convert(select(falls, -rise, rise), dtype)
    return select(falls, -size, size)


@cache
def _method(result: DType, inputs: tuple[DType, ...]) -> tuple[Monoid, Expression]:
    work = compute_dtype(result)

    def area(y0: Any, y1: Any, *ends: Any) -> Any:
        width = _width(work if ends[0].dtype.kind == "c" else real_dtype(work), *ends)
        heights: Any = cast(y0, work), cast(y1, work)
        return times(times(functions.add(*heights), width), constant(real_dtype(work), 0.5))

    return monoids.float_sum(work, result), record(area, *inputs)


def _rule(options: Options, *inputs: Spec) -> Spec:
    back, dtype = options
    shape = list(broadcast_together("trapezoid", [x.shape for x in inputs]))
    del shape[back]
    return inputs[0].replace(tuple(shape), dtype)


def _prepare(backend: Backend, options: Options, inputs: Specs, outputs: Specs) -> Launch:
    back, dtype = options
    axes = (max(x.ndim for x in inputs) + back,)
    return backend.reduce(*_method(dtype, tuple(x.dtype for x in inputs)), axes, inputs, outputs)


def _reads(_options: Options, needs: Sequence[bool]) -> list[int]:
    """The heights are read for the width's gradient, and the width for theirs."""
    return [at for at in range(len(needs)) if any(needs[2:] if at < 2 else needs[:2])]


@derivative(_reads)
def _through_strips(g: Array, call: Call) -> list[Gradient]:
    back, dtype = call.options
    work, (y0, y1, *ends) = compute_dtype(dtype), call.operands
    shape = broadcast_together("trapezoid", [x.shape for x in call.inputs])
    half, by_height = ops.expand_dims(g.astype(work) / 2, back), None
    if any(call.needs[:2]):  # even strips share one number
        by_height = ops.broadcast_to(chain.times(half, conjugated(_widths(ends, work))), shape)
    if not any(call.needs[2:]):
        return [by_height, by_height, *[None] * len(ends)]
    by_width = chain.times(ops.broadcast_to(half, shape), conjugated(y0.astype(work, copy=False) + y1))
    return [by_height, by_height, *([-by_width, by_width] if len(ends) == 2 else [by_width])]


def _widths(ends: Sequence[Array], work: DType) -> Array:
    if len(ends) == 1:
        return ends[0].astype(work, copy=False)
    start, stop = (x.astype(int64 if is_integer(x.dtype) else work, copy=False) for x in ends)
    return (stop - start).astype(work, copy=False)


TRAPEZOID = Op("trapezoid", _rule, _prepare, derivative=_through_strips)


def trapezoid(
    y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: SupportsIndex = -1
) -> Array:
    """Return the area under the broken line through the samples `y`, taken at `x` or else `dx` apart.

    Integers and bools give the default float, and do not wrap on the way.

    >>> trapezoid([1, 3, 5]), trapezoid([1, 3, 5], x=[0, 1, 4])
    (Array(6.), Array(14.))
    """
    samples, x = (as_operand(y), None) if x is None else as_pair(y, x)
    spec = samples._spec
    along = normalize_axis("trapezoid", axis, spec.shape)
    if x is not None:
        widths = shifted(*_coordinates(x, samples, along, axis), 2)
        dtype = _result_dtype(spec, widths[0].dtype)
    elif type(dx) in PYTHON_SCALARS:
        dtype = _result_dtype(spec, type(dx))
        work = compute_dtype(dtype if type(dx) is complex else real_dtype(dtype))
        widths = [from_number(dx, spec_of((), work, spec.device))]
    else:
        widths = [as_operand(dx, samples)]
        dtype = _result_dtype(spec, widths[0].dtype)
    return apply(TRAPEZOID, (along - spec.ndim, dtype), *shifted(samples, along, 2), *widths)


def _coordinates(x: Array, samples: Array, along: int, axis: SupportsIndex) -> tuple[Array, int]:
    """Return the coordinates so that they broadcast against the samples, and the axis that they run along."""
    back = along - samples.ndim
    laid = laid_along(x, along, samples.ndim) if x.ndim == 1 else x
    is_same_axis = laid.ndim >= -back and (int(axis) < 0 or laid.ndim == samples.ndim)
    if not is_same_axis or laid.shape[back] != samples.shape[back]:
        raise ValueError(
            f"trapezoid: x of shape {x.shape} does not give one coordinate for each sample along axis {axis} "
            f"of y, whose shape is {samples.shape}; for even spacing pass dx="
        )
    return laid, laid.ndim + back


def _result_dtype(samples: Spec, spacing: Promotable) -> DType:
    default = samples.default_float
    return inexact_dtype(promote(samples.dtype, spacing, default_float=default), default)
