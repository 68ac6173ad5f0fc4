"""Keeping an array for the backward pass, which must find it as it was."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

from numr import ops
from numr.contract import integer_dtype
from numr.core.array import Array, Scalar, wrap
from numr.core.tracing import Traced, TracedScalar


class Saved:
    """A plain array's memory. numr's writes to it are counted, and NumPy's are forestalled by a copy."""

    __slots__ = ("__weakref__", "_owner", "_spec", "_storage", "_writes")

    def __init__(self, x: Array) -> None:
        # Not the array itself, which may yet become traced.
        self._storage, self._spec, self._owner = x._storage, x._spec, x._owned()
        self._writes = self._owner.writes
        savers = self._owner.savers = self._owner.savers or []
        if len(savers) % 64 == 63:
            savers[:] = [each for each in savers if each() is not None]
        savers.append(weakref.ref(self))

    def keep_a_copy(self) -> None:
        if self._owner.writes == self._writes:
            copy = wrap(self._storage, self._spec).copy()
            self._storage, self._owner, self._writes = copy._storage, copy._owned(), 0

    def array(self, name: str) -> Array:
        if self._owner.writes != self._writes:
            raise RuntimeError(
                f"{name}: its derivative needs an array of shape {self._spec.shape} that has since been "
                "changed in place. Give the operation a copy(), or make a new array rather than write to it"
            )
        x = wrap(self._storage, self._spec)
        x._owner = self._owner
        return x


class Saver:
    def __init__(self) -> None:
        #: The last copy of each piece of NumPy's memory, so that a matrix used in a loop is kept once.
        self._copies: dict[Any, Array] = {}

    def save(self, x: Array) -> Saved | Array:
        if type(x) is Scalar:
            return x
        if isinstance(x, Traced):
            return x.tracer.alone(x, Traced if x._is_mutable else TracedScalar)
        if x._owner is None or not x._owner.is_exposed:
            return Saved(x)
        storage: Any = x._storage
        key = x._spec, x.strides, getattr(storage, "address", None) or storage.__array_interface__["data"][0]
        if key not in self._copies or not _have_same_bits(self._copies[key], x):
            self._copies[key] = x.copy(order="A")
        return Saved(self._copies[key])


def restored(values: Sequence[Any], name: str) -> tuple[Any, ...]:
    return tuple([x.array(name) if type(x) is Saved else x for x in values])


def _have_same_bits(a: Array, b: Array) -> bool:
    if a.dtype.kind == "c":
        return _have_same_bits(a.real, b.real) and _have_same_bits(a.imag, b.imag)
    bits = integer_dtype(8 * a.itemsize, signed=False)
    return bool(ops.array_equal(a.view(bits), b.view(bits)))
