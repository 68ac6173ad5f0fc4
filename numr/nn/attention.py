"""Attention, its causal mask, and the cache that spares a decoder from making old keys and values again."""

from __future__ import annotations

import math
from typing import Any

from numr import ops
from numr.contract import DTypeLike, bool_, float32
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.device import DeviceLike
from numr.core.shapes import ShapeLike, as_integer, as_shape, broadcasts_to
from numr.core.tracing import recordings
from numr.nn.attending import ATTENTION, NAME, Attention, result_spec, weights_of
from numr.nn.masking import dropout
from numr.nn.operands import as_floats, as_number, rounded
from numr.nn.pickling import Pickled
from numr.ops.conversion import as_operand
from numr.random import Generator

__all__ = ["KeyValueCache", "causal_mask", "scaled_dot_product_attention"]


def scaled_dot_product_attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    attn_mask: ArrayLike | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
    rng: Generator | None = None,
    dropout_key: ArrayLike | None = None,
) -> Array:
    """Return `softmax(scale * query @ key.mT + attn_mask) @ value`, for operands of `(..., length, size)`.

    A mask of bools is true where a query may see a key, and one of floats is added. `is_causal` also hides
    from query `i` the keys after number `i`; with a cache, use `causal_mask` instead. A query that sees no
    key gives zeros. `scale` is by default `1 / sqrt(size)`. With `enable_gqa`, consecutive heads of the query
    (axis -3) share one of the key and value. `dropout_p` drops weights, and needs the `rng` or the `key`
    of `dropout`, which is here `dropout_key`.

    >>> x = [[1.0, 0.0], [0.0, 1.0]]
    >>> scaled_dot_product_attention(x, x, [[10.0], [20.0]], is_causal=True, scale=0)
    Array([[10.],
           [15.]])
    """
    arrays, dtype = as_floats(NAME, query, key, value)
    operands, first = list(arrays), arrays[0]
    size = first.shape[-1] if first.ndim else 0
    scale = 1 / math.sqrt(size or 1) if scale is None else as_number(NAME, "scale", scale)
    options, dropout_p = Attention(scale, bool(is_causal)), as_number(NAME, "dropout_p", dropout_p, 0, 1)
    if dropout_p and (rng is None) == (dropout_key is None):
        raise TypeError(f"{NAME}: dropout_p needs exactly one source of randomness: rng= or dropout_key=")
    if attn_mask is not None:
        operands.append(_additive(as_operand(attn_mask, first), first))
    if enable_gqa:
        operands = _grouped(*operands)
    if dropout_p or not hasattr(first.device._backend, "attention"):
        # A plan can fuse these steps, which it could not within one operation.
        batch = result_spec(options, *(x._spec for x in operands)).shape[:-2]
        weights = weights_of(options, *operands[:2], *operands[3:])
        weights = ops.broadcast_to(weights, batch + weights.shape[-2:])
        result = dropout(weights, dropout_p, rng=rng, key=dropout_key) @ operands[2]
    else:
        result = apply(ATTENTION, options, *operands)
    if enable_gqa:
        *leading, groups, members, length, width = result.shape
        result = result.reshape(*leading, groups * members, length, width)
    return rounded(result, dtype)


def _additive(mask: Array, query: Array) -> Array:
    if mask.dtype is bool_:
        mask = ops.where(mask, 0, ops.full((), -math.inf, query.dtype, device=mask.device))
    elif mask.dtype.kind != "f":
        raise TypeError(
            f"{NAME}: attn_mask must be bools, which choose keys, or floats, which are added, not "
            f"{mask.dtype}; convert it with astype()"
        )
    return rounded(mask if mask.ndim >= 2 else ops.atleast_2d(mask), query.dtype)


def _grouped(query: Array, key: Array, value: Array, mask: Array | None = None) -> list[Array]:
    """Give the heads of a group an axis of their own, along which their key and value broadcast."""
    heads, groups, others = (x.shape[-3] if x.ndim >= 3 else -1 for x in (query, key, value))
    if heads < 0 or groups != others or groups <= 0 or heads % groups:
        raise ValueError(
            f"{NAME}: with enable_gqa, the key and value must have equally many heads (axis -3), and the "
            f"query a multiple, but the three are {query.shape}, {key.shape} and {value.shape}"
        )

    def split(x: Array) -> Array:
        if x.ndim < 3 or x.shape[-3] != heads:
            return x[..., None, :, :]
        return x.reshape(*x.shape[:-3], groups, heads // groups, *x.shape[-2:])

    if mask is not None and not broadcasts_to(mask.shape[-3:-2], (heads,)):
        raise ValueError(f"{NAME}: an attn_mask of shape {mask.shape} does not broadcast to {heads} heads")
    return [
        split(query),
        key[..., None, :, :],
        value[..., None, :, :],
        *([] if mask is None else [split(mask)]),
    ]


def causal_mask(
    query_length: int, key_length: int | None = None, *, device: DeviceLike | None = None
) -> Array:
    """Return the bools that let no query see a later key, where the last query goes with the last key.

    So it suits queries that follow the keys in a cache, as `is_causal` does not.

    >>> causal_mask(2, 3)
    Array([[ True,  True, False],
           [ True,  True,  True]])
    """
    name = "causal_mask"
    queries = as_integer(name, "query_length", query_length)
    keys = queries if key_length is None else as_integer(name, "key_length", key_length)
    if min(queries, keys) < 0:
        raise ValueError(f"{name}: a length cannot be negative, but they are {queries} and {keys}")
    return ops.tri(queries, keys, keys - queries, bool_, device=device)


class KeyValueCache(Pickled):
    """The keys and values of one layer of attention so far, in memory that is allocated once.

    `shape` is that of the keys when it is full: `(..., capacity, size)`. The values have the same, or
    `value_size` in the last axis. `len` counts the positions that it holds.

    >>> import numr as nr
    >>> cache, x = KeyValueCache((12, 100, 64)), nr.ones((12, 3, 64), "float32")
    >>> for _ in range(2):
    ...     keys, values = cache.append(x, x)
    ...     y = scaled_dot_product_attention(x, keys, values, causal_mask(3, len(cache)))
    >>> keys.shape, y.shape
    ((12, 6, 64), (12, 3, 64))
    """

    def __init__(
        self,
        shape: ShapeLike,
        *,
        value_size: int | None = None,
        dtype: DTypeLike = float32,
        device: DeviceLike | None = None,
    ) -> None:
        name = "KeyValueCache"
        if len(shape := as_shape(name, shape)) < 2:
            raise ValueError(f"{name}: the shape must be (..., capacity, size), not {shape}")
        width = shape[-1] if value_size is None else as_integer(name, "value_size", value_size)
        self._keys = ops.empty(shape, dtype, device=device)
        self._values = ops.empty(as_shape(name, (*shape[:-1], width)), dtype, device=device)
        if self._keys.dtype.kind != "f":
            raise TypeError(f"{name}: the dtype must be a real float, not {self._keys.dtype}")
        self._length, self._recordings = 0, recordings.count

    @property
    def capacity(self) -> int:
        """The most positions that it can hold."""
        return self._keys.shape[-2]

    def __len__(self) -> int:
        self._refuse_recording()
        return self._length

    def __bool__(self) -> bool:
        """An empty cache is still a cache, for `if cache:`."""
        return True

    def append(self, key: ArrayLike, value: ArrayLike) -> tuple[Array, Array]:
        """Store the next positions, and return views of all the keys and all the values so far."""
        key, value = as_operand(key, self._keys), as_operand(value, self._keys)
        start, count = len(self), key.shape[-2] if key.ndim >= 2 else 1
        for what, x, held in (("key", key, self._keys), ("value", value, self._values)):
            if x.shape != (wanted := (*held.shape[:-2], count, held.shape[-1])):
                raise ValueError(
                    f"KeyValueCache: the {what} has the shape {x.shape}, where {wanted} would fit"
                )
            if x.dtype.kind == "c":
                raise TypeError(f"KeyValueCache: the {what} is {x.dtype}, but the cache holds {held.dtype}")
        if (stop := start + count) > self.capacity:
            raise ValueError(
                f"KeyValueCache: it is full: {start} of its {self.capacity} positions are used, and {count} "
                "more do not fit. Make a larger one, or truncate() it"
            )
        self._keys[..., start:stop, :], self._values[..., start:stop, :] = key, value
        self._length = stop
        return self._keys[..., :stop, :], self._values[..., :stop, :]

    def truncate(self, length: int = 0) -> None:
        """Forget all but the first `length` positions."""
        if not 0 <= (length := as_integer("truncate", "length", length)) <= len(self):
            raise ValueError(f"truncate: the length must be from 0 to the {len(self)} held, not {length}")
        self._length = length

    def _refuse_recording(self) -> None:
        if recordings.count > self._recordings:
            raise TypeError(
                "KeyValueCache: its length would be the same in every run of a recorded function. Use it "
                "outside, and compile the work before and after attention"
            )

    def __getstate__(self) -> tuple[int, dict[str, Any]]:
        """The unused positions hold whatever the memory held before, which must not reach a file."""
        keys, values = (x[..., : len(self), :] for x in (self._keys, self._values))
        return super().__getstate__()[0], {"capacity": self.capacity, "keys": keys, "values": values}

    def __setstate__(self, state: tuple[int, dict[str, Any]]) -> None:
        super().__setstate__((state[0], {}))
        capacity, keys, values = (state[1][name] for name in ("capacity", "keys", "values"))
        shape, width = (*keys.shape[:-2], capacity, keys.shape[-1]), values.shape[-1]
        KeyValueCache.__init__(self, shape, value_size=width, dtype=keys.dtype, device=keys.device)
        self.append(keys, values)

    def __repr__(self) -> str:
        return f"<KeyValueCache: {self._length} of {self._keys.shape}, {self._keys.dtype}>"
