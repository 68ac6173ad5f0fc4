"""The path of a call, the owner's bookkeeping, and the tracing seam."""

import dataclasses

import numpy as np

import numr as nr
from numr.core.apply import apply
from numr.ops.products import MATMUL


def test_the_rule_runs_once_for_each_kind_of_call_and_what_is_kept_is_bounded():
    seen = []
    op = dataclasses.replace(
        MATMUL, rule=lambda options, a, b: seen.append(a.shape) or MATMUL.rule(None, a, b)
    )
    for length in (2, 3, 2, 2, 3):
        assert float(apply(op, None, nr.ones(length), nr.ones(length))) == length
    assert seen == [(2,), (3,)]
    x = nr.ones(1500)
    for length in range(1500):
        assert float(apply(op, None, x[:length], x[:length])) == length
    assert len(op.direct) <= len(op.ready) <= 1024


def test_writes_through_any_view_are_counted_on_one_owner():
    x = nr.ones((2, 2)) + 1
    view = x.T[0]
    owner = x._owned()
    assert view._owned() is owner
    view += 1
    x[0] = 5
    nr.exp(x, out=x)
    x * 2
    assert owner.writes == 3


def test_memory_that_numpy_can_write_is_marked():
    assert nr.asarray(np.ones(2))[1:]._owned().is_exposed
    x = nr.ones(2)
    np.array(x), x.tolist(), repr(x)
    assert not x._owned().is_exposed
    np.asarray(x[1:])
    assert x._owned().is_exposed
