"""Arrays whose rows are spread over ranks. Every rank can make the whole, and so the one-process result."""

import numpy as np

import numr as nr
from numr.distributed.pieces import even_counts


def splits(length, comm):
    """Give each rank's count: nearly even, with none on the first rank, and with one or none on most."""
    found = [even_counts(length, comm.size)]
    if comm.size > 1:
        few = [min(rank % 2, length // comm.size) for rank in range(1, comm.size)]
        found += [[0, *even_counts(length, comm.size - 1)], [length - sum(few), *few]]
    return found


def own(counts, comm):
    start = sum(counts[: comm.rank])
    return slice(start, start + counts[comm.rank])


def host(x):
    return x.to_numpy()


def assert_same_everywhere(comm, *values):
    told = nr.asarray(np.frombuffer(b"".join(nr.asarray(x).tobytes() for x in values), np.uint8))
    assert comm.all_gather(told).tobytes() == told.tobytes() * comm.size


class Metered:
    """A communicator that notes the name and the bytes of everything that this rank gives it."""

    def __init__(self, comm):
        self.rank, self.size, self.device, self.given = comm.rank, comm.size, comm.device, []
        self.recv, self.barrier, self.split = comm.recv, comm.barrier, comm.split
        for name in (
            "all_reduce",
            "broadcast",
            "all_gather",
            "reduce_scatter",
            "all_to_all",
            "send",
            "exchange",
        ):
            setattr(self, name, self._noting(name, getattr(comm, name)))

    def _noting(self, name, method):
        def call(x, *arguments, **keywords):
            arrays = x.values() if name == "exchange" else [] if x is None else [x]
            self.given += [(name, nr.asarray(each).nbytes) for each in arrays]
            return method(x, *arguments, **keywords)

        return call

    def sizes(self, name=None):
        return [size for called, size in self.given if name in (None, called)]
