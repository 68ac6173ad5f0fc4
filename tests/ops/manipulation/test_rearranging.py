import re

import numpy as np
import pytest
from numpy.exceptions import ComplexWarning

import numr as nr
from numr.ops.manipulation import joining, repeating
from tests.backend_parity import pretend  # noqa: F401  (registers the device)
from tests.support.twins import assert_like_numpy

CUBE = np.arange(24.0).reshape(2, 3, 4)


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, a: xp.concatenate(a),
        lambda xp, a: xp.concatenate([xp.ones((2, 2), "float32"), 0.1], axis=None),
        lambda xp, a: xp.concatenate([a[:0], a, a[:0]]),
        lambda xp, a: xp.concatenate([[1, 2], a[0, 0], np.arange(2), []]),
        lambda xp, a: xp.concatenate([a[:, : n % 4] for n in range(300)], 1),
        lambda xp, a: xp.stack([1.0, a[0, 0, 1]]),
        lambda xp, a: xp.stack([a[0, n % 3] for n in range(300)], 1),
        lambda xp, a: [f([1, 2]) for f in (xp.vstack, xp.hstack, xp.dstack, xp.column_stack)],
        lambda xp, a: [xp.block(a), xp.block([1, a[0, 0]]), xp.block([a, a]), xp.block([[[a]], [[a[0]]]])],
        lambda xp, a: [
            xp.split(a, xp.asarray([3, -3]), 2),
            xp.array_split(a, 5),
            xp.split(a, []),
            xp.split(a, 2.0),
        ],
        lambda xp, a: [xp.tile(a, ()), xp.tile(a, (0, 2)), xp.tile(1.0, ()), xp.tile(a[:1], (2, 1, 1, 1))],
        lambda xp, a: [xp.repeat(a, 0, 1), xp.repeat(2.0, 3), xp.repeat(a, [2], -1), xp.repeat(a[:0], [], 0)],
        lambda xp, a: [xp.repeat(a, [0, 0], 0), xp.repeat(a, [True, False], 0), xp.repeat(a, [3000, 1], 0)],
        lambda xp, a: [
            xp.roll(a, 24),
            xp.roll(a, (1, 1), (1, 1)),
            xp.roll(a, 1, (0, 1, 2)),
            xp.roll(a, (1, 2)),
        ],
        lambda xp, a: [xp.roll(a[:0], 1, 0), xp.roll(a[0, 0, 0], 1), xp.roll(a, -(10**12) - 1, 1)],
        lambda xp, a: [xp.rollaxis(a, axis, start) for axis in range(3) for start in range(-3, 4)],
        lambda xp, a: [
            xp.delete(a, x, 2) for x in ([], [1], np.int8(1), np.s_[3:1], np.s_[::-2], [[0], [1]])
        ],
        lambda xp, a: xp.delete(a, [True, False, True], 1),
        lambda xp, a: [xp.insert(a, x, 9, 1) for x in (3, -3, [], [1], np.s_[::2], [2, -1, 0], np.array(1))],
        lambda xp, a: [xp.insert(a[0], 1, [7, 8, 9], 1), xp.insert(a[0], [1], [7, 8, 9], 1)],
        lambda xp, a: xp.insert([1, 2], [2, 0, 2], [7.9, 8, 9]),
        lambda xp, a: [xp.resize(a[:0], 3), xp.resize(a, (0, 2)), xp.resize(a.T, 50), xp.resize(a, ())],
        lambda xp, a: [xp.trim_zeros(a[0, 0], "B"), xp.trim_zeros(a[0, 0, :0])],
        lambda xp, a: xp.apply_along_axis(lambda line: float(line[-1]), 0, a),
        lambda xp, a: xp.vectorize(lambda x, by, z: divmod(x, by[0]), excluded={"by", 2})(a, by=[5], z=1),
    ],
)
def test_edges_are_numpys(call):
    assert_like_numpy(call, CUBE)


def test_trim_zeros_crops_to_a_box():
    image = nr.asarray([[0.0, 0, 0], [0, 1, 0], [0, 0, 2]])
    assert nr.trim_zeros(image).tolist() == [[1, 0], [0, 2]]
    assert nr.trim_zeros(image, axis=1).shape == (3, 2)


@pytest.mark.parametrize(
    "call",
    [
        lambda a: nr.concatenate([a]),
        lambda a: nr.tile(a, 1),
        lambda a: nr.repeat(a, 1),
        lambda a: nr.roll(a, 0),
        lambda a: nr.block(a),
        lambda a: nr.pad(a, 0),
        lambda a: nr.delete(a, []),
        lambda a: nr.insert(a, [], []),
        lambda a: nr.resize(a, a.shape),
    ],
)
def test_a_copy_that_changes_nothing_is_still_a_copy(call):
    assert not np.shares_memory(np.asarray(call(CUBE)), CUBE)


@pytest.mark.parametrize(
    "call",
    [nr.flip, nr.rot90, nr.diagonal, nr.atleast_3d, lambda a: nr.split(a, 2)[1], lambda a: nr.unstack(a)[1]],
)
def test_views_copy_nothing(call):
    assert np.shares_memory(np.asarray(call(CUBE)), CUBE)


def test_a_diagonal_is_read_only():
    with pytest.raises(ValueError, match="read-only"):
        nr.diagonal(nr.eye(2))[0] = 5


def test_joining_into_an_operand_reads_it_as_it_was():
    a = nr.arange(4.0)
    assert nr.concatenate([a[2:], a[:2]], out=a).tolist() == [2, 3, 0, 1]


def test_long_columns_are_written_together_on_any_device():
    x = np.arange(150_001, dtype="float32")
    for device in ("cpu", "pretend"):
        line = nr.asarray(x, device=device)
        with nr.tally() as counts:
            table = nr.column_stack([line, line[::-1]])
        assert counts.kernels[device, "map"] == 1
        np.testing.assert_array_equal(np.asarray(table.to_device("cpu")), np.column_stack([x, x[::-1]]))


def test_few_long_joins_stay_prepared():
    piece = nr.ones(1)
    for count in range(100, 120):
        assert nr.concatenate([piece] * count).shape == (count,)
        assert len(joining._JOIN_MANY.ready) <= joining._MOST_KEPT_LONG_JOINS


def test_losing_an_imaginary_part_warns():
    with pytest.warns(ComplexWarning, match="stack"):
        nr.stack([nr.asarray([1j])], dtype=float, casting="unsafe")


def test_looping_keeps_the_fractions_that_follow_a_whole_first_result():
    assert nr.vectorize(lambda x: 0 if x < 1 else x / 2)([0, 1]).tolist() == [0, 0.5]
    assert nr.apply_along_axis(lambda x: 0 if x[0] < 1 else 0.5, 1, [[0], [1]]).tolist() == [0, 0.5]


def test_questions_about_other_things():
    assert (nr.shape([nr.ones(2)] * 3), nr.size(5), nr.size(CUBE, (0, -1))) == ((3, 2), 1, 8)
    assert [nr.isscalar(x) for x in (nr.ones(1)[0], nr.ones(()), "a", np.int8(1))] == [
        True,
        False,
        True,
        True,
    ]
    assert (nr.iterable(nr.ones(())), list(nr.ndindex()), list(nr.ndindex((1, 0)))) == (False, [()], [])


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda a: nr.concatenate([]), ValueError, "at least one"),
        (lambda a: nr.concatenate([1, 2]), ValueError, "0-d"),
        (lambda a: nr.concatenate(x for x in a), TypeError, "generator"),
        (lambda a: nr.concatenate([a, a, a[0]]), ValueError, "array 2 has shape (3, 4)"),
        (lambda a: nr.concatenate([a, a[..., 0]], 2), ValueError, "array 1 has shape (2, 3)"),
        (lambda a: nr.concatenate([a, a], 3), IndexError, "axis 3"),
        (lambda a: nr.concatenate([a, a], dtype=int), TypeError, "same_kind"),
        (lambda a: nr.concatenate([a], out=a, dtype=float), TypeError, "not both"),
        (lambda a: nr.concatenate([a[:1]], out=a), ValueError, "out has shape"),
        (lambda a: nr.stack([a, a[:1]]), ValueError, "stack: array 1"),
        (lambda a: nr.block([[a], a]), ValueError, "equally deep"),
        (lambda a: nr.block([[a, a], [a]]), ValueError, "(2, 3, 8)"),
        (lambda a: nr.block([(a, a)]), TypeError, "tuples"),
        (lambda a: nr.block([[]]), ValueError, "empty"),
        (lambda a: nr.split(a, 2, 1), ValueError, "array_split"),
        (lambda a: nr.array_split(a, 0), ValueError, "positive"),
        (lambda a: nr.vsplit(a[0, 0], 2), ValueError, "two axes"),
        (lambda a: nr.tile(a, -1), ValueError, "negative"),
        (lambda a: nr.repeat(a, -1), ValueError, "negative"),
        (lambda a: nr.repeat(a, [2, -1], 0), ValueError, "negative"),
        (lambda a: nr.repeat(a, [1, 2], 1), ValueError, "do not fit"),
        (lambda a: nr.repeat(a, [1.5]), TypeError, "integers"),
        (lambda a: nr.roll(a, (1, 2), (0, 1, 2)), ValueError, "pair"),
        (lambda a: nr.moveaxis(a, (0, 1), 2), ValueError, "equally long"),
        (lambda a: nr.flip(a, (0, -3)), ValueError, "repeats"),
        (lambda a: nr.fliplr(a[0, 0]), ValueError, "fliplr"),
        (lambda a: nr.rot90(a, axes=(0,)), ValueError, "two axes"),
        (lambda a: nr.diagonal(a, 0, 1, -2), ValueError, "repeats"),
        (lambda a: nr.broadcast_arrays(a, [1, 2]), ValueError, "broadcast_arrays"),
        (lambda a: nr.delete(a, 2, 0), IndexError, "position 2"),
        (lambda a: nr.delete(a, [0, 2], 0), IndexError, "2"),
        (lambda a: nr.delete(a, [0.0]), IndexError, "integers"),
        (lambda a: nr.delete(a, [True], 0), ValueError, "mask"),
        (lambda a: nr.insert(a, [0, -3], 0, 0), IndexError, "position -3"),
        (lambda a: nr.insert(a, [0, 1], [1, 2, 3]), ValueError, "do not fill"),
        (lambda a: nr.trim_zeros(a, "x"), ValueError, "trim"),
        (lambda a: nr.apply_along_axis(abs, 1, a[:0]), ValueError, "no lines"),
        (lambda a: nr.vectorize(abs)(a[:0]), ValueError, "otypes"),
    ],
)
def test_bad_arguments_raise_and_change_nothing(call, error, text):
    a = nr.array(CUBE)
    with pytest.raises(error, match=re.escape(text)):
        call(a)
    assert a.tolist() == CUBE.tolist()


def test_a_count_may_be_a_whole_float():
    x = nr.arange(4.0)
    assert [len(part) for part in nr.array_split(x, nr.ceil(4 / 3))] == [2, 2]
    assert nr.repeat(x[:2], 2.0).tolist() == [0, 0, 1, 1]
    with pytest.raises(TypeError, match=r"2\.5"):
        nr.repeat(x, 2.5)


@pytest.mark.parametrize("counts", [[0, 9, 0, 0, 3, 1, 0], [4, 4, 0, 0, 1, 0, 3], [1] * 7])
def test_a_long_repeat_is_filled_in_stretches(counts, monkeypatch):
    monkeypatch.setattr(repeating, "_STRETCH", 4)
    a = np.arange(14.0).reshape(2, 7)
    assert nr.repeat(a, counts, 1).tolist() == np.repeat(a, counts, 1).tolist()


def test_a_join_writes_straight_into_an_output_that_no_piece_overlaps():
    x, out = nr.arange(4.0), np.zeros((4, 2))
    with nr.tally() as counts:
        assert nr.stack([x, x[::-1]], -1, out) is out
    assert (out.T.tolist(), counts.kernels.total()) == ([[0, 1, 2, 3], [3, 2, 1, 0]], 2)
    assert nr.concatenate([x[1:], x[:1]], out=x).tolist() == [1, 2, 3, 0]


def test_vectorize_decorates_with_keywords_and_passes_objects_whole():
    @nr.vectorize(otypes=[float])
    def look_up(x, table, label, default):
        return table.get((label, x), default or -1)

    assert look_up([1, 2], {("a", 1): 5}, "a", None).tolist() == [5, -1]
    assert look_up.pyfunc(1, {}, "a", 3) == 3


def test_the_shape_of_nested_arrays_needs_no_values():
    x = nr.ones(3, device="pretend")
    assert nr.shape([[x, x]]) == (1, 2, 3)
