"""Arrays on GPUs, which are the stand-ins: through the host with MPI, and over a stand-in for NCCL."""

import functools
import importlib.util
import os

import numpy as np
import pytest

import numr as nr
from numr.contract import ALL_DTYPES
from numr.distributed import HierarchicalCommunicator, NCCLCommunicator, init
from numr.distributed.communicators import nccl
from numr.distributed.communicators.mpi import post
from tests.support import collectives
from tests.support.collectives import part, raises_everywhere, same, uneven_nodes

_HAS_CUDA = all(map(importlib.util.find_spec, ("numba_cuda", "nccl")))


@functools.cache
def stand_in():
    from tests.support.gpu.nccl import StandInBinding

    return StandInBinding()


def on_nccl(check):
    """Give each pair of ranks the two GPUs of the stand-in driver."""

    @functools.wraps(check)
    def run(comm):
        if _HAS_CUDA and comm.size in ((3,) if check.__name__.startswith("check_") else (2, 3, 4)):
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("CUDA_VISIBLE_DEVICES", f"{comm.rank & ~1},{comm.rank | 1}")
                patch.setattr(nccl, "binding", stand_in)
                patch.setattr(nccl.NcclCarrier, "piece_bytes", 64 << 10)
                stand_in()
                check(gpus := init("nccl"))
                nr.synchronize(gpus.device)

    return run


def check_without_nccl(comm):
    if _HAS_CUDA and comm.size in (1, 3):
        importlib.import_module("tests.support.gpu.cuda")
        collectives.reductions(comm, "cuda", (3, 1001), ["sum"])
        x = nr.ones(3, device="cuda" if comm.rank else "cpu")
        same(comm.all_reduce(x), np.full(3, float(comm.size)), x.device)
        same(comm.all_gather(x), np.ones(3 * comm.size), x.device)
        same(comm.broadcast(x, out=nr.empty(3, device="cuda")), np.ones(3), "cuda")


@on_nccl
def check_nccl(comm):
    assert (type(comm), comm.device) == (NCCLCommunicator, f"cuda:{comm.rank % 2}")
    collectives.reductions(comm, comm.device, (0, 2, 30_001), ["sum"])
    collectives.movements(comm, comm.device)
    collectives.exact_integers(comm, comm.device, "int64", 6000)
    same(comm.broadcast(None if comm.rank else nr.ones(2, device=comm.device)), np.ones(2), comm.device)
    collectives.reductions(uneven_nodes(comm), comm.device, [101], ["sum"])
    assert {"send", "recv", "broadcast", "all_gather"} <= set(stand_in().calls)
    before = stand_in().calls.total()
    collectives.reductions(comm, "cpu", (3, 1001), ["sum"])
    assert stand_in().calls.total() == before


@on_nccl
def check_nccl_keeps_floats_on_the_stream(comm):
    x, backend = nr.ones(30_001, device=comm.device), comm.device._backend
    waits = backend.waits
    total = comm.all_reduce(x + x)
    comm.exchange({(comm.rank + 1) % comm.size: total}, {(comm.rank - 1) % comm.size: x})
    assert backend.waits == waits
    same(x, np.full(30_001, 2.0 * comm.size), comm.device)


@on_nccl
def check_nccl_sends(comm):
    left, right = (comm.rank - 1) % comm.size, (comm.rank + 1) % comm.size
    x, expected = nr.asarray(part(comm.rank, 9), device=comm.device), part(left, 9)
    if comm.rank == 0:
        same(comm.exchange({1: x}, [1])[1], part(0, 9), comm.device)
    elif comm.rank == 1:
        comm.send(comm.recv(0), 0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(post, "PATIENCE_SECONDS", 0.0)
        comm.send(x, right)  # which NCCL alone would never finish
        same(comm.recv(left), expected, comm.device)


@on_nccl
def check_nccl_refusals(comm):
    other = f"cuda:{1 - comm.rank % 2}"
    mixed, astray = (nr.ones(3, device=name if comm.rank == 1 else comm.device) for name in ("cpu", other))
    raises_everywhere(comm, ValueError, "a GPU on .*; the host on rank 1", lambda: comm.all_reduce(mixed))
    raises_everywhere(comm, ValueError, "this rank's GPU is cuda:1", lambda: comm.all_gather(astray))
    raises_everywhere(
        comm, ValueError, "ranks 0 and 1 name the same", lambda: NCCLCommunicator(device="cuda")
    )
    raises_everywhere(comm, ValueError, "NVIDIA's GPUs", lambda: NCCLCommunicator(device="cpu"))
    x = nr.ones(3, device=comm.device)
    raises_everywhere(comm, RuntimeError, "capture", lambda: nr.cuda.capture(comm.all_reduce, x))
    os.environ["CUDA_VISIBLE_DEVICES"] = "0,1"
    raises_everywhere(comm, nr.DeviceUnavailableError, "3 ranks of a node share 2", NCCLCommunicator)


@on_nccl
def sweep_nccl_in_every_dtype(comm):
    halves = HierarchicalCommunicator(comm, node=comm.rank // 2)
    for dtype in ALL_DTYPES:
        parts = nr.asarray(np.stack([abs(part(rank, 70_001)) for rank in range(comm.size)])).astype(dtype)
        x = parts[comm.rank].to_device(comm.device)
        for each, op in [(comm, "sum"), (halves, "sum"), (comm, "prod"), (halves, "max")]:
            assert each.all_reduce(x, op).tobytes() == getattr(nr, op)(parts, 0).tobytes()
        assert comm.all_gather(x).tobytes() == parts.tobytes()
    for each in (comm, halves):
        collectives.exact_integers(each, comm.device, "int8", 70_001)
        collectives.narrow_sums(each, comm.device, nr.bfloat16, 70_001)
