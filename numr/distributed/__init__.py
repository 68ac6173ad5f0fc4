"""Arrays across processes: communicators on MPI and NCCL, and algorithms on rows that are spread out."""

from numr.distributed.algorithms.averaging import average_gradients
from numr.distributed.algorithms.conjugate_gradients import cg
from numr.distributed.algorithms.slabs import fftn, ifftn
from numr.distributed.algorithms.tall import lstsq, tsqr
from numr.distributed.communicators.groups import ProcessGroups
from numr.distributed.communicators.hierarchical import HierarchicalCommunicator
from numr.distributed.communicators.local import LocalCommunicator
from numr.distributed.communicators.mpi.communicator import MPICommunicator
from numr.distributed.communicators.nccl import NCCLCommunicator
from numr.distributed.communicators.starting import init
from numr.distributed.protocol import Communicator

__all__ = [
    "Communicator",
    "HierarchicalCommunicator",
    "LocalCommunicator",
    "MPICommunicator",
    "NCCLCommunicator",
    "ProcessGroups",
    "average_gradients",
    "cg",
    "fftn",
    "ifftn",
    "init",
    "lstsq",
    "tsqr",
]
