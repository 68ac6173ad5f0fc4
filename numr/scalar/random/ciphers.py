"""Salmon, Moraes, Dror and Shaw's counter-based generators. Each turns a counter into four words."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from numr.contract import uint64
from numr.scalar.elements import record
from numr.scalar.expression import Expression
from numr.scalar.language import Value, Values, constant

BLOCK_WORDS = 4

_HALF = (1 << 32) - 1
_PHILOX_FACTORS = 0xD2E7470EE14C6C93, 0xCA5A826395121157
_PHILOX_KEY_STEPS = 0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B
_THREEFRY_PARITY = 0x1BD11BDAA9FC1A22
_THREEFRY_TURNS = (14, 16), (52, 57), (23, 40), (5, 37), (25, 33), (46, 12), (58, 22), (32, 32)


def rotate(word: Value, count: int) -> Value:
    return (word << count) | (word >> (64 - count))


def full_product(a: Value, b: Value) -> tuple[Value, Value]:
    """Return the high and low words of a product, from the 32-bit products that vectors have."""
    a_high, a_low, b_high, b_low = a >> 32, a & _HALF, b >> 32, b & _HALF
    lowest = a_low * b_low
    middle = a_high * b_low + (lowest >> 32)
    rest = a_low * b_high + (middle & _HALF)
    return a_high * b_high + (middle >> 32) + (rest >> 32), (rest << 32) | (lowest & _HALF)


def _times(word: Value, factor: int) -> tuple[Value, Value]:
    return full_product(word, constant(uint64, factor))


def philox(counter: Values, key: Values, times: Callable[[Any, int], Values] = _times) -> Values:
    """Philox4x64-10. A backend with a wide multiplication of its own may pass that, and its own values."""
    a, b, c, d = counter
    for _ in range(10):
        (a_high, a_low), (c_high, c_low) = map(times, (a, c), _PHILOX_FACTORS)
        a, b, c, d = c_high ^ b ^ key[0], c_low, a_high ^ d ^ key[1], a_low
        key = tuple(word + step for word, step in zip(key, _PHILOX_KEY_STEPS, strict=True))
    return a, b, c, d


def threefry(counter: Values, key: Values) -> Values:
    """Threefry4x64-20."""
    keys = *key, key[0] ^ key[1] ^ key[2] ^ key[3] ^ _THREEFRY_PARITY

    def with_key(words: Values, number: int) -> Values:
        a, b, c, d = (word + keys[(number + at) % len(keys)] for at, word in enumerate(words))
        return a, b, c, d + number

    a, b, c, d = with_key(counter, 0)
    for done in range(20):
        left, right = _THREEFRY_TURNS[done % len(_THREEFRY_TURNS)]
        a, c = a + b, c + d
        b, d = rotate(d, right) ^ c, rotate(b, left) ^ a
        if done % 4 == 3:
            a, b, c, d = with_key((a, b, c, d), done // 4 + 1)
    return a, b, c, d


#: Each cipher, and the words in its key.
CIPHERS: dict[str, tuple[Callable[[Values, Values], Values], int]] = {
    "Philox": (philox, 2),
    "Threefry": (threefry, 4),
}


@cache
def block_expression(name: str) -> Expression:
    """Return the function `(offset, *counter, *key)` that gives a later block. Nothing is carried."""
    cipher, key_words = CIPHERS[name]

    def block(offset: Value, low: Value, *words: Value) -> Values:
        return cipher((low + offset, *words[: BLOCK_WORDS - 1]), words[BLOCK_WORDS - 1 :])

    return record(block, *[uint64] * (1 + BLOCK_WORDS + key_words))
