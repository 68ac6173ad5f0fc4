"""Plans on GPUs, and their replay on CUDA."""

import pytest

import numr as nr
from numr.graph import record
from tests.support.derivatives import drawn
from tests.support.plans import assert_agree, assert_apart, checked_plan, kernels


def on(gpu, *shapes):
    return [x.to_device(gpu) for x in drawn(*shapes, dtype="float32")]


def sweeps(x):
    for _ in range(6):
        x = x[::-1] + x
    return x


@pytest.fixture
def replays(monkeypatch):
    """A list that grows whenever a captured graph is launched."""
    launched, replay = [], nr.cuda.graphs.Recording.replay
    monkeypatch.setattr(nr.cuda.graphs.Recording, "replay", lambda self: launched.append(1) or replay(self))
    return launched


@pytest.mark.full
def test_each_kind_of_fusion(gpu):
    def layer(x, w, bias):
        hidden = nr.maximum(x @ w + bias, 0.0)
        hidden[0] = bias
        return (hidden * hidden).sum(axis=0), hidden + bias, hidden - bias

    plan = checked_plan(layer, *on(gpu, (20, 7), (7, 30), 30), epsilons=64)
    assert kernels(plan) == ["gemm", "write", "reduce", "map"]


@pytest.mark.full
def test_the_most_operands(gpu):
    with nr.numerics("exact"):
        checked_plan(lambda *x: sum(each * 1.5 for each in x), *on(gpu, *[(3, 5)] * 40))
    checked_plan(lambda *x: sum(x).max(), *on(gpu, *[(3, 5)] * 7))


def test_a_plan_replays_into_fresh_results(cuda_gpu, replays):
    plan = record(sweeps, *on(cuda_gpu, 5)).compile()
    inputs = on(cuda_gpu, 5, 5, 5, 5)
    results = [plan(x) for x in inputs]
    assert len(replays) == 3
    assert_agree(results, [sweeps(x) for x in inputs], 0)
    assert_apart(results, inputs)
    assert_agree(plan(inputs[0][::-1]), sweeps(inputs[0][::-1]), 0)
    assert len(replays) == 3


def test_a_plan_that_reads_is_not_captured(cuda_gpu, replays):
    plan = record(lambda x: nr.linalg.cholesky(sweeps(x)[:1, :1]), *on(cuda_gpu, (2, 2))).compile()
    x = nr.full((2, 2), 1 / 16, "float32", device=cuda_gpu)
    assert [plan(x).item() for _ in range(4)] == [2] * 4
    assert not replays
    with pytest.raises(nr.linalg.LinAlgError):
        plan(nr.full((2, 2), -1, "float32", device=cuda_gpu))


def test_a_replay_reports_statuses(cuda_gpu, replays):
    picked = nr.compile(lambda x, places: sweeps(x)[places])
    (x,), good, bad = on(cuda_gpu, 5), *(nr.asarray([at], device=cuda_gpu) for at in (0, 9))
    for _ in range(3):
        picked(x, good).item()
    with pytest.raises(IndexError, match="index 9 is out of bounds"):
        picked(x, bad).item()
    assert len(replays) == 3
    assert picked(x, good).item() == sweeps(x)[0].item()


def test_a_compiled_function_may_be_captured(cuda_gpu):
    compiled, (x, y) = nr.compile(lambda x: sweeps(x + 2.0)), on(cuda_gpu, 5, 5)
    assert_agree(nr.cuda.capture(compiled, x)(y), sweeps(y + 2.0), 0)
