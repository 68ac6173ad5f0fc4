"""Dropout that keeps its own place in a stream of masks."""

from __future__ import annotations

from typing import Any

from numr import ops
from numr.contract import uint64
from numr.core.array import Array, ArrayLike
from numr.core.device import DeviceLike
from numr.nn.layers.making import settings
from numr.nn.masking import dropout
from numr.nn.module import Module
from numr.random import default_rng

__all__ = ["Dropout"]


class Dropout(Module):
    """In training, zeroes each element with probability `p`, and scales up the rest.

    Its buffer `key` holds a seed from `rng` and a count of calls. So a compiled step has a new mask each
    time, and a checkpoint resumes the sequence. A call may instead give the `mask` of the elements to keep.

    >>> import numr as nr
    >>> layer = Dropout(0.5, rng=0)
    >>> nr.unique(layer(nr.ones(100))), layer.eval()(nr.ones(2))
    (Array([0., 2.]), Array([1., 1.]))
    """

    _optional = ("key",)  # which other programs' files lack

    def __init__(self, p: float = 0.5, *, rng: Any = None, device: DeviceLike | None = None) -> None:
        if not 0 <= p <= 1:
            raise ValueError(f"Dropout: p is a probability, so it cannot be {p}")
        self.p = float(p)
        self.key = ops.asarray(
            [int.from_bytes(default_rng(rng).bytes(8), "little"), 0], uint64, device=device
        )

    def forward(self, input: ArrayLike, mask: ArrayLike | None = None) -> Array:
        if mask is not None or not (self.training and self.p):
            return dropout(input, self.p, self.training, mask=mask)
        x, key = ops.asarray(input), self.key
        # The gradient draws the mask again, from a key that must not have changed.
        used = key.copy().to_device(x.device)
        key[1:] += 1
        return dropout(x, self.p, key=used)

    def extra_repr(self) -> str:
        return settings(self, "p")
