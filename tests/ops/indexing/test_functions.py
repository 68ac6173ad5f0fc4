"""The edges and errors of the functions that take, put and make indices."""

import tracemalloc

import numpy as np
import pytest

import numr as nr
from tests.backend_parity.pretend import BACKEND

HUGE = np.array([2**64 - 1, 2**63], "uint64")


def same(ours, expected):
    np.testing.assert_array_equal(np.asarray(ours), expected, strict=True)


@pytest.mark.parametrize("mode", ["wrap", "clip"])
def test_modes_bring_any_integer_inside(mode):
    indices = [*range(-20, 20), 2**63 - 1, -(2**63)]
    for given in (np.array(indices), HUGE):
        expected = [i % 7 if mode == "wrap" else min(max(i, 0), 6) for i in given.tolist()]
        assert nr.take(nr.arange(7), given, mode=mode).tolist() == expected
        assert nr.ravel_multi_index([given], 7, mode=mode).tolist() == expected
    with pytest.raises(IndexError, match="size 0"):
        nr.take(nr.zeros(0), [0], mode=mode)


def test_take_gives_scalars_and_fills_out():
    a = nr.arange(6.0).reshape(2, 3)
    assert hash(nr.take(a, 4)) == hash(4.0)
    assert nr.take(a, 1, axis=0).tolist() == [3, 4, 5]
    assert nr.take(a, [True, False]).tolist() == [1, 0]
    assert nr.take(a, [], axis=1).shape == (2, 0)
    assert nr.take(5.0, [0, 0], axis=0).tolist() == [5, 5]
    assert nr.take(a, [2, 1, 0], axis=1, out=a) is a
    assert a.tolist() == [[2, 1, 0], [5, 4, 3]]


def test_out_may_be_a_numpy_array():
    for out in np.zeros(2), np.zeros(2, ">f8"):
        assert nr.take([1.0, 2.0], [1, 0], out=out) is out
        assert out.tolist() == [2, 1]
        assert nr.choose([1, 0], [3.0, 4.0], out=out).tolist() == [4, 3]
        assert nr.compress([1, 0, 1], [5.0, 6.0, 7.0], out=out).tolist() == [5, 7]
        assert nr.median([[1.0, 2.0], [3.0, 6.0]], 0, out).tolist() == [2, 4]


@pytest.mark.parametrize("device", ["cpu", "pretend"])
def test_flat_positions_never_copy_a_vast_broadcast_array(device):
    vast = nr.broadcast_to(nr.arange(3, device=device), (2**40, 3))
    far = 3 * 2**39
    assert nr.take(vast, [[far + 2], [-2]]).tolist() == [[2], [1]]
    assert hash(nr.take(vast, far + 1)) == 1
    assert nr.take(vast, [-1, 2**62], mode="clip").tolist() == [0, 2]
    assert nr.take(vast, HUGE, mode="wrap").tolist() == [i % 3 for i in HUGE.tolist()]
    assert nr.take_along_axis(vast, [far, -1], None).tolist() == [0, 2]
    assert (
        nr.compress([0, 1, 1, 1], vast).tolist() == nr.extract([[0, 1], [1, 1]], vast).tolist() == [1, 2, 0]
    )
    with pytest.raises(IndexError, match=f"take: index {2 * far} .* size {2 * far}"):
        nr.take(vast, [0, 2 * far])


def test_flat_positions_are_written_without_a_copy_of_the_target():
    a = np.zeros((1000, 500)).T
    nr.put(a, [0], 0)
    tracemalloc.start()
    nr.put(a, [1, -1, 1], [7, 8, 9])
    nr.put_along_axis(a, [1002], 6, None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000
    assert (a[0, 1], a[-1, -1], a[1, 2], a.sum()) == (9, 8, 6, 23)
    x = nr.zeros((1000, 500), device="pretend").T
    BACKEND.counts.clear()
    nr.put(x, [1], 7)
    assert BACKEND.counts["download"] == 0
    assert x[0, 1] == 7


def test_flat_positions_reach_an_array_of_many_axes():
    a = nr.zeros((1,) * 62 + (2, 2))
    nr.put(a.T, [1], 7)
    assert a.ravel().tolist() == [0, 0, 7, 0]


def test_a_tracer_sees_a_write_at_flat_positions():
    def written(positions):
        nr.put(x := nr.zeros((2, 2)), positions, [5, 6])
        return x

    assert nr.graph.record(written, nr.zeros(2, int))(nr.asarray([1, -2])).tolist() == [[0, 5], [6, 0]]


def test_zero_d_and_empty_inputs_are_as_in_numpy():
    for values in (np.array(3.0), np.array(0.0), np.zeros((0, 3)), np.zeros((2, 1, 2))):
        same(nr.argwhere(values), np.argwhere(values))
        same(nr.flatnonzero(values), np.flatnonzero(values))
        same(nr.extract(values, values), np.extract(values, values))
    same(nr.bincount([], minlength=2), np.zeros(2, int))
    same(nr.ix_([])[0], np.zeros(0, int))
    assert nr.unravel_index(0, ()) == ()
    assert [hash(x) for x in nr.unravel_index(2**40 + 5, (2**20, 2**30))] == [1024, 5]
    assert hash(nr.unravel_index(3, 5)[0]) == 3
    assert hash(nr.ravel_multi_index((1, 2), (3, 4))) == 6
    assert nr.flatnonzero([-0.0, np.nan, 0.0, 5e-324]).tolist() == [1, 3]


def test_choose_promotes_as_numpy_does():
    same(nr.choose([0, 1], [np.ones(2, "float32"), 2.0]), np.array([1, 2], "float32"))
    same(nr.choose([[1], [0]], np.arange(6.0).reshape(2, 3)), np.array([[3.0, 4, 5], [0, 1, 2]]))
    assert nr.choose([99, 0], list(range(100))).tolist() == [99, 0]


def test_numpy_targets_are_written_through_their_memory():
    a = np.zeros((2, 3))
    nr.put(a.T, [1, 2], [5, 6, 7])
    nr.put_along_axis(a[:, 1:], np.array([3]), 8, axis=None)
    nr.put(a, [99], [])
    nr.place(a, a == 5, 4)
    nr.copyto(a[0], [[1, 2, 3]], where=[0, 0, 1])
    assert a.tolist() == [[0, 6, 3], [4, 0, 8]]
    with pytest.raises(ValueError, match="byte-swapped"):
        nr.put(np.zeros(2, ">f8"), [0], 1)


def test_copyto_reads_what_it_overlaps_as_it_was():
    a = nr.arange(500.0)
    nr.copyto(a[1:], a[:-1], where=nr.ones(499, bool))
    assert a.tolist() == [0, *range(499)]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: nr.take(a, [6]), IndexError, "take: index 6 is out of bounds for axis 0 with size 6"),
        (lambda a: nr.take(a, [0], axis=2), np.exceptions.AxisError, "take: axis 2"),
        (lambda a: nr.take(a, [0.0]), TypeError, "must be integers"),
        (lambda a: nr.take(a, [0], mode="nearest"), ValueError, "'nearest'"),
        (lambda a: nr.take(a, [0], out=a), ValueError, "output's shape"),
        (lambda a: nr.take(a, [0], out=nr.zeros(1, int)), TypeError, "cannot be stored"),
        (lambda a: nr.take_along_axis(a, [0], 1), ValueError, "as many axes"),
        (lambda a: nr.take_along_axis(a, [[True]], 1), IndexError, "must be integers"),
        (lambda a: nr.take_along_axis(a, [[0]] * 3, 1), IndexError, "do not broadcast"),
        (lambda a: nr.put(a.T, [0, 6], 1), IndexError, "put: index 6"),
        (lambda a: nr.put([1], [0], 1), TypeError, "not a list"),
        (lambda a: nr.put(a[0, 0], [0], 1), TypeError, "scalar"),
        (lambda a: nr.put(nr.broadcast_to(a, (2, 2, 3)), [0], 1), ValueError, "read-only"),
        (lambda a: nr.put_along_axis(a, [[0], [3]], 1, 1), IndexError, "index 3 .* axis 1"),
        (lambda a: nr.putmask(a, [True], 1), ValueError, "as many elements"),
        (lambda a: nr.putmask(a, a == 0, np.array([1j])), TypeError, "may not fit"),
        (lambda a: nr.place(a, a == 0, []), ValueError, "no values"),
        (lambda a: nr.copyto(a, 1j), TypeError, "'same_kind'"),
        (lambda a: nr.copyto(a, 1, casting="loose"), ValueError, "'loose'"),
        (lambda a: nr.copyto(a, [1, 2]), ValueError, "does not fit"),
        (lambda a: nr.copyto(a, 1, where=a), TypeError, "array of bool"),
        (lambda a: nr.copyto(a[0], 1, where=a == 0), ValueError, "a mask of shape"),
        (lambda a: nr.compress([0, 0, 1], a, axis=0), IndexError, "index 2"),
        (lambda a: nr.compress([[1]], a), ValueError, "one axis"),
        (lambda a: nr.choose([-1, 0], [1, 2]), ValueError, "from -1 to 0"),
        (lambda a: nr.choose([0], []), ValueError, "at least one"),
        (lambda a: nr.nonzero(1), ValueError, "0-d"),
        (lambda a: nr.ix_([[0]]), ValueError, "one axis"),
        (lambda a: nr.unravel_index([0, 6], (2, 3)), ValueError, "index 6"),
        (lambda a: nr.unravel_index(-1, (2, 3)), ValueError, "index -1"),
        (lambda a: nr.unravel_index(0, (2**32, 2**32)), ValueError, "int64"),
        (lambda a: nr.unravel_index(0, 2, order="K"), ValueError, "'K'"),
        (lambda a: nr.ravel_multi_index(([-1], [2]), (2, 3)), ValueError, "outside"),
        (lambda a: nr.ravel_multi_index(([1], [3]), (2, 3)), ValueError, "outside"),
        (lambda a: nr.ravel_multi_index(([1],), (2, 3)), ValueError, "as many"),
        (lambda a: nr.ravel_multi_index(([1],), 0, mode="wrap"), ValueError, "no elements"),
        (lambda a: nr.bincount([1, -2]), ValueError, "one is -2"),
        (lambda a: nr.bincount([[1]]), ValueError, "one axis"),
        (lambda a: nr.bincount([1.0]), TypeError, "must be integers"),
        (lambda a: nr.bincount([1], [1, 2]), ValueError, "weights' shape"),
        (lambda a: nr.bincount([1], [1j]), TypeError, "must be real"),
        (lambda a: nr.bincount([1], minlength=-1), ValueError, "minlength"),
        (lambda a: nr.bincount([2**62]), MemoryError, "cannot allocate"),
        (lambda a: nr.scatter_reduce(a, [0], 1, reduce="amax"), ValueError, "'amax'"),
        (lambda a: nr.scatter_reduce(a, [2], 1), IndexError, "scatter_reduce: index 2"),
        (lambda a: nr.scatter_reduce(a, [0], [1, 2]), ValueError, "does not fit"),
        (lambda a: nr.scatter_reduce([1], [0], 0.5), TypeError, "dtype="),
        (lambda a: nr.add.at(a, ([0, 1], [0, 3]), 1), IndexError, "add.at: index 3"),
        (lambda a: nr.power.at(a.view(int), [0], -1), ValueError, "negative powers"),
        (lambda a: nr.ravel_multi_index(3, 4), TypeError, "sequence with the indices"),
        (lambda a: nr.copyto(a, True, casting="no"), TypeError, "'no'"),
        (lambda a: nr.bitwise_and.at(a, [0], 1), TypeError, "not defined"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, error, message):
    a = nr.zeros((2, 3))
    with pytest.raises(error, match=message):
        call(a)
    assert not np.asarray(a).any()
