"""See `index/atomics.metal`."""

from __future__ import annotations

from collections.abc import Hashable

from numr.contract import DType, bool_


def join_atomically(how: str, dtype: DType, source: DType, *others: Hashable) -> tuple[Hashable, ...]:
    """A shader cannot tell bool from uint8 by its type."""
    return how, dtype, source, source is bool_, *others
