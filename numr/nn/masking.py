"""Dropout, whose randomness is always passed in."""

from __future__ import annotations

from functools import lru_cache

from numr import ops
from numr.contract import DType, Promotable, bool_, compute_dtype, uint64
from numr.core.array import Array, ArrayLike
from numr.core.derivative import NO_FLOAT_RESULTS
from numr.core.shapes import broadcasts_to
from numr.nn.operands import as_number
from numr.ops.conversion import as_operand
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, elementwise, ternary, variadic
from numr.ops.signatures import Signature, floating
from numr.random import Generator
from numr.scalar.language import Value, constant, select
from numr.scalar.random.ciphers import threefry

__all__ = ["dropout"]

#: One block of the cipher has 32 bits for each of so many elements, whose bools fill a word.
_ELEMENTS_OF_A_BLOCK = 8


def dropout(
    input: ArrayLike,
    p: float = 0.5,
    training: bool = True,
    *,
    rng: Generator | None = None,
    mask: ArrayLike | None = None,
    key: ArrayLike | None = None,
) -> Array:
    """In training, zero each element with probability `p` and divide the others by `1 - p`.

    It then needs exactly one of these. `mask` is true where an element is kept, and may broadcast. `key`
    is two uint64, a seed and a counter: it gives the same mask on every device and in a recorded function,
    so change the counter for each call. `rng` draws such a key, and cannot be recorded.

    >>> dropout([1.0, 2.0, 3.0], 0.5, mask=[True, False, True])
    Array([2., 0., 6.])
    >>> dropout([1.0, 2.0, 3.0], 0.5, key=[7, 0])
    Array([0., 0., 6.])
    """
    name, x = "dropout", as_operand(input, mask if key is None else key)
    p = as_number(name, "p", p, 0, 1)
    if not training or p == 0:
        return x
    if (rng is not None) + (mask is not None) + (key is not None) != 1:
        raise TypeError(f"{name}: training needs exactly one source of randomness: rng=, mask= or key=")
    if mask is not None:
        kept = _as_mask(mask, x)
    else:
        kept = _mask_of(_drawn(rng, x) if key is None else _as_key(key, x), p, x)
    return ternary(_DROP, x, kept, _settings(p)[0])


@lru_cache(maxsize=16)
def _settings(p: float) -> tuple[float, int]:
    """Return the scale, and the least 32 bits that keep an element. A kept number is converted only once."""
    return 1 / (1 - p) if p < 1 else 0.0, round(p * 2**32)


def _as_mask(mask: ArrayLike, x: Array) -> Array:
    kept = as_operand(mask, x)
    if kept.dtype is not bool_:
        raise TypeError(f"dropout: the mask must be an array of bool, not of {kept.dtype}; compare it with 0")
    if not broadcasts_to(kept.shape, x.shape):
        raise ValueError(f"dropout: a mask of shape {kept.shape} does not fit an input of shape {x.shape}")
    return kept


def _as_key(key: ArrayLike, x: Array) -> Array:
    is_listed = isinstance(key, list | tuple) and all(type(word) is int for word in key)
    words = ops.asarray(key, uint64, device=x.device) if is_listed else as_operand(key, x)
    if words.dtype is not uint64:
        raise TypeError(f"dropout: the key must be of uint64, not of {words.dtype}")
    if words.shape != (2,):
        raise ValueError(f"dropout: the key must be a seed and a counter, of shape (2,), not {words.shape}")
    return words


def _drawn(rng: object, x: Array) -> Array:
    if not isinstance(rng, Generator):
        kind = f"{type(rng).__module__}.{type(rng).__name__}"
        raise TypeError(f"dropout: rng must come from numr.random.default_rng(), but is a {kind}")
    return rng.integers(2**64, size=2, dtype=uint64).to_device(x.device)


def _eight_bools(block: Value, seed: Value, counter: Value, least: Value) -> Value:
    """Return a word whose bytes say which halves of a Threefry block's words are at least `least`."""
    zero = bools = constant(uint64, 0)
    for at, word in enumerate(threefry((block, zero, zero, zero), (seed, counter, zero, zero))):
        for half, bits in enumerate((word & 0xFFFF_FFFF, word >> 32)):
            bools = select(bits < least, bools, bools | 1 << 8 * (2 * at + half))
    return bools


_EIGHT_BOOLS = elementwise(
    _eight_bools, lambda *_: Signature((uint64,) * 4, uint64), "dropout_mask", derivative=NO_FLOAT_RESULTS
)


def _mask_of(key: Array, p: float, x: Array) -> Array:
    blocks = ops.arange(-(-x.size // _ELEMENTS_OF_A_BLOCK), dtype=uint64, device=x.device)
    words = variadic(_EIGHT_BOOLS, (blocks, key[:1], key[1:], _settings(p)[1]))
    return words.view(bool_)[: x.size].reshape(x.shape)


def _dropping(default_float: DType, x: Promotable, *_: Promotable) -> Signature | None:
    own = floating(default_float, x)
    return own and Signature((own.result, bool_, compute_dtype(own.result)), own.result)


_DROP: Elementwise = elementwise(
    lambda x, is_kept, scale: select(is_kept, x * scale, 0.0),
    _dropping,
    "dropout",
    derivative=slopes(lambda g, b, c: ternary(_DROP, g, b, c), None, None),
)
