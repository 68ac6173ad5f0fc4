"""Ranks that are given as a share: the decomposition is to hold that share of the tensor's numbers."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from numr.core.shapes import Shape

_BISECTIONS = 100


def is_share(rank: Any) -> bool:
    return isinstance(rank, str | numbers.Real) and not isinstance(rank, numbers.Integral)


def canonical_rank(name: str, share: Any, shape: Shape) -> int:
    return max(1, round(_budget(name, share, shape) / sum(shape)))


def multilinear_ranks(name: str, share: Any, shape: Shape) -> Shape:
    """Each is in proportion to its mode's length."""

    def count(ranks: list[float]) -> float:
        return math.prod(ranks) + sum(rank * length for rank, length in zip(ranks, shape, strict=True))

    return tuple(map(min, _in_proportion(shape, count, _budget(name, share, shape)), shape))


def train_ranks(name: str, share: Any, shape: Shape) -> Shape:
    """Each inner rank is in proportion to the lengths of the modes that it joins."""

    def count(ranks: list[float]) -> float:
        return sum(a * length * b for (a, b), length in zip(pairwise([1, *ranks, 1]), shape, strict=True))

    return _in_proportion([a + b for a, b in pairwise(shape)], count, _budget(name, share, shape))


def _budget(name: str, share: Any, shape: Shape) -> float:
    if share != "same" and (isinstance(share, str) or not 0 < share <= 1):
        raise ValueError(f"{name}: a rank must be an integer, a share up to 1.0 or 'same', not {share!r}")
    return math.prod(shape) * (1.0 if share == "same" else float(share))


def _in_proportion(weights: Sequence[int], count: Callable[[list[float]], float], budget: float) -> Shape:
    """Return the rounded multiple of `weights` at which the rising `count` meets the budget."""
    low, high = 0.0, 1.0
    while count([high * weight for weight in weights]) < budget:
        high *= 2
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if count([middle * x for x in weights]) < budget else (low, middle)
    return tuple(max(1, round(low * weight)) for weight in weights)
