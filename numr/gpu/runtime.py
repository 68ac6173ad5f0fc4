"""What the shared host code needs of a GPU's driver."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from typing import Protocol, TypeAlias

from numr.core.launch import HostArray
from numr.gpu.memory import Pool
from numr.gpu.statuses import Board
from numr.gpu.views import View

#: `(blocks, *words)` queues a launch of so many blocks. See `numr.gpu.words`.
Kernel: TypeAlias = Callable[..., None]


class Runtime(Protocol):
    """Work runs in the order in which it is queued."""

    name: str
    #: How many blocks can run at once, at the least.
    processors: int
    #: Held, and held again at will, by whoever queues work that must not be interleaved.
    lock: AbstractContextManager[object]
    pool: Pool
    board: Board
    #: Launches are being recorded rather than run, so the host cannot read.
    is_recording: bool

    def __hash__(self) -> int:
        return id(self)

    def kernel(self, module: str, function: str, threads: int, *parameters: Hashable) -> Kernel:
        """Return a kernel of the backend's `module`. It is compiled when first launched."""

    def clear(self, view: View) -> None:
        """Queue the zeroing of a row-major view."""

    def write(self, view: View, values: HostArray) -> None:
        """Queue a copy between row-major arrays. The host's may change as soon as this returns."""

    def read(self, *copies: tuple[View, HostArray]) -> None:
        """Wait for all that is queued, and copy row-major views to the host."""
