"""A sparse array apart from its values, as derivatives and graphs keep it."""

from __future__ import annotations

from typing import Any

from numr import ops
from numr.core.array import Array
from numr.core.tracing import Traced
from numr.sparse.arguments import as_vector
from numr.sparse.stored import Stored, made_of


class Pattern:
    """A copy of where the entries are. Two are equal if their entries are stored alike."""

    __slots__ = ("_entries", "format", "shape")

    def __init__(self, a: Stored) -> None:
        first, second, _, *sides = a._entries
        self.format, self.shape = a.format, a._shape
        self._entries = a._entries._make((first.copy(), second.copy(), None, *sides))

    @property
    def count(self) -> int:
        return len(self._entries[1])

    @property
    def places(self) -> tuple[Array, Array]:
        """The two vectors that follow the values in a `Layout`."""
        first, second = self._entries[:2]
        return (first, second) if self.format == "coo" else (second, first)

    def holding(self, values: Array) -> Any:
        """Return the array with these values. It shares the pattern, so no user may be given it."""
        data = as_vector(f"{self.format}_array", "data", values, values.device)
        return made_of(self.format, self.shape, self._entries.holding(data))

    def rebuilt(self, values: Array) -> Any:
        """As `holding`, with a pattern of its own on the device of the values.

        A differentiated argument cannot be changed, so it takes read-only views instead.
        """
        first, second, *rest = self.holding(values)._entries
        if isinstance(values, Traced) and values._owner.refusal and values.device is first.device:
            places = [ops.broadcast_to(x, x.shape) for x in (first, second)]
        else:
            places = [ops.asarray(x, device=values.device, copy=True) for x in (first, second)]
        return made_of(self.format, self.shape, self._entries._make((*places, *rest)))

    def __hash__(self) -> int:
        return hash((self.format, self.shape, self.count))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Pattern) or (self.format, self.shape) != (other.format, other.shape):
            return False
        pairs = zip(self._entries[:2], other._entries[:2], strict=True)
        return all(a.device is b.device and ops.array_equal(a, b) for a, b in pairs)

    def __repr__(self) -> str:
        return f"its {self.format} pattern of {self.count} entries in the shape {self.shape}"
