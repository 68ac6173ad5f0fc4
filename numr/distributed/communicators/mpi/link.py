"""Meetings over MPI. Each is one all-gather of the same size, so any two calls match, however they differ."""

from __future__ import annotations

import itertools
import pickle
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from numr.core.array import Array
from numr.distributed.agreement import DIGEST_BYTES, Call, describe, in_words, raise_disagreement
from numr.distributed.communicators.engines import LANES, Link, Route
from numr.distributed.communicators.mpi import job
from numr.distributed.communicators.mpi.carrier import HostCarrier, finish, gather_bytes
from numr.distributed.communicators.mpi.post import Exchange, Post

#: A slot holds a digest, a length, and as much of a small array as keeps the meeting quick.
_HEAD_BYTES = 16
_LEAST_ROOM, _MOST_ROOM, _ROOM_OF_ALL = 64, 1024, 16 << 10
_GONE, _EXPLAINING = describe("gone"), describe("explaining")


class MpiLink(Link):
    """See `Link`. It owns `comm`, and frees it once every rank has closed its link."""

    committed = job.commitment

    def __init__(self, comm: Any, node: int) -> None:
        self.comm, self.rank, self.size, self.node = comm, comm.rank, comm.size, node
        width = _HEAD_BYTES + min(max(_ROOM_OF_ALL >> (comm.size - 1).bit_length(), _LEAST_ROOM), _MOST_ROOM)
        slot, slots = np.zeros(width, np.uint8), np.zeros((comm.size, width), np.uint8)
        self._buffers = job.mpi().buffer(slot), job.mpi().buffer(slots)
        self._digest, self._digests = slot[:DIGEST_BYTES].data, slots[:, :DIGEST_BYTES]
        self._length, self._lengths = slot.view(np.int64)[1:2], slots.view(np.int64)[:, 1]
        self.own, self.brought = slot[_HEAD_BYTES:], slots[:, _HEAD_BYTES:]
        self.carrier, self._posts = HostCarrier(comm), [Post(comm, lane) for lane in LANES]
        self._meetings, self._is_closed = 0, False
        #: The name of the call for which this rank is waiting in a meeting.
        self._waiting_in: str | None = None
        self._farewell: Any = None
        self._attending = threading.Lock()
        job.duties.append(self)

    def meet(self, call: Call) -> None:
        if job.commitment.refusal:
            raise RuntimeError(f"{call.name}: {job.commitment.refusal}")
        self._digest[:] = call.digest
        self._meetings += 1
        self._waiting_in = call.name
        job.wait(self.comm.Iallgather(*self._buffers).Test)
        self._waiting_in = None
        if self._digests.tobytes() != call.digest * self.size:
            self._explain(call)

    def _explain(self, call: Call) -> NoReturn:
        if gone := self._gone():
            raise RuntimeError(
                f"{call.name}: {in_words(gone)} will never make this call, having exited or dropped the "
                "communicator. Every rank must make the same collective calls"
            )
        raise_disagreement(self.gather(_EXPLAINING, call))

    def _gone(self) -> list[int]:
        return [rank for rank, digest in enumerate(self._digests) if digest.tobytes() == _GONE.digest]

    def gather(self, call: Call, value: object) -> list[Any]:
        data, room = pickle.dumps(value), len(self.own)
        self._length[0] = len(data)
        if len(data) <= room:
            self.own.data[: len(data)] = data
        self.meet(call)
        lengths = self._lengths.tolist()
        if max(lengths) <= room:
            return [pickle.loads(row.data) for row in self.brought]
        ends = [0, *itertools.accumulate(lengths)]
        whole = np.empty(ends[-1], np.uint8)
        whole.data[ends[self.rank] : ends[self.rank + 1]] = data
        gather_bytes(self.comm, whole, lengths)
        return [pickle.loads(whole[start:].data) for start in ends[:-1]]

    def transpose(self, numbers: Sequence[int]) -> list[int]:
        given, taken = np.array(numbers, np.int64), np.empty(self.size, np.int64)
        finish([self.comm.Ialltoall(given, taken)])
        return taken.tolist()

    def exchange(
        self, name: str, outgoing: Mapping[int, Array], sources: Sequence[int], route: Route
    ) -> dict[int, Array]:
        if job.commitment.refusal:
            raise RuntimeError(f"{name}: {job.commitment.refusal}")
        return Exchange(self._posts[route.lane], name, sources, route, self._meetings).run(outgoing)

    def split(self, ranks: Sequence[int]) -> MpiLink:
        job.attend(0)  # which frees closed links, since MPI has room for only a few thousand
        return MpiLink(self.comm.Split(ranks[0], ranks.index(self.rank)), self.node)

    def close(self) -> None:
        self._is_closed = True

    def attend(self, waited: float) -> bool:
        with self._attending:
            if not self.comm:
                return False
            if self._is_closed:
                is_busy = self._attend_posts(waited, "has exited or dropped the communicator", None)
                self._say_farewell(is_busy)
                return is_busy
            excuse = self._waiting_in and f"is in {self._waiting_in}"
            return self._attend_posts(waited, excuse, self._meetings)

    def _attend_posts(self, waited: float, excuse: str | None, meetings: int | None) -> bool:
        return sum(post.attend(waited, excuse, meetings) for post in self._posts) > 0

    def _say_farewell(self, is_busy: bool) -> None:
        """Answer every meeting with "gone", until all ranks do and none has a message on the way."""
        if self._farewell is not None:
            if not self._farewell.Test():
                return
            if len(self._gone()) == self.size and not self._lengths.any():
                for post in self._posts:
                    post.discard()
                self.comm.Free()
                job.duties.remove(self)
                return
        self._digest[:], self._length[0] = _GONE.digest, is_busy
        self._farewell = self.comm.Iallgather(*self._buffers)
