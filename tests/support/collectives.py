"""What any communicator must do, on any device. Every rank can make every rank's array, and so the result."""

import itertools
import warnings

import numpy as np
import pytest

import numr as nr
from numr.distributed import HierarchicalCommunicator


def part(rank, shape, dtype="float64"):
    """Small whole numbers, so that every order of summation gives the same result."""
    return np.random.default_rng(rank).integers(-3, 4, shape).astype(dtype)


def same(actual, expected, device="cpu"):
    assert isinstance(actual, nr.Array)
    assert actual.device == device
    np.testing.assert_array_equal(np.asarray(actual.to_device("cpu")), expected, strict=True)


def uneven_nodes(comm):
    """Ranks 0, 2 and 3 are on one node, and rank 1 on another."""
    return HierarchicalCommunicator(comm, node=comm.rank == 1)


def raises_everywhere(comm, kind, words, call):
    """Every rank raises the very same error, and the communicator still works."""
    with pytest.raises(kind, match=words) as caught:
        call()
    told = nr.asarray(list(f"{caught.type}{caught.value}".encode()), nr.uint8)
    assert comm.all_gather(told).tobytes() == told.tobytes() * comm.size


def reductions(comm, device, lengths, ops=("sum", "prod", "min", "max"), dtype="float64"):
    for length, op in itertools.product(lengths, ops):
        parts = np.stack([part(rank, length, dtype) for rank in range(comm.size)])
        expected, x = getattr(parts, op)(0).astype(dtype), nr.array(parts[comm.rank], device=device)
        same(comm.all_reduce(x, op), expected, device)
        same(comm.reduce_scatter(x, op), np.array_split(expected, comm.size)[comm.rank], device)
        same(x, parts[comm.rank], device)
        assert comm.all_reduce(x, op, out=x) is x
        same(x, expected, device)


def movements(comm, device, dtype="float64", width=5):
    rank, ranks = comm.rank, range(comm.size)
    for root in ranks:
        x = nr.asarray(part(rank, (2, width), dtype), device=device)
        same(comm.broadcast(x, root), part(root, (2, width), dtype), device)
    for axis, heights in itertools.product((0, -1), ([2] * comm.size, [3 * r % 4 for r in ranks])):
        parts = [np.moveaxis(part(r, (heights[r], width), dtype), 0, axis) for r in ranks]
        gathered = comm.all_gather(nr.asarray(parts[rank], device=device), axis=axis)
        same(gathered, np.concatenate(parts, axis), device)
    for split, concat in itertools.product((0, 1), repeat=2):
        parts = [np.moveaxis(part(r, (r + 2, width), dtype), 0, concat) for r in ranks]
        arrived = comm.all_to_all(
            nr.asarray(parts[rank], device=device), split_axis=split, concat_axis=concat
        )
        same(
            arrived,
            np.concatenate([np.array_split(x, comm.size, split)[rank] for x in parts], concat),
            device,
        )
    left, right = (rank - 1) % comm.size, (rank + 1) % comm.size
    arrived = comm.exchange({right: nr.asarray(part(rank, (rank, width), dtype), device=device)}, [left])
    same(arrived[left], part(left, (left, width), dtype), device)


def exact_integers(comm, device, dtype, length):
    """The last element alone is at stake, so one rank clamps it and all must warn."""
    low, high = nr.iinfo(dtype).min, nr.iinfo(dtype).max
    sums = [[high, 0, 1, -2], [high, -high, high, 0], [low, high, low, 1]] if low else []
    products = [[high, -1, 2, 1], [low, -1, -1, 1]] if low else []
    cases = [("sum", x) for x in [*sums, [high, 1, 0, 0]]] + [
        ("prod", x) for x in [*products, [high, 2, 0, 1]]
    ]
    for op, terms in cases:
        exact = getattr(np, op)(np.array(terms[: comm.size], object))
        own, expected = np.zeros((2, length), dtype)
        own[-1], expected[-1] = terms[comm.rank], min(max(exact, low), high)
        x = nr.asarray(own, device=device)
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            same(comm.reduce_scatter(x, op), np.array_split(expected, comm.size)[comm.rank], device)
            same(comm.all_reduce(x, op, out=x), expected, device)
        named = [(w.category, str(w.message).partition(":")[0], w.filename) for w in warned]
        calls = [] if low <= exact <= high else ["reduce_scatter", "all_reduce"]
        assert named == [(nr.SaturationWarning, call, __file__) for call in calls]


def narrow_sums(comm, device, dtype, length):
    """Each small term is half a step of the large one, and alone would be rounded away."""
    step = float(nr.finfo(dtype).eps)
    terms = [4.0, *[2 * step] * (comm.size - 1)]
    total = comm.all_reduce(nr.full(length, terms[comm.rank], dtype, device=device))
    assert total.dtype == dtype
    assert total.tobytes() == nr.full(length, sum(terms), dtype).tobytes()
