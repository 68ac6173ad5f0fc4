import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numr as nr
from numr.cpu.threads.state import MOST_THREADS, cgroup_limit, default_thread_count
from numr.store.loader import load_entry
from tests.support.processes import output_of


def tally_tasks(count, threads):
    runs, seats = np.zeros(count, "i8"), np.full(count, -1)
    load_entry("tests.support.kernels", "tally_tasks")(runs, seats, threads)
    return runs, seats


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_each_task_runs_once_on_a_seat_in_range_even_as_workers_doze_off(threads):
    rng = np.random.default_rng(0)
    for count, pause in zip(rng.integers(0, 40, 600), rng.uniform(0, 2e-3, 600), strict=True):
        time.sleep(pause)
        runs, seats = tally_tasks(count, threads)
        assert (runs == 1).all()
        assert ((seats >= 0) & (seats < threads)).all()


def test_workers_take_part():
    assert any(tally_tasks(20_000, 2)[1].any() for _ in range(200))


def analysis(seed):
    a = nr.asarray(np.random.default_rng(seed).standard_normal((300, 300)))
    x = nr.linalg.solve(a @ a.T + nr.eye(300), nr.exp(a))
    return np.asarray(nr.abs(nr.fft.rfft(x)).sum(axis=0)).tobytes()


def test_python_threads_can_call_at_once():
    wanted = [analysis(seed) for seed in range(4)]
    with ThreadPoolExecutor(8) as executor:
        assert list(executor.map(analysis, [0, 1, 2, 3] * 12)) == wanted * 12


def test_a_forked_child_works_and_starts_its_own_workers_while_the_parent_is_busy():
    code = """
        import os, threading
        from tests.cpu.test_threads import analysis, tally_tasks

        wanted, done = analysis(0), threading.Event()
        tally_tasks(1, 1)

        def keep_busy():
            while not done.is_set():
                analysis(1)

        threading.Thread(target=keep_busy).start()
        for _ in range(10):
            if os.fork() == 0:
                helped = any(tally_tasks(20_000, 2)[1].any() for _ in range(200))
                os._exit(0 if helped and analysis(0) == wanted else 1)
            print(os.wait()[1], end="")
        done.set()
    """
    assert output_of(code, NUMR_NUM_THREADS=3) == "0" * 10


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts threads through Linux's /proc")
def test_workers_start_on_first_need():
    code = """
        import os
        import numr as nr

        def count():
            return len(os.listdir("/proc/self/task"))

        before = count()
        nr.ones((8, 8)) @ nr.ones((8, 8))
        print(count() - before, end=" ")
        nr.ones((300, 300)) @ nr.ones((300, 300))
        print(count() - before)
    """
    assert output_of(code, NUMR_NUM_THREADS=3) == "0 2"


def test_the_environment_sets_the_default(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(6), raising=False)
    monkeypatch.setattr("numr.cpu.threads.state.cgroup_limit", lambda: 4)
    for ours, openmp, count in [("", "", 4), ("", "3,1", 3), ("", "64", 4), ("", "many", 4), ("9", "3", 9)]:
        monkeypatch.setenv("NUMR_NUM_THREADS", ours)
        monkeypatch.setenv("OMP_NUM_THREADS", openmp)
        assert default_thread_count() == count
    monkeypatch.setenv("NUMR_NUM_THREADS", "0")
    with pytest.raises(ValueError, match="NUMR_NUM_THREADS"):
        default_thread_count()


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({}, MOST_THREADS),
        ({"cpu.max": "max 100000"}, MOST_THREADS),
        ({"a/cpu.max": "250000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, MOST_THREADS),
    ],
)
def test_cgroup_quotas_are_honoured(tmp_path, files, limit):
    for name, text in {**files, "membership": "0::/a/b\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cgroup_limit(tmp_path, tmp_path / "membership") == limit


@pytest.mark.parametrize("count", [0, -1, MOST_THREADS + 1])
def test_an_impossible_count_is_refused(count):
    with pytest.raises(ValueError, match=str(count)):
        nr.set_num_threads(count)


def test_kernels_fit_the_smallest_stack_that_the_docs_allow():
    code = """
        import threading
        import numr as nr
        from tests.cpu.test_threads import analysis

        def work():
            return analysis(0), float(nr.ones(10**6).sum()), int(nr.ones((999, 999)).T.argmax())

        wanted = work()
        threading.stack_size(256 * 1024)
        threading.Thread(target=lambda: print(work() == wanted)).start()
    """
    assert output_of(code, NUMR_NUM_THREADS=2) == "True"


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="reads affinities through Linux's /proc")
@pytest.mark.parametrize("processors", [1, 2])
def test_workers_keep_within_the_callers_affinity_and_leave_it_alone(processors):
    code = f"""
        import os, time

        allowed = set(sorted(os.sched_getaffinity(0))[:{processors}])
        os.sched_setaffinity(0, allowed)
        from tests.cpu.test_threads import tally_tasks

        for _ in range(20):
            assert (tally_tasks(5000, 3)[0] == 1).all()
            time.sleep(0.01)
            assert all(os.sched_getaffinity(int(x)) <= allowed for x in os.listdir("/proc/self/task"))
        print(os.sched_getaffinity(0) == allowed)
    """
    assert output_of(code) == "True"
