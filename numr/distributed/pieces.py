"""Cutting an axis into a piece for each rank."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from numr.core.array import Array


def even_counts(length: int, ranks: int) -> list[int]:
    """Return the lengths of `array_split`'s pieces."""
    least, longer = divmod(length, ranks)
    return [least + 1] * longer + [least] * (ranks - longer)


def cut(x: Array, counts: Sequence[int], axis: int = 0) -> list[Array]:
    """Return views of consecutive pieces that have these lengths."""
    spans = itertools.starmap(slice, itertools.pairwise((0, *itertools.accumulate(counts))))
    return [x[(*[slice(None)] * axis, span) if axis else span] for span in spans]
