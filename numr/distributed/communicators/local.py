"""The communicator of one process."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from numr.core.array import Array
from numr.core.device import Device
from numr.distributed.agreement import Call
from numr.distributed.communicators.collectives import Collectives
from numr.distributed.communicators.engines import Carrier, Link, Route


class LocalCommunicator(Collectives):
    """One rank, which needs no MPI. It checks its arguments as the others do, and leaves arrays in place.

    >>> comm = LocalCommunicator()
    >>> comm.rank, comm.size, comm.all_reduce([True, False])
    (0, 1, Array([1, 0]))
    """

    def __init__(self) -> None:
        super().__init__(alone := _Alone(), alone)

    def _on_link(self, link: Link) -> Collectives:
        return LocalCommunicator()


class _Alone(Link, Carrier):
    """With no other rank, there is nothing to agree on and nothing to move."""

    rank, size, node, name, piece_bytes = 0, 1, 0, "here", 1 << 40
    own, brought = np.empty(0, np.uint8), np.empty((1, 0), np.uint8)
    committed = contextlib.nullcontext()

    def meet(self, call: Call) -> None:
        return None

    def gather(self, call: Call, value: object) -> list[Any]:
        return [value]

    def transpose(self, numbers: Sequence[int]) -> list[int]:
        return list(numbers)

    def exchange(
        self, name: str, outgoing: Mapping[int, Array], sources: Sequence[int], route: Route
    ) -> dict[int, Array]:
        return {}

    def split(self, ranks: Sequence[int]) -> Link:
        return self

    def close(self) -> None:
        return None

    def working_device(self, name: str, home: Device) -> Device:
        return home

    def transfer(self, sends: Mapping[int, Array], receives: Mapping[int, Array]) -> None:
        return None

    def broadcast(self, x: Array, root: int) -> None:
        return None

    def all_gather(self, whole: Array, counts: Sequence[int]) -> None:
        return None
