"""The primitives that search sorted values."""

from __future__ import annotations

from typing import Protocol


class SearchingPrimitives(Protocol):
    """Part of `Backend`."""
