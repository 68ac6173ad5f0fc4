"""The backend's evaluation of polynomials. Numba is not imported here."""

from __future__ import annotations

from functools import partial

from numr.core.launch import Launch, Specs
from numr.store.loader import load_entry


class EvaluatingPolynomials:
    def polyval(self, inputs: Specs, outputs: Specs) -> Launch:
        """`c, x -> y`, of one machine dtype. `x` is row-major, and the vector `c` descends in power."""
        return load_entry("numr.cpu.horner.entry", "polyval", outputs[0].dtype)

    def power_sums(self, piece: int, inputs: Specs, outputs: Specs) -> Launch:
        """`weights, x -> y`, of one real dtype: `y[i, k]` is the sum of `weights * x**k` over piece `i`.

        The vectors are contiguous. A weight of zero hides its point.
        """
        return partial(load_entry("numr.cpu.horner.powers", "power_sums", outputs[0].dtype), piece)
