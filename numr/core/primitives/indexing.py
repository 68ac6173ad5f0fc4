"""The primitives that gather and scatter."""

from __future__ import annotations

from typing import Protocol


class IndexingPrimitives(Protocol):
    """Part of `Backend`."""
