"""Choosing the communicator that suits the way in which this process was started."""

from __future__ import annotations

import contextlib
import os
from functools import cache
from typing import Literal

from numr.core.errors import DeviceUnavailableError
from numr.distributed.agreement import describe
from numr.distributed.communicators.collectives import Collectives
from numr.distributed.communicators.engines import Checking
from numr.distributed.communicators.hierarchical import HierarchicalCommunicator
from numr.distributed.communicators.local import LocalCommunicator
from numr.distributed.communicators.mpi.communicator import MPICommunicator, new_link
from numr.distributed.communicators.mpi.job import end_job_on_exceptions
from numr.distributed.communicators.nccl import NCCLCommunicator, claim_gpu
from numr.distributed.protocol import Communicator

#: The launchers of MPICH and its kin, Open MPI, MVAPICH and Slurm say how many ranks they started.
_SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
#: Others only number them.
_RANK_VARIABLES = ("PMI_RANK", "PMI_ID", "PMIX_RANK", "PALS_RANKID")


def init(engine: Literal["local", "mpi", "nccl"] | None = None) -> Communicator:
    """Return the communicator of all the processes that were started together, the same one each time.

    Alone, it is a `LocalCommunicator`. Under `mpiexec` or `srun` it is an `NCCLCommunicator` if NCCL is
    installed and every rank has a GPU, and otherwise an `MPICommunicator`; `engine` insists on one. Across
    nodes that have several ranks, that is wrapped in a `HierarchicalCommunicator`.

    >>> comm = init()
    >>> int(comm.all_reduce(1)) == comm.size
    True
    """
    if engine not in (None, "local", "mpi", "nccl"):
        raise ValueError(f"init: the engine is 'local', 'mpi', 'nccl' or None, not {engine!r}")
    return _world(engine)


@cache
def _world(engine: str | None) -> Collectives:
    launched = _launched_ranks()
    is_alone = launched == 1 or (launched is None and not any(map(os.environ.get, _RANK_VARIABLES)))
    if engine == "local" or (engine is None and is_alone):
        return LocalCommunicator()
    link, device = new_link(None), None
    with Checking(link, "init"):
        if link.size == 1 and (launched or 1) > 1:
            raise RuntimeError(
                f"init: {launched} processes were started, but MPI knows only of this one; use the mpiexec "
                "of the MPI that mpi4py loads, or give srun its --mpi option"
            )
    nodes = len(set(link.gather(describe("init", {"the engine": engine}), link.node)))
    if engine != "mpi":
        with contextlib.suppress(*() if engine else (ImportError, DeviceUnavailableError)):
            device = claim_gpu(link, None)
    flat = MPICommunicator(link) if device is None else NCCLCommunicator(link, device=device)
    return HierarchicalCommunicator(flat) if 1 < nodes < link.size else flat


def _launched_ranks() -> int | None:
    counts = (os.environ.get(name, "") for name in _SIZE_VARIABLES)
    return next((int(count) for count in counts if count.isdecimal()), None)


# A rank may fail before it reaches init(), where the others are waiting.
if (_launched_ranks() or 1) > 1:
    end_job_on_exceptions()
