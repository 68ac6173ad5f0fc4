"""Whole matrices of derivatives, a row or a column at a time from one run of the function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from numr import ops
from numr.autograd.transforms import Places, Pullback, pullback_at, transformed
from numr.contract import is_inexact
from numr.core.array import Array
from numr.core.spec import Spec
from numr.ops.gradients import conjugated


def _blocks(
    product: Callable[[Sequence[Array | None]], list[Array]], sources: Sequence[Spec], targets: Sequence[Spec]
) -> list[list[Array]]:
    """Return each source's unit vectors' products, by source and target. The source's axes come first."""
    blocks = []
    for at, source in enumerate(sources):
        found = []
        for position in range(source.size):
            unit = ops.zeros(source.size, source.dtype, device=source.device)
            unit[position] = 1
            found.append(
                product([unit.reshape(source.shape) if x == at else None for x in range(len(sources))])
            )
        blocks.append(
            [
                ops.stack([each[which] for each in found]).reshape((*source.shape, *target.shape))
                if found
                else ops.zeros((*source.shape, *target.shape), target.dtype, device=target.device)
                for which, target in enumerate(targets)
            ]
        )
    return blocks


def _matrix(name: str, back: Pullback, holomorphic: bool) -> list[list[Array]]:
    inputs, outputs = back.input_specs, back.output_specs
    if wrong := [x.dtype for x in outputs if not is_inexact(x.dtype)]:
        raise TypeError(f"{name}: the function returns {wrong[0]}, which has no derivative; see has_aux")
    if holomorphic and any(x.dtype.kind != "c" for x in (*inputs, *outputs)):
        raise TypeError(f"{name}: holomorphic=True needs complex arguments and complex results")
    if not holomorphic and any(x.dtype.kind == "c" for x in inputs):
        raise TypeError(f"{name}: a complex argument needs holomorphic=True; otherwise use vjp() or jvp()")
    # A row cannot hold the complex derivatives of a real argument.
    needs_columns = not holomorphic and any(x.dtype.kind == "c" for x in outputs)
    # Columns would transpose a user's rule, which may be in NumPy, or not be linear.
    prefers_rows = back.has_custom_rules or sum(x.size for x in outputs) <= sum(x.size for x in inputs)
    if prefers_rows and not needs_columns:
        return [list(map(conjugated, row)) for row in _blocks(back.pull, outputs, inputs)]
    columns = _blocks(back.transposed(), inputs, outputs)
    return [
        [_turned(column[at], x.ndim) for column, x in zip(columns, inputs, strict=True)]
        for at in range(len(outputs))
    ]


def _turned(block: Array, leading: int) -> Array:
    return block.transpose((*range(leading, block.ndim), *range(leading))).copy()


def _jacobian(name: str, fun: Callable[..., Any], argnums: Places, has_aux: bool, holomorphic: bool) -> Any:
    def matrix(*arguments: Any, **keywords: Any) -> Any:
        back = pullback_at(name, fun, argnums, has_aux, arguments, keywords)
        rows = (
            back.input_tree.build(x if x.shape else x[()] for x in row)
            for row in _matrix(name, back, holomorphic)
        )
        found = back.output_tree.build(row[0] if isinstance(argnums, int) else row for row in rows)
        return (found, back.aux) if has_aux else found

    return matrix


def jacobian(
    fun: Callable[..., Any], argnums: Places = 0, has_aux: bool = False, holomorphic: bool = False
) -> Callable[..., Any]:
    """Return the function that gives every derivative of `fun`. The result's axes come before the argument's.

    >>> import numr as nr
    >>> jacobian(lambda x: x * x[0])(nr.asarray([2.0, 3.0]))
    Array([[4., 0.],
           [3., 2.]])
    """
    return transformed("jacobian", fun, argnums, _jacobian("jacobian", fun, argnums, has_aux, holomorphic))


def hessian(
    fun: Callable[..., Any], argnums: Places = 0, has_aux: bool = False, holomorphic: bool = False
) -> Callable[..., Any]:
    """Return the function that gives the second derivatives of `fun`: the Jacobian of its Jacobian.

    >>> import numr as nr
    >>> hessian(lambda x: x[0] * x[0] * x[1])(nr.asarray([2.0, 3.0]))
    Array([[6., 4.],
           [4., 0.]])
    """
    options = argnums, has_aux, holomorphic
    return transformed(
        "hessian", fun, argnums, _jacobian("hessian", _jacobian("hessian", fun, *options), *options)
    )
