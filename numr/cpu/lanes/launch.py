"""Which stacks go one matrix to a lane."""

from __future__ import annotations

from numr.core.launch import Launch, Specs


def in_lanes(routine: str, inputs: Specs, outputs: Specs, *options: int) -> Launch | None:
    """Return the launch of the backend's method `routine`, or None if the shapes suit its general driver."""
    return None
