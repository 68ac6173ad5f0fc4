"""Mistakes, which must be the same error on every rank and leave the communicator working."""

import pickle
import sys
import time

import numpy as np
import pytest

import numr as nr
from numr.distributed import HierarchicalCommunicator, MPICommunicator, ProcessGroups, init
from numr.distributed.agreement import agreed
from numr.distributed.communicators import nccl
from numr.distributed.communicators.mpi import post
from tests.support.collectives import raises_everywhere, same


def check_ranks_that_disagree(comm):
    if comm.size == 1:
        return
    last = comm.size - 1
    odd = int(comm.rank == last)
    x, other_shape = nr.ones((12, 2)), nr.ones((12, 2 + 20_000 * odd))
    other_dtype = nr.ones((12, 2), nr.int64 if odd else nr.float64)
    for name in ("all_reduce", "broadcast", "all_gather", "reduce_scatter", "all_to_all"):
        call = getattr(comm, name)
        words = rf"{name}: the ranks disagree on the shape: .*, 2\) on rank.*, 20002\) on rank {last}$"
        raises_everywhere(comm, ValueError, words, lambda call=call: call(other_shape))
        words = f"{name}: the ranks disagree on the dtype: float64 on rank.*; int64 on rank {last}$"
        raises_everywhere(comm, ValueError, words, lambda call=call: call(other_dtype))
    counts = np.roll([12] + [0] * last, odd)
    for words, call in [
        ("the shape", lambda: comm.all_reduce(x.T if odd else x)),
        ("op: sum on .*; max on", lambda: comm.all_reduce(x, "max" if odd else "sum")),
        ("the root: 0 on .*; 1 on", lambda: comm.broadcast(x, odd)),
        ("the shape", lambda: comm.all_gather(x, axis=odd)),
        ("the counts", lambda: comm.reduce_scatter(x, counts=counts)),
        ("the counts", lambda: comm.all_to_all(x, concat_axis=1, counts=counts)),
        (
            "data",
            lambda: ProcessGroups(comm, tensor=1, data=1 if odd else None, expert=comm.size if odd else 1),
        ),
        ("whether node", lambda: HierarchicalCommunicator(comm, node=0 if odd else None)),
    ]:
        raises_everywhere(comm, ValueError, f"disagree on {words}", call)
    for name, call in [
        ("barrier", comm.barrier),
        ("split", lambda: comm.split(0)),
        ("broadcast", lambda: comm.broadcast(x)),
    ]:
        words = f"different calls: all_reduce on rank.*; {name} on rank {last}"
        raises_everywhere(comm, RuntimeError, words, call if odd else lambda: comm.all_reduce(x))


def check_the_mistake_of_one_rank(comm):
    def alone(wrong, right=None):
        return wrong if comm.rank == 0 else right

    x, suffix = nr.ones(12), r".*\(on rank 0\)$" * (comm.size > 1)
    frozen = nr.broadcast_to(nr.ones(1), (12,))
    for kind, words, call in [
        (ValueError, "does not fit", lambda: comm.all_reduce(x, out=alone(nr.ones(3)))),
        (ValueError, "does not fit", lambda: comm.all_gather(x, out=alone(nr.ones(1)))),
        (ValueError, "does not fit", lambda: comm.all_to_all(x, out=alone(nr.ones(1)))),
        (ValueError, "does not fit", lambda: comm.reduce_scatter(x, out=alone(nr.ones(1)))),
        (ValueError, "read-only", lambda: comm.broadcast(x, out=alone(frozen))),
        (TypeError, "out is int64", lambda: comm.all_reduce(x, out=alone(nr.ones(12, int)))),
        (TypeError, "out must be", lambda: comm.all_reduce(x, out=alone([]))),
        (TypeError, "only None", lambda: comm.broadcast(None)),
        (TypeError, "str|text", lambda: comm.all_reduce(alone("text", x))),
        (ValueError, "op must be", lambda: comm.all_reduce(x, alone(["mean"], "sum"))),
        (ValueError, "root must be a rank", lambda: comm.broadcast(x, alone(-1, 0))),
        (np.exceptions.AxisError, "axis", lambda: comm.all_gather(x, axis=alone(1, 0))),
        (ValueError, "add up to 12", lambda: comm.all_to_all(x, counts=alone([1] * comm.size))),
        (TypeError, "color", lambda: comm.split(alone("red", 0))),
        (ValueError, "cannot be laid out", lambda: ProcessGroups(comm, tensor=alone(5, 1))),
        (MemoryError, "cannot allocate", lambda: comm.all_reduce(alone(nr.broadcast_to(x, (2**55, 12)), x))),
        (TypeError, "gradients", lambda: alone(nr.grad(comm.all_reduce), comm.all_reduce)(1.0)),
        (TypeError, "a graph", lambda: alone(nr.compile(comm.all_reduce), comm.all_reduce)(x)),
        (
            TypeError,
            "a graph",
            lambda: alone(nr.compile(lambda _: comm.barrier()), lambda _: comm.barrier())(x),
        ),
    ]:
        raises_everywhere(comm, kind, words + suffix, call)


def check_nccl_that_is_missing(comm):
    if comm.size > 1:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(nccl, "binding", nccl.binding.__wrapped__)
            patch.setitem(sys.modules, "nccl.bindings.nccl", None)
            raises_everywhere(comm, ImportError, r"numr\[nccl\]", lambda: init("nccl"))


def check_an_error_in_an_agreed_block(comm):
    def factor():
        with agreed(comm, "factor"):
            if comm.rank == comm.size - 1:
                raise nr.linalg.SingularMatrixError("no pivot")

    raises_everywhere(comm, nr.linalg.SingularMatrixError, "no pivot", factor)


def check_mistakes_that_need_no_other_rank(comm):
    for kind, words, call in [
        (ValueError, "dest must be a rank", lambda: comm.send(1, comm.size)),
        (TypeError, "source", lambda: comm.recv(None)),
        (RuntimeError, "sent itself nothing", lambda: comm.recv(comm.rank)),
        (TypeError, "must map ranks", lambda: comm.exchange([1.0], [0])),
        (TypeError, "sources must be", lambda: comm.exchange({}, 0)),
        (TypeError, "cannot be pickled", lambda: pickle.dumps(comm)),
        (ValueError, "the engine is", lambda: init("gloo")),
        (TypeError, "numr's communicators", lambda: HierarchicalCommunicator(None)),
        (ValueError, "the dimensions are", lambda: ProcessGroups(comm).along("model")),
        *[(TypeError, "intracommunicator", lambda: MPICommunicator(comm))] * (comm.size > 1),
    ]:
        with pytest.raises(kind, match=words):
            call()


def check_an_array_that_does_not_fit_the_receivers_out(comm):
    left, right, out = (comm.rank - 1) % comm.size, (comm.rank + 1) % comm.size, nr.zeros(5)
    with pytest.raises(ValueError, match=r"\(9000,\) does not fit"):
        comm.exchange({right: nr.ones(9000)}, {left: out})
    same(out, np.zeros(5))
    assert comm.exchange({right: comm.rank}, [left])[left] == left


def check_waits_that_could_never_end(comm):
    if comm.size == 1:
        return
    left, right = (comm.rank - 1) % comm.size, (comm.rank + 1) % comm.size
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(post, "PATIENCE_SECONDS", 0.0)
        if comm.rank == 0:
            with pytest.raises(RuntimeError, match="wait for ever, since rank 1 is in barrier"):
                comm.recv(1)
        comm.barrier()

        # A rank that is refused goes on to send, which may free the others.
        try:
            is_refused = comm.recv(left) is None
        except RuntimeError as error:
            is_refused = "each wait to receive before they send" in str(error)
        comm.send(1, right)
        if is_refused:
            comm.recv(left)
        assert comm.all_reduce(is_refused) > 0

        # Waiting in a line for a slow rank is no deadlock.
        time.sleep(0.02) if comm.rank == 0 else comm.recv(left)
        if right:
            comm.send(1, right)
        comm.barrier()

    kept = comm.split(0)
    if comm.rank == 0:
        del kept
    else:
        with pytest.raises(RuntimeError, match="rank 0 will never make this call"):
            kept.barrier()
