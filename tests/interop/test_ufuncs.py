import numpy as np
import pytest
import scipy.special

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.interop.ufuncs import _counterpart


def ours(result):
    assert isinstance(result, nr.Array)
    return result.tolist()


def test_ufuncs_and_operators_run_numrs_kernels_on_any_device():
    x = nr.asarray([1.0, -4.0], device="pretend")
    assert ours(np.abs(x)) == [1, 4]
    assert ours(np.ones(2, "float32") + x) == ours(np.float32(1) + x) == [2, -3]
    assert np.add(x, x, out=x) is x
    assert ours(x) == [2, -8]


def test_each_of_numpys_ufuncs_has_a_counterpart_if_numr_has_any_of_its_names():
    shared = [x for name, x in vars(np).items() if isinstance(x, np.ufunc) and hasattr(nr, name)]
    assert len(shared) > 60
    assert [x for x in shared if _counterpart(x, "__call__") is None] == []


def test_methods():
    x = nr.asarray([[1.0, 2.0], [3.0, 4.0]])
    assert ours(np.add.reduce(x)) == [4, 6]
    assert ours(np.add.reduce(x, 1, keepdims=True)) == [[3], [7]]
    assert ours(np.add.accumulate(x[0])) == [1, 3]
    assert ours(np.subtract.outer(x[1], [1.0, 2.0])) == [[2, 1], [3, 2]]
    assert np.add.reduceat(x.ravel(), [0, 3]).tolist() == [6, 4]
    np.add.at(x, ([0, 0], [1, 1]), 1.0)
    assert ours(x) == [[1, 4], [3, 4]]


def test_two_results():
    x, out = nr.asarray([7, -7]), nr.zeros(2, int)
    assert list(map(ours, np.divmod(x, 2))) == [[3, -4], [1, 1]]
    assert np.divmod(x, 4, out=(None, out))[1] is out
    assert ours(out) == [3, 1]


def test_folds_of_narrow_integers_widen():
    x = nr.asarray([100, 100], "int8")
    total, running = np.add.reduce(x), np.multiply.accumulate(x)
    assert (total.dtype, ours(total), running.dtype, ours(running)) == (
        nr.int64,
        200,
        nr.int64,
        [100, 10_000],
    )
    assert np.maximum.reduce(x).dtype == nr.int8


def test_folds_widen_numpys_integers_too():
    values = np.array([100, 100], "int8")
    assert ours(np.add.reduceat(values, nr.asarray([0]))) == [200]
    assert ours(np.add.reduce(values, where=nr.asarray([True, True]))) == 200


def test_a_scalar_leaves_an_ndarray_an_ndarray():
    result = np.ones(2, "float32") * nr.asarray([3.0])[0]
    assert (type(result), result.dtype, result.tolist()) == (np.ndarray, np.float64, [3, 3])


def test_a_numpy_target_is_written():
    target = alias = np.ones(2)
    target += nr.asarray([1.0, 2.0])
    np.add.at(target, nr.asarray([0, 0]), nr.asarray([10.0, 20.0]))
    assert target is alias
    assert target.tolist() == [32, 3]


def test_what_numr_lacks_is_left_to_numpy():
    x, out = nr.asarray([0.0, 1.0]), nr.zeros(2)
    assert scipy.special.exp2(x).tolist() == [1, 2]
    assert np.add(x, x, subok=True, order="F").tolist() == [0, 2]
    assert np.multiply(np.array([1, 2], "m8[s]"), nr.asarray([3, 4])).astype(int).tolist() == [3, 8]
    assert (np.eye(2, dtype=int) @ nr.asarray([3, 4])).tolist() == [3, 4]
    writes = out._owned().writes
    assert scipy.special.exp2(x, out=out) is out
    assert (ours(out), out._owner.writes) == ([1, 2], writes + 1)


def test_numpy_cannot_write_to_a_scalar_or_to_read_only_memory():
    scalar, fixed = nr.zeros(1)[0], nr.broadcast_to(nr.zeros(1), (1,))
    for ufunc in (np.negative, scipy.special.exp2):
        with pytest.raises(TypeError, match="scalar"):
            ufunc(1.0, out=scalar)
        with pytest.raises(ValueError, match="read-only"):
            ufunc.at(fixed, [0])
    assert scalar == fixed[0] == 0


def test_nothing_falls_back_from_another_device():
    x = nr.zeros(2, device="pretend")
    with pytest.raises(TypeError, match="to_device"):
        scipy.special.exp2(x)
    with pytest.raises(ValueError, match="do not broadcast"):
        np.add(x, nr.zeros(3, device="pretend"))


def test_another_librarys_override_gets_its_turn():
    class Other:
        def __array_ufunc__(self, ufunc, method, *inputs):
            return [type(x).__name__ for x in inputs]

    assert np.add(nr.zeros(1), Other()) == ["ndarray", "Other"]
