"""The CPU's primitives that search sorted values. Nothing that this module imports may import Numba."""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.scalar.expression import Expression
from numr.store.loader import load_entry


class Searching:
    """See `SearchingPrimitives`."""

    def search(
        self, before: Expression, finish: Expression, indirect: bool, inputs: Specs, outputs: Specs
    ) -> Launch:
        columns = tuple((x.dtype, x.ndim) for x in inputs[1 : len(inputs) - indirect])
        return load_entry("numr.cpu.search.kernel", "search_entry", before, finish, columns, indirect)
