"""Reading and assignment by arrays and masks, against NumPy."""

import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import numr as nr
from numr.ops.indexing.operations import GATHER
from tests.backend_parity.pretend import BACKEND
from tests.support.strided import scattered

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=400)
INDEX_DTYPES = ["int64", "int32", "int16", "int8", "uint8", "uint16", "uint32", "uint64"]
SLICES = [slice(None), slice(None), slice(1, None), slice(None, None, -1), slice(0, 3, 2)]


def numbered(*shape):
    return np.arange(math.prod(shape), dtype=float).reshape(shape)


def random_integers(draw, rng, length, common):
    """Return indices that broadcast to `common`, and now and then one that is out of range."""
    shape = [n if draw(st.integers(0, 3)) else 1 for n in common[draw(st.integers(0, len(common) - 1)) :]]
    dtype, slack = draw(st.sampled_from(INDEX_DTYPES)), draw(st.integers(0, 20)) == 0
    least = 0 if dtype[0] == "u" else -length - slack
    return scattered(rng, rng.integers(least, max(length + slack, 1), shape).astype(dtype))


@st.composite
def indexed_arrays(draw):
    """Return an array in some layout, an index that holds an array or a bool, and a source of randomness."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    lengths = st.sampled_from([2, 3, 1, 4, 5, 9, 2, 3, 0])
    shape, common = (
        draw(st.lists(lengths, min_size=1, max_size=4)),
        draw(st.lists(lengths, min_size=1, max_size=2)),
    )
    kinds = st.sampled_from(
        ["array"] * 4 + ["slice"] * 3 + ["mask", "mask", "int", "int", "new", "bool", "..."]
    )
    parts, axis = [], 0
    for kind in draw(st.lists(kinds, min_size=1, max_size=5)):
        if kind in ("new", "bool"):
            parts.append(None if kind == "new" else bool(rng.random() < 0.8))
        elif kind == "..." and not any(part is ... for part in parts):
            parts.append(...)
            axis = int(rng.integers(axis, len(shape) + 1))
        elif axis < len(shape):
            count = int(rng.integers(1, len(shape) - axis + 1)) if kind == "mask" else 1
            if kind == "mask":
                parts.append(scattered(rng, rng.random(shape[axis : axis + count]) < 0.5))
            elif kind == "array":
                parts.append(random_integers(draw, rng, shape[axis], common))
            else:
                parts.append(draw(st.integers(-1, 1) if kind == "int" else st.sampled_from(SLICES)))
            axis += count
    if any(part is ... for part in parts):
        parts += [slice(None)] * (len(shape) - axis)
    if not any(isinstance(part, np.ndarray | bool) for part in parts):
        parts.insert(int(rng.integers(len(parts) + 1)), True)
    return scattered(rng, numbered(*shape)), tuple(parts), rng


def in_any_form(rng, index):
    def convert(part):
        if not isinstance(part, np.ndarray):
            return part
        form = rng.integers(4)
        return part if form == 0 else part.tolist() if form == 1 and part.size else nr.asarray(part)

    return tuple(map(convert, index))


@SEEDED
@given(indexed_arrays())
def test_reading_agrees_with_numpy(example):
    values, index, rng = example
    x, ours = nr.asarray(values), in_any_form(rng, index)
    try:
        expected = values[index]
    except IndexError:
        with pytest.raises(IndexError):
            x[ours]
        return
    found = x[ours]
    np.testing.assert_array_equal(np.asarray(found), expected, strict=True)
    assert not np.shares_memory(found, values)


@SEEDED
@given(indexed_arrays())
def test_assignment_agrees_with_writing_each_element_in_turn(example):
    values, index, rng = example
    expected = values.copy()
    x, ours = nr.asarray(values), in_any_form(rng, index)
    try:
        positions = numbered(*values.shape).astype(int)[index]
    except IndexError:
        with pytest.raises(IndexError):
            x[ours] = rng.random()
    else:
        shape = [n if rng.random() < 0.8 else 1 for n in positions.shape[rng.integers(positions.ndim + 1) :]]
        new = scattered(rng, -rng.random(shape))
        for position, value in zip(positions.flat, np.broadcast_to(new, positions.shape).flat, strict=True):
            expected.flat[position] = value
        x[ours] = new
    np.testing.assert_array_equal(values, expected)


def test_separated_arrays_put_their_axes_first_even_across_an_empty_ellipsis():
    values, i = numbered(2, 3, 4, 5), [0, 1, 1, 0, 1, 0]
    x, whole = nr.asarray(values), slice(None)
    for index in [
        (whole, i, i),
        (whole, i, whole, i),
        (whole, i, None, i),
        (whole, 0, whole, i),
        (whole, i, ..., i, whole),
    ]:
        np.testing.assert_array_equal(np.asarray(x[index]), values[index], strict=True)


def test_other_spellings_of_an_index():
    values = numbered(4, 3)
    x = nr.asarray(values)
    for index in [[], [[]], range(1, 3), ((0, 2), 1), np.True_, (0, np.array(False)), np.zeros(0, bool)]:
        np.testing.assert_array_equal(np.asarray(x[index]), values[index], strict=True)
    assert x[[nr.asarray([3, 1])[0], 0], 1].tolist() == [10, 1]
    assert x[x[0, 0] == 0].shape == (1, 4, 3)
    assert x[1, 1][True].tolist() == [4]


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ([0, 4, 9], "index 4 is out of bounds for axis 0 with size 4"),
        ((1, None, [[0], [-4]]), "index -4 is out of bounds for axis 1 with size 3"),
        (([0, 1], np.array([1, 3], "int8")), "index 3 is out of bounds for axis 1 with size 3"),
        (np.array([0, 2**64 - 1], "uint64"), "index 18446744073709551615 is out of bounds"),
        (([0, 1], [0, -(2**63)]), "index -9223372036854775808 is out of bounds"),
        ((slice(0), [7]), "index 7 is out of bounds"),
        ([0, 2**70], "does not fit 64 bits"),
        (["a"], "list cannot be an index"),
        (np.ma.array([0, 1], mask=[False, True]), "lose its mask"),
        ([0.0], "not float64"),
        (([0, 1], [0, 1, 2]), r"\(2,\) and \(3,\) do not broadcast"),
        ([True, False], "axis 0 has size 4, and the mask has 2"),
        (([0], [0], [0]), "too many indices"),
        ((..., [0], ...), "one ellipsis"),
        ((True,) * 31, "at most 30"),
    ],
)
def test_a_bad_index_is_named_and_changes_nothing(index, message):
    x = nr.asarray(numbered(4, 3))
    with pytest.raises(IndexError, match=message):
        x[index]
    with pytest.raises(IndexError, match=message):
        x[index] = -1
    np.testing.assert_array_equal(np.asarray(x), numbered(4, 3))


def test_values_are_cast_and_must_fit():
    x = nr.zeros(4, int)
    x[[0, 1]] = nr.asarray([2.9, -1e30])
    x[[False, False, True, True]] = [[7, 8]]
    assert x.tolist() == [2, -(2**63), 7, 8]
    many = np.linspace(-5, 5, 20_000)
    y = nr.zeros(20_000, int)
    y[np.arange(20_000)[::-1]] = many
    np.testing.assert_array_equal(np.asarray(y), many[::-1].astype(int))
    with pytest.raises(ValueError, match=r"shape \(3,\) does not fit the selection's shape \(2,\)"):
        x[x > 5] = [1, 2, 3]
    assert x.tolist() == [2, -(2**63), 7, 8]
    with pytest.raises(OverflowError):
        x[[0]] = 2**63
    with pytest.warns(np.exceptions.ComplexWarning):
        x[[0]] = nr.asarray([1j])


@pytest.mark.parametrize("index", [[0], [True, False], np.array([False, False]), []])
def test_a_read_only_target_is_never_written(index):
    values = np.zeros(2)
    values.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        nr.asarray(values)[index] = 1
    with pytest.raises(ValueError, match="read-only"):
        nr.asarray(values)[nr.ones(2, bool)] = [1, 2]
    assert not values.any()


def test_what_overlaps_the_target_is_read_as_it_was():
    order = np.random.default_rng(0).permutation(3000)
    a = nr.arange(3000)
    a[order] = a
    np.testing.assert_array_equal(np.asarray(a), np.argsort(order))
    a = nr.array(order)
    a[a] = -1
    assert (np.asarray(a) == -1).all()
    a = nr.arange(3000)
    a[a >= 1] = a[:-1]
    assert a.tolist() == [0, *range(2999)]
    a[a >= 0] = a[1500, ...]
    assert set(a.tolist()) == {1499}
    flags = nr.ones(3000, bool)
    flags[flags[::-1]] = False
    assert not np.asarray(flags).any()


def test_writes_are_counted():
    x = nr.zeros((2, 2))
    x[[0]] = 1
    x[x > 0] = 2
    x[x > 0] = [3, 4]
    assert x._owned().writes == 3


def test_index_arrays_are_not_broadcast_in_memory():
    x, i = nr.zeros((2, 2)), nr.asarray(np.arange(1000) % 2)
    x[i[:2, None], i[:2]] = 1
    with nr.tally() as counts:
        x[i[:, None], i] = 2
    assert counts.kernels == {("cpu", "scatter"): 1}
    tracemalloc.start()
    x[i[:, None], i] = 3
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000
    assert x.tolist() == [[3, 3], [3, 3]]


def test_one_value_goes_through_a_mask_without_a_read_by_the_host():
    x = nr.asarray(numbered(3, 2), "float32", device="pretend")
    rows = x[:, 0] > 3
    BACKEND.counts.clear()
    x[x < 2] = -1
    x[rows] = 9
    assert BACKEND.counts["download"] == BACKEND.counts["scatter"] == 0
    assert x.tolist() == [[-1, -1], [2, 3], [9, 9]]


def test_the_size_of_a_masked_selection_enters_no_cache_of_calls():
    x, before = nr.asarray(numbered(50, 2)), set(GATHER.ready)
    for count in range(50):
        assert x[nr.asarray(np.arange(50) < count)].shape == (count, 2)
    assert set(GATHER.ready) == before


def test_a_tracer_sees_reads_and_writes():
    x, mask = nr.asarray(numbered(4)), nr.asarray([False, True, True, False])
    graph = nr.graph.record(lambda x: (x[[3, 0]], x[mask]), x)
    assert [found.tolist() for found in graph(x)] == [[3, 0], [1, 2]]
    assert [node.name for node in graph.nodes] == ["gather", "gather"]

    def written(x):
        x = x.copy()
        x[mask] = [7, 8]
        x[[0]] = 5
        x[~mask & (nr.arange(4) > 0)] = 9
        return x

    assert nr.graph.record(written, x)(x).tolist() == [5, 7, 8, 9]


@pytest.mark.parametrize("index", [slice(None), [0, 1], [True, True]])
def test_python_integers_that_do_not_fit_are_refused_whatever_the_index(index):
    a = nr.zeros(2, "uint8")
    with pytest.raises(OverflowError, match="uint8"):
        a[index] = range(300, 302)
    with pytest.raises(OverflowError, match="uint8"):
        nr.put(a, [0, 1], range(300, 302))
    assert a.tolist() == [0, 0]
