"""Collectives of float64 on two ranks, beside the same call of mpi4py into memory that is ready."""

import numpy as np

import numr as nr

from ._ranks import best_seconds, on_ranks

_BYTES = {"8 B": 8, "1 kB": 1 << 10, "64 kB": 64 << 10, "1 MB": 1 << 20, "8 MB": 8 << 20, "64 MB": 64 << 20}
_OTHERS = ("broadcast", "all_gather", "reduce_scatter", "all_to_all", "exchange")
CASES = [
    *(f"all_reduce {size}" for size in _BYTES),
    *(f"{x} {size}" for x in _OTHERS for size in ("1 kB", "64 MB")),
]


def _calls(comm, name, length):
    from mpi4py import MPI  # importing it starts MPI, which only a rank may do

    world, other = MPI.COMM_WORLD, 1 - comm.rank
    x, a, room = nr.ones(length), np.ones(length), np.ones(2 * length)
    return {
        "all_reduce": (lambda: comm.all_reduce(x), lambda: world.Allreduce(a, room[:length])),
        "broadcast": (lambda: comm.broadcast(x, out=x), lambda: world.Bcast(a)),
        "all_gather": (lambda: comm.all_gather(x), lambda: world.Allgather(a, room)),
        "reduce_scatter": (
            lambda: comm.reduce_scatter(x),
            lambda: world.Reduce_scatter_block(a, room[: length // 2]),
        ),
        "all_to_all": (lambda: comm.all_to_all(x), lambda: world.Alltoall(a, room[:length])),
        "exchange": (lambda: comm.exchange({other: x}, [other]), lambda: world.Sendrecv(a, other, 0, room)),
    }[name]


def seconds_of_both(comm, cases):
    found = {}
    for case in cases:
        name, _, size = case.partition(" ")
        repeats = max(1, min(200, (8 << 20) // _BYTES[size]))
        found[case] = best_seconds(comm, _calls(comm, name, _BYTES[size] // 8), repeats)
    return found


class TwoRanks:
    param_names = ("case",)
    params = (CASES,)
    timeout = 300

    def setup_cache(self):
        return on_ranks(2, seconds_of_both, CASES)

    def track_seconds(self, seconds, case):
        return seconds[case][0]

    def track_time_over_mpi4pys(self, seconds, case):
        ours, theirs = seconds[case]
        return ours / theirs

    track_seconds.unit, track_time_over_mpi4pys.unit = "seconds", "ratio"
