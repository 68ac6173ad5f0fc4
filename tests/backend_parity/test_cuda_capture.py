import gc

import numpy as np
import pytest

import numr as nr
from numr.cuda import capture


def test_a_replay_reads_the_inputs_afresh_and_runs_no_python(cuda_gpu):
    calls = []

    def step(x, y):
        calls.append(1)
        return (x * y + 1).sum(), x - y

    x, y = nr.arange(4.0, device=cuda_gpu), nr.ones(4, device=cuda_gpu)
    replay = capture(step, x, y)
    assert replay.outputs[0].item() == 10
    y *= 2
    assert replay()[0].item() == 16
    assert replay(y, x)[1].tolist() == [2, 1, 0, -1]
    assert replay(nr.ones(4), nr.ones(4))[0].item() == 8
    assert calls == [1]


def test_side_effects_happen_once_for_each_run(cuda_gpu):
    def step(x):
        increment = nr.asarray([1.0, 2.0], device=cuda_gpu)
        increment *= 2
        x += increment + nr.zeros(2, device=cuda_gpu)

    x = nr.zeros(2, device=cuda_gpu)
    replay = capture(step, x)
    assert x.tolist() == [2, 4]
    replay()
    replay()
    assert x.tolist() == [6, 12]


def test_its_memory_is_never_lent_to_other_work(cuda_gpu):
    weights = [nr.full(100, 3.0, device=cuda_gpu)]
    replay = capture(lambda x: (x + x) * weights[0] + x, nr.ones(100, device=cuda_gpu))
    weights.clear()
    others = [nr.full(100, -1.0, device=cuda_gpu) for _ in range(50)]
    nr.cuda.empty_cache(cuda_gpu)
    assert replay().tolist() == [7] * 100
    assert nr.stack(others).max().item() == -1


def test_outputs_outlive_their_replay_which_may_die_in_another(cuda_gpu):
    x = nr.ones(3, device=cuda_gpu)
    doomed = [capture(lambda x: x + x, x), capture(lambda x: x * x, x)]
    kept = doomed[0]()

    def step(x):
        doomed.clear()
        gc.collect()
        return x + kept

    assert capture(step, x)().tolist() == [3, 3, 3]


def test_a_long_chain_reuses_its_memory(cuda_gpu):
    def chain(x):
        for _ in range(200):
            x = x + x * 0
        return x

    replay = capture(chain, nr.ones(4000, device=cuda_gpu))
    assert replay._recording._pool.statistics().reserved <= 2 << 20


def test_each_replay_reports_its_own_status(cuda_gpu):
    x = nr.asarray([1, 1], "int8", device=cuda_gpu)
    replay = capture(nr.sum, x)
    for _ in range(2):
        assert replay(nr.asarray([2, 3], "int8")).item() == 5
        with pytest.warns(nr.SaturationWarning):
            assert replay(nr.asarray([100, 100], "int8")).item() == 127


def test_a_factorisation_is_captured_and_fails_at_the_next_wait(cuda_gpu):
    a = np.random.default_rng(0).standard_normal((70, 70))
    definite = a @ a.T + np.eye(70)
    replay = capture(nr.linalg.cholesky, nr.eye(70, device=cuda_gpu))
    np.testing.assert_allclose(
        replay(nr.asarray(definite)).to_numpy(), np.linalg.cholesky(definite), atol=1e-12
    )
    replay(nr.asarray(-definite))
    with pytest.raises(nr.linalg.NotPositiveDefiniteError):
        nr.synchronize(cuda_gpu)


def test_a_host_read_is_refused_and_the_device_goes_on(cuda_gpu):
    x, factor = nr.ones(3, device=cuda_gpu), 2.75
    with pytest.raises(RuntimeError, match="reads from the GPU"):
        capture(lambda x: (x * factor).sum().item(), x)
    assert (x * factor).tolist() == [2.75] * 3


def test_bad_arguments(cuda_gpu):
    x = nr.ones(3, device=cuda_gpu)
    replay = capture(nr.negative, x)
    for inputs in ((), (nr.ones(3),), (x, 2.0)):
        with pytest.raises(TypeError, match="Arrays on one CUDA device"):
            capture(nr.negative, *inputs)
    with pytest.raises(TypeError, match="takes 1 arrays or none, not 2"):
        replay(x, x)
    with pytest.raises(ValueError, match=r"shape \(3,\), not float64 of shape \(1,\)"):
        replay(x[:1])
    for nested in (lambda x: replay(), lambda x: capture(nr.negative, x)):
        with pytest.raises(RuntimeError, match="cannot capture or replay another"):
            capture(nested, x)


def test_a_full_device_does_not_free_what_was_recorded(cuda_gpu):
    def step(x):
        nr.zeros(8 << 20, "uint8", device=cuda_gpu)
        pool = nr.Device(cuda_gpu)._backend.runtime.pool
        reserved = pool.statistics().reserved
        with pytest.raises(MemoryError):
            nr.empty(1 << 40, device=cuda_gpu)
        assert pool.statistics().reserved == reserved

    capture(step, nr.ones(1, device=cuda_gpu))()


def test_a_constant_that_outlives_a_replay_keeps_only_its_own_segment(cuda_gpu):
    replay = capture(lambda x: (x + x) * 0.125, nr.ones(300_000, device=cuda_gpu))
    pool, output = replay._recording._pool, replay.outputs
    del replay
    assert output[0].item() == 0.25
    del output
    nr.cuda.empty_cache(cuda_gpu)
    assert pool.statistics().reserved <= 2 << 20


def test_a_failed_replay_does_not_stop_later_ones(cuda_gpu):
    x = nr.zeros(4, device=cuda_gpu)
    step = nr.cuda.capture(lambda at: x.__setitem__(at, 1.0), nr.asarray([0], device=cuda_gpu))
    for at in (9, 2, 8, 3):
        step(nr.asarray([at], device=cuda_gpu))
    with pytest.raises(IndexError, match="index 9"):
        nr.synchronize(cuda_gpu)
    assert x.tolist() == [1, 0, 1, 1]
