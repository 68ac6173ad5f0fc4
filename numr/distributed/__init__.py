"""Arrays across processes: communicators on MPI and NCCL, and algorithms on rows that are spread out."""

import importlib
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from numr.distributed.algorithms.averaging import average_gradients
    from numr.distributed.algorithms.conjugate_gradients import cg
    from numr.distributed.algorithms.slabs import fftn, ifftn
    from numr.distributed.algorithms.tall import lstsq, tsqr
else:
    #: These stand on most of numr, which a job that only communicates need not import.
    _HOMES = {
        "average_gradients": "averaging",
        "cg": "conjugate_gradients",
        "fftn": "slabs",
        "ifftn": "slabs",
        "lstsq": "tall",
        "tsqr": "tall",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'numr.distributed' has no attribute {name!r}")
        module = importlib.import_module(f"numr.distributed.algorithms.{_HOMES[name]}")
        return globals().setdefault(name, getattr(module, name))

    def __dir__():
        return __all__
