"""The backend's pairwise distances. Numba is not imported here."""

from __future__ import annotations

from numr.contract import complex128, float32, float64
from numr.core.launch import Launch, Specs
from numr.cpu.memory import with_scratch
from numr.scalar.folds import Monoid
from numr.store.loader import load_entry

_MOVERS = {4: float32, 8: float64, 16: complex128}


class Measuring:
    def distances(self, metric: Monoid, inputs: Specs, outputs: Specs) -> Launch:
        """`a, b, weights, p -> y`, of one float dtype: fold each row of `a` with each row of `b`.

        The metric's elements are the two coordinates, their weight and `p`, and `p` is its parameter. None is
        empty. If `y` is a vector, it takes in order the pairs in which the row of `a` has the lower number.
        The status is 1 if any step overflowed, or underflowed and lost digits.
        """
        return with_scratch(load_entry("numr.cpu.distances.entry", "distances", metric))

    def directions(self, inputs: Specs, outputs: Specs) -> Launch:
        """`x -> y`: divide each row of a float matrix by its length."""
        return load_entry("numr.cpu.distances.directions", "directions", inputs[0].dtype)

    def squareform(self, inputs: Specs, outputs: Specs) -> Launch | None:
        """`vector -> matrix` or `matrix -> vector`. Dtypes of one size share a kernel, if any."""
        mover = _MOVERS.get(inputs[0].dtype.itemsize)
        return mover and load_entry("numr.cpu.distances.condensed", "squareform", mover)
