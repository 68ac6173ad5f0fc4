"""Comparing a plan with the graph that it was compiled from."""

import itertools

import numpy as np

import numr as nr
from numr.graph.trees import flatten
from tests.support.cases import assert_close


def arrays_in(nest):
    return [x for x in flatten(nest)[0] if isinstance(x, nr.Array)]


def kernels(plan):
    return [step.kind for step in plan.steps if step.kind != "view"]


def assert_apart(results, others=()):
    for x, y in (*itertools.combinations(results, 2), *itertools.product(results, others)):
        assert (
            x.device != y.device or x.device._backend.overlap(x._storage, y._storage) == "none" or not x.size
        )


def assert_agree(found, expected, epsilons):
    """With no epsilons, the bits must be the same, unless both are NaN."""
    assert flatten(found)[1] == flatten(expected)[1]
    for ours, plain in zip(arrays_in(found), arrays_in(expected), strict=True):
        assert (type(ours), ours.shape, ours.dtype) == (type(plain), plain.shape, plain.dtype)
        assert ours.device == plain.device
        if epsilons:
            assert_close(ours, np.asarray(plain.to_device("cpu")), epsilons)
        else:
            assert _bits(ours) == _bits(plain)


def _bits(x):
    values = np.array(x.to_device("cpu"), ndmin=1)
    values[values != values] = np.nan if x.dtype.kind in "fc" else 0
    return values.tobytes()


def checked_plan(function, *arguments, epsilons=0):
    """Return the plan, which must agree with its graph, and leave all other memory alone."""
    graph, given = nr.graph.record(function, *arguments), arrays_in(arguments)
    before, plan = [x.tobytes() for x in given], graph.compile()
    first, second, expected = plan(*arguments), plan(*arguments), graph(*arguments)
    assert_agree(first, expected, epsilons)
    assert_agree(second, first, 0)
    assert_apart(arrays_in((first, second)), [*given, *graph._constants.values()])
    assert all(x.flags.writeable for x in arrays_in(first) if type(x) is nr.Array)
    assert [x.tobytes() for x in given] == before
    return plan
