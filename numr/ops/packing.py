"""Bits packed eight to a byte. Eight bools are read as one little-endian word, and moved by one product."""

from __future__ import annotations

import contextlib
from typing import SupportsIndex

from numr import ops
from numr.contract import bool_, uint8, uint64
from numr.core.array import Array, ArrayLike
from numr.core.derivative import NO_FLOAT_RESULTS
from numr.core.shapes import as_integer, normalize_axis
from numr.ops.conversion import as_operand
from numr.ops.mapping import binary, elementwise
from numr.ops.signatures import Signature
from numr.scalar.language import Value, convert

__all__ = ["packbits", "unpackbits"]

_LOW_BITS = 0x0101010101010101
#: Byte j of these has bit j, or bit 7 - j.
_RISING, _FALLING = 0x8040201008040201, 0x0102040810204080


def _gather_bits(word: Value, multiplier: Value) -> Value:
    return convert((_nonzero_bytes(word) * multiplier) >> 56, uint8)


def _spread_bits(byte: Value, mask: Value) -> Value:
    return _nonzero_bytes((byte * _LOW_BITS) & mask)


def _nonzero_bytes(word: Value) -> Value:
    """Make each byte 0 or 1. Its lower seven bits carry into the top one unless they are all clear."""
    lower = 0x7F * _LOW_BITS
    return ((((word & lower) + lower) | word) >> 7) & _LOW_BITS


PACK = elementwise(
    _gather_bits, lambda *_: Signature((uint64, uint64), uint8), "packbits", derivative=NO_FLOAT_RESULTS
)
UNPACK = elementwise(
    _spread_bits, lambda *_: Signature((uint64, uint64), uint64), "unpackbits", derivative=NO_FLOAT_RESULTS
)


def packbits(a: ArrayLike, /, axis: SupportsIndex | None = None, bitorder: str = "big") -> Array:
    """Return bytes whose bits say which integers or bools are not zero. The last is padded with zeros.

    >>> packbits([1, 0, 1]), packbits([1, 0, 1], bitorder="little")
    (Array([160], dtype=uint8), Array([5], dtype=uint8))
    """
    a, is_big = as_operand(a), _is_big("packbits", bitorder)
    if a.dtype.kind not in "biu":
        raise TypeError(f"packbits: takes integers or bools, not {a.dtype}; compare with 0 first")
    lines, place = _lines("packbits", a, axis)
    return ops.moveaxis(binary(PACK, _as_words(lines), _RISING if is_big else _FALLING), -1, place)


def _as_words(lines: Array) -> Array:
    """Return a byte for each element, eight to a word, which is zero only if the element is."""
    *batch, length = lines.shape
    if lines.itemsize == 1 and length % 8 == 0:
        with contextlib.suppress(ValueError):  # strided or unaligned
            return lines.view(uint64)
    flags = ops.empty((*batch, length + -length % 8), bool_, device=lines.device)
    flags[..., length:] = False
    ops.not_equal(lines, False, out=flags[..., :length])
    return flags.view(uint64)


def unpackbits(
    a: ArrayLike,
    /,
    axis: SupportsIndex | None = None,
    count: SupportsIndex | None = None,
    bitorder: str = "big",
) -> Array:
    """Return the bits of bytes, each as a uint8: `count` of them along the axis, or all but `-count`.

    >>> unpackbits(as_operand([160]).astype(uint8), count=3)
    Array([1, 0, 1], dtype=uint8)
    """
    a, is_big = as_operand(a), _is_big("unpackbits", bitorder)
    if a.dtype is not uint8:
        raise TypeError(f"unpackbits: takes uint8, not {a.dtype}; use astype() or view()")
    lines, place = _lines("unpackbits", a, axis)
    bits = binary(UNPACK, lines, _FALLING if is_big else _RISING).view(uint8)
    if count is not None:
        wanted, length = as_integer("unpackbits", "count", count), bits.shape[-1]
        if wanted < -length:
            raise ValueError(f"unpackbits: cannot drop {-wanted} of {length} bits")
        padding = [*[(0, 0)] * (bits.ndim - 1), (0, wanted - length)]
        bits = ops.pad(bits, padding) if wanted > length else bits[..., :wanted]
    return ops.moveaxis(bits, -1, place)


def _is_big(name: str, bitorder: str) -> bool:
    if bitorder not in ("big", "little"):
        raise ValueError(f"{name}: the bit order is 'big' or 'little', not {bitorder!r}")
    return bitorder == "big"


def _lines(name: str, a: Array, axis: SupportsIndex | None) -> tuple[Array, int]:
    """Return the view whose last axis is `axis`, and where that axis was."""
    a = a.reshape(-1) if axis is None or a.ndim == 0 else a
    place = 0 if axis is None else normalize_axis(name, axis, a.shape)
    return ops.moveaxis(a, place, -1), place
