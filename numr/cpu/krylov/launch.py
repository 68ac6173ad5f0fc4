"""The backend's override of `Basis.orthonormalise`. Nothing that this module imports may import Numba."""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.cpu.memory import with_scratch
from numr.store.loader import load_entry


class Orthonormalising:
    def orthonormalise(self, inputs: Specs, outputs: Specs) -> Launch:
        """`count, share, rows -> parts, figures`. It changes row `count`, and the rows must be contiguous.

        The figures are the fields of `Figures`. The status is 1, and nothing is changed,
        if the row's squares are out of range.
        """
        return with_scratch(load_entry("numr.cpu.krylov.gram_schmidt", "orthonormalise", inputs[0].dtype))
