"""Command buffers: batching, the rules for waiting and for recycling, and failures."""

import contextlib

import numpy as np
import pytest

import numr as nr
from numr.metal import commands, runtime
from tests.support.gpu import metal

needs_stand_in = pytest.mark.skipif(metal.IS_REAL, reason="a real GPU cannot be made to lag or to fail")


@pytest.fixture
def queue(metal_gpu):
    nr.synchronize(metal_gpu)
    return nr.Device(metal_gpu)._backend.runtime.commands


@pytest.fixture
def commits(monkeypatch):
    """The number of launches in each command buffer that is committed."""
    found, commit = [], commands.Commands.commit

    def counted(self):
        if self._open:
            found.append(len(self._open.launches))
        commit(self)

    monkeypatch.setattr(commands.Commands, "commit", counted)
    return found


def test_a_thousand_small_operations_take_sixteen_command_buffers(metal_gpu, queue, commits):
    x = nr.asarray([0.0, 1.0], device=metal_gpu)
    for _ in range(1000):
        x = x + 1
    assert commits == [64] * 15
    assert x.tolist() == [1000, 1001]
    assert commits == [64] * 15 + [40]


def test_uploads_neither_commit_nor_wait(metal_gpu, queue, commits):
    total = sum(nr.asarray(np.full(100_000, x, "int32"), device=metal_gpu) for x in range(9))
    assert commits == []
    assert total[-1].item() == 36


def test_the_host_stays_within_the_queues_length(metal_gpu, queue):
    x = nr.asarray([0], device=metal_gpu)
    for _ in range(70 * commands.LAUNCHES):
        x += 1
    assert x.item() == 70 * commands.LAUNCHES


def test_temporaries_do_not_pile_up(metal_gpu, queue, monkeypatch):
    nr.metal.empty_cache(metal_gpu)
    before = nr.metal.memory_statistics(metal_gpu).reserved
    monkeypatch.setattr(nr.Device(metal_gpu)._backend.runtime.pool, "_capacity", before + (800 << 20))
    for _ in range(60):
        nr.empty(10 << 20, "int32", device=metal_gpu)[:4] = 1
    assert nr.metal.memory_statistics(metal_gpu).reserved - before <= (before + (800 << 20)) // 8 + (80 << 20)


def test_a_full_device_waits_for_memory_that_commands_hold(metal_gpu, queue, monkeypatch):
    nr.metal.empty_cache(metal_gpu)
    pool = nr.Device(metal_gpu)._backend.runtime.pool
    monkeypatch.setattr(pool, "_capacity", pool.statistics().reserved + (104 << 20))
    for size in (60 << 20, 80 << 20, 100 << 20):
        nr.empty(size, "int8", device=metal_gpu)[:4] = 1
    with pytest.raises(MemoryError, match="has no room"):
        nr.empty(200 << 20, "int8", device=metal_gpu)


def test_a_launch_of_too_many_threads_is_several(metal_gpu, queue, commits, monkeypatch):
    monkeypatch.setattr(runtime, "MOST_THREADS", 512)
    a = np.arange(1300, dtype="int32")
    np.testing.assert_array_equal((-nr.asarray(a, device=metal_gpu)).to_numpy(), -a)
    assert commits == [3]


def read_after_unrelated_work(gpu, queue):
    """Large arrays and small ones have buffers of their own, so the two command buffers may overlap."""
    large = nr.asarray(np.full(300_000, 1, "int32"), device=gpu)
    small = nr.asarray([5], "int32", device=gpu)
    large += large
    queue.commit()
    small += small
    return large.to_numpy()[-1]


def test_a_read_waits_for_every_command_buffer(metal_gpu, queue):
    assert read_after_unrelated_work(metal_gpu, queue) == 2


@needs_stand_in
def test_waiting_for_the_last_alone_would_show(metal_gpu, queue, monkeypatch):
    def finish_last():
        queue.commit()
        queue._committed[-1].buffer.waitUntilCompleted()

    with monkeypatch.context() as patch:
        patch.setattr(queue, "finish_all", finish_last)
        assert read_after_unrelated_work(metal_gpu, queue) == 1


def upload_after_dropping_an_input(gpu):
    negated = -nr.asarray(np.full(777, 1, "int32"), device=gpu)
    nr.asarray(np.full(777, 7, "int32"), device=gpu)
    return negated.to_numpy()[0]


def test_a_block_is_not_recycled_while_a_command_may_use_it(metal_gpu, queue):
    assert upload_after_dropping_an_input(metal_gpu) == -1


@needs_stand_in
def test_recycling_at_once_would_show(metal_gpu, queue, monkeypatch):
    launch = queue.launch
    monkeypatch.setattr(queue, "launch", lambda *given: (launch(*given), queue._open.launches.clear()))
    assert upload_after_dropping_an_input(metal_gpu) == -7


@pytest.fixture
def failing(metal_gpu, queue):
    """`with failing():` puts its launches in one command buffer, which fails."""

    @contextlib.contextmanager
    def block():
        queue.commit()
        metal.STAND_INS[metal_gpu]._next_error = "Caused GPU Timeout Error"
        yield
        queue.commit()

    yield block
    queue.finish_all()
    queue.failure = queue.unreported = metal.STAND_INS[metal_gpu]._next_error = None


def assert_lost(x):
    for read in (x.to_numpy, x.tolist, x.reshape(-1)[::2].to_numpy):
        with pytest.raises(RuntimeError, match=r"command buffer failed.*lost: Caused GPU Timeout Error"):
            read()


@needs_stand_in
def test_what_a_failed_command_buffer_wrote_raises_and_the_rest_is_sound(metal_gpu, failing):
    source, changed, masked = (nr.arange(5.0, device=metal_gpu) for _ in range(3))
    with failing():
        written, total = source * 2, source.sum()
        changed += source
        masked[nr.asarray([1], device=metal_gpu)] = source[3]
    later, unrelated = written + source, source + 1
    for x in (written, total, changed, masked, later):
        assert_lost(x)
    assert_lost(later * source)
    assert (source.tolist(), unrelated.tolist()) == ([0, 1, 2, 3, 4], [1, 2, 3, 4, 5])


@needs_stand_in
def test_a_failure_is_raised_once_by_a_wait_and_stays_in_the_status(metal_gpu, failing):
    assert nr.show_config("dicts")["backends"][metal_gpu] == "usable"
    with failing():
        nr.ones(3, device=metal_gpu)
    with pytest.raises(RuntimeError, match="Caused GPU Timeout Error"):
        nr.synchronize(metal_gpu)
    assert nr.ones(3, device=metal_gpu).tolist() == [1, 1, 1]  # in the memory that was lost
    nr.synchronize(metal_gpu)
    assert "failed: Caused GPU Timeout Error" in nr.show_config("dicts")["backends"][metal_gpu]


@needs_stand_in
def test_a_failure_spoils_no_cache(metal_gpu, failing):
    x = nr.ones(360, "complex64", device=metal_gpu)
    nr.metal.empty_cache(metal_gpu)
    with failing():
        spectrum = nr.fft.fft(x)
    assert_lost(spectrum)
    assert_lost(nr.fft.fft(spectrum))
    assert nr.fft.fft(x)[0].item() == 360


@needs_stand_in
def test_a_failure_spoils_no_array_that_the_front_end_keeps(metal_gpu, failing):
    c = nr.ones(11, device=metal_gpu)
    with failing():
        derivative = nr.polynomial.polyder(c)
    assert_lost(derivative)
    assert nr.polynomial.polyder(c).tolist() == list(range(1, 11))
