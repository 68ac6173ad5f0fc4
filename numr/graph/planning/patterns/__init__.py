"""Passes that recognise convolutions, poolings and norms, and fuse their neighbours into them.

They change the order of sums, so an exact plan goes without them.
"""

from __future__ import annotations

from numr.graph.planning import simplifying
from numr.graph.planning.patterns import clamps, convolutions, epilogues, norms, pooling
from numr.graph.planning.program import Program

__all__ = ["fuse", "recognise"]


def recognise(program: Program) -> None:
    """It needs each task to be one operation still, and repeated work to have gone."""
    for step in (
        convolutions.find_convolutions,
        pooling.find_poolings,
        clamps.gate_before_spreading,
        clamps.clamp_after_pooling,
        norms.open_layers,
        norms.find_variances,
    ):
        if step(program):
            simplifying.remove_dead(program)
            simplifying.remove_repeats(program)
    norms.pair_moments(program)


def fuse(program: Program) -> None:
    """It comes once maps have been joined to each other."""
    epilogues.finish_convolutions(program)
    epilogues.finish_batch_norms(program)
