"""The communicator on NCCL, which moves the bytes of GPU arrays. The hosts still meet over MPI."""

from __future__ import annotations

import contextlib
import importlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from numr.core.array import Array
from numr.core.device import Device, DeviceLike
from numr.core.errors import DeviceUnavailableError
from numr.cuda import driver
from numr.cuda.backend import CudaBackend
from numr.distributed.agreement import describe, in_words
from numr.distributed.communicators.collectives import Collectives
from numr.distributed.communicators.engines import Carrier, Checking, Link
from numr.distributed.communicators.mpi import job
from numr.distributed.communicators.mpi.communicator import new_link
from numr.distributed.communicators.mpi.link import MpiLink
from numr.distributed.pieces import cut
from numr.ops.conversion import CPU

_NAME = "NCCLCommunicator"
_STARTING = describe(_NAME)
_EXTRA = "NCCL needs the extra numr[nccl]: in numr's source folder, run pip install '.[nccl]'"
_LIBRARY = "nccl4py is installed, but libnccl cannot be loaded; run pip install nvidia-nccl-cu13"


@cache
def binding() -> Any:
    """Return NVIDIA's binding, or say what to install."""
    try:
        module = importlib.import_module("nccl.bindings.nccl")
    except ImportError:
        raise ImportError(_EXTRA) from None
    try:
        module.get_version()
    except RuntimeError as error:
        raise ImportError(_LIBRARY) from error
    return module


class NCCLCommunicator(Collectives):
    """The ranks of an mpi4py communicator, by default `COMM_WORLD`, each with a GPU of its own.

    The ranks of a node take its GPUs in order, unless each names a `device`. Arrays on that GPU travel by
    NCCL, in turn with its kernels, and arrays on the CPU by MPI.
    """

    def __init__(self, comm: Any = None, *, device: DeviceLike | None = None) -> None:
        link = comm if isinstance(comm, MpiLink) else new_link(comm)
        super().__init__(link, link.carrier)
        self._gpu = NcclCarrier(link, claim_gpu(link, device))

    @property
    def device(self) -> Device:
        return self._gpu.device

    def _carrier_of(self, device: Device) -> Carrier:
        return self._carrier if device is CPU else self._gpu

    def _on_link(self, link: Link) -> Collectives:
        return NCCLCommunicator(link, device=self.device)


def claim_gpu(link: Link, asked: DeviceLike | None) -> Device:
    """Return this rank's GPU, or raise on every rank if any lacks NCCL or a GPU of its own."""
    # A scheduler may show each rank only its own GPUs, which it then numbers from 0.
    view = link.node, os.environ.get("CUDA_VISIBLE_DEVICES")
    views = link.gather(_STARTING, view)
    with Checking(link, _NAME):
        binding()
        if asked is None and (ranks := views.count(view)) > (gpus := driver.device_count()):
            raise DeviceUnavailableError(
                f"NCCL needs a GPU for each rank, but {ranks} ranks of a node share {gpus}; "
                "start fewer, or use MPICommunicator"
            )
        device = Device(f"cuda:{views[: link.rank].count(view)}" if asked is None else asked)
        if not isinstance(device._unwrapped, CudaBackend):
            raise ValueError(f"{_NAME}: the device must be one of NVIDIA's GPUs, not {device}")
    holders: dict[object, list[int]] = {}
    for rank, claim in enumerate(link.gather(_STARTING, (view, device.name))):
        holders.setdefault(claim, []).append(rank)
    if len(sharing := max(holders.values(), key=len)) > 1:
        raise ValueError(
            f"{_NAME}: NCCL needs a GPU for each rank, but {in_words(sharing)} name the same one"
        )
    return device


class NcclCarrier(Carrier):
    """See `Carrier`. Its work is queued on the backend's stream, so nothing waits and no event is needed."""

    name, piece_bytes = "a GPU", 32 << 20

    def __init__(self, link: Link, device: Device) -> None:
        backend = device._unwrapped
        assert isinstance(backend, CudaBackend)
        self.device, self._runtime, self._stream = device, backend.runtime, backend.stream_handle
        self._nccl, self._rank = binding(), link.rank
        self._byte = int(self._nccl.DataType.Uint8)
        with Checking(link, _NAME):
            identity = bytes(self._call(self._nccl.get_unique_id)) if link.rank == 0 else None
        identity = link.gather(_STARTING, identity)[0]
        with link.committed:
            self._comm = self._call(self._nccl.comm_init_rank, link.size, bytearray(identity), link.rank)
        # Destroying it may wait for the other ranks, so it cannot be left to a finaliser.
        job.last_steps.append(self._destroy)

    def _destroy(self) -> None:
        if self._runtime.wait_if_able():
            self._call(self._nccl.comm_destroy, self._comm)

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """NCCL works on the GPU whose context is current. It raises, where the driver returns a code."""
        with self._runtime.lock:
            return self._runtime.call(lambda: (0, function(*arguments)))

    @contextlib.contextmanager
    def _group(self) -> Iterator[None]:
        with self._runtime.lock:
            self._call(self._nccl.group_start)
            try:
                yield
            finally:
                self._call(self._nccl.group_end)

    def working_device(self, name: str, home: Device) -> Device:
        if home is not self.device:
            raise ValueError(
                f"{name}: the array is on {home}, but this rank's GPU is {self.device}; "
                "move it with to_device(comm.device)"
            )
        if self._runtime.is_recording:
            raise RuntimeError(f"{name}: a replay would skip the ranks' checks; call it outside capture()")
        return home

    def transfer(self, sends: Mapping[int, Array], receives: Mapping[int, Array]) -> None:
        with self._group():
            for function, arrays in ((self._nccl.send, sends), (self._nccl.recv, receives)):
                for peer, x in arrays.items():
                    if x.size:
                        address = x._storage.address
                        self._call(function, address, x.nbytes, self._byte, peer, self._comm, self._stream)

    def broadcast(self, x: Array, root: int) -> None:
        if x.size:
            place = x._storage.address
            self._call(
                self._nccl.broadcast, place, place, x.nbytes, self._byte, root, self._comm, self._stream
            )

    def all_gather(self, whole: Array, counts: Sequence[int]) -> None:
        pieces = cut(whole.reshape(-1), counts)
        if len(set(counts)) > 1:
            with self._group():
                for root, piece in enumerate(pieces):
                    self.broadcast(piece, root)
        elif (own := pieces[self._rank]).size:
            places = own._storage.address, whole._storage.address
            self._call(self._nccl.all_gather, *places, own.nbytes, self._byte, self._comm, self._stream)
