"""The calls of the bit generators' kernels. Nothing that this module imports may import Numba."""

from __future__ import annotations

from collections.abc import Callable

from numr.contract import uint64
from numr.core.launch import HostArray
from numr.cpu.memory import allocator
from numr.store.loader import load_entry

#: A counter-based kernel writes this many words at a time, or a factor of it.
BATCH_WORDS = 384
PCG_FACTOR = 0x2360ED051FC65DA44385DF649FCCF645


def counter_words(name: str, state: HostArray, count: int) -> HostArray:
    """Return `count` words or more, from a counter and key. The counter's low word must not wrap."""
    words = allocator((count + -count % BATCH_WORDS,), uint64.storage)()
    _entry("counters", "blocks_entry", name)(state, words)
    return words


def sequential_words(name: str, state: HostArray, count: int) -> HostArray:
    """Return `count + 1` words, and move the state past `count` of them."""
    words = allocator((count + 1,), uint64.storage)()
    _entry("sequential", "words_entry", name)(state, words)
    return words


def _entry(module: str, factory: str, parameter: object) -> Callable[..., int]:
    return load_entry(f"numr.cpu.random.{module}", factory, parameter)
