"""The backend's evaluation of polynomials. Numba is not imported here."""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.store.loader import load_entry


class EvaluatingPolynomials:
    def polyval(self, inputs: Specs, outputs: Specs) -> Launch:
        """`c, x -> y`, of one machine dtype. `x` is row-major, and the vector `c` descends in power."""
        return load_entry("numr.cpu.horner.entry", "polyval", outputs[0].dtype)
