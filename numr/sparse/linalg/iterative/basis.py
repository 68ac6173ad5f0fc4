"""Orthonormal vectors, kept as the rows of one matrix so that Gram-Schmidt is two matrix-vector products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from numr import ops
from numr.core.apply import prepared
from numr.core.array import Array
from numr.core.backend import Launch
from numr.ops.products import MATMUL
from numr.sparse.linalg.iterative.space import Space, Term


def _conjugated(x: Term) -> tuple[Term]:
    return (x.conjugate(),)


def _difference(x: Term, y: Term) -> tuple[Term]:
    return (x - y,)


class _Leading(NamedTuple):
    """The first so many rows, room for their weights, and the launches of their two products."""

    rows: Any
    weights: Array
    measure: Launch
    combine: Launch


class Basis:
    """Room for `size` vectors, which are `vectors`, and also the rows of `matrix`."""

    def __init__(self, space: Space, size: int) -> None:
        self.matrix = space.rows(size)
        self.vectors = list(self.matrix)
        self._space, self._work = space, space.empty()
        self._weights = ops.empty(size, space.dtype, device=space.device)
        self._leading: dict[int, _Leading] = {}
        self._subtract = space.update(_difference, 0)
        self._conjugate = space.update(_conjugated, 0) if space.dtype.kind == "c" else None
        self._download = space.device._backend.download

    def _first(self, count: int) -> _Leading:
        rows, weights = self.matrix[:count], self._weights[:count]
        launches = prepared(MATMUL, None, rows, self._work), prepared(MATMUL, None, weights, rows)
        leading = self._leading[count] = _Leading(rows._storage, weights, *launches)
        return leading

    def project_out(self, count: int, x: Array, weighed: Array) -> list[Any]:
        """Take from `x` its parts along the first `count` vectors, and return their sizes.

        `weighed` is `x` times the matrix of the inner product, and so usually `x` itself.
        """
        if not count:
            return []
        rows, weights, measure, combine = self._leading.get(count) or self._first(count)
        work, sizes = self._work, weights._storage
        if self._conjugate is None:
            measure(rows, weighed._storage, sizes)
        else:
            self._conjugate(weighed, work)
            measure(rows, work._storage, sizes)
            ops.conj(weights, out=weights)
        combine(sizes, rows, work._storage)
        self._subtract(x, work, x)
        return self._download(sizes).tolist()

    def combine(self, weights: Sequence[Any], out: Array) -> None:
        """Write the sum of the first vectors, each times its weight."""
        leading = self._leading.get(len(weights)) or self._first(len(weights))
        given = ops.asarray(weights, out.dtype, device=out.device)
        leading.combine(given._storage, leading.rows, out._storage)


def length_of(numbers: Sequence[Any]) -> float:
    if numbers and type(numbers[0]) is complex:
        return math.hypot(*(z.real for z in numbers), *(z.imag for z in numbers))
    return math.hypot(*numbers)
