"""`x[i]` for a recorded integer `i`. It has to be a gather, but acts as the view that it otherwise is."""

from __future__ import annotations

from typing import Any

from numr.core.array import Array
from numr.core.tracing import Memory, Traced


class Mirror:
    """Keeps a memory equal to `source[index]`, whichever of the two is written."""

    def __init__(self, source: Array, index: tuple[Any, ...]) -> None:
        self._source, self._index = source, index
        self._seen = self._state()

    def _state(self) -> tuple[object, int]:
        owner = self._source._owned()
        if isinstance(owner, Memory) and owner.mirror:
            owner.mirror.refresh(owner)
        return owner, owner.writes

    def refresh(self, memory: Memory) -> None:
        """Read the source again, if it has been written since."""
        if (state := self._state()) != self._seen:
            tracer: Any = memory.tracer
            memory.value, self._seen = tracer.value_of(self._source[self._index]), state
            memory.is_private, memory.writes = False, memory.writes + 1

    def store(self, whole: Traced) -> None:
        """Pass on a write."""
        self._source[self._index] = whole
        self._seen = self._state()
