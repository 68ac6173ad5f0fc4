"""The state of a loop that sums a series or runs a recurrence."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from numr.scalar.language import Value, Values, loop
from numr.scalar.special.pairs import Pair

BURST = 4


def loop_in_bursts(
    unfinished: Callable[..., Value], advance: Callable[..., Values], state: Values, limit: int
) -> Values:
    """As `loop`, but ask only after every few steps, which can then overlap: none waits for the test."""

    def burst(*current: Value) -> Values:
        for _ in range(BURST):
            current = advance(*current)
        return current

    return loop(unfinished, burst, state, limit // BURST)


def in_parts(*pairs: Pair) -> Values:
    return tuple(part for pair in pairs for part in (pair.high, pair.low))


def in_pairs(parts: Sequence[Value]) -> list[Pair]:
    return [Pair(*halves) for halves in zip(parts[0::2], parts[1::2], strict=True)]
