"""Evenly spaced values."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any, SupportsIndex

from numr import ops
from numr.contract import (
    DType,
    DTypeLike,
    as_dtype,
    bool_,
    can_cast,
    compute_dtype,
    float64,
    int64,
    integer_dtype,
    integer_range,
    is_inexact,
    is_integer,
    promote,
    real_dtype,
)
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import RESULT, Call, Gradient, derivative, no_derivative
from numr.core.device import Device, DeviceLike
from numr.core.op import Op
from numr.core.shapes import as_integer, as_shape, broadcast_together, normalize_axis
from numr.core.spec import Spec, spec_of
from numr.core.tracing import TracedNumber
from numr.ops.casting import assign, warn_if_imaginary_is_lost
from numr.ops.checks import checked, refuse
from numr.ops.conversion import CPU, as_operand, asarray
from numr.ops.creation.filled import new_spec
from numr.ops.creation.positions import SEQUENCE, counting, position_itself
from numr.ops.gradients import fitted, zeros_beside
from numr.ops.manipulation.axes import moveaxis
from numr.ops.mapping import PYTHON_SCALARS, from_number
from numr.ops.operands import promotable
from numr.ops.views import along, remembered
from numr.scalar import Expression, record
from numr.scalar.elements import Number, parts_of
from numr.scalar.language import Value, floor
from numr.scalar.spacing import spaced, spacing, stepped


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """Return `start`, `start + step` and so on, short of `stop`; with one bound, from 0.

    As in NumPy, the first two values are converted to `dtype`, and their difference gives the rest.

    >>> arange(3), arange(1, 2, 0.25)
    (Array([0, 1, 2]), Array([1.  , 1.25, 1.5 , 1.75]))
    """
    if stop is None:
        if type(start) is int and step is None:
            return apply(SEQUENCE, _counting_options(start, dtype, device))
        start, stop = 0, start
    start, step = 0 if start is None else start, 1 if step is None else step
    if not (type(start) is type(stop) is type(step) is int):
        device = device or _device_of(start, stop, step)
        start, stop, step = _real(start), _real(stop), _real(step)
    are_whole = type(start) is type(stop) is type(step) is int
    count = _count_of_steps(start, stop, step, are_whole)
    if dtype is None and are_whole:
        dtype = int64
        if count:
            _check_fit(int64, start + (count - 1) * step)
    result, counter = _range_specs(count, dtype, device)
    first, second = (start, start + step if count > 1 else start) if count else (0, 1)
    if first == 0 and second == 1:
        return apply(SEQUENCE, (position_itself, counter, result))
    if result.dtype is bool_:
        first, second = int(first != 0), int(second != 0)
    elif counter.dtype.kind == "u":
        _check_fit(result.dtype, int(first), int(second))
        first, second = int(first) % (1 << counter.dtype.bits), int(second) % (1 << counter.dtype.bits)
    terms = from_number(first, counter), from_number(second, counter)
    return apply(SEQUENCE, (stepped, counter, result), *terms)


def _device_of(*values: Any) -> Device:
    for value in values:
        if isinstance(value, Array):
            return value.device
    return CPU


def _real(value: Any) -> Any:
    if type(value) is float or type(value) is int:
        return value
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    if not isinstance(number, int | float):
        raise TypeError(f"arange: the bounds and the step must be real numbers, not {value!r}")
    return int(number) if isinstance(number, int) else float(number)


def _count_of_steps(start: Any, stop: Any, step: Any, are_whole: bool) -> int:
    if step == 0:
        raise ValueError("arange: the step must not be zero")
    if are_whole:
        return max(-((start - stop) // step), 0)
    steps = (stop - start) / step
    if not math.isfinite(steps):
        raise ValueError(f"arange: there is no finite number of steps of {step} from {start} to {stop}")
    has_room = start < stop if step > 0 else start > stop  # though the quotient may underflow
    return max(math.ceil(steps), int(has_room))


def _check_fit(dtype: DType, *values: int) -> None:
    least, greatest = integer_range(dtype)
    for value in values:
        if not least <= value <= greatest:
            raise OverflowError(f"arange: the value {value} does not fit {dtype}; pass another dtype")


@remembered
def _range_specs(count: int, dtype: DTypeLike | None, device: DeviceLike | None) -> tuple[Spec, Spec]:
    """Return the specs of a range, and of the numbers that it is computed in."""
    result = new_spec("arange", (count,), dtype, device)
    if result.dtype is bool_ and count > 2:
        raise TypeError(f"arange: there are only two bools, not {count}")
    if is_inexact(result.dtype):
        return result, result.replace((), real_dtype(compute_dtype(result.dtype)))
    return result, result.replace((), integer_dtype(max(result.dtype.bits, 32), signed=False))


@remembered
def _counting_options(
    stop: int, dtype: DTypeLike | None, device: DeviceLike | None
) -> tuple[Any, Spec, Spec]:
    result, counter = _range_specs(max(stop, 0), int64 if dtype is None else dtype, device)
    return position_itself, counter, result


def _spacing_rule(_: None, start: Spec, stop: Spec, intervals: Spec) -> Specs:
    return (start.replace(broadcast_together("linspace", [start.shape, stop.shape])),) * 3


def _prepare_spacing(backend: Backend, _: None, inputs: Specs, outputs: Specs) -> Launch:
    return backend.map(_spacing_expression(inputs[0].dtype), inputs, outputs)


@cache
def _spacing_expression(dtype: DType) -> Expression:
    return record(spacing, dtype, dtype, real_dtype(dtype))


def _by_parts(function: Callable[[Array, Array], Array], x: Array, scale: Array) -> Array:
    """Each part of a complex number has a scale of its own."""
    if scale.dtype.kind != "c":
        return function(x, scale)
    return function(x.real, scale.real) + 1j * function(x.imag, scale.imag)


@derivative(lambda *_: (2, RESULT))
def _spacing_derivative(g: tuple[Array | None, ...], call: Call) -> list[Gradient]:
    """The scale is a power of two, which is constant between its jumps."""
    scale = call.result[2]
    step, first = (zeros_beside(scale._spec) if x is None else x for x in g[:2])
    stop = step / call.operands[2]
    return [_by_parts(ops.divide, first - stop, scale), _by_parts(ops.divide, stop, scale), None]


SPACING = Op("linspace", _spacing_rule, _prepare_spacing, derivative=_spacing_derivative)


def sequence_derivative(g: Array, call: Call) -> list[Gradient]:
    """The parameters of any sequence but `spaced` are numbers from the host."""
    formula, counter, _ = call.options
    if formula is not spaced:
        raise no_derivative(call.op.name)
    step, _, scale, _, last = call.operands
    g = fitted(g, step._spec.replace(g.shape))
    positions = counting(len(g), counter.dtype, g.device)[(..., *[None] * (g.ndim - 1))]
    is_last = positions == last
    inner = ops.where(is_last, 0, g)
    slopes = (_by_parts(ops.multiply, ops.sum(x, 0), scale) for x in (inner * positions, inner))
    return [*slopes, None, ops.where(is_last, g, 0) if call.needs[3] else None, None]


def _spaced_and_floored(position: Value, *parameters: Any) -> Number:
    return floor(parts_of(spaced(position, *parameters))[0])


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike | None = None,
) -> Any:
    """Return `num` evenly spaced values from `start` to `stop`, and if `retstep`, their spacing too.

    Arrays of ends broadcast, and the values run along a new `axis`. An integer dtype rounds down.

    >>> linspace(0, 1, 5)
    Array([0.  , 0.25, 0.5 , 0.75, 1.  ])
    >>> linspace([0, 10], 20, 2, endpoint=False, retstep=True)
    (Array([[ 0., 10.],
           [10., 15.]]), Array([10.,  5.]))
    """
    count = _count_of_values("linspace", num)
    first, last, natural = _ends(start, stop, device)
    intervals, working = count - 1 if endpoint else count, first._spec
    if working.dtype is float64 and (plain := _plain_step(start, stop, intervals)):
        step, origin, scale = from_number(plain, working), first, _real_like(1, working)
    else:
        step, origin, scale = apply(SPACING, None, first, last, _real_like(max(intervals, 1), working))
    final = _real_like(intervals if endpoint and count > 1 else -1, working)
    options = _spaced_options(count, step._spec, natural if dtype is None else dtype)
    if dtype is not None:
        warn_if_imaginary_is_lost("linspace", natural, options[2].dtype)
    if working.default_float is not float64 and is_integer(options[2].dtype) and _are_whole(start, stop):
        values = _spaced_integers(start, stop, intervals, options[2])
    else:
        values = apply(SEQUENCE, options, step, origin, scale, last, final)
    values = _placed("linspace", values, axis)
    if not retstep:
        return values
    if intervals < 1:
        return values, math.nan
    step = step * scale if natural.kind == "f" else (last - first) / intervals
    return values, step.astype(natural, copy=False)


def _are_whole(*ends: Any) -> bool:
    return all(
        abs(x) < 2**63 and x == int(x)
        if type(x) in (int, float)
        else isinstance(x, Array) and can_cast(x.dtype, int64)
        for x in ends
    )


def _spaced_integers(start: Any, stop: Any, intervals: int, result: Spec) -> Array:
    """Exact, where float32 would skip integers and overshoot the end. Dividing first avoids overflow."""
    first, last = (asarray(x, int64, device=result.device) for x in (start, stop))
    places = arange(result.shape[0], device=result.device)[(..., *[None] * (result.ndim - 1))]
    intervals = max(intervals, 1)
    whole, part = last // intervals - first // intervals, last % intervals - first % intervals
    return (first + places * whole + places * part // intervals).astype(result.dtype, saturate=True)


def _plain_step(start: Any, stop: Any, intervals: int) -> float:
    """Return the step between two Python numbers, which spares a launch; or 0, if `spacing` is needed."""
    if type(start) not in (int, float) or type(stop) not in (int, float) or intervals < 1:
        return 0
    step = (float(stop) - float(start)) / intervals
    return step if math.isfinite(step) else 0


def _count_of_values(name: str, num: SupportsIndex) -> int:
    if (count := as_integer(name, "num", num)) < 0:
        raise ValueError(f"{name}: the number of values must not be negative, but is {count}")
    return count


def _ends(start: Any, stop: Any, device: DeviceLike | None, *others: DType) -> tuple[Array, Array, DType]:
    """Return both ends in the dtype that is computed in, and the inexact dtype in which they meet."""
    target = _device_of(start, stop) if device is None else Device(device)
    if type(start) in PYTHON_SCALARS and type(stop) in PYTHON_SCALARS:
        natural, working = _meeting(target, (type(start), type(stop), *others))
        return from_number(start, working), from_number(stop, working), natural
    ends = [
        x if type(x) in PYTHON_SCALARS or type(x) is TracedNumber else asarray(x, device=target)
        for x in (start, stop)
    ]
    natural, working = _meeting(target, (*map(promotable, ends), *others))
    first, last = (asarray(x, working.dtype, device=target) for x in ends)
    return first, last, natural


@cache
def _meeting(device: Device, kinds: tuple[Any, ...]) -> tuple[DType, Spec]:
    natural = promote(*kinds, float, default_float=device._backend.default_float)
    return natural, spec_of((), compute_dtype(natural), device)


@remembered
def _real_like(number: int, like: Spec) -> Array:
    return from_number(number, like.replace((), real_dtype(like.dtype)))


@remembered
def _spaced_options(count: int, step: Spec, dtype: DTypeLike) -> tuple[Any, Spec, Spec]:
    result = step.replace(as_shape("linspace", (count, *step.shape)), as_dtype(dtype, step.default_float))
    return (
        _spaced_and_floored if is_integer(result.dtype) else spaced,
        step.replace((), real_dtype(step.dtype)),
        result,
    )


def _placed(name: str, values: Array, axis: SupportsIndex) -> Array:
    """Move the first axis, along which the values run, to `axis`."""
    if type(axis) is int and axis == 0:
        return values
    return moveaxis(values, 0, normalize_axis(name, axis, values.shape))


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """Return `base` to each of `num` evenly spaced powers, from `start` to `stop`.

    >>> logspace(0, 3, 4, base=2)
    Array([1., 2., 4., 8.])
    """
    count = _count_of_values("logspace", num)
    first, last, natural = _ends(start, stop, device or _device_of(start, stop, base))
    if type(base) in PYTHON_SCALARS or type(base) is TracedNumber:
        natural = promote(natural, promotable(base))
    else:
        base = as_operand(base, first)
        natural, first = promote(natural, base.dtype), ops.broadcast_arrays(first, base)[0]
    powers = linspace(first, last, count, endpoint).astype(compute_dtype(natural), copy=False)
    values = ops.power(base, powers, out=powers)
    return _placed("logspace", values.astype(natural if dtype is None else dtype, copy=False), axis)


def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: SupportsIndex = 0,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """Return `num` values from `start` to `stop`, each the same multiple of the one before.

    >>> geomspace(1, 1000, 4)
    Array([   1.,   10.,  100., 1000.])
    """
    count, device = _count_of_values("geomspace", num), Device(device or _device_of(start, stop))
    wanted = as_dtype(float if dtype is None else dtype, device._backend.default_float)
    first, last, natural = _ends(start, stop, device, wanted)
    first, last = _not_zero(start, first), _not_zero(stop, last)
    # Turned so that it begins on the positive real axis, where the logarithm has no cut.
    size = ops.abs(first)
    direction = first / size
    values = logspace(ops.log10(size), ops.log10(last / direction), count, endpoint)
    values *= direction
    if count > 0:
        assign(along(values, 0, 0), first)
    if count > 1 and endpoint:
        assign(along(values, 0, -1), last)
    return _placed("geomspace", values.astype(natural if dtype is None else wanted, copy=False), axis)


def _not_zero(given: Any, end: Array) -> Array:
    has_zero: Any = given == 0 if type(given) in PYTHON_SCALARS else ops.any(ops.equal(given, 0))
    return checked(end, has_zero, refuse, "geomspace: no geometric sequence begins or ends at zero")
