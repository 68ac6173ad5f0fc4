"""Maxima and averages of the windows over the last two axes, and their gradients.

Where a backend has no kernel, each is one reduction over a view of the windows. So is a gradient: its
windows are those of the results that one element went into.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any, TypeAlias

from numr import ops
from numr.contract import DType, bool_, compute_dtype, int64, integer_range, is_narrow_float
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import (
    COMPOSED,
    NO_FLOAT_RESULTS,
    Call,
    Derivative,
    Fresh,
    Gradient,
    derivative,
    reads_nothing,
)
from numr.core.op import Op, enrolled
from numr.core.primitives.pooling import Pooling
from numr.core.shapes import Shape, broadcast_together
from numr.core.spec import Spec
from numr.ops.manipulation.windows import sliding_window_view
from numr.ops.reductions.extremes import ARGMAX
from numr.ops.reductions.reducing import reduce_by
from numr.scalar import Expression, monoids, record
from numr.scalar.elements import where

#: The windows, and the rows and columns of the image.
_OnImage: TypeAlias = tuple[Pooling, Shape]
_TAPS = (-2, -1)
#: For small arrays that follow from shapes. A device is given by its name.
_table = lru_cache(maxsize=64)


def _pooled(pooling: Pooling, x: Spec) -> Spec:
    return x.replace((*x.shape[:-2], pooling.windows(0, x.shape[-2]), pooling.windows(1, x.shape[-1])))


def _asking_for(kind: str) -> Callable[[Backend, Any, Specs, Specs], Launch | None]:
    def prepare(backend: Backend, options: Any, inputs: Specs, outputs: Specs) -> Launch | None:
        pooling, override = (
            options if type(options) is Pooling else options[0],
            getattr(backend, "pool", None),
        )
        return override(kind, pooling, inputs, outputs) if override and inputs[0].size else None

    return prepare


def _widening(op: Callable[[], Op], form: Callable[..., Array]) -> Callable[..., Array]:
    """Narrow floats go by way of float32, for which there may be a kernel."""

    def composed(options: Any, *operands: Array) -> Array:
        dtype = operands[0].dtype
        if not is_narrow_float(dtype):
            return form(options, *operands)
        result: Array = apply(op(), options, *(x.astype(compute_dtype(dtype)) for x in operands))
        return result.astype(dtype) if result.dtype.kind == "f" else result

    return composed


def lowest(dtype: DType) -> float:
    """Return what no element loses to."""
    return -math.inf if dtype.kind == "f" else False if dtype is bool_ else integer_range(dtype)[0]


def _framed(x: Array, before: Shape, after: Shape, filler: float) -> Array:
    """Pad the last two axes. A negative width cuts."""
    kept, placed, lengths = [], [], []
    for length, first, last in zip(x.shape[-2:], before, after, strict=True):
        kept.append(slice(max(-first, 0), length + min(last, 0)))
        placed.append(slice(max(first, 0), first + length + min(last, 0)))
        lengths.append(first + length + last)
    if max(*before, *after) <= 0:
        return x[(..., *kept)]
    framed = ops.full((*x.shape[:-2], *lengths), filler, x.dtype, device=x.device)
    framed[(..., *placed)] = x[(..., *kept)]
    return framed


def _windows(pooling: Pooling, x: Array, filler: float) -> Array:
    after = pooling.after(0, x.shape[-2]), pooling.after(1, x.shape[-1])
    spans = pooling.span(0), pooling.span(1)
    every = sliding_window_view(_framed(x, pooling.padding, after, filler), spans, _TAPS)
    return every[(..., *(slice(None, None, step) for step in (*pooling.stride, *pooling.dilation)))]


def _starts(pooling: Pooling, image: Shape, device: str) -> tuple[Array, Array]:
    """Return a column of the rows at which windows start, and a row of the columns."""
    rows, columns = (
        ops.arange(pooling.windows(axis, length), device=device) * pooling.stride[axis]
        - pooling.padding[axis]
        for axis, length in enumerate(image)
    )
    return rows[:, None], columns


def _maxima(pooling: Pooling, x: Array) -> Array:
    return ops.max(_windows(pooling, x, lowest(x.dtype)), _TAPS)


@enrolled
@_table
def _first_taps(pooling: Pooling, image: Shape, device: str) -> Array:
    """Return the number of each window's first tap that is not padding."""
    starts = zip(_starts(pooling, image, device), pooling.dilation, strict=True)
    row, column = (ops.maximum(-(start // step), 0) for start, step in starts)
    return row * pooling.size[1] + column


def _winning_taps(pooling: Pooling, x: Array) -> Array:
    """Padding wins only among elements that are as low as it is, and then the first of those should."""
    taps = reduce_by(ARGMAX, _windows(pooling, x, lowest(x.dtype)), _TAPS, None, False)
    return (
        ops.maximum(taps, _first_taps(pooling, x.shape[-2:], x.device.name)) if any(pooling.padding) else taps
    )


def _positions(pooling: Pooling, x: Array) -> Array:
    rows, columns = _starts(pooling, x.shape[-2:], x.device.name)
    down, across = ops.divmod(_winning_taps(pooling, x), pooling.size[1])
    return (rows + down * pooling.dilation[0]) * x.shape[-1] + (columns + across * pooling.dilation[1])


@enrolled
@_table
def divisors(pooling: Pooling, image: Shape, dtype: DType, device: str) -> Array:
    """Return what each window's sum is divided by, in a shape that broadcasts to theirs."""
    if pooling.divisor or not (pooling.overhangs or (any(pooling.padding) and not pooling.counts_padding)):
        return ops.asarray(pooling.divisor or math.prod(pooling.size), dtype, device=device)
    counts = []
    for axis, start in enumerate(_starts(pooling, image, device)):
        margin = pooling.padding[axis] * pooling.counts_padding
        counts.append(
            ops.minimum(start + pooling.size[axis], image[axis] + margin) - ops.maximum(start, -margin)
        )
    return (counts[0] * counts[1]).astype(dtype)


def _averages(pooling: Pooling, x: Array) -> Array:
    return ops.sum(_windows(pooling, x, 0), _TAPS) / divisors(pooling, x.shape[-2:], x.dtype, x.device.name)


@enrolled
@_table
def _taps_met(pooling: Pooling, device: str) -> Array:
    """Return the tap at which each of the windows of `_around` has its element, or else a negative number."""
    absent, taps = -math.prod(pooling.size), []
    for axis in range(2):
        met = [
            {shift: tap for tap, shift in pooling.reaching(axis, at)} for at in range(pooling.stride[axis])
        ]
        rows = [[phase.get(shift, absent) for shift in pooling.shifts(axis)] for phase in met]
        taps.append(ops.asarray(rows, int64, device=device))
    return taps[0][:, None, None, :, None] * pooling.size[1] + taps[1][:, None, :]


def _around(pooling: Pooling, image: Shape, y: Array) -> Array:
    """Return the results that each element may have gone into.

    The axes are `(..., strides down, 1, strides across, 1, shifts down, shifts across)`. Those of length 1
    stand for the places within a stride.
    """
    shifts = pooling.shifts(0), pooling.shifts(1)
    after = tuple(-(-image[at] // pooling.stride[at]) + shifts[at][-1] - y.shape[at - 2] for at in range(2))
    framed = _framed(y, tuple(-x.start for x in shifts), after, 0)
    return sliding_window_view(framed, tuple(map(len, shifts)), _TAPS)[..., :, None, :, None, :, :]


def _as_image(phases: Array, image: Shape) -> Array:
    *batch, rows, down, columns, across = phases.shape
    whole = phases.reshape(*batch, rows * down, columns * across)
    return whole if whole.shape[-2:] == image else whole[..., : image[0], : image[1]].copy()


def _max_gradient(pooling: Pooling, x: Array, g: Array) -> Array:
    around, met = partial(_around, pooling, x.shape[-2:]), _taps_met(pooling, x.device.name)
    return _as_image(
        apply(_SUM_OF_MATCHES, None, around(g), around(_winning_taps(pooling, x)), met), x.shape[-2:]
    )


def _average_gradient(options: _OnImage, g: Array) -> Array:
    (pooling, image), device = options, g.device.name
    shares, met = _around(pooling, image, g / divisors(*options, g.dtype, device)), _taps_met(pooling, device)
    return _as_image(apply(_SUM_OF_MATCHES, None, shares, ops.maximum(met, 0), met), image)


@cache
def _matches(dtype: DType) -> Expression:
    return record(lambda x, a, b: where(a == b, x, monoids.filled(dtype, 0.0)), dtype, int64, int64)


def _prepare_sum(backend: Backend, _: None, inputs: Specs, outputs: Specs) -> Launch:
    dtype, kept = inputs[0].dtype, outputs[0].ndim
    return backend.reduce(monoids.float_sum(dtype, dtype), _matches(dtype), (kept, kept + 1), inputs, outputs)


#: `x, a, b`: the sum over the last two axes of `x` where `a == b`, which is never stored.
_SUM_OF_MATCHES = Op(
    "pool_gradient",
    lambda _, *inputs: inputs[0].replace(broadcast_together("pool_gradient", [x.shape for x in inputs])[:-2]),
    _prepare_sum,
    composed=lambda _, x, a, b: ops.sum(ops.where(a == b, x, 0), _TAPS),
    derivative=COMPOSED,
)


@derivative(lambda _, needs: [0] * needs[1])
def _taken_at_winners(g: Array, call: Call) -> list[Gradient]:
    if not call.needs[1]:
        return [None, None]
    positions = apply(MAX_POOL_POSITIONS, call.options, call.operands[0])
    lines, places = (x.reshape(*x.shape[:-2], math.prod(x.shape[-2:])) for x in (g, positions))
    return [None, ops.take_along_axis(lines, places, -1).reshape(positions.shape)]


#: `x -> y`, of a real dtype.
MAX_POOL: Op = Op(
    "max_pool",
    _pooled,
    _asking_for("maxima"),
    composed=_widening(lambda: MAX_POOL, _maxima),
    derivative=Derivative(
        lambda g, call: [Fresh(apply(MAX_POOL_GRADIENT, call.options, call.operands[0], g))], lambda *_: [0]
    ),
)
#: The row-major place in its plane of each window's first maximum, or first NaN.
MAX_POOL_POSITIONS: Op = Op(
    "max_pool_positions",
    lambda pooling, x: _pooled(pooling, x).replace(dtype=int64),
    _asking_for("positions"),
    composed=_widening(lambda: MAX_POOL_POSITIONS, _positions),
    derivative=NO_FLOAT_RESULTS,
)
#: `x, g`: for each element, the sum of `g` over the windows that it wins.
MAX_POOL_GRADIENT: Op = Op(
    "max_pool_gradient",
    lambda _, x, g: x.replace(x.shape),
    _asking_for("max_gradient"),
    composed=_widening(lambda: MAX_POOL_GRADIENT, _max_gradient),
    derivative=_taken_at_winners,
)
#: `x -> y`, of a float dtype. It has no dilation.
AVERAGE_POOL: Op = Op(
    "avg_pool",
    _pooled,
    _asking_for("averages"),
    composed=_widening(lambda: AVERAGE_POOL, _averages),
    derivative=Derivative(
        lambda g, call: [Fresh(apply(AVERAGE_POOL_GRADIENT, (call.options, call.inputs[0].shape[-2:]), g))],
        reads_nothing,
    ),
)
#: Its options are `_OnImage`.
AVERAGE_POOL_GRADIENT: Op = Op(
    "avg_pool_gradient",
    lambda options, g: g.replace((*g.shape[:-2], *options[1])),
    _asking_for("average_gradient"),
    composed=_widening(lambda: AVERAGE_POOL_GRADIENT, _average_gradient),
    derivative=Derivative(lambda g, call: [Fresh(apply(AVERAGE_POOL, call.options[0], g))], reads_nothing),
)
