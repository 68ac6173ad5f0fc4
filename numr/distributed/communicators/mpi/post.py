"""Arrays from one rank to another.

A letter says what is coming, and holds a small array itself. A larger one follows once the receiver asks.
A rank that is kept waiting takes in what it is offered, so a ring of sends ends. One that waits for a letter
says so, and is refused if none can ever come.
"""

from __future__ import annotations

import collections
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from numr.contract import as_dtype
from numr.core.array import Array
from numr.core.device import Device
from numr.core.shapes import Shape
from numr.core.spec import Spec, spec_of
from numr.distributed.agreement import in_words
from numr.distributed.communicators.arguments import fresh, packed
from numr.distributed.communicators.engines import Route
from numr.distributed.communicators.mpi import job
from numr.distributed.communicators.mpi.carrier import COLLECTIVE_TAG, bytes_of, messages
from numr.ops.conversion import CPU

#: MPI sends so few bytes without waiting for the receiver.
_MOST_ENCLOSED_BYTES = 4096
#: After so long, a rank looks for a deadlock, and takes a GPU's array through the host. Neither harms one
#: that is merely waiting for a slow rank.
PATIENCE_SECONDS = 1.0


class Letter(NamedTuple):
    shape: Shape
    dtype: str
    is_on_gpu: bool
    #: Whether the sender waits for a letter from the receiver, too.
    wants_answer: bool
    enclosed: bytes | None
    #: Where the receiver has begun to take it in.
    memory: Array | None = None

    def spec(self, device: Device) -> Spec:
        return spec_of(self.shape, as_dtype(self.dtype), device)


class Waiting(NamedTuple):
    """Each rank of `chain` waits for the next. The counts are those of the last."""

    chain: tuple[int, ...]
    letters: int
    meetings: int


class Post:
    """What a rank has sent, been sent and been asked in one lane. A refusal is a letter that is a string."""

    def __init__(self, comm: Any, lane: int) -> None:
        self._note_tag, self._parcel_tag = (COLLECTIVE_TAG + 2 * lane + step for step in (1, 2))
        self.comm, self.lock, self._status = comm, threading.RLock(), job.mpi().Status()
        self.inbox: dict[int, collections.deque[Letter | str]] = collections.defaultdict(collections.deque)
        self.sent: collections.Counter[int] = collections.Counter()
        self.opened: collections.Counter[int] = collections.Counter()
        #: The ranks that have asked for the array that they were offered, and whether from GPU to GPU.
        self.asked: dict[int, bool] = {}
        self.exchange: Exchange | None = None
        self._waiting: dict[int, Waiting] = {}
        self._requests: list[Any] = []

    def note(self, value: object, rank: int) -> None:
        self._requests.append(self.comm.isend(value, rank, self._note_tag))

    def write(self, letter: Letter | str, rank: int) -> None:
        self.sent[rank] += 1
        self.note(letter if isinstance(letter, str) else tuple(letter), rank)  # which pickles far sooner

    def dispatch(self, x: Array, rank: int) -> None:
        self._requests += [self.comm.Isend(part, rank, self._parcel_tag) for part in messages(bytes_of(x))]

    def fetch(self, memory: Array, rank: int) -> None:
        self._requests += [
            self.comm.Irecv(part, rank, self._parcel_tag) for part in messages(bytes_of(memory))
        ]
        self.note(False, rank)

    def is_settled(self) -> bool:
        with self.lock:
            if self._requests and job.mpi().Request.Testall(self._requests):
                self._requests.clear()
            return not self._requests

    def collect(self) -> None:
        while message := self.comm.improbe(tag=self._note_tag, status=self._status):
            rank, value = self._status.source, message.recv()
            if isinstance(value, bool):
                self.asked[rank] = value
            elif isinstance(value, Waiting):
                self._waiting[rank] = value
            else:
                self.inbox[rank].append(value if isinstance(value, str) else Letter(*value))

    def discard(self) -> None:
        self.collect()
        self.inbox.clear()

    def attend(self, waited: float, excuse: str | None, meetings: int | None) -> bool:
        """`excuse` says why this rank will send nothing, until others have been to as many `meetings`."""
        with self.lock:
            self.collect()
            self._take_in(waited > PATIENCE_SECONDS)
            for rank, waiting in list(self._waiting.items()):
                if waiting.letters != self.sent[rank]:
                    del self._waiting[rank]
                elif excuse and (meetings is None or waiting.meetings < meetings):
                    self.write(f"rank {self.comm.rank} {excuse}", rank)
                elif self.exchange and self.exchange.awaited:
                    self.exchange.pass_on(waiting.chain)
            if self.exchange and self.exchange.awaited and self.exchange.is_overdue:
                self.exchange.pass_on(())
            return not self.is_settled()

    def _take_in(self, from_gpus_too: bool) -> None:
        for rank, letters in self.inbox.items():
            # The sender of an offer waits, so it is the last letter.
            offer = letters[-1] if letters else None
            if not isinstance(offer, Letter) or offer.enclosed is not None or offer.memory is not None:
                continue
            if from_gpus_too or not offer.is_on_gpu:
                self.fetch(memory := fresh(offer.spec(CPU)), rank)
                letters[-1] = offer._replace(memory=memory)


class Exchange:
    """One call that sends and receives. NCCL must be given all of its part at once, or rings would hang."""

    def __init__(self, post: Post, name: str, sources: Sequence[int], route: Route, meetings: int) -> None:
        self._post, self._name, self._meetings = post, name, meetings
        self._place, self._gpu = route.place, route.gpu
        self.awaited, self._started = list(sources), time.monotonic()
        self._offered: dict[int, Array] = {}
        self._received: dict[int, Array] = {}
        self._gpu_sends: dict[int, Array] = {}
        self._gpu_receives: dict[int, Array] = {}
        self._belongs_on_gpu: list[int] = []
        self._refusals: list[str] = []
        self._destinations: set[int] = set()
        #: For each awaited rank, the highest that it has been told is at the start of a chain.
        self._told: dict[int, int] = {}

    @property
    def is_overdue(self) -> bool:
        return time.monotonic() - self._started > PATIENCE_SECONDS

    def run(self, outgoing: Mapping[int, Array]) -> dict[int, Array]:
        post, vectors = self._post, {rank: packed(x) for rank, x in outgoing.items()}
        with job.commitment:
            with post.lock:
                post.exchange, self._destinations = self, set(outgoing)
                for rank, x in outgoing.items():
                    self._offer(x.shape, vectors[rank], rank)
            job.wait(self._advance)
            post.exchange = None
            if self._gpu_sends or self._gpu_receives:
                self._gpu.transfer(self._gpu_sends, self._gpu_receives)
            job.wait(post.is_settled, may_sleep=False)
        if self._refusals:
            raise RuntimeError(
                f"{self._name}: rank {post.comm.rank} would wait for ever, since {self._refusals[0]}"
            )
        for rank in self._belongs_on_gpu:
            self._received[rank] = self._received[rank].to_device(self._gpu.device)
        return self._received

    def _offer(self, shape: Shape, x: Array, rank: int) -> None:
        is_on_gpu = x.device is not CPU
        enclosed = None if is_on_gpu or x.nbytes > _MOST_ENCLOSED_BYTES else x._storage.tobytes()
        if enclosed is None:
            self._offered[rank] = x
        self._post.write(Letter(shape, x.dtype.name, is_on_gpu, rank in self.awaited, enclosed), rank)

    def _advance(self) -> bool:
        post = self._post
        with post.lock:
            post.collect()
            for rank in [rank for rank in self.awaited if post.inbox[rank]]:
                self.awaited.remove(rank)
                post.opened[rank] += 1
                self._open(post.inbox[rank].popleft(), rank)
            while post.asked:
                rank, is_direct = post.asked.popitem()
                if is_direct:
                    self._gpu_sends[rank] = self._offered.pop(rank)
                else:
                    post.dispatch(self._offered.pop(rank).to_device(CPU), rank)
        return not (self.awaited or self._offered)

    def _open(self, letter: Letter | str, rank: int) -> None:
        if isinstance(letter, str):
            self._refusals.append(letter)
            return
        # A sender that wants an answer starts NCCL only once it has one.
        is_direct = letter.is_on_gpu and (rank in self._destinations or not letter.wants_answer)
        if letter.memory is not None:
            memory = letter.memory
        elif is_direct:
            memory = self._gpu_receives[rank] = self._place(rank, letter.spec(self._gpu.device))
            self._post.note(True, rank)
        elif letter.enclosed is None:
            self._post.fetch(memory := self._place(rank, letter.spec(CPU)), rank)
        else:
            memory = self._place(rank, letter.spec(CPU))
            bytes_of(memory).data[:] = letter.enclosed
        self._received[rank] = memory
        if letter.is_on_gpu:
            self._belongs_on_gpu.append(rank)

    def pass_on(self, chain: tuple[int, ...]) -> None:
        """Tell the awaited rank who is waiting. A chain that comes round again is a deadlock."""
        post, rank, source = self._post, self._post.comm.rank, self.awaited[0]
        if rank in chain:
            circle = in_words(sorted(chain[chain.index(rank) :]))
            post.write(f"{circle} each wait to receive before they send; use exchange()", chain[-1])
        elif (first := (*chain, rank)[0]) > self._told.get(source, -1):
            self._told[source] = first
            post.note(Waiting((*chain, rank), post.opened[source], self._meetings), source)
