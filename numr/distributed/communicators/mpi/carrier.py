"""Moving the host's bytes with MPI."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from numr.core.array import Array
from numr.core.device import Device
from numr.core.launch import HostArray
from numr.distributed.communicators.engines import Carrier
from numr.distributed.communicators.mpi.job import mpi, wait
from numr.ops.conversion import CPU

#: Before MPI 4, which Open MPI has yet to reach, a count must fit 31 bits.
MOST_BYTES = 1 << 30
#: The posts have the tags above this one.
COLLECTIVE_TAG = 0


def bytes_of(x: Array) -> HostArray:
    return np.frombuffer(x._storage, np.uint8)


def messages(data: HostArray) -> list[HostArray]:
    if 0 < len(data) <= MOST_BYTES:
        return [data]
    return [data[start : start + MOST_BYTES] for start in range(0, len(data), MOST_BYTES)]


def finish(requests: list[Any]) -> None:
    """Every rank is present, and MPI moves data only while it is polled, so this never sleeps."""
    wait(partial(mpi().Request.Testall, requests), may_sleep=False)


def gather_bytes(comm: Any, whole: HostArray, counts: Sequence[int]) -> None:
    ends = [0, *itertools.accumulate(counts)]
    if len(whole) > MOST_BYTES:
        pieces = enumerate(itertools.pairwise(ends))
        finish([comm.Ibcast(part, root) for root, span in pieces for part in messages(whole[slice(*span)])])
    elif len(whole):
        finish([comm.Iallgatherv(mpi().IN_PLACE, [whole, counts, ends[:-1], mpi().BYTE])])


class HostCarrier(Carrier):
    """See `Carrier`."""

    name, piece_bytes = "the host", 1 << 20

    def __init__(self, comm: Any) -> None:
        self._comm = comm

    def working_device(self, name: str, home: Device) -> Device:
        return CPU

    def transfer(self, sends: Mapping[int, Array], receives: Mapping[int, Array]) -> None:
        comm, rank, requests = self._comm, self._comm.rank, []
        for start, arrays in ((comm.Irecv, receives), (comm.Isend, sends)):
            # Each rank begins with the next, or all would send to the same one at once.
            for peer in sorted(arrays, key=lambda peer: peer < rank):
                requests += [start(part, peer, COLLECTIVE_TAG) for part in messages(bytes_of(arrays[peer]))]
        finish(requests)

    def broadcast(self, x: Array, root: int) -> None:
        finish([self._comm.Ibcast(part, root) for part in messages(bytes_of(x))])

    def all_gather(self, whole: Array, counts: Sequence[int]) -> None:
        itemsize = whole.itemsize
        gather_bytes(self._comm, bytes_of(whole), [count * itemsize for count in counts])
