"""The tables of roots of unity that passes read. The device computes them, and keeps the latest."""

from __future__ import annotations

import math
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from numr.contract import DType
from numr.gpu.base import GpuBase
from numr.gpu.fft.roots import angle_step
from numr.gpu.views import View
from numr.gpu.words import blocks_for

THREADS = 256
MOST_TABLES, MOST_BYTES = 1024, 256 << 20


class Roots(NamedTuple):
    """`exp(-2πi row column / order) - less`, for the rows of a range."""

    order: int
    rows: range
    columns: int
    less: int = 0


class Stages(NamedTuple):
    """A tile's twiddle factors. After stages whose radices multiply to `done`, a row has `done` of them."""

    radices: tuple[int, ...]


class Chirp(NamedTuple):
    """`exp(-πi j² / length)`."""

    length: int


class ChirpSpectrum(NamedTuple):
    """The inverse transform of the chirp, laid both ways round a circle of `padded` places."""

    length: int
    padded: int


Table = Roots | Stages | Chirp | ChirpSpectrum


class Tables:
    """One device's tables. A launch that is queued or recorded outlives the dropping of those it reads."""

    def __init__(self, backend: GpuBase, invert: Callable[[View, View, DType], None]) -> None:
        """`invert` queues the inverse transform of a line."""
        self._backend, self._invert = backend, invert
        self._kept: OrderedDict[tuple[str, Table], View] = OrderedDict()

    def fetch(self, tables: Sequence[Table], dtype: DType) -> list[View]:
        """Return the tables of one transform, which stay until another's are made, whatever their size."""
        runtime, kept, views, has_grown = self._backend.runtime, self._kept, [], False
        with runtime.lock:
            for table in tables:
                if (view := kept.get(key := (dtype.name, table))) is None:
                    view = self._made(table, dtype)
                    # A recorded launch has not run, so only its own replay may read what it writes.
                    if not runtime.is_recording:
                        kept[key], has_grown = view, True
                else:
                    kept.move_to_end(key)
                views.append(view)
            if has_grown:
                self._trim({(dtype.name, table) for table in tables})
        return views

    def clear(self) -> None:
        with self._backend.runtime.lock:
            self._kept.clear()

    def _trim(self, spared: set[tuple[str, Table]]) -> None:
        size = sum(view.size * view.itemsize for view in self._kept.values())
        for key in [key for key in self._kept if key not in spared]:
            if size <= MOST_BYTES and len(self._kept) <= MOST_TABLES:
                break
            view = self._kept.pop(key)
            size -= view.size * view.itemsize

    def _made(self, table: Table, dtype: DType) -> View:
        empty = self._backend.empty
        if isinstance(table, Roots):
            self._fill_roots(view := empty((len(table.rows) * table.columns,), dtype), dtype, table)
        elif isinstance(table, Stages):
            view, done = empty((math.prod(table.radices),), dtype), table.radices[0]
            for radix in table.radices[1:]:
                self._fill_roots(view[done : done * radix], dtype, Roots(done * radix, range(1, radix), done))
                done *= radix
        elif isinstance(table, Chirp):
            self._fill_chirp(view := empty((table.length,), dtype), dtype, table.length, 2 * table.length)
        else:
            self._fill_chirp(circle := empty((table.padded,), dtype), dtype, table.length, table.padded)
            self._invert(circle, view := empty((table.padded,), dtype), dtype)
        return view

    def _fill_roots(self, view: View, dtype: DType, roots: Roots) -> None:
        order, rows, columns, less = roots
        self._fill("fill_roots", view, dtype, order, rows.start, rows.step, columns, less)

    def _fill_chirp(self, view: View, dtype: DType, length: int, period: int) -> None:
        self._fill("fill_chirp", view, dtype, 2 * length, period)

    def _fill(self, function: str, view: View, dtype: DType, order: int, *words: int) -> None:
        step = [(word + (1 << 63)) % (1 << 64) - (1 << 63) for word in divmod(angle_step(order), 1 << 64)]
        kernel = self._backend.kernel("fft.tables", function, THREADS, dtype)
        kernel(blocks_for(view.size, THREADS), view, view.size, order, *step, *words)
