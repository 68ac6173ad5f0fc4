"""Orthonormal vectors, kept as the rows of one matrix so that Gram-Schmidt is two matrix-vector products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from numr import ops
from numr.core.apply import prepared
from numr.core.array import Array
from numr.core.backend import HostArray, Launch
from numr.core.primitives.krylov import MOST_PASSES, NEIGHBOURS, SAFE_SHARE
from numr.ops.products import MATMUL
from numr.sparse.linalg.iterative.space import Space


class InnerProduct(Protocol):
    #: The vector that was measured last, times the matrix of the inner product.
    weighed: Array

    def length(self, x: Array, scale: float) -> float:
        """Measure `x`, whose rounding errors are those of a vector of length `scale`."""


class Figures(NamedTuple):
    """What became of a new vector."""

    #: Its length at first, and after the last pass. That is 0 if only rounding was left.
    whole: float
    left: float
    #: The length of what the last pass took out, and how many passes over all the vectors there were.
    shed: float
    passes: float


class _Span(NamedTuple):
    """Some consecutive rows, room for their weights, and the launches of their two products."""

    rows: Any
    weights: Array
    measure: Launch
    combine: Launch


class Basis:
    """Room for `size` vectors, which are `vectors`, and also the rows of `matrix`."""

    def __init__(self, space: Space, size: int, inner: InnerProduct | None = None) -> None:
        self.matrix = space.rows(size)
        self.vectors = list(self.matrix)
        #: On the host: the parts of the vector that was orthonormalised last, along those before it.
        self.parts: HostArray = np.empty(size, space.dtype.storage)
        self._space, self._inner, self._work = space, inner, space.empty()
        self._weights = ops.empty(size, space.dtype, device=space.device)
        self._spans: dict[tuple[int, int], _Span] = {}
        override = None if inner else getattr(space.device._backend, "orthonormalise", None)
        self._override = override and override((self.matrix._spec,), ())
        self._figures = np.empty(len(Figures._fields))

    def orthonormalise(self, count: int, share: float = SAFE_SHARE) -> Figures:
        """Make vector `count` orthonormal to those before. One pass is enough if it leaves `share` of it."""
        if self._override and not self._override(
            count, share, self.matrix._storage, self.parts, self._figures
        ):
            return Figures(*self._figures.tolist())
        space, inner, vector = self._space, self._inner, self.vectors[count]
        weighed = vector if inner is None else inner.weighed
        whole, first = self._length(vector, 0.0), max(count - NEIGHBOURS, 0)
        if not 0 < whole < math.inf:
            self.parts[:count] = 0
            return Figures(whole, 0.0, 0.0, 0)
        parts = [0.0] * first + self._project_out(first, count, vector, weighed)
        self._length(vector, whole)
        for passes in range(1, MOST_PASSES + 1):  # noqa: B007
            more = self._project_out(0, count, vector, weighed)
            parts, shed = [a + b for a, b in zip(parts, more, strict=True)], _length_of(more)
            if (left := self._length(vector, whole)) >= share * math.hypot(left, shed):
                break
            left, share = 0.0, SAFE_SHARE
        self.parts[:count] = parts
        if left <= space.eps**2 * whole or count == space.length:
            return Figures(whole, 0.0, shed, passes)
        space.normalise(vector, left, vector)
        if inner is not None:
            space.normalise(weighed, left, weighed)
        return Figures(whole, left, shed, passes)

    def _length(self, x: Array, scale: float) -> float:
        return self._space.norm(x) if self._inner is None else self._inner.length(x, scale)

    def _span(self, first: int, count: int) -> _Span:
        if (span := self._spans.get((first, count))) is None:
            rows, weights = self.matrix[first:count], self._weights[first:count]
            launches = prepared(MATMUL, None, rows, self._work), prepared(MATMUL, None, weights, rows)
            span = self._spans[first, count] = _Span(rows._storage, weights, *launches)
        return span

    def _project_out(self, first: int, count: int, x: Array, weighed: Array) -> list[Any]:
        """Take from `x` its parts along some of the vectors, and return them."""
        if not count:
            return []
        (rows, weights, measure, combine), work = self._span(first, count), self._work
        if x.dtype.kind == "c":
            measure(rows, ops.conj(weighed, out=work)._storage, weights._storage)
            ops.conj(weights, out=weights)
        else:
            measure(rows, weighed._storage, weights._storage)
        combine(weights._storage, rows, work._storage)
        self._space.add(-1, x, work, x)
        return weights.tolist()

    def combine(self, weights: Sequence[Any], out: Array) -> None:
        """Write the sum of the first vectors, each times its weight."""
        span, given = self._span(0, len(weights)), ops.asarray(weights, out.dtype, device=out.device)
        span.combine(given._storage, span.rows, out._storage)


def _length_of(numbers: Sequence[Any]) -> float:
    return math.hypot(*(z.real for z in numbers), *(z.imag for z in numbers))
