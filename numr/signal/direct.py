"""Convolution by its defining sums. Terms that fall outside an operand are left out, not taken as zero."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from numr import ops
from numr.contract import DType, bool_, compute_dtype, is_inexact
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Call, Gradient, derivative, reads_operands, reads_others
from numr.core.op import Op
from numr.core.shapes import Shape
from numr.core.spec import Spec
from numr.ops.gradients import conjugated
from numr.ops.manipulation.windows import sliding_window_view
from numr.ops.outputs import warn_of_clamping
from numr.ops.views import along
from numr.scalar import Expression, record
from numr.scalar.casts import cast
from numr.scalar.contractions import monoid_and_term
from numr.scalar.elements import where
from numr.scalar.language import constant
from numr.scalar.monoids import Monoid
from numr.signal.regions import Region

#: A last axis shorter than this would leave most lanes idle.
_SHORTEST_ROW = 12
#: A reduction does not look for Ctrl-C, so a long one is cut into slabs of this many terms.
_TERMS_AT_ONCE = 1 << 27
#: The public function's name, the region, and the result's dtype.
Options = tuple[str, Region, DType]


def reverse(x: Array) -> Array:
    """Return the view with every axis backwards."""
    return x[(slice(None, None, -1),) * x.ndim]


def mirrored(x: Array) -> Array:
    """Return what a correlation with `x` convolves with."""
    return reverse(conjugated(x))


def stretch_with_zeros(x: Array, axis: int, start: int, stop: int) -> Array:
    """Return that range along an axis, with zeros where it reaches beyond `x`, or else as a view."""
    length = x.shape[axis]
    if start >= 0 and stop <= length:
        return along(x, axis, slice(start, stop))
    result = ops.empty((*x.shape[:axis], stop - start, *x.shape[axis + 1 :]), x.dtype, device=x.device)
    first, last = (min(max(edge, start), stop) for edge in (0, length))
    along(result, axis, slice(first - start))[...] = 0
    along(result, axis, slice(first - start, last - start))[...] = along(x, axis, slice(first, last))
    along(result, axis, slice(last - start, None))[...] = 0
    return result


@cache
def _masked_products(a: DType, b: DType, result: DType) -> tuple[Monoid, Expression]:
    total, term = monoid_and_term(compute_dtype(result), "plus_times", a, b, result)

    def product(sample: Any, tap: Any, is_inside: Any) -> Any:
        return term(sample, where(is_inside, tap, cast(constant(bool_, False), b)))

    return total, record(product, a, b, bool_)


def _sums_rule(options: tuple[str, DType], windows: Spec, taps: Spec, _: Spec) -> Spec:
    return windows.replace(windows.shape[: len(taps.shape)], options[1])


def _prepare_sums(backend: Backend, options: tuple[str, DType], inputs: Specs, outputs: Specs) -> Launch:
    dtypes, ndim = (inputs[0].dtype, inputs[1].dtype, options[1]), len(inputs[1].shape)
    return backend.reduce(*_masked_products(*dtypes), tuple(range(ndim, 2 * ndim)), inputs, outputs)


@derivative(reads_operands)
def _sums_derivative(g: Array, call: Call) -> list[Gradient]:
    windows, taps, is_inside = call.operands
    g = g.reshape(g.shape + (1,) * taps.ndim)
    return [
        g * conjugated(ops.where(is_inside, taps, 0)) if call.needs[0] else None,
        ops.where(is_inside, g * conjugated(windows), 0) if call.needs[1] else None,
        None,
    ]


#: Of the windows of `x`, the reversed taps, and windows that say which elements are not padding.
_WINDOW_SUMS = Op(
    "convolve",
    _sums_rule,
    _prepare_sums,
    lambda _, options, __: warn_of_clamping(*options, takes_dtype=False),
    derivative=_sums_derivative,
)


def _composed(options: Options, x: Array, taps: Array) -> Array:
    """A reduction over views, which is exact for any integers."""
    is_inside = ops.ones(x.shape, bool_, device=x.device)
    for axis, (start, count) in enumerate(zip(*options[1], strict=True)):
        span = axis, start - taps.shape[axis] + 1, start + count
        x, is_inside = stretch_with_zeros(x, *span), stretch_with_zeros(is_inside, *span)
    windows, mask = (sliding_window_view(whole, taps.shape) for whole in (x, is_inside))
    name, (_, shape), dtype = options
    rows = max(1, _TERMS_AT_ONCE // (windows.size // shape[0]))
    slabs = ((windows[top : top + rows], mask[top : top + rows]) for top in range(0, shape[0], rows))
    sums = [apply(_WINDOW_SUMS, (name, dtype), some, reverse(taps), kept) for some, kept in slabs]
    return sums[0] if len(sums) == 1 else ops.concatenate(sums)


def _rule(options: Options, x: Spec, _: Spec) -> Spec:
    return x.replace(options[1].shape, options[2])


def _prepare(backend: Backend, options: Options, inputs: Specs, outputs: Specs) -> Launch | None:
    override, dtype = getattr(backend, "convolve", None), options[2]
    is_plain = is_inexact(dtype) and all(x.dtype is dtype is compute_dtype(dtype) for x in inputs)
    return override(options[1].starts, inputs, outputs) if override and is_plain else None


def correlations(
    convolve: Callable[[Region, Array, Array], Array], region: Region, g: Array, call: Call
) -> list[Gradient]:
    """Return the gradients of a convolution: for each operand, the correlation of `g` with the other."""

    def correlation(other: Array, own: Shape) -> Array:
        starts = [length - 1 - start for length, start in zip(other.shape, region.starts, strict=True)]
        # Elements that are a term of no result lie beyond the full correlation.
        firsts = tuple(max(start, 0) for start in starts)
        stops = (
            min(start + n, m + count - 1)
            for start, n, m, count in zip(starts, own, other.shape, g.shape, strict=True)
        )
        result = convolve(Region(firsts, tuple(map(operator.sub, stops, firsts))), g, mirrored(other))
        for axis, start in enumerate(map(operator.sub, starts, firsts)):
            if result.shape[axis] != own[axis]:
                result = stretch_with_zeros(result, axis, start, start + own[axis])
        return result

    return [
        correlation(call.operands[1 - at], own.shape) if call.needs[at] else None
        for at, own in enumerate(call.inputs)
    ]


@derivative(reads_others)
def _derivative(g: Array, call: Call) -> list[Gradient]:
    name, region, dtype = call.options

    def convolve(region: Region, a: Array, b: Array) -> Array:
        return convolve_directly(name, region, dtype, *((a, b) if a.size >= b.size else (b, a)))

    return correlations(convolve, region, g, call)


CONVOLVE = Op("convolve", _rule, _prepare, composed=_composed, derivative=_derivative)


def convolve_directly(name: str, region: Region, dtype: DType, x: Array, taps: Array) -> Array:
    shape = region.shape
    if len(shape) == 1 or shape[-1] >= min(_SHORTEST_ROW, max(shape)):
        return apply(CONVOLVE, (name, region, dtype), x, taps)
    order = sorted(range(len(shape)), key=shape.__getitem__)
    turned = Region(*(tuple(values[axis] for axis in order) for values in region))
    result = apply(CONVOLVE, (name, turned, dtype), x.transpose(order), taps.transpose(order))
    return result.transpose([order.index(axis) for axis in range(len(shape))]).copy()
