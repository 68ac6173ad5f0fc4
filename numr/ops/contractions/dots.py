"""Sums of products of two arrays. Each has the dtype of `matmul`, and like it is exact for integers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import SupportsIndex

from numr.contract import DType, DTypeLike
from numr.core.array import Array, ArrayLike
from numr.core.shapes import (
    Shape,
    ShapeLike,
    as_integer,
    as_integers,
    broadcast_together,
    normalize_axes,
    normalize_axis,
)
from numr.core.spec import Spec
from numr.ops.contractions.planning import Equation, plan_contraction
from numr.ops.contractions.precision import Goal, goal_of
from numr.ops.contractions.steps import Labels, Plan
from numr.ops.meeting import as_pair
from numr.ops.outputs import deliver
from numr.ops.products import own_product, product, result_dtype
from numr.ops.reductions.arguments import Out
from numr.ops.views import expand_dims, ravel, remembered


def dot(a: ArrayLike, b: ArrayLike, out: Out = None) -> Array:
    """Sum products over the last axis of `a` and the second to last of `b`, or its only one.

    A number scales the other operand. As in `matmul`, integers are exact, and clamped once.

    >>> dot([1.0, 2.0], [3.0, 4.0]), dot([[1.0, 2.0], [3.0, 4.0]], [1.0, 10.0]), dot(2, [3, 4])
    (Array(11.), Array([21., 43.]), Array([6, 8]))
    """
    if type(a) is not Array or type(b) is not Array:
        if own := own_product(a, b):
            return deliver("dot", own("dot", a, b, None, out), out)
        a, b = as_pair(a, b)
    if out is None:
        return _plan_dot(a._spec, b._spec, None)(a, b)
    if 0 < len(a._spec.shape) <= 2 and 0 < len(b._spec.shape) <= 2:
        return product("dot", a, b, None, out)
    dtype = result_dtype("dot", (a._spec, b._spec), None, out)
    return deliver("dot", _plan_dot(a._spec, b._spec, dtype)(a, b), out)


@remembered
def _plan_dot(a: Spec, b: Spec, dtype: DType | None) -> Plan:
    goal = goal_of("dot", (a, b), dtype)
    if not (a.ndim and b.ndim):
        return _plan_over(goal, a, b, (), ())
    if max(a.ndim, b.ndim) <= 2 and a.shape[-1] == b.shape[0]:
        return goal.multiplier()
    return _plan_over(goal, a, b, (a.ndim - 1,), (max(b.ndim - 2, 0),))


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Sum products over the last axis of each, without conjugating. A number scales the other operand.

    >>> inner([[1.0, 2.0], [3.0, 4.0]], [[1.0, 10.0]]).tolist()
    [[21.0], [43.0]]
    """
    a, b = as_pair(a, b)
    axes = (-1,) if a._spec.shape and b._spec.shape else ()
    return _plan_tensordot("inner", a._spec, b._spec, axes, axes)(a, b)


def tensordot(a: ArrayLike, b: ArrayLike, axes: SupportsIndex | Sequence[ShapeLike] = 2) -> Array:
    """Sum products over the last `axes` axes of `a` and the first of `b`, or over two lists of axes.

    >>> tensordot([[1.0, 2.0], [3.0, 4.0]], [1.0, 10.0], axes=(0, 0))
    Array([31., 42.])
    """
    a, b = as_pair(a, b)
    return _plan_tensordot("tensordot", a._spec, b._spec, *_paired_axes(axes, a, b))(a, b)


def _paired_axes(axes: SupportsIndex | Sequence[ShapeLike], a: Array, b: Array) -> list[tuple[int, ...]]:
    if type(axes) is not int and (isinstance(axes, Sequence) or getattr(axes, "ndim", 0) > 0):
        pair = list(axes)  # type: ignore[arg-type]
        if len(pair) != 2:
            raise ValueError(f"tensordot: axes is a count, or the axes of a and those of b, not {axes!r}")
        return [as_integers("tensordot", some, "axes") for some in pair]
    count = as_integer("tensordot", "axes", axes)
    if not 0 <= count <= min(a.ndim, b.ndim):
        raise ValueError(f"tensordot: cannot sum over {count} axes of the shapes {a.shape} and {b.shape}")
    return [tuple(range(-count, 0)), tuple(range(count))]


@remembered
def _plan_tensordot(name: str, a: Spec, b: Spec, of_a: tuple[int, ...], of_b: tuple[int, ...]) -> Plan:
    axes = normalize_axes(name, of_a, a.shape), normalize_axes(name, of_b, b.shape)
    return _plan_over(goal_of(name, (a, b)), a, b, *axes)


def _plan_over(goal: Goal, a: Spec, b: Spec, of_a: tuple[int, ...], of_b: tuple[int, ...]) -> Plan:
    if [a.shape[axis] for axis in of_a] != [b.shape[axis] for axis in of_b]:
        raise ValueError(
            f"{goal.name}: the axes {of_a} of the shape {a.shape} do not match "
            f"the axes {of_b} of the shape {b.shape}"
        )
    left = tuple(range(a.ndim))
    right = tuple(of_a[of_b.index(axis)] if axis in of_b else a.ndim + axis for axis in range(b.ndim))
    output = tuple(label for label in left + right if label not in of_a)
    return plan_contraction(Equation((left, right), output, (a, b)), goal)


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Return the sum of `conj(a) * b` over all elements, which are paired in row-major order.

    >>> vdot([[1, 2], [3, 4]], [1, 0, 0, 10]), vdot([1j], [1j])
    (Array(41), Array(1.+0.j))
    """
    a, b = as_pair(a, b)
    if a._spec.shape != b._spec.shape:
        if a.size != b.size:
            raise ValueError(f"vdot: the shapes {a.shape} and {b.shape} differ in their number of elements")
        a, b = ravel(a), ravel(b)
    return _plan_vdot(a._spec, b._spec)(a, b)


@remembered
def _plan_vdot(a: Spec, b: Spec) -> Plan:
    labels = tuple(range(a.ndim))
    return plan_contraction(Equation((labels, labels), (), (a, b), True), goal_of("vdot", (a, b)))


def vecdot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Out = None,
    *,
    axis: SupportsIndex = -1,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
) -> Array:
    """Return the sum of `conj(x1) * x2` along `axis` of each. The other axes broadcast.

    >>> vecdot([[1.0, 2.0], [3.0, 4.0]], [1.0, 10.0]), vecdot([1j], [1j])
    (Array([21., 43.]), Array(1.+0.j))
    """
    a, b, wanted = _operands("vecdot", x1, x2, dtype, out)
    result = _plan_vecdot(a._spec, b._spec, as_integer("vecdot", "the axis", axis), wanted)(a, b)
    return deliver("vecdot", expand_dims(result, axis) if keepdims else result, out)


@remembered
def _plan_vecdot(a: Spec, b: Spec, axis: int, dtype: DType | None) -> Plan:
    places = [normalize_axis("vecdot", axis, x.shape) for x in (a, b)]
    if a.shape[places[0]] != b.shape[places[1]]:
        raise ValueError(f"vecdot: the shapes {a.shape} and {b.shape} differ in length along axis {axis}")
    stacks = [x.shape[:at] + x.shape[at + 1 :] for x, at in zip((a, b), places, strict=True)]
    output = _stack(broadcast_together("vecdot", stacks, shown=(a.shape, b.shape)))
    inputs = tuple((*x[:at], "k", *x[at:]) for x, at in zip(map(_stack, stacks), places, strict=True))
    goal = goal_of("vecdot", (a, b), dtype)
    return plan_contraction(Equation(inputs, output, (a, b), True), goal)


def matvec(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, *, dtype: DTypeLike | None = None) -> Array:
    """Return the product of each matrix of `x1` with each vector of `x2`. Leading axes broadcast.

    >>> matvec([[1.0, 2.0], [3.0, 4.0]], [[1.0, 0.0], [1.0, 10.0]]).tolist()
    [[1.0, 3.0], [21.0, 43.0]]
    """
    a, b, wanted = _operands("matvec", x1, x2, dtype, out)
    return deliver("matvec", _plan_stacked("matvec", a._spec, "ik", b._spec, "k", wanted)(a, b), out)


def vecmat(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, *, dtype: DTypeLike | None = None) -> Array:
    """Return the product of each conjugated vector of `x1` with each matrix of `x2`. Leading axes broadcast.

    >>> vecmat([1j, 10], [[1j, 0], [3, 4]])
    Array([31.+0.j, 40.+0.j])
    """
    a, b, wanted = _operands("vecmat", x1, x2, dtype, out)
    return deliver("vecmat", _plan_stacked("vecmat", a._spec, "k", b._spec, "ki", wanted)(a, b), out)


@remembered
def _plan_stacked(name: str, a: Spec, a_core: str, b: Spec, b_core: str, dtype: DType | None) -> Plan:
    """The cores label each operand's last axes, and "k" is summed. A vector on the left is conjugated."""
    shapes = f"the shapes {a.shape} and {b.shape}"
    if a.ndim < len(a_core) or b.ndim < len(b_core):
        raise ValueError(f"{name}: {shapes} need at least {len(a_core)} and {len(b_core)} axes")
    if a.shape[-1] != b.shape[-len(b_core)]:
        raise ValueError(f"{name}: {shapes} do not match: {a.shape[-1]} against {b.shape[-len(b_core)]}")
    stacks = a.shape[: -len(a_core)], b.shape[: -len(b_core)]
    output = (*_stack(broadcast_together(name, stacks, shown=(a.shape, b.shape))), "i")
    inputs = (*_stack(stacks[0]), *a_core), (*_stack(stacks[1]), *b_core)
    goal = goal_of(name, (a, b), dtype)
    return plan_contraction(Equation(inputs, output, (a, b), a_core == "k"), goal)


def _operands(
    name: str, x1: ArrayLike, x2: ArrayLike, dtype: DTypeLike | None, out: Out
) -> tuple[Array, Array, DType | None]:
    a, b = as_pair(x1, x2)
    return a, b, None if dtype is None and out is None else result_dtype(name, (a._spec, b._spec), dtype, out)


def _stack(shape: Shape) -> Labels:
    """Return labels that count from the end, as broadcasting does."""
    return tuple(range(-len(shape), 0))
