"""The backend's pencils. A failure's status is as `decomposition.py` describes."""

from __future__ import annotations

from typing import Any

from numr.core.launch import Launch, Specs
from numr.cpu.memory import with_scratch
from numr.cpu.tuning import TUNING
from numr.store.loader import load_entry

#: Q and Z are brought up to date once in so many sweeps.
JOURNAL_DEPTH = 32
#: For each eigenvalue. Two or three are usual.
MOST_SWEEPS = 40


class ReducingPencils:
    def qz(self, options: Any, inputs: Specs, outputs: Specs) -> Launch:
        """`a, b -> S, T, Q, Z`."""
        return _driver("qz", options.lenient, inputs)

    def pencil_eig(self, options: Any, inputs: Specs, outputs: Specs) -> Launch:
        """`a, b -> values, left vectors, right vectors`. The outputs' shapes say what is wanted."""
        return _driver("eig", options.lenient, inputs)


def _driver(name: str, lenient: bool, inputs: Specs) -> Launch:
    entry = load_entry("numr.cpu.dense.qz.entry", name, inputs[0].dtype)
    return with_scratch(entry, TUNING, lenient, JOURNAL_DEPTH, MOST_SWEEPS, recycles=False)
