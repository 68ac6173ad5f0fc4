"""Reading and writing a tile's lines, in each form that they take in global memory."""

from __future__ import annotations

from typing import NamedTuple

from numr.contract import DType, int32, int64, real_dtype
from numr.cuda.jit import (
    Arguments,
    Complex,
    Number,
    Pointer,
    Value,
    constant,
    convert,
    fma,
    guarded,
    minimum,
    select,
    when,
    wide,
)
from numr.cuda.kernels.fft.stockham import Butterfly
from numr.gpu.fft.passes import Side


def entry(table: Pointer, index: Number) -> Complex:
    return (table + index).load(1)[0]


def folded(term: Complex, opposite: Complex, root: Complex) -> Complex:
    """Return twice a term of a real line's spectrum, from two of its pairs' spectrum; or the reverse."""
    return fma(term - opposite.conj(), Complex(root.imag, -root.real), term + opposite.conj())


def scaled(x: Complex, factors: Complex) -> Complex:
    return Complex(x.real * factors.real, x.imag * factors.imag)


class SideTables(NamedTuple):
    chirp: Pointer | None
    roots: Pointer | None

    @classmethod
    def of(cls, given: Arguments, side: Side, dtype: DType) -> SideTables:
        chirp = given.pointer(dtype) if side.is_chirped else None
        return cls(chirp, given.pointer(dtype) if side.form == "folded" else None)


class Line:
    """One thread's whole line, of which its tile may have only a part."""

    def __init__(
        self,
        given: Arguments,
        side: Side,
        start: Pointer,
        first: Value | None,
        length: Value,
        tables: SideTables,
    ) -> None:
        """`first` is the index at which the tile's part starts, and `length` that of the transform."""
        self._side, self._dtype, self._first, self._tables = side, start.dtype, first, tables
        self._start = start.as_dtype(real_dtype(start.dtype)) if side.form in ("real", "pairs") else start
        stride, self._step, stored = given.integers(3)
        self._stride = self._start.dtype.itemsize if side.is_dense else stride
        index_dtype = int32 if first is None else int64
        self._stored, self._length = convert(stored, index_dtype), convert(length, index_dtype)
        self._factors = given.number(start.dtype)

    def indices(self, butterfly: Butterfly) -> list[Value]:
        """Return where the butterfly's elements are in the whole line."""
        if self._first is None:
            return [butterfly.number + offset for offset in butterfly.offsets]
        first = self._first + butterfly.number * self._step
        return [first + offset * self._step for offset in butterfly.offsets]

    def _used(self, butterfly: Butterfly) -> list[Value]:
        """At least half of a padded line in Bluestein's method is padding."""
        return self.indices(butterfly)[: (butterfly.radix + 1) // 2 if self._side.is_chirped else None]

    def _place(self, index: Value) -> Pointer:
        return self._start.shifted(wide(index) * self._stride)

    def _clamped(self, table: Pointer | None, index: Value) -> Complex:
        assert table is not None
        return entry(table, minimum(index, self._length - 1) if self._side.is_chirped else index)

    def read(self, butterfly: Butterfly) -> list[Complex]:
        indices = self._used(butterfly)
        values = self._elements(indices)
        if self._side.is_chirped:
            values = [
                x * self._clamped(self._tables.chirp, at) for x, at in zip(values, indices, strict=True)
            ]
        return values + [constant(self._dtype, 0)] * (butterfly.radix - len(values))

    def _elements(self, indices: list[Value]) -> list[Complex]:
        form, length, get = self._side.form, self._length, self._get
        if form == "real":
            return [convert(get(at, at), self._dtype) for at in indices]
        if form == "pairs":
            return [Complex(get(2 * at, at), get(2 * at + 1, at)) for at in indices]
        nearest = [minimum(at, length - at) for at in indices] if form == "mirrored" else indices
        terms = [get(near, at) for near, at in zip(nearest, indices, strict=True)]
        opposites = [get(length - at, at) for at in indices] if form == "folded" else []
        terms, opposites = ([self._signed(x) for x in each] for each in (terms, opposites))
        if form == "complex":
            return terms
        for each in filter(None, (terms, opposites)):  # the ends of half a spectrum count as real
            each[0] = Complex(each[0].real, select(indices[0] == 0, 0.0, each[0].imag))
        if form == "mirrored":
            return [select(2 * at > length, x.conj(), x) for x, at in zip(terms, indices, strict=True)]
        return list(map(folded, terms, opposites, (self._clamped(self._tables.roots, at) for at in indices)))

    def _signed(self, x: Complex) -> Complex:
        return Complex(x.real, x.imag * self._factors.imag)

    def _get(self, stored_at: Value, index: Value) -> Number:
        """Return a stored element, that the line's element at `index` is made from."""
        side, place = self._side, self._place(stored_at)

        def load() -> Number:
            return place.load(1)[0] if side.is_aligned else place[0]

        if not side.is_short:
            return load()
        is_stored = stored_at < self._stored
        if side.is_chirped and side.form in ("mirrored", "folded"):
            is_stored &= index < self._length
        return guarded(is_stored, load, constant(place.dtype, 0))

    def write(self, butterfly: Butterfly, values: list[Complex]) -> None:
        indices, side = self._used(butterfly), self._side
        if side.is_chirped:
            pairs = zip(values, indices, strict=False)
            values = [x.conj() * self._clamped(self._tables.chirp, at) for x, at in pairs]
        kept = minimum(self._stored, self._length)
        for index, x in zip(indices, values, strict=True):
            if side.is_short:
                with when(index < kept):
                    self._put(index, x)
            else:
                self._put(index, x)

    def write_folded(self, butterfly: Butterfly, values: list[Complex], opposites: list[Complex]) -> None:
        roots = [self._clamped(self._tables.roots, index) for index in self.indices(butterfly)]
        self.write(butterfly, list(map(folded, values, opposites, roots)))
        with when(butterfly.number == 0):
            self._put(self._length, Complex((values[0].real - values[0].imag) * 2.0, 0.0))

    def _put(self, index: Value, x: Complex) -> None:
        x = scaled(x, self._factors)
        if self._side.form == "pairs":
            self._place(2 * index)[0], self._place(2 * index + 1)[0] = x.real, x.imag
        elif self._side.form == "real":
            self._place(index)[0] = x.real
        elif self._side.is_aligned:
            self._place(index).store([x])
        else:
            self._place(index)[0] = x
