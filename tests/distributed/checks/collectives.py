"""The collectives against NumPy's result on all the ranks' arrays."""

import gc
import itertools
import math
import os

import numpy as np
import pytest

import numr as nr
from numr.contract import ALL_DTYPES, is_integer, is_narrow_float
from numr.cpu.threads.state import default_thread_count
from numr.distributed import (
    Communicator,
    HierarchicalCommunicator,
    LocalCommunicator,
    MPICommunicator,
    ProcessGroups,
    init,
)
from numr.distributed.communicators.mpi import carrier, job
from tests.support import collectives
from tests.support.collectives import part, same, uneven_nodes

#: In the meeting itself, gathered whole, and in several slabs with an uneven last one.
LENGTHS = (3, 1001, 140_003)


def kinds(comm):
    return comm, uneven_nodes(comm), HierarchicalCommunicator(comm, node=comm.rank // 2)


def check_init(comm):
    assert type(init()) is (MPICommunicator if comm.size > 1 else LocalCommunicator)
    assert init() is init()
    assert init("local").size == 1
    assert isinstance(comm, Communicator)
    assert comm.device == "cpu"
    if comm.size > 1 and not {"NUMR_NUM_THREADS", "OMP_NUM_THREADS"} & {*os.environ}:
        assert nr.get_num_threads() == max(1, default_thread_count() // comm.size)


def check_reductions(comm):
    collectives.reductions(comm, "cpu", (0, 1, *LENGTHS))
    for each in kinds(comm)[1:]:
        collectives.reductions(each, "cpu", (1, 1001))
        collectives.reductions(each, "cpu", LENGTHS[2:], ["sum"])


def check_movements(comm):
    for width in (0, 2, 5, 20_001):
        collectives.movements(comm, "cpu", width=width)


def check_messages_that_must_be_cut(comm):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(carrier, "MOST_BYTES", 1001)
        collectives.movements(comm, "cpu", width=700)
        collectives.reductions(comm, "cpu", (700, 20_000), ["sum"])


def check_numbers_and_lists(comm):
    total = comm.all_reduce(comm.rank + 0.5)
    assert {total} == {comm.size**2 / 2}
    assert hash(comm.broadcast(7 if comm.rank == 0 else None)) == hash(7)
    same(comm.all_gather(total), np.full(comm.size, float(total)))
    same(comm.all_reduce([True, comm.rank == 0]), np.array([comm.size, 1]))
    same(comm.all_reduce([True, comm.rank == 0], "min"), np.array([True, comm.size == 1]))


def check_strides_and_outputs(comm):
    for rows in (2, 3000):
        parts = np.stack([part(rank, (rows, 6)) for rank in range(comm.size)])
        x, total = nr.array(parts[comm.rank]), parts.sum(0)
        same(comm.all_reduce(x[::-1, ::2].T), total[::-1, ::2].T)
        for out in (nr.empty((rows, 6)), nr.empty((6, rows)).T, np.empty((rows, 6))):
            assert comm.all_reduce(x, out=out) is out
            same(nr.asarray(out), total)
            assert comm.broadcast(None if comm.rank else x, out=out) is out
            same(nr.asarray(out), parts[0])
        same(comm.all_reduce(x[:-1], out=x[1:]), total[:-1])
        x = nr.array(parts[comm.rank])
        assert not np.shares_memory(np.asarray(comm.broadcast(x)), np.asarray(x))
        same(comm.broadcast(x, out=x), parts[0])
    whole = nr.full(2 * comm.size, comm.rank)
    same(comm.all_gather(whole[:2], out=whole), np.arange(comm.size).repeat(2))


def check_chosen_counts(comm):
    counts = [0] * (comm.size - 1) + [400]
    parts = np.stack([part(rank, (3, 400)) for rank in range(comm.size)])
    for each in kinds(comm):
        piece = each.reduce_scatter(parts[comm.rank], axis=-1, counts=counts)
        same(piece, parts.sum(0)[:, : counts[comm.rank]])
    # Rank r gives r + d copies of its number to rank d.
    counts = [comm.rank + dest for dest in range(comm.size)]
    same(comm.all_to_all(nr.full(sum(counts), comm.rank), counts=counts), np.arange(comm.size).repeat(counts))


def check_a_write_to_out_is_seen_by_gradients(comm):
    def function(x):
        result = nr.sum(x * factor)
        comm.all_reduce(nr.zeros(3), out=factor)
        return result

    factor = nr.ones(3)
    with pytest.raises(RuntimeError, match="changed"):
        nr.grad(function)(nr.ones(3))


def check_the_dtype_contract(comm):
    for each, length in itertools.product(kinds(comm), LENGTHS[:2]):
        collectives.exact_integers(each, "cpu", "int64", length)
        collectives.narrow_sums(each, "cpu", nr.float16, length)
    collectives.exact_integers(comm, "cpu", "int64", 20_000)


def check_nan_and_the_same_bits_everywhere(comm):
    for each, length in itertools.product(kinds(comm), (3, 1001, 20_000)):
        rng = np.random.default_rng(comm.rank)
        x = rng.normal(size=length) * 10.0 ** rng.integers(-8, 8, length)
        x[1] = math.nan if comm.rank == comm.size - 1 else math.inf
        for op in ("sum", "min", "max"):
            total = each.all_reduce(x, op)
            assert math.isnan(total[1])
            assert each.all_gather(total).tobytes() == each.all_reduce(x, op).tobytes() * comm.size


def check_a_product_that_overflows_only_in_part(comm):
    if comm.size == 4:
        for each in kinds(comm):
            same(each.all_reduce(nr.full(300, 2.0 ** (900 if comm.rank < 2 else -900)), "prod"), np.ones(300))


def check_only_subtotals_leave_a_node(comm):
    if comm.size < 4:
        return
    nodes, crossed = HierarchicalCommunicator(comm, node=comm.rank // 2), []
    transfer = carrier.HostCarrier.transfer

    def counted(self, sends, receives):
        if self is not nodes._within._carrier:
            crossed.extend(x.size for x in sends.values())
        transfer(self, sends, receives)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(carrier.HostCarrier, "transfer", counted)
        nodes.all_reduce(nr.ones(40_000))
    assert sum(crossed) == 10_000  # half of this rank's half


def check_send_and_recv(comm):
    left, right = (comm.rank - 1) % comm.size, (comm.rank + 1) % comm.size
    for shape in ((), (0, 2), (3, 2), (100_000,)):
        x, out = nr.array(part(comm.rank, shape)), nr.empty(shape)
        comm.send(x.T, right)
        x[...] = 9
        comm.send(x, right)
        comm.barrier()
        same(comm.recv(left), part(left, shape).T)
        assert comm.recv(left, out=out) is out
        same(out, np.full(shape, 9.0))
        x[...] = comm.rank
        assert comm.exchange({right: x}, {left: x})[left] is x
        same(x, np.full(shape, float(left)))
    everyone = range(comm.size)
    arrived = comm.exchange({dest: nr.full(2000, 10 * comm.rank + dest) for dest in everyone}, everyone)
    for source in everyone:
        same(arrived[source], np.full(2000, 10 * source + comm.rank))


def check_split(comm):
    for each in kinds(comm)[:2]:
        half = each.split(comm.rank % 2 - 2**70, key=-comm.rank)
        members = np.arange(comm.rank % 2, comm.size, 2)[::-1]
        assert (type(half), half.size, members[half.rank]) == (type(each), len(members), comm.rank)
        same(half.all_gather(comm.rank), members)
        same(half.all_reduce(nr.full(500, comm.rank)), np.full(500, members.sum()))


def check_dropped_communicators_are_freed(comm):
    gc.collect()
    before = len(job.duties)
    for _ in range(40):
        comm.split(0)
    assert len(job.duties) < before + 20


def check_process_groups(comm):
    assert ProcessGroups(comm).data.size == comm.size
    if comm.size == 4:
        groups = ProcessGroups(comm, tensor=2, pipeline=2)
        stage, shard = divmod(comm.rank, 2)
        assert groups.shape == {"pipeline": 2, "data": 1, "expert": 1, "tensor": 2}
        assert groups.coordinates == {"pipeline": stage, "data": 0, "expert": 0, "tensor": shard}
        assert groups.tensor.all_gather(comm.rank).tolist() == [2 * stage, 2 * stage + 1]
        assert groups.pipeline.all_gather(comm.rank).tolist() == [shard, 2 + shard]
        groups = ProcessGroups(comm, expert=2)
        assert (groups.data.rank, groups.expert.rank, groups.tensor.size) == (stage, shard, 1)
        assert groups.along("data", "expert").rank == comm.rank


def sweep_every_dtype(comm):
    for each, dtype, length in itertools.product(kinds(comm), ALL_DTYPES, LENGTHS):
        parts = nr.asarray(np.stack([abs(part(rank, length)) for rank in range(comm.size)])).astype(dtype)
        for op in ("sum", "prod", "min", "max"):
            expected, total = getattr(nr, op)(parts, 0), each.all_reduce(parts[comm.rank], op)
            assert (total.dtype, total.tobytes()) == (expected.dtype, expected.tobytes())
        if is_integer(dtype):
            collectives.exact_integers(each, "cpu", dtype.name, length)
        elif is_narrow_float(dtype):
            collectives.narrow_sums(each, "cpu", dtype, length)


def sweep_every_bit_travels(comm):
    for dtype in [x for x in ALL_DTYPES if x is not nr.bool]:
        noise = np.random.default_rng(0).integers(0, 256, (comm.size, 2, 1 << 16), np.uint8)
        whole = nr.asarray(noise).view(dtype)
        x = whole[comm.rank]
        assert comm.all_gather(x).tobytes() == whole.tobytes()
        assert comm.all_gather(x.T, axis=1).T.tobytes() == whole.tobytes()
        assert comm.broadcast(x).tobytes() == whole[0].tobytes()
        assert comm.all_to_all(comm.all_to_all(x, split_axis=1), concat_axis=1).tobytes() == x.tobytes()


def sweep_over_two_gibibytes(comm):
    if comm.size != 2:
        return
    length, other = 2**31 + 5, 1 - comm.rank

    def is_marked(x, rank, times=1):
        return (len(x), x[0], x[2**31 - 1], x[-1], nr.count_nonzero(x)) == (length, *[times + rank] * 3, 3)

    x = nr.zeros(length, nr.uint8)
    x[0] = x[2**31 - 1] = x[-1] = 1 + comm.rank
    assert is_marked(comm.all_reduce(x), 0, times=3)
    assert is_marked(comm.broadcast(x, 1), 1)
    assert is_marked(comm.exchange({other: x}, [other])[other], other)
    assert is_marked(comm.all_to_all(x, counts=[length * comm.rank, length * other]), other)
    assert is_marked(comm.all_gather(x if comm.rank else x[:7])[7:], 1)
    piece = comm.reduce_scatter(x, counts=[0, length])
    assert is_marked(piece, 0, times=3) if comm.rank else not piece.size
