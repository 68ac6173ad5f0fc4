"""The path of a call, the owner's bookkeeping, and the tracing seam."""

import dataclasses

import numpy as np
import pytest

import numr as nr
from numr.core.apply import apply, apply_view
from numr.core.op import View
from numr.core.tracing import Traced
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


class Value(Traced):
    __slots__ = ("value",)


class Recorder:
    """Notes each operation, and computes it on the values behind its own arrays."""

    def __init__(self, level):
        self.level, self.names = level, []

    def lift(self, value):
        traced = Value(self, value._spec)
        traced.value = value
        return traced

    def lower(self, x):
        return x.value if isinstance(x, Value) and x.tracer is self else x

    def process(self, op, options, operands):
        self.names.append(op.name)
        result = (apply_view if isinstance(op, View) else apply)(op, options, *map(self.lower, operands))
        return tuple(map(self.lift, result)) if isinstance(result, tuple) else self.lift(result)

    def write(self, target, value):
        self.names.append("write")
        target.value = self.lower(value)


def program(a):
    x = nr.linalg.solve(a.T @ a + 1, a[0])
    x *= 2
    return nr.sum(nr.abs(nr.fft.rfft(nr.linalg.qr(a).R @ x)))


def test_a_tracer_sees_every_operation_even_those_that_are_ready():
    a, recorder = nr.asarray([[2.0, 1.0], [0.0, 3.0]]), Recorder(1)
    wanted = float(program(a))
    assert float(program(recorder.lift(a)).value) == wanted
    assert (
        " ".join(recorder.names) == "transpose matmul add index solve multiply write qr matmul rfft abs sum"
    )
    assert float(program(a)) == wanted


def test_the_innermost_tracer_is_asked_first():
    outer, inner = Recorder(1), Recorder(2)
    result = outer.lift(nr.ones(2)) + inner.lift(nr.ones(2))
    assert (result.tracer, result.value.tracer, result.value.value.tolist()) == (inner, outer, [2, 2])


def test_a_traced_value_cannot_escape():
    traced = Recorder(1).lift(nr.ones(()))
    for escape in (np.asarray, float, bool):
        with pytest.raises(TypeError, match="traced"):
            escape(traced)
