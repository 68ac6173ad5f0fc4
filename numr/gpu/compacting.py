"""The launches that select by a mask: count the true elements of each span, and then move them."""

from __future__ import annotations

from collections.abc import Callable

from numr.contract import int64, integer_dtype
from numr.core.backend import Launch, Specs
from numr.gpu.gathering import Gathering
from numr.gpu.views import VECTOR_BYTES, View
from numr.gpu.words import Axes, blocks_for

THREADS = 256
_TILE = THREADS * VECTOR_BYTES
#: Each block sums the counts of all before it, so there are only so many for each processor.
_WAVES = 16


class _Counted:
    """A mask, with the number of true elements in each block's span."""

    def __init__(self, backend: Compacting, mask: View) -> None:
        self._backend, self._shape, length = backend, mask.shape, mask.size
        if mask.address % VECTOR_BYTES or not mask.is_row_major:
            mask = backend.copy_of(mask)
        span = _TILE * max(blocks_for(length, _TILE * _WAVES * backend.runtime.processors), 1)
        self._blocks = blocks_for(length, span)
        self._counts = backend.empty((self._blocks,), int64)
        self._words = mask, self._counts, length, span
        backend.kernel("index.masks", "count_true", THREADS)(self._blocks, *self._words)

    def total(self) -> int:
        """The host waits for it."""
        return sum(self._backend.download(self._counts).tolist())

    def list_into(self, out: View) -> View:
        """Write row-major positions to a vector, or a row of coordinates for each axis."""
        if out.size:
            axes, count = Axes(self._shape if out.ndim == 2 else (1,), ()), out.shape[-1]
            kernel = self._backend.kernel("index.masks", "list_true", THREADS, axes.ndim)
            kernel(self._blocks, out, count, *axes.words(), *self._words, count)
        return out

    def move(self, x: View, packed: View, expands: bool) -> None:
        if packed.size:
            axes, part = Axes.of(x.shape, [x]).merged(), x.real.itemsize
            form = integer_dtype(8 * part, signed=False), x.itemsize // part, axes.ndim, expands
            kernel = self._backend.kernel("index.masks", "move_true", THREADS, *form)
            kernel(self._blocks, x, packed, *axes.words(), *self._words, packed.size)


class Compacting(Gathering):
    """All but `nonzero` are overrides that count for themselves, and so read the mask once less."""

    def nonzero(self, inputs: Specs, outputs: Specs) -> Launch:
        def launch(mask: View, out: View) -> int:
            _Counted(self, mask).list_into(out)
            return 0

        return launch

    def find_true(self, flat: bool, inputs: Specs, outputs: Specs) -> Callable[[View], View]:
        """As `nonzero`, but the launch returns an output of its own."""
        leading = () if flat else (inputs[0].ndim,)

        def launch(mask: View) -> View:
            counted = _Counted(self, mask)
            return counted.list_into(self.empty((*leading, counted.total()), int64))

        return launch

    def select_true(self, inputs: Specs, outputs: Specs) -> Callable[[View, View], View] | None:
        """The launch returns `x[mask]`, for a mask of the shape of `x`. Rows are left to a gather."""
        dtype = inputs[0].dtype

        def launch(x: View, mask: View) -> View:
            counted = _Counted(self, mask)
            counted.move(x, out := self.empty((counted.total(),), dtype), expands=False)
            return out

        return launch if inputs[0].shape == inputs[1].shape else None

    def assign_true(self, inputs: Specs, outputs: Specs) -> Callable[[View, View, View], bool]:
        """The launch does `x[mask] = values` if there is one contiguous value for each, and says whether."""

        def launch(x: View, mask: View, values: View) -> bool:
            counted = _Counted(self, mask)
            if fits := counted.total() == values.size:
                counted.move(x, values, expands=True)
            return fits

        return launch
