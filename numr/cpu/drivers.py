"""How the backend calls a native driver of dense linear algebra."""

from __future__ import annotations

from numr.core.launch import Launch, Specs
from numr.cpu.memory import with_scratch
from numr.cpu.tuning import TUNING
from numr.store.loader import load_entry


def driver(module: str, name: str, inputs: Specs, *options: float) -> Launch:
    """Return the launch of `module.name(dtype)`, whose entry takes scratch, tuning, options and arrays."""
    return with_scratch(load_entry(module, name, inputs[0].dtype), TUNING, *options)
