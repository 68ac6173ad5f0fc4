"""The two sets of points of one call."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from numr import ops
from numr.core.apply import apply
from numr.core.array import Array
from numr.ops.mixing import kept_number
from numr.spatial.condensed import first_in_rows
from numr.spatial.folds import DISTANCES

#: The lanes of a tile run along the second set, so that should not be the one with fewer points than this.
_FEW_POINTS = 5


class Pairs(NamedTuple):
    """Each point of `a` with each of `b`, or if `is_condensed`, with each later one of the same set."""

    name: str
    a: Array
    b: Array
    is_condensed: bool

    @property
    def shape(self) -> tuple[int, ...]:
        rows = len(self.a)
        return (rows * (rows - 1) // 2,) if self.is_condensed else (rows, len(self.b))

    def map(self, function: Callable[[Array], Array]) -> Pairs:
        a = function(self.a)
        return Pairs(self.name, a, a if self.b is self.a else function(self.b), self.is_condensed)

    def together(self) -> Array:
        return self.a if self.is_condensed else ops.concatenate([self.a, self.b])

    def fold(self, name: str, weights: Array | None = None, p: float = 2) -> Array:
        a, b, exponent = self.a, self.b, kept_number(p, self.a._spec)
        weights = exponent if weights is None else weights
        if b._spec.shape[0] < _FEW_POINTS and a._spec.shape[0] > 4 * _FEW_POINTS:
            return ops.ascontiguousarray(apply(DISTANCES, (name, False), b, a, weights, exponent).T)
        return apply(DISTANCES, (name, self.is_condensed), a, b, weights, exponent)

    def at(self, places: Array) -> tuple[Array, Array]:
        """Return the two points of the results that have these row-major places."""
        if self.is_condensed:
            firsts = first_in_rows(len(self.a), self.a.device)
            rows = ops.searchsorted(firsts, places, "right") - 1
            columns = places - firsts[rows] + rows + 1
        else:
            rows, columns = ops.divmod(places, len(self.b))
        return self.a[rows], self.b[columns]
