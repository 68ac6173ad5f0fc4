"""A stand-in for NVIDIA's binding of NCCL, between the stand-in GPUs of an MPI job.

What arrives is written only when the stream reaches it, so work on another stream would show. Each call
must fit the real function's signature. The first is also made to the real function, which converts its
arguments and only then finds that there is no NCCL.
"""

import collections
import ctypes
import inspect
import os
from functools import partial

import numpy as np
import pytest
from cuda.pathfinder import DynamicLibNotFoundError
from nccl.bindings import nccl as real

from numr.distributed.communicators.mpi import job
from tests.support.gpu import cuda

_Member = collections.namedtuple("_Member", "comm device")


def _lacks_library():
    try:
        real.get_version()
    except DynamicLibNotFoundError:
        return True
    return False


class StandInBinding:
    DataType = real.DataType

    def __init__(self):
        self.calls, self._library, self._may_call_real = collections.Counter(), _Library(), _lacks_library()

    def __getattr__(self, name):
        function = getattr(real, name)
        signature = inspect.signature(function)

        def checked(*arguments):
            named = signature.bind(*arguments).arguments
            if self._may_call_real and not self.calls[name]:
                with pytest.raises(DynamicLibNotFoundError):
                    function(*arguments)
            self.calls[name] += 1
            return getattr(self._library, name)(**named)

        return vars(self).setdefault(name, checked)


class _Library:
    """Its parameters have the real names, so arguments in the wrong order are read wrongly."""

    def __init__(self):
        self._members, self._group, self._sending = {}, None, []
        self._world = job.mpi().COMM_WORLD.Dup()

    def get_version(self):
        return 23000

    def get_unique_id(self):
        return real.UniqueId.from_buffer(self._world.rank.to_bytes(4) + os.urandom(124))

    def comm_init_rank(self, nranks, comm_id, rank):
        """The maker of the identity learns who has it, and tells them all."""
        world, identity = self._world, bytes(comm_id)
        maker, tag = int.from_bytes(identity[:4]), int.from_bytes(identity[4:6]) >> 1
        request = world.isend((rank, world.rank, identity), maker, tag)
        if world.rank == maker:
            members = sorted(world.recv(tag=tag) for _ in range(nranks))
            assert [(r, known) for r, _, known in members] == [(r, identity) for r in range(nranks)]
            for _, member, _ in members:
                self._sending.append(world.isend([x[1] for x in members], member, tag ^ 1))
        request.wait()
        comm = world.Create_group(world.group.Incl(world.recv(source=maker, tag=tag ^ 1)))
        self._members[handle := id(comm)] = _Member(comm, cuda.STAND_IN._device)
        return real.Comm(handle)

    def comm_destroy(self, comm):
        job.mpi().Request.Waitall(self._sending)
        self._members.pop(int(comm)).comm.Free()

    def group_start(self):
        assert self._group is None
        self._group = []

    def group_end(self):
        """The sends of a group do not wait for its receives."""
        steps, self._group = self._group, None
        for _, step in sorted(steps, key=lambda pair: pair[0]):
            step()

    def _later(self, order, step, address, count, datatype, peer, comm, stream):
        member, stream = self._members[int(comm)], cuda.STAND_IN._stream(stream)
        assert member.device == stream.device == cuda.STAND_IN._device
        assert (datatype, count > 0) == (real.DataType.Uint8, True)
        assert peer in range(member.comm.size)
        cuda.STAND_IN._check(address, count, member.device)
        memory = np.ctypeslib.as_array((ctypes.c_uint8 * count).from_address(address))
        self._group.append((order, partial(step, memory, peer, member.comm, stream)))

    def _post(self, memory, peer, comm, stream):
        stream.finish()  # a GPU would get on with it while its host does other things
        self._sending.append(comm.Isend(memory.copy(), peer))

    def _take(self, memory, peer, comm, stream):
        def arrive():
            status = job.mpi().Status()
            job.wait(partial(comm.Irecv(memory, peer).Test, status), may_sleep=False)
            assert status.Get_count() == len(memory)

        stream.add(arrive)

    def send(self, sendbuff, count, datatype, peer, comm, stream):
        self._later(0, self._post, sendbuff, count, datatype, peer, comm, stream)

    def recv(self, recvbuff, count, datatype, peer, comm, stream):
        self._later(1, self._take, recvbuff, count, datatype, peer, comm, stream)

    def broadcast(self, sendbuff, recvbuff, count, datatype, root, comm, stream):
        assert sendbuff == recvbuff
        own, is_alone = self._members[int(comm)].comm, self._group is None
        if is_alone:
            self.group_start()
        if own.rank != root:
            self.recv(recvbuff, count, datatype, root, comm, stream)
        else:
            for peer in set(range(own.size)) - {root}:
                self.send(sendbuff, count, datatype, peer, comm, stream)
        if is_alone:
            self.group_end()

    def all_gather(self, sendbuff, recvbuff, sendcount, datatype, comm, stream):
        own = self._members[int(comm)].comm
        assert sendbuff == recvbuff + own.rank * sendcount, "in place, NCCL needs a rank's piece at its place"
        self.group_start()
        for root in range(own.size):
            place = recvbuff + root * sendcount
            self.broadcast(place, place, sendcount, datatype, root, comm, stream)
        self.group_end()
