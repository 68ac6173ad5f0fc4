"""What the collectives need of MPI and NCCL."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from types import TracebackType
from typing import Any, NamedTuple, Protocol

from numr.core.array import Array
from numr.core.device import Device
from numr.core.launch import HostArray
from numr.core.spec import Spec
from numr.distributed.agreement import Call, failed

#: Arrays from one rank to another keep their order within a lane, and never change lanes.
LANES = USERS_LANE, ALGORITHMS_LANE = range(2)


class Route(NamedTuple):
    """How the arrays of one exchange travel."""

    lane: int
    #: Gives the row-major memory in which to receive such an array from that rank.
    place: Callable[[int, Spec], Array]
    #: The carrier of those that are not on the CPU.
    gpu: Any


class Carrier(Protocol):
    """Moves the bytes of row-major arrays, among ranks that have agreed on their sizes."""

    name: str
    #: The longest piece of a reduction that is sent to one rank at once.
    piece_bytes: int

    def working_device(self, name: str, home: Device) -> Device:
        """Return where an array of that device must be to travel."""

    def transfer(self, sends: Mapping[int, Array], receives: Mapping[int, Array]) -> None:
        """Send to other ranks and receive from other ranks, all at once."""

    def broadcast(self, x: Array, root: int) -> None: ...

    def all_gather(self, whole: Array, counts: Sequence[int]) -> None:
        """Fill an array with pieces of so many elements, of which this rank's is in place."""


class Link(Protocol):
    """The hosts' own channel. Each collective begins with a meeting on it."""

    rank: int
    size: int
    #: The same number on the ranks that share memory, and on no others.
    node: int
    #: Bytes that this rank takes to the next meeting, and a row for what each rank took to the last.
    own: HostArray
    brought: HostArray
    #: Surrounds work that other ranks wait for, and cannot be told to give up.
    committed: contextlib.AbstractContextManager[None]

    def meet(self, call: Call) -> None:
        """Wait for all ranks, and raise unless they make this same call."""

    def gather(self, call: Call, value: object) -> list[Any]:
        """Meet, and return each rank's value."""

    def transpose(self, numbers: Sequence[int]) -> list[int]:
        """Give number i to rank i, and return those that were given to this one."""

    def exchange(
        self, name: str, outgoing: Mapping[int, Array], sources: Sequence[int], route: Route
    ) -> dict[int, Array]:
        """Send and receive arrays of any size."""

    def split(self, ranks: Sequence[int]) -> Link:
        """Return the link of these ranks, in this order. Every rank names a set that it is in."""

    def close(self) -> None:
        """Make no more calls. This may run in a finaliser."""


class Checking:
    """Surrounds the checks that come before a meeting. It takes an error there, so that all ranks raise."""

    def __init__(self, link: Link, name: str) -> None:
        self._link, self._name = link, name

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if isinstance(error, Exception):
            self._link.meet(failed(self._name, error))
