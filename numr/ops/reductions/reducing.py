"""From a choice of monoid to an operation, and the one way in which such an operation is called."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from numr.contract import DType, is_inexact
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Call, Derivative
from numr.core.errors import warn
from numr.core.op import Op
from numr.core.spec import Spec
from numr.ops.outputs import deliver, warn_of_clamping
from numr.ops.reductions.arguments import (
    Out,
    as_axes,
    as_initial,
    as_mask,
    casts,
    count_terms,
    reduced_axes,
)
from numr.scalar import variations
from numr.scalar.folds import CLAMPED, TOO_FEW, Monoid

#: The axis or axes as given, `keepdims`, the dtype asked for, and whether `where` and `initial` were.
Options: TypeAlias = tuple[int | tuple[int, ...] | None, bool, DType | None, bool, bool]


class Request(NamedTuple):
    """What the choice of a monoid may depend on."""

    source: DType
    dtype: DType | None
    default_float: DType
    terms: int
    masked: bool
    has_initial: bool
    #: Whether NaNs are left out of a dtype that has them.
    skips_nan: bool

    def filtered(self, monoid: Monoid) -> Monoid:
        if not self.masked and not self.skips_nan:
            return monoid
        return variations.filtered(monoid, masked=self.masked, skip_nan=self.skips_nan)


@dataclass(frozen=True, eq=False, slots=True)
class Reduction(Op):
    """Its operands are the monoid's elements, the mask if there is one, and the monoid's parameters."""

    monoid: Callable[[Options, Spec], Monoid] = field(kw_only=True)


def reduction(
    name: str,
    choose: Callable[[Request], Monoid],
    *,
    skips_nan: bool = False,
    needs_elements: bool = False,
    too_few: Callable[[str], None] | None = None,
    derivative: Derivative | None = None,
) -> Reduction:
    """Return the operation. `too_few(name)` is called when a result had too few elements."""

    def monoid(options: Options, source: Spec) -> Monoid:
        axis, _, dtype, masked, has_initial = options
        axes = reduced_axes(name, axis, source.shape)
        terms = count_terms(axes, source.shape)
        if needs_elements and not has_initial:
            if masked:
                raise ValueError(f"{name}: where= may leave no elements, so pass initial= too")
            if terms == 0:
                raise ValueError(
                    f"{name}: there are no elements along the axes {axes} of the shape {source.shape}"
                )
        has_nan = skips_nan and is_inexact(source.dtype)
        terms += has_initial
        return choose(Request(source.dtype, dtype, source.default_float, terms, masked, has_initial, has_nan))

    def rule(options: Options, source: Spec, *_: Spec) -> Spec:
        axes, keepdims = reduced_axes(name, options[0], source.shape), options[1]
        shape = (1 if at in axes else n for at, n in enumerate(source.shape) if keepdims or at not in axes)
        return source.replace(tuple(shape), monoid(options, source).result)

    def prepare(backend: Backend, options: Options, inputs: Specs, outputs: Specs) -> Launch:
        chosen, axes = monoid(options, inputs[0]), reduced_axes(name, options[0], inputs[0].shape)
        expression = casts(tuple(x.dtype for x in inputs[: len(chosen.elements)]), chosen.elements)
        return backend.reduce(chosen, expression, axes, inputs, outputs)

    def on_status(status: int, options: Options, inputs: Specs) -> None:
        if status & CLAMPED:
            warn_of_clamping(name, monoid(options, inputs[0]).result)
        if status & TOO_FEW and too_few:
            too_few(name)

    return Reduction(name, rule, prepare, on_status, derivative=derivative, monoid=monoid)


def with_kept_axes(x: Array, call: Call) -> Array:
    """Return a reduction's result, or its gradient, with an axis of length 1 for each that was reduced."""
    shape = call.inputs[0].shape
    axes = reduced_axes(call.op.name, call.options[0], shape)
    return x.reshape(tuple(1 if at in axes else length for at, length in enumerate(shape)))


def varied(request: Request, monoid: Monoid) -> Monoid:
    """Return the monoid with the request's `initial` and filters."""
    return request.filtered(variations.with_initial(monoid) if request.has_initial else monoid)


def warning(opening: str, reason: str) -> Callable[[str], None]:
    """The message opens with NumPy's words, so that the filters written for those still match."""
    return lambda name: warn(f"{opening}: {name} has {reason}", RuntimeWarning)


def reduce_by(
    op: Reduction,
    a: Array,
    axis: Any,
    out: Out,
    keepdims: bool,
    dtype: DType | None = None,
    initial: Any = None,
    where: ArrayLike = True,
    others: tuple[Array, ...] = (),
    parameters: tuple[Array, ...] = (),
) -> Array:
    """Reduce `a`, and the `others` that broadcast to it if the monoid takes several elements."""
    if axis is not None and type(axis) is not int:
        axis = as_axes(op.name, axis)
    if where is True and initial is None and not others and not parameters:
        result = apply(op, (axis, bool(keepdims), dtype, False, False), a)
    else:
        options = axis, bool(keepdims), dtype, where is not True, initial is not None
        if where is not True:
            others = (*others, as_mask(op.name, where, a))
        if initial is not None:
            parameters = (as_initial(op.name, initial, op.monoid(options, a._spec).parameters[0], a),)
        result = apply(op, options, a, *others, *parameters)
    return result if out is None else deliver(op.name, result, out)
