"""The primitives that sort and select."""

from __future__ import annotations

from typing import Protocol


class SortingPrimitives(Protocol):
    """Part of `Backend`."""
