"""Arrays across processes: communicators on MPI and NCCL, and algorithms on rows that are spread out."""

from numr.distributed.protocol import Communicator

__all__ = ["Communicator"]
