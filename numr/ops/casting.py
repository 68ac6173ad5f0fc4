"""Copies, casts and assignment."""

from __future__ import annotations

from numr.core.array import Array, ArrayLike


def assign(target: Array, value: ArrayLike) -> None:
    raise NotImplementedError
