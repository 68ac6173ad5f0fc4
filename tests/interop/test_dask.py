import sys

import dask
import dask.array as da
import numpy as np
import pytest
from dask.base import tokenize
from dask.sizeof import sizeof

import numr as nr
from tests.support import dask_cluster
from tests.support.processes import run
from tests.support.ranks import ON_THIS_MACHINE


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.parametrize("name", dask_cluster.CALCULATIONS)
def test_chunks_stay_arrays_and_numpy_reads_none(name):
    dask_cluster.check(name)


def test_a_cluster_of_two_workers():
    settings = {
        "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "300s",
        "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
        "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": False,
        **{name: value for name, value in ON_THIS_MACHINE.items() if name.startswith("PYTHON")},
    }
    finished = run("-m", "tests.support.dask_cluster", **settings)
    assert (finished.returncode, finished.stdout.strip()) == (0, "passed"), finished.stderr


@pytest.mark.full
def test_a_dtype_that_numpy_lacks():
    doubled = (da.from_array(nr.asarray([1.5, -2, 3], nr.bfloat16), 2)[::-1] * 2).compute()
    assert (doubled.tolist(), doubled.dtype) == ([6, -4, 3], nr.bfloat16)


def test_the_watch_sees_numpy_at_work():
    with dask_cluster.watching_numpy() as read:
        da.unique(da.from_array(nr.asarray([1.0, 2.0, 1.0]), 3)).compute()
    assert read


@pytest.mark.parametrize(
    "meet",
    [
        lambda lazy, x: lazy - x,
        lambda lazy, x: x - lazy,
        lambda lazy, x: lazy < x,
        lambda lazy, x: lazy == x,
        lambda lazy, x: x[1] * lazy,
        lambda lazy, x: np.subtract(lazy, x),
        lambda lazy, x: np.subtract(x, lazy),
        lambda lazy, x: np.concatenate([lazy, x]),
        lambda lazy, x: np.concatenate([x, lazy]),
    ],
)
def test_a_first_meeting_is_lazy_without_any_set_up(meet, monkeypatch):
    types = sys.modules["dask.array.chunk_types"]
    monkeypatch.setattr(types, "_HANDLED_CHUNK_TYPES", [np.ndarray])
    values = np.array([3.0, 1.0, 2.0])
    result = meet(da.arange(3.0, chunks=2).map_blocks(nr.asarray), nr.array(values))
    assert isinstance(result, da.Array)
    assert isinstance(found := result.compute(), nr.Array)
    assert found.tolist() == meet(np.arange(3.0), values).tolist()


def test_operands_that_dask_refuses_are_a_type_error():
    with pytest.raises(TypeError, match="unsupported operand"):
        da.ones(3) & nr.ones(3)


def test_tokens_follow_the_values_and_not_the_strides():
    x = nr.arange(4.0).reshape(2, 2)
    assert tokenize(x, ensure_deterministic=True) == tokenize(x.copy()) == tokenize(nr.asfortranarray(x))
    others = [x, x.T, x.ravel(), x.view("int64"), x.to_numpy(), x[0, 0], -x[0, 0], x[0, 0, ...], x[:0]]
    assert len(set(map(tokenize, others))) == len(others)
    before = tokenize(x)
    x[1, 1] = 7
    assert tokenize(x) != before


def test_sizes_count_the_memory():
    x = nr.zeros((100, 50))
    for array, expected in (
        (x, 40_000),
        (x[::2], 20_000),
        (nr.broadcast_to(x[0], (999, 50)), 400),
        (x[:0], 0),
    ):
        assert 0 < sizeof(array) - expected < 200
