"""`gradient`: the slope, at each sample, of the parabola through it and its neighbours."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, SupportsIndex

from numr import ops
from numr.contract import DType, Promotable, bool_, float32, inexact_dtype, promote, real_dtype
from numr.core.array import Array, ArrayLike, Axes
from numr.core.derivative import (
    NO_FLOAT_RESULTS,
    Derivative,
)
from numr.core.shapes import as_integer, normalize_axes
from numr.ops.calculus import stencil_rules
from numr.ops.calculus.lines import laid_along, over, shifted, stretch, times
from numr.ops.conversion import as_operand
from numr.ops.mapping import PYTHON_SCALARS, Elementwise, elementwise, variadic
from numr.ops.signatures import Signature, inexact
from numr.scalar.elements import Number, where
from numr.scalar.functions import add, divide, equal, multiply, real, subtract
from numr.scalar.language import Value, constant


def _chord(f0: Number, f1: Number, step: Number) -> Number:
    return over(subtract(f1, f0), step)


def _even_edge(f0: Number, f1: Number, f2: Number, two_steps: Number) -> Number:
    near = times(subtract(f1, f0), constant(real(f0).dtype, 4.0))
    return over(subtract(near, subtract(f2, f0)), two_steps)


def _uneven_chord(f0: Number, f1: Number, x0: Number, x1: Number) -> Number:
    return _chord(f0, f1, subtract(x1, x0))


def _uneven_edge(f0: Number, f1: Number, f2: Number, x0: Number, x1: Number, x2: Number) -> Number:
    near, far = _uneven_chord(f0, f1, x0, x1), _uneven_chord(f1, f2, x1, x2)
    return subtract(near, times(subtract(far, near), divide(subtract(x1, x0), subtract(x2, x0))))


def _uneven_middle(f0: Number, f1: Number, f2: Number, x0: Number, x1: Number, x2: Number, even: Any) -> Any:
    """Weigh each side's slope by the other's step. If all steps are `even`, not even a NaN in `f1` counts."""
    before, after = subtract(x1, x0), subtract(x2, x1)
    reciprocal = divide(constant(real(x0).dtype, 1.0), multiply(before, after))
    weights = (multiply(multiply(step, reciprocal), step) for step in (after, before))
    rise = add(*map(times, (subtract(f1, f0), subtract(f2, f1)), weights))
    chosen: Any = where(even, subtract(f2, f0), rise)
    return over(chosen, subtract(x2, x0))


def _stencil(function: Callable[..., Number], samples: int, rule: Derivative) -> Elementwise:
    """Return the operation on so many samples, then their spacing, and then perhaps a flag."""

    def typing(default_float: DType, *operands: Promotable) -> Signature | None:
        result = inexact(default_float, operands[0]).result
        spacing = operands[samples]
        spacing = inexact_dtype(spacing, default_float) if isinstance(spacing, DType) else spacing
        work = promote(result, spacing, default_float=default_float)
        is_complex = promote(spacing).kind == "c"
        if is_complex and result.kind != "c":
            return None
        # A narrow float would round the spacing too coarsely.
        work = promote(work, float32)
        rest = [work if is_complex else real_dtype(work)] * min(len(operands) - samples, samples)
        return Signature((*[work] * samples, *rest, *[bool_] * (len(operands) > 2 * samples)), result)

    return elementwise(function, typing, "gradient", derivative=rule)


def _same_step(x0: Number, x1: Number, first: Number, second: Number) -> Value:
    return equal(subtract(x1, x0), subtract(second, first))


_CHORD = _stencil(_chord, 2, stencil_rules.evenly_spaced(-1, 1))
_EVEN_EDGE = _stencil(_even_edge, 3, stencil_rules.evenly_spaced(-3, 4, -1))
_UNEVEN_CHORD = _stencil(_uneven_chord, 2, stencil_rules.CHORD)
_UNEVEN_EDGE = _stencil(_uneven_edge, 3, stencil_rules.parabola(0))
_UNEVEN_MIDDLE = _stencil(_uneven_middle, 3, stencil_rules.parabola(1))
_SAME_STEP = elementwise(
    _same_step, lambda *kinds: inexact(*kinds)._replace(result=bool_), "gradient", derivative=NO_FLOAT_RESULTS
)


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axes = None, edge_order: SupportsIndex = 1) -> Any:
    """Return the derivative of samples along each axis: an Array for one axis, and otherwise a tuple.

    The spacing is one number for all axes, or for each axis a number or a vector of coordinates. The error
    is of second order inside, and of `edge_order`, 1 or 2, at the ends. Integers give the default float.

    >>> gradient([0, 1, 4, 9]), gradient([0, 1, 9], [0, 1, 3], edge_order=2)
    (Array([1., 2., 4., 5.]), Array([0., 2., 6.]))
    """
    samples, order = as_operand(f), as_integer("gradient", "edge_order", edge_order)
    if order not in (1, 2):
        raise ValueError(f"gradient: edge_order must be 1 or 2, not {order}")
    axes = range(samples.ndim) if axis is None else normalize_axes("gradient", axis, samples.shape)
    spacings: list[Any] = [
        x if type(x) in PYTHON_SCALARS else as_operand(x, samples) for x in varargs or [1.0]
    ]
    if len(spacings) == 1 and not getattr(spacings[0], "ndim", 0):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(
            f"gradient: {len(axes)} axes need one number or {len(axes)} spacings, not {len(spacings)}"
        )
    results = tuple(_along(samples, *pair, order) for pair in zip(axes, spacings, strict=True))
    return results[0] if len(results) == 1 else results


def _along(f: Array, axis: int, spacing: Any, order: int) -> Array:
    length = f.shape[axis]
    if length <= order:
        raise ValueError(
            f"gradient: edge_order={order} needs {order + 1} samples along axis {axis}, not {length}"
        )
    result = ops.empty(f.shape, inexact_dtype(f.dtype, f._spec.default_float), device=f.device)
    if not getattr(spacing, "ndim", 0):
        _fill_even(result, f, axis, spacing, order)
    elif spacing.shape == (length,):
        _fill_uneven(result, f, axis, laid_along(spacing, axis, f.ndim), order)
    else:
        raise ValueError(
            f"gradient: axis {axis} of {f.shape} needs a vector of {length} coordinates, "
            f"not the shape {spacing.shape}"
        )
    return result


def _fill_even(result: Array, f: Array, axis: int, step: Any, order: int) -> None:
    last, two_steps = f.shape[axis] - 1, step * 2.0
    below, above = stretch(f, axis, 0, last - 1), stretch(f, axis, 2, last - 1)
    variadic(_CHORD, (below, above, two_steps), stretch(result, axis, 1, last - 1))
    if order == 1:
        variadic(_CHORD, (*_outer_pairs(f, axis), step), stretch(result, axis, 0, 2, last))
        return
    for end, signed_steps in ((0, two_steps), (last, -two_steps)):
        variadic(_EVEN_EDGE, (*_from_end(f, axis, end, 3), signed_steps), stretch(result, axis, end, 1))


def _fill_uneven(result: Array, f: Array, axis: int, x: Array, order: int) -> None:
    last = f.shape[axis] - 1
    is_even = ops.all(variadic(_SAME_STEP, (*shifted(x, axis, 2), *_from_end(x, axis, 0, 2))))
    middle = *shifted(f, axis, 3), *shifted(x, axis, 3), is_even
    variadic(_UNEVEN_MIDDLE, middle, stretch(result, axis, 1, last - 1))
    if order == 1:
        pairs = *_outer_pairs(f, axis), *_outer_pairs(x, axis)
        variadic(_UNEVEN_CHORD, pairs, stretch(result, axis, 0, 2, last))
        return
    for end in (0, last):
        near = *_from_end(f, axis, end, 3), *_from_end(x, axis, end, 3)
        variadic(_UNEVEN_EDGE, near, stretch(result, axis, end, 1))


def _outer_pairs(x: Array, axis: int) -> list[Array]:
    """Return the earlier samples of the first and the last pair, and the later ones. The pairs may be one."""
    apart = x.shape[axis] - 2
    return [stretch(x, axis, start, 2 if apart else 1, apart or 1) for start in (0, 1)]


def _from_end(x: Array, axis: int, end: int, count: int) -> list[Array]:
    """Return the samples nearest the first or the last, going inward."""
    return [stretch(x, axis, abs(end - depth), 1) for depth in range(count)]
