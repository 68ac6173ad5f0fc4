"""What compiling does to a graph, and what it must leave as it was."""

import dataclasses
import gc
import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numr as nr
from numr.graph import record
from numr.graph.planning import fusing
from numr.ops.checks import checked, refuse
from tests.support.derivatives import drawn
from tests.support.plans import assert_agree, checked_plan, kernels


def operations(plan):
    return [name for step in plan.steps for name in step.operations]


def test_dead_and_repeated_work_is_removed():
    def wasteful(x):
        nr.sort(x), x.sum(), x @ x, nr.exp(x)
        return x[1:] * 2.0 + x[1:] * float("2")

    assert operations(checked_plan(wasteful, *drawn(5))) == ["index", "multiply", "add"]


def test_numbers_that_are_equal_but_not_the_same_are_kept_apart():
    plan = checked_plan(lambda x: (x * 0.0, x * -0.0), *drawn(5))
    assert operations(plan) == ["multiply", "multiply"]


def test_constants_are_folded_but_never_grown():
    column, row, x = drawn((300, 1), 300, (300, 300))
    graph = record(lambda x, a, b: x + (a + a) * b, x, column, row)
    fixed = dataclasses.replace(
        graph,
        signature=record(abs, x).signature,
        inputs=graph.inputs[:1],
        _constants=dict(zip(graph.inputs[1:], (column, row), strict=True)),
    )
    plan = fixed.compile()
    assert operations(plan) == ["multiply", "add"]
    assert_agree(plan(x), graph(x, column, row), 0)


def test_a_chain_with_several_results_is_one_kernel():
    def pair(x, y):
        shared = x * y + x
        return shared - y, {"shared": shared, "less": shared < y}

    plan = checked_plan(pair, *(arguments := drawn((3, 70), 70)))
    with nr.tally() as counts:
        plan(*arguments)
    assert counts.kernels == {("cpu", "map"): 1}
    plan(*arguments)
    assert counts.kernels.total() == 1


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda x, y, z: (x + y).T * z, [(4, 5), 5, (5, 4)]),
        (lambda x, y, z: (x + y).reshape(2, 10) * z, [(4, 5), (4, 5), 10]),
        (lambda x, y, z: (x + y).reshape(4, 1, 5).transpose(1, 2, 0) * z, [(4, 1), 5, 4]),
        (lambda x, y, z: nr.broadcast_to(x + y, (3, 500)) * z, [500, (), (3, 1)]),
        (lambda x, y, z: (x.T + y).reshape(20) * z, [(4, 5), (), 20]),
    ],
)
def test_maps_fuse_through_views(function, shapes):
    assert kernels(checked_plan(function, *drawn(*shapes))) == ["map"]


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda x, y: (x + y).reshape(5, 4) * 2, [(4, 5), 5]),
        (lambda x, y: (x + y)[::-1] * y, [5, 5]),
        (lambda x, y: (s := x + y).T * s, [(5, 5), 5]),
        (lambda x, y: (x / x) * y, [(300, 1), 300]),
    ],
)
def test_maps_stay_apart_where_fusing_is_wrong_or_repeats_much(function, shapes):
    assert kernels(checked_plan(function, *drawn(*shapes))) == ["map", "map"]


def test_a_map_fuses_into_a_reduction_unless_it_is_needed_again():
    x, y = drawn((6, 70), 70)
    fused = checked_plan(lambda x, y: (x * y).sum(axis=1), x, y, epsilons=64)
    assert (kernels(fused), fused.peak_bytes) == (["reduce"], 6 * 8)
    assert kernels(checked_plan(lambda x, y: (p := x * y) + p.sum(), x, y)) == ["map", "reduce", "map"]


def test_a_reduction_counts_what_is_broadcast():
    plan = checked_plan(lambda x: (nr.broadcast_to(x, (3, 5)) * 2).sum(), nr.ones(5))
    assert plan(nr.ones(5)) == 30


def test_a_map_becomes_the_epilogue_of_a_product():
    def layer(x, w, bias):
        return nr.maximum(x @ w + bias, 0.0)

    arguments = drawn((20, 7), (7, 30), 30)
    assert kernels(checked_plan(layer, *arguments, epsilons=16)) == ["gemm"]
    assert kernels(record(lambda x, w, b: (p := x @ w, p + b), *arguments).compile()) == ["gemm", "map"]


def test_exact_numerics_fuse_only_maps():
    def loss(x, w, y):
        return ((x @ w + y) * y).sum()

    graph = record(loss, *drawn((20, 7), (7, 30), 30))
    with nr.numerics("exact"):
        assert kernels(graph.compile()) == ["gemm", "map", "reduce"]
    assert kernels(graph.compile()) == ["gemm", "reduce"]


def test_kernels_are_bounded_in_operands_and_in_length():
    plan = record(lambda arrays: sum(arrays), drawn(*[3] * 100)).compile()
    assert max(len(step.inputs + step.outputs) for step in plan.steps) == fusing.MOST_MAPPED

    def long(x):
        for _ in range(3000):
            x = x * x
        return x

    assert len(record(long, *drawn(3)).compile().steps) == 3


def test_numbers_are_built_in_only_when_there_is_no_room():
    def chain(x):
        for count in range(40):
            x = x * 0.75 + count
        return x

    (step,) = checked_plan(chain, *drawn(3)).steps
    assert len(step.inputs) == fusing.MOST_MAPPED - 1


def test_writes_are_in_place_once_the_old_values_are_dead():
    def recurrence(x):
        y = x.copy()
        for at in range(1, 20):
            y[at] = y[at - 1] * x[at]
        y[1:] = y[:-1]
        y.T[0, 3:] = y[0, 0]
        return y

    plan = checked_plan(recurrence, *drawn((20, 50)))
    assert all(step.reuses == step.inputs[:1] for step in plan.steps if step.kind == "write")
    assert plan.peak_bytes == (20 + 19) * 50 * 8


def test_a_map_writes_into_its_place_unless_it_reads_another():
    def update(x, other):
        y = nr.sort(x)
        y[1:] += (y[:-1] if other else x[1:]) * x[:-1]
        return y

    (x,) = drawn(100)
    direct = checked_plan(update, x, False)
    assert (kernels(direct), direct.peak_bytes) == (["kernel", "write"], x.nbytes)
    assert kernels(checked_plan(update, x, True)) == ["kernel", "map", "write"]


def test_a_write_leaves_alone_what_is_still_needed():
    def versions(x, places):
        y = x * x
        old = y.copy()
        y[0] = 7
        middle = nr.sort(y[::-1])
        y[places] = x[:2]
        return old, middle, y, x.copy()

    plan = checked_plan(versions, *drawn(5), nr.asarray([4, 1]))
    (write,) = (step for step in plan.steps if step.kind == "write")
    (scatter,) = (step for step in plan.steps if step.kind == "kernel" and "assignment" in step.operations)
    assert write.inputs[0] not in write.reuses
    assert scatter.reuses == scatter.inputs[:1]


def test_peak_bytes_is_what_a_call_allocates():
    def sweeps(x):
        for _ in range(30):
            x = x[::-1] + x
        return x

    plan = checked_plan(sweeps, x := nr.ones(10_000))
    tracemalloc.start()
    try:
        plan(x)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert plan.peak_bytes == 2 * x.nbytes <= peak < 2.1 * x.nbytes


def test_results_share_memory_with_nothing():
    table = nr.arange(6.0)

    def aliases(x, number):
        y = x + x
        return x, x.T, y, y, y.reshape(6), y[0], y[0, 0], table, nr.broadcast_to(y, (2, 2, 3)), number, "text"

    assert checked_plan(aliases, *drawn((2, 3)), 0.5)(*drawn((2, 3)), 0.25)[-2:] == (0.25, "text")


def test_inputs_may_have_other_strides_and_be_one_array():
    plan = record(lambda x, y: x.reshape(-1) + y.T.reshape(-1), *drawn((4, 4), (4, 4))).compile()
    x = np.arange(16.0).reshape(4, 4)
    assert plan(x.T, x.T).tolist() == (x.T + x).ravel().tolist()
    with pytest.raises(ValueError, match=r"input 1 was recorded as float64\[4, 4\]"):
        plan(nr.asarray(x), nr.zeros(4))


def test_empty_arrays_and_no_work():
    checked_plan(lambda x: ((x + x).T * 2, (x * x).sum(axis=0)), nr.zeros((0, 3)))
    assert record(lambda: None).compile()() is None


def test_statuses_are_reported_even_by_dead_or_fused_work():
    def careless(x, places):
        x[places], checked(x, (x > 9).any(), refuse, "too large")
        return x

    plan = record(careless, nr.zeros(3), nr.asarray([0])).compile()
    with pytest.raises(IndexError, match="index 5 is out of bounds for axis 0 with size 3"):
        plan(nr.zeros(3), nr.asarray([5]))
    with pytest.raises(ValueError, match="too large"):
        plan(nr.full(3, 10.0), nr.asarray([0]))
    total = record(lambda x: (x + x).sum(), small := nr.full(4, 50, "int8")).compile()
    with pytest.warns(nr.SaturationWarning, match="sum"):
        assert (kernels(total), total(small)) == (["reduce"], 127)


def test_observed_values_are_returned_too():
    x, graph = nr.asarray([1.0, 2.0]), record(lambda x: (x * x + x) * x, nr.zeros(2))
    plan = graph.compile(observe=[graph.nodes[0], graph.outputs[0], 0])
    result, seen = plan(x)
    assert result.tolist() == [2, 12]
    assert {number: y.tolist() for number, y in seen.items()} == {1: [1, 4], 3: [2, 12], 0: [1, 2]}
    assert not np.shares_memory(result, seen[3])
    assert nr.grad(lambda x: plan(x)[1][1].sum())(x).tolist() == [2, 4]
    with pytest.raises(ValueError, match="has the values 0 to 3, and not 4"):
        graph.compile(observe=4)
    with pytest.raises(ValueError, match="not one of the nodes"):
        graph.compile(observe=record(lambda x: x * x, x).nodes)
    with pytest.raises(TypeError, match="not a str"):
        graph.compile(observe=["add"])


def test_describe_shows_each_step():
    plan = record(lambda x: nr.sort(x)[None] * 2 + 1, nr.zeros(500)).compile()
    assert plan.describe().splitlines()[0] == repr(plan)
    assert len(plan.describe().splitlines()) == 1 + len(plan.steps)
    assert f"a peak of {plan.peak_bytes:,} bytes" in repr(plan)
    assert "; overwrites %" in record(lambda x: nr.sort(x) * 2, nr.zeros(5)).compile().describe()


def test_threads_share_a_plan():
    plan = record(lambda x: (y := x + x)[::-1] + y, nr.zeros(50_000)).compile()
    start = threading.Barrier(4)

    def is_right(number):
        x = nr.full(50_000, float(number))
        start.wait()
        return all((np.asarray(plan(x)) == 4 * number).all() for _ in range(50))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(4)))


def test_a_plan_keeps_neither_arguments_nor_results():
    plan = record(lambda x: x + x, x := nr.ones(3)).compile()
    watched = weakref.ref(plan(x)._storage), weakref.ref(x._storage)
    del x
    gc.collect()
    assert [each() for each in watched] == [None, None]


def test_a_checkpoint_shares_no_work_with_the_rest():
    def block(x):
        for _ in range(10):
            x = nr.cumsum(x * x)
        return x

    def chain(block):
        def total(x):
            for _ in range(10):
                x = block(x)
            return x.sum()

        return record(nr.grad(total), nr.zeros(1000)).compile()

    plain, lean = chain(block), chain(nr.checkpoint(block))
    assert "call" in kernels(lean)
    assert 4 * lean.peak_bytes < plain.peak_bytes


def test_an_inner_graph_is_compiled_with_its_constants():
    weights = nr.arange(5.0)
    inner = nr.checkpoint(lambda x, w: (x * (w + w) + x, x))
    plan = checked_plan(lambda x: inner(x, weights), x := nr.ones(5))
    with nr.tally() as counts:
        plan(x)
    assert (plan.steps[0].inputs, counts.kernels.total()) == ((0,), 1)
