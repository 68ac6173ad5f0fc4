"""Keeping a step from being too long."""

from __future__ import annotations

from typing import Any

from numr import ops
from numr.contract import compute_dtype
from numr.core.array import Array
from numr.graph.trees import flatten
from numr.linalg import vector_norm
from numr.nn.operands import as_number


def clip_grad_norm(gradients: Any, max_norm: float) -> tuple[Any, Array]:
    """Return a nest of gradients scaled so that their joint 2-norm is at most `max_norm`, and the old norm.

    >>> import numr as nr
    >>> clip_grad_norm({"a": nr.asarray([6.0]), "b": nr.asarray([8.0])}, 5.0)
    ({'a': Array([3.]), 'b': Array([4.])}, Array(10.))
    """
    if not isinstance(max_norm, Array):
        max_norm = as_number("clip_grad_norm", "max_norm", max_norm, 0)
    leaves, tree = flatten(gradients)
    if not leaves or not all(isinstance(x, Array) and x.dtype.kind == "f" for x in leaves):
        raise TypeError("clip_grad_norm: the gradients must be one or more numr arrays of real floats")
    norms = (vector_norm(x.astype(compute_dtype(x.dtype), copy=False)) for x in leaves)
    norm = vector_norm(ops.stack([x.to_device(leaves[0].device) for x in norms]))
    scale = ops.where(norm <= max_norm, 1, max_norm / norm)
    return tree.build((x * scale.to_device(x.device)).astype(x.dtype, copy=False) for x in leaves), norm
