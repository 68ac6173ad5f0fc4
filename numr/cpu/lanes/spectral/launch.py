"""Which stacks go one matrix to a lane."""

from __future__ import annotations

from numr.core.launch import Launch, Specs


def eigh_in_lanes(lenient: bool, inputs: Specs, outputs: Specs) -> Launch | None:
    return None


def svd_in_lanes(lenient: bool, inputs: Specs, outputs: Specs) -> Launch | None:
    return None
