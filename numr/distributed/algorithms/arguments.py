"""What the algorithms share in taking their arguments."""

from __future__ import annotations

from numr.core.tracing import Traced
from numr.distributed.communicators.collectives import Collectives
from numr.distributed.communicators.starting import init
from numr.distributed.protocol import Communicator


def as_communicator(name: str, comm: Communicator | None) -> Communicator:
    comm = init() if comm is None else comm
    if isinstance(comm, Collectives):
        return comm._for_algorithms()
    if not isinstance(comm, Communicator):
        raise TypeError(
            f"{name}: comm must be one of numr's communicators, not a {type(comm).__name__}; "
            "wrap one of mpi4py's in MPICommunicator()"
        )
    return comm


def check_untraced(name: str, *values: object) -> None:
    if any(isinstance(x, Traced) for x in values):
        raise TypeError(
            f"{name}: work across ranks cannot be traced; call it outside the function that is given to "
            "grad or compile"
        )
