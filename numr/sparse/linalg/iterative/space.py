"""Arithmetic on a solver's vectors. Each step is one prepared launch, which writes in place."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np

from numr import linalg, ops
from numr.contract import DType, real_dtype
from numr.core.apply import prepared
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import COMPOSED
from numr.core.op import Op
from numr.ops.conversion import CPU
from numr.scalar import Expression, functions, record
from numr.scalar.contractions import Contraction, terms_of
from numr.scalar.elements import Number
from numr.scalar.floats import FORMATS

_LINE_BYTES = 64
#: Vectors that fit the caches are allocated several at a time, which aligns all but the shortest.
_VECTORS_AT_ONCE, _CACHED_BYTES = 8, 1 << 20
_storage_of = attrgetter("_storage")


@dataclass(frozen=True)
class Term:
    """A real or complex element in a formula."""

    number: Number

    def __add__(self, other: Term) -> Term:
        return Term(functions.add(self.number, other.number))

    def __sub__(self, other: Term) -> Term:
        return Term(functions.subtract(self.number, other.number))

    def __mul__(self, other: Term) -> Term:
        return Term(functions.multiply(self.number, other.number))

    def conjugate(self) -> Term:
        return Term(functions.conj(self.number))


#: From numbers and then the elements of some vectors, to the elements of others.
Formula: TypeAlias = Callable[..., tuple[Term, ...]]


@cache
def _recorded(formula: Formula, dtype: DType) -> Expression:
    def on_elements(*elements: Number) -> tuple[Number, ...]:
        return tuple(term.number for term in formula(*map(Term, elements)))

    return record(on_elements, *[dtype] * formula.__code__.co_argcount)


def _prepare_dot(backend: Backend, _: None, inputs: Specs, outputs: Specs) -> Launch:
    dtype = inputs[0].dtype
    terms = terms_of(Contraction(dtype), dtype, dtype, dtype, (dtype.kind == "c", False))
    return backend.reduce(terms.monoid, terms.elements, (0,), inputs, outputs)


_UPDATE = Op(
    "vector update",
    lambda formula, *inputs: (inputs[-1],) * len(_recorded(formula, inputs[-1].dtype).outputs),
    lambda backend, formula, inputs, outputs: backend.map(
        _recorded(formula, inputs[-1].dtype), inputs, outputs
    ),
    composed=lambda formula, *operands: formula(*operands),
    derivative=COMPOSED,
)
_DOT = Op(
    "inner product",
    lambda _, x, y: x.replace(()),
    _prepare_dot,
    composed=lambda _, x, y: ops.vdot(x, y),
    derivative=COMPOSED,
)


def copied(x: Term) -> tuple[Term]:
    return (x,)


def scaled(factor: Term, x: Term) -> tuple[Term]:
    return (factor * x,)


def plus_multiple(factor: Term, x: Term, y: Term) -> tuple[Term]:
    return (x + factor * y,)


class Space:
    """The vectors of one length, dtype and device. Numbers are Python's, whatever the dtype."""

    def __init__(self, like: Array) -> None:
        self.spec, self._like = like._spec, like
        self.length, self.dtype, self.device = len(like), like.dtype, like.device
        form = FORMATS[real_dtype(self.dtype)]
        self.eps, self.least_normal = 2.0 ** (1 - form.precision), form.least_normal
        self._largest = 2 / form.least_normal
        self._backend = self.device._backend
        self._number = ops.empty((), self.dtype, device=self.device)
        self._unused: list[Array] = []
        self._dot = prepared(_DOT, None, like, like)
        #: `(factor, x, out)` and `(factor, x, y, out)`, for `factor * x` and `x + factor * y`.
        self.scale, self.add = self.update(scaled, 1), self.update(plus_multiple, 1)
        self.copy = self.update(copied, 0)

    def rows(self, count: int) -> Array:
        """Return uninitialised vectors. An odd stride in cache lines spreads them over the cache's sets."""
        per_line = _LINE_BYTES // self.dtype.itemsize
        stride = (-(-self.length // per_line) | 1) * per_line
        return ops.empty((count, stride), self.dtype, device=self.device)[:, : self.length]

    def empty(self) -> Array:
        """Return a work vector. It keeps its neighbours alive, so users get copies."""
        if not self._unused:
            self._unused = list(self.rows(_VECTORS_AT_ONCE if self._like.nbytes <= _CACHED_BYTES else 1))
        return self._unused.pop()

    def zeros(self) -> Array:
        vector = self.empty()
        vector[...] = 0
        return vector

    def copy_of(self, x: Array) -> Array:
        self.copy(x, vector := self.empty())
        return vector

    def update(self, formula: Formula, numbers: int) -> Callable[..., None]:
        """Return the one pass `(*numbers, *vectors, *results)`. A result may be one of the vectors."""
        vectors = formula.__code__.co_argcount - numbers
        launch = prepared(_UPDATE, formula, *[self._number] * numbers, *[self._like] * vectors)
        slots = [np.empty((), self.dtype.storage) for _ in range(numbers)]
        upload, largest, is_shared = self._backend.upload, self._largest, self.device is CPU

        def run(*operands: Any) -> None:
            for slot, number in zip(slots, operands):  # noqa: B905  (a keyword doubles the cost)
                slot[()] = number if abs(number.real) + abs(number.imag) <= largest else math.nan
            launch(*(slots if is_shared else map(upload, slots)), *map(_storage_of, operands[numbers:]))

        return run

    def dot(self, x: Array, y: Array) -> Any:
        """Return the inner product, in which `x` is conjugated."""
        total = self._number._storage
        self._dot(x._storage, y._storage, total)
        return self._backend.download(total).item()

    def norm(self, x: Array) -> float:
        square = self.dot(x, x).real
        if self.least_normal / self.eps < square < math.inf:
            return math.sqrt(square)
        return self.careful_norm(x)

    def careful_norm(self, x: Array) -> float:
        """Return the norm, though its square may overflow or underflow."""
        return float(linalg.vector_norm(x))

    def unit_near(self, size: float) -> float:
        """Return a power of two near `size`. It and its reciprocal scale a vector exactly."""
        return math.ldexp(1, math.frexp(min(max(size, self.least_normal), self._largest / 8))[1])

    def normalise(self, x: Array, size: float, out: Array) -> None:
        """Write `x / size`, even if the reciprocal would overflow."""
        if size < self.least_normal:
            self.scale(1 / self.least_normal, x, out)
            x, size = out, size / self.least_normal
        self.scale(1 / size, x, out)
