"""What the rules of derivatives share. See `numr.core.derivative`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from numr import ops
from numr.contract import DType, compute_dtype, float32, float64, is_inexact
from numr.core.array import Array, Scalar, wrap
from numr.core.derivative import RESULT, Call, Derivative, Gradient, derivative, no_derivative
from numr.core.shapes import Shape
from numr.core.spec import Spec
from numr.core.tracing import Traced

#: The names by which a slope asks for each operand, and for the result.
_PLACES = {"x": 0, "a": 0, "b": 1, "c": 2, "d": 3, "e": 4, "y": RESULT}
#: A pass over fewer takes less time than a view does.
_MANY_ELEMENTS = 4096


def conjugated(x: Array) -> Array:
    return ops.conj(x) if x.dtype.kind == "c" else x


def fitted(g: Array, operand: Spec) -> Array:
    """Return a gradient in its operand's shape and dtype: summed over any broadcast, and real if it is."""
    if g._spec is operand:
        return g
    if g.dtype.kind == "c" and operand.dtype.kind != "c":
        g = g.real
    if g.shape != operand.shape:
        shape, axes = _repetition(g.shape, operand.shape)
        g = g if g.shape == shape else ops.broadcast_to(g, shape)
        g = ops.sum(g, axes) if axes else g
        g = g if g.shape == operand.shape else g.reshape(operand.shape)
    return g if g.dtype is operand.dtype else g.astype(operand.dtype)


@lru_cache(maxsize=1024)
def _repetition(gradient: Shape, operand: Shape) -> tuple[Shape, tuple[int, ...]]:
    """Return the shape to which both broadcast, and the axes along which the operand is repeated."""
    shape = ops.broadcast_shapes(gradient, operand)
    own = (1,) * (len(shape) - len(operand)) + operand
    return shape, tuple(axis for axis, length in enumerate(shape) if own[axis] != length)


def zeros_beside(spec: Spec) -> Array:
    """Return read-only zeros that take no memory."""
    return ops.broadcast_to(ops.zeros((), spec.dtype, device=spec.device), spec.shape)


def is_known_for_all(condition: Array) -> bool:
    """Return whether a rule may take a short cut. It never reads a graph's value, nor waits for a GPU."""
    return not isinstance(condition, Traced) and condition.device == "cpu" and bool(ops.all(condition))


def slopes(*formulas: Callable[..., Array | None] | str | None, holomorphic: bool = True) -> Derivative:
    """Return the derivative of an element-wise operation, from a formula for each operand.

    A formula returns `g` times the partial derivative. It names what it reads: `g`, the operands `a` (or
    `x`), `b`, `c`, `d` and `e`, and the result `y`. Where there are several results, `g` and `y` are tuples.
    None is a zero, and a string describes an operand that has no derivative. A holomorphic formula is
    conjugated for complex numbers; any other must be the adjoint itself.
    """
    names = [x.__code__.co_varnames[1 : x.__code__.co_argcount] if callable(x) else () for x in formulas]
    places = [[_PLACES[name] for name in each] for each in names]

    are_all_formulas = all(map(callable, formulas))

    def reads(options: Any, needs: Sequence[bool]) -> list[int]:
        read = [at for each, needed in zip(places, needs, strict=False) if needed for at in each]
        return [*read, len(formulas)] if len(needs) > len(formulas) else read

    def rule(g: Any, call: Call) -> list[Gradient]:
        if not (are_all_formulas and _is_plain(g, call)):
            return general_rule(g, call)
        values, found = [*map(_strong, call.operands), call.result], list[Gradient]()
        for formula, wanted, needed in zip(formulas, places, call.needs, strict=True):
            found.append(formula(g, *[values[at] for at in wanted]) if needed else None)  # type: ignore[misc,operator]
        return found

    def general_rule(g: Any, call: Call) -> list[Gradient]:
        signature, found = call.op.signature(call.options, call.inputs), list[Gradient]()
        mask = call.operands[len(formulas)] if len(call.needs) > len(formulas) else None
        turned = conjugated if holomorphic else lambda x: x
        short = _unrepeated(g)
        own = _each(lambda x, dtype: turned(_as_worked(x, dtype)), short, signature.results)

        def read(at: int) -> Any:
            if at == RESULT:
                return _each(_as_worked, call.result, signature.results)
            return _as_worked(call.operands[at], signature.operands[at])

        for formula, wanted, needed in zip(formulas, places, call.needs, strict=False):
            if needed and isinstance(formula, str):
                raise no_derivative(call.op.name, formula)
            slope = formula(own, *map(read, wanted)) if needed and callable(formula) else None
            slope = None if slope is None else turned(slope)
            if slope is not None and short is not g and slope.shape != g.shape:
                slope = ops.broadcast_to(slope, g.shape)
            found.append(slope if mask is None or slope is None else ops.where(mask, slope, 0))
        kept = [ops.where(mask, 0, g) if needed else None for needed in call.needs[len(formulas) + 1 :]]  # type: ignore[arg-type]
        return [*found, *[None] * (mask is not None), *kept]

    return Derivative(rule, reads)


@derivative(lambda _, needs: (len(needs) - 2,))
def kept_by_mask(g: Array, call: Call) -> list[Gradient]:
    """Of a flat function with `where=` and `out=`: the old values that it keeps still have a gradient."""
    return [*[None] * (len(call.needs) - 1), ops.where(call.operands[-2], 0, g)]


def _is_plain(g: Any, call: Call) -> bool:
    """Return whether a call is small, and all in one real working dtype, so that nothing needs converting."""
    if type(g) not in (Array, Scalar) or call.options is not None or g.size >= _MANY_ELEMENTS:
        return False
    return _works_in(call.op, call.inputs) is g._spec.dtype


@lru_cache(maxsize=1024)
def _works_in(op: Any, inputs: tuple[Spec, ...]) -> DType | None:
    signature = op.signature(None, inputs)
    dtype, *others = {*signature.operands, *signature.results, *(x.dtype for x in inputs)}
    return dtype if not others and dtype in (float32, float64) else None


def _unrepeated(g: Any) -> Any:
    """A sum's gradient is one number, broadcast. Scaling that should not take a pass over memory."""
    if type(g) is not Array or g.size < _MANY_ELEMENTS or all(g.strides):
        return g
    return g[tuple(slice(None) if stride else slice(1) for stride in g.strides)]


def _each(change: Callable[[Array, Any], Array], values: Any, dtypes: Sequence[Any]) -> Any:
    if not isinstance(values, tuple):
        return change(values, dtypes[0])
    return tuple(None if x is None else change(x, dtype) for x, dtype in zip(values, dtypes, strict=True))


def _strong(x: Array) -> Array:
    return wrap(x._storage, x._spec.replace(()), Scalar) if type(x) is Scalar else x


def _as_worked(x: Array, dtype: Any) -> Array:
    """Return an operand in the dtype that the function works in. A Python number is no longer weak."""
    x, dtype = _strong(x), compute_dtype(dtype) if is_inexact(dtype) else dtype
    return x if x.dtype is dtype else (x if dtype.kind == "c" else x.real).astype(dtype)
