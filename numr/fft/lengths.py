"""The lengths at which transforms are quick."""

from __future__ import annotations

from functools import lru_cache
from typing import SupportsIndex

from numr.core.shapes import as_integer

__all__ = ["next_fast_len", "prev_fast_len"]

_REAL_PRIMES, _COMPLEX_PRIMES = (3, 5), (3, 5, 7, 11)


def next_fast_len(target: SupportsIndex, real: bool = False) -> int:
    """Return the least length from `target` on with no prime factor above 11, or above 5 if `real`.

    These are SciPy's answers, so that padded results have its shapes. Here a factor of 11 is the slowest.

    >>> next_fast_len(1009), next_fast_len(97, real=True)
    (1024, 100)
    """
    return _next_smooth(_checked("next_fast_len", target), bool(real))


def prev_fast_len(target: SupportsIndex, real: bool = False) -> int:
    """Return the greatest length up to `target` that `next_fast_len` would leave as it is.

    >>> prev_fast_len(1009), prev_fast_len(97, real=True)
    (1008, 96)
    """
    most = _checked("prev_fast_len", target)
    odds = _products(_REAL_PRIMES if real else _COMPLEX_PRIMES, most)
    return max((odd << ((most // odd).bit_length() - 1) for odd in odds), default=0)


def _checked(name: str, target: SupportsIndex) -> int:
    length = as_integer(name, "the target", target)
    if length < 0 or length >> 62:
        raise ValueError(f"{name}: the target must be a length from 0 to below 2**62, not {length}")
    return length


@lru_cache(maxsize=1024)
def _next_smooth(least: int, real: bool) -> int:
    odds = _products(_REAL_PRIMES if real else _COMPLEX_PRIMES, 2 * least)
    return min((odd << ((least - 1) // odd).bit_length() for odd in odds), default=0)


def _products(primes: tuple[int, ...], most: int) -> list[int]:
    """Return every product of powers of these primes, up to `most`."""
    products = [1] if most else []
    for prime in primes:
        multiples = products
        while multiples := [x * prime for x in multiples if x * prime <= most]:
            products += multiples
    return products
