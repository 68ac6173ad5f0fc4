"""The backend's pairwise distances. Numba is not imported here."""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.cpu.memory import with_scratch
from numr.scalar.folds import Monoid
from numr.store.loader import load_entry


class Measuring:
    def distances(self, metric: Monoid, inputs: Specs, outputs: Specs) -> Launch:
        """`a, b, weights, p -> y`, of one float dtype: fold each row of `a` with each row of `b`.

        The metric's elements are the two coordinates, their weight and `p`, and `p` is its parameter. None is
        empty. If `y` is a vector, it takes in order the pairs in which the row of `a` has the lower number.
        """
        return with_scratch(load_entry("numr.cpu.distances.entry", "distances", metric))
