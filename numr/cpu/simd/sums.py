"""Adding up the lanes of several vectors at once. It is staged code."""

from __future__ import annotations

from typing import Any

from numr.cpu.simd import shuffle


def sum_each(vectors: list[Any]) -> Any:
    """Return the vector whose lanes are the sums of these."""

    def add_neighbours(a: Any, b: Any, count: int) -> Any:
        return shuffle(a, b, range(0, count, 2)) + shuffle(a, b, range(1, count, 2))

    wanted, lanes = len(vectors), vectors[0].type.lanes
    while len(vectors) > 1:
        vectors = [add_neighbours(a, b, 2 * lanes) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]
    (total,) = vectors
    while total.type.lanes > wanted:
        total = add_neighbours(total, total, total.type.lanes)
    return total
