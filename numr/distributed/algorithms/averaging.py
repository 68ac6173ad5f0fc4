"""The mean of the ranks' gradients, for data-parallel training."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, TypeVar

from numr import ops
from numr.contract import DType, float32, is_inexact, is_narrow_float
from numr.core.array import Array
from numr.core.device import Device
from numr.distributed.agreement import agreed
from numr.distributed.algorithms.arguments import as_communicator, check_untraced
from numr.distributed.pieces import cut
from numr.distributed.protocol import Communicator
from numr.graph.trees import flatten
from numr.ops.conversion import as_operand
from numr.sparse.linalg.iterative.arguments import as_count, as_tolerance

_Tree = TypeVar("_Tree")
_NAME = "average_gradients"
_BUCKET_BYTES = 16 << 20


def average_gradients(
    gradients: _Tree,
    weight: float = 1,
    *,
    bucket_bytes: int = _BUCKET_BYTES,
    comm: Communicator | None = None,
) -> _Tree:
    """Return the weighted mean of the ranks' gradients, with the same bits on every rank.

    They may be an array, a `Module`, or tuples, lists and dicts of these. If each rank's loss is a mean over
    its batch, and `weight` is that batch's size, the result is the gradient of the mean over all. With a
    weight of 0 the values are ignored, even NaN. Arrays travel together in buckets of up to `bucket_bytes`.
    `comm` defaults to `init()`.

    >>> import numr as nr
    >>> average_gradients({"bias": nr.asarray([0.5, 1.0])}, weight=32)
    {'bias': Array([0.5, 1. ])}
    """
    comm = as_communicator(_NAME, comm)
    with agreed(comm, _NAME) as terms:
        leaves, tree = flatten(gradients)
        arrays = list(map(_as_gradient, leaves))
        check_untraced(_NAME, *arrays, weight)
        weight = as_tolerance(_NAME, "the weight", weight)
        terms["bucket_bytes"] = limit = as_count(_NAME, "bucket_bytes", bucket_bytes, _BUCKET_BYTES, least=1)
        terms["the number of arrays"], terms["the nesting"] = len(arrays), tree
        terms.update({f"array {at}": f"{x.dtype} {x.shape}" for at, x in enumerate(arrays)})
        terms["which arrays share a device"] = buckets = list(_buckets(arrays, limit))
    total = float(comm.all_reduce(weight))
    if not 0 < total < math.inf:
        raise ValueError(f"{_NAME}: the ranks' weights must have a positive and finite sum, not {total}")
    for bucket in buckets:
        for at, mean in zip(bucket, _means([arrays[at] for at in bucket], weight / total, comm), strict=True):
            arrays[at] = mean if arrays[at]._is_mutable else mean[()]
    return tree.build(arrays)


def _as_gradient(leaf: Any) -> Array:
    x = as_operand(leaf)
    if not is_inexact(x.dtype):
        raise TypeError(f"{_NAME}: a gradient is of floats or complex numbers, not of {x.dtype}")
    return x


def _summed_in(dtype: DType) -> DType:
    """A share of a narrow float would be rounded before the sum, and might underflow."""
    return float32 if is_narrow_float(dtype) else dtype


def _buckets(arrays: list[Array], limit: int) -> Iterator[list[int]]:
    """Give the places of arrays that travel together. One that is over the limit goes alone."""
    kinds: dict[tuple[Device, DType], list[int]] = {}
    for at, x in enumerate(arrays):
        kinds.setdefault((x.device, _summed_in(x.dtype)), []).append(at)
    for (_, dtype), places in kinds.items():
        bucket, size = list[int](), 0
        for at in places:
            if bucket and (size + arrays[at].size) * dtype.itemsize > limit:
                yield bucket
                bucket, size = [], 0
            bucket.append(at)
            size += arrays[at].size
        yield bucket


def _means(arrays: list[Array], share: float, comm: Communicator) -> list[Array]:
    """Scaling packs the bucket, and the results are views of it, so there is no other pass."""
    sizes, dtype = [x.size for x in arrays], _summed_in(arrays[0].dtype)
    bucket = ops.empty(sum(sizes), dtype, device=arrays[0].device)
    pairs = [(x, piece.reshape(x.shape)) for x, piece in zip(arrays, cut(bucket, sizes), strict=True)]
    if share:
        for x, piece in pairs:
            ops.multiply(x.astype(dtype, copy=False), share, out=piece)
    else:
        bucket[...] = 0
    comm.all_reduce(bucket, out=bucket)
    return [piece.astype(x.dtype, copy=False) for x, piece in pairs]
