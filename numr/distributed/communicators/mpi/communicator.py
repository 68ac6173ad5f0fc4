"""The communicator on MPI."""

from __future__ import annotations

from typing import Any

from numr.distributed.communicators.collectives import Collectives
from numr.distributed.communicators.engines import Link
from numr.distributed.communicators.mpi.cores import own_cores, take_share
from numr.distributed.communicators.mpi.job import mpi
from numr.distributed.communicators.mpi.link import MpiLink


class MPICommunicator(Collectives):
    """The ranks of an mpi4py communicator, by default `COMM_WORLD`, all of which must make this call.

    It works on a duplicate, so its messages never meet yours. Arrays on a GPU travel through the host.
    From now on the ranks of a node share its cores, and an uncaught exception on one ends the job.
    """

    def __init__(self, comm: Any = None) -> None:
        link = comm if isinstance(comm, MpiLink) else new_link(comm)
        super().__init__(link, link.carrier)

    def _on_link(self, link: Link) -> Collectives:
        return MPICommunicator(link)


def new_link(comm: Any) -> MpiLink:
    comm = mpi().COMM_WORLD if comm is None else comm
    if not isinstance(comm, mpi().Intracomm) or not comm:
        raise TypeError(f"comm must be an intracommunicator of mpi4py, such as MPI.COMM_WORLD, not {comm!r}")
    node = comm.Split_type(mpi().COMM_TYPE_SHARED)
    ranks, cores = zip(*node.allgather((comm.rank, own_cores())), strict=True)
    node.Free()
    take_share(cores)
    return MpiLink(comm.Dup(), min(ranks))
