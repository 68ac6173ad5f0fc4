"""How the backend calls a routine that `lanes_entry` made."""

from __future__ import annotations

from numr.core.launch import Launch
from numr.cpu.memory import with_scratch
from numr.cpu.tuning import TUNING
from numr.store.loader import load_entry


def lanes_launch(
    module: str,
    factory: str,
    parameters: tuple[object, ...],
    axes: int,
    work: int,
    lenient: bool = False,
    *options: int,
) -> Launch:
    """Return the launch of `module.factory(*parameters)`, none of whose operands may be empty.

    The first `axes` of the outputs are the stack's. One matrix takes as long as `work` multiply-adds of a
    large product, of which there are about 25 to a nanosecond.
    """
    return with_scratch(load_entry(module, factory, *parameters), TUNING, work, axes, lenient, *options)
