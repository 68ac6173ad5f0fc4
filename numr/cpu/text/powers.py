"""Powers of ten as 128-bit binary fractions. Numba is not imported here."""

from __future__ import annotations

from typing import Any

#: Enough to take 19 digits to any float64, and any float64 to 18 digits.
LARGEST_POWER = 342


def leading_bits(power: int) -> int:
    """Return the first 128 bits of `10**power`, which are `10**power / 2**(log2_of_ten_to(power) - 127)`."""
    shift = 127 - log2_of_ten_to(power)
    return int((10 ** max(power, 0) << max(shift, 0)) // (10 ** max(-power, 0) << max(-shift, 0)))


# These take Python's integers and a kernel's alike. The factors are logarithms in units of 2^-32.


def log2_of_ten_to(power: Any) -> Any:
    """Return `floor(log2(10**power))`."""
    return power * 14_267_572_527 >> 32


def log10_of_two_to(power: Any, less_a_quarter: Any = 0) -> Any:
    """Return `floor(log10(2**power))`, or that of three quarters as much if `less_a_quarter` is 1."""
    return power * 1_292_913_986 - less_a_quarter * 536_607_788 >> 32
