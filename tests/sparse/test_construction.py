import itertools

import numpy as np
import pytest
import scipy.sparse
import scipy.stats

import numr as nr
from numr import sparse
from tests.support.sparse_arrays import DEVICES, FORMATS, assert_same, host, snapshot, stored, untidy

each_format, each_device = (
    pytest.mark.parametrize("format", FORMATS),
    pytest.mark.parametrize("device", DEVICES),
)


@each_format
@each_device
@pytest.mark.parametrize("shape", [(5, 5), (3, 7), (7, 3)])
def test_diagonals(format, device, shape):
    given = {"offsets": [2, -1, 0, -3], "shape": shape, "dtype": "float32", "format": format}
    lines = [np.arange(1.0, 8), 4, [0.0, 1, 2, 3, 4], [9]]
    a = sparse.diags_array(lines, device=device, **given)
    expected = scipy.sparse.diags_array(lines, **given)
    assert_same(a, expected)
    assert (a.format, a.device, a.nnz) == (format, device, expected.count_nonzero())
    assert format == "coo" or a.has_canonical_format
    for k in range(-8, 9):
        eye = sparse.eye_array(*shape, k=k, dtype="int32", format=format, device=device)
        assert_same(eye, np.eye(*shape, k, "int32"))


def test_the_shape_and_the_dtype_follow_from_the_diagonals():
    for line in ([1, 2], [[1, 2]], nr.asarray([1, 2])):
        assert_same(sparse.diags_array(line, offsets=np.int64(-1)), np.diag([1, 2], -1))
    assert_same(sparse.diags_array(np.ones((2, 2)), offsets=np.arange(2)), [[1.0, 1], [0, 1]])
    assert_same(sparse.diags_array([[1], 2j], offsets=[1, 0]), [[2j, 1], [0, 2j]])
    assert_same(sparse.diags_array([]), np.zeros((0, 0)))
    assert sparse.eye_array(3, k=10**30).nnz == 0


@each_format
@each_device
def test_triangles(format, device):
    a, x = untidy(format, (5, 7), 30, device=device)
    before = snapshot(a)
    for name, k, to in itertools.product(("tril", "triu"), (-9, -2, 0, 1, 9), (None, "csr", "csc")):
        part = getattr(sparse, name)(a, k, to)
        assert_same(part, getattr(np, name)(x, k))
        assert part.format == (to or "coo")
        part.data[:] = 7
    assert snapshot(a) == before
    assert_same(sparse.tril(a, 10**30), x)
    row, col, values = map(host, sparse.find(a))
    np.testing.assert_array_equal((row, col), x.nonzero())
    np.testing.assert_array_equal(values, x[row, col])


@each_device
@pytest.mark.parametrize(("first", "second"), list(itertools.product(FORMATS, repeat=2)))
def test_blocks(first, second, device):
    (a, x), (b, y) = untidy(first, (3, 3), 9, device=device), untidy(second, (3, 3), 7, 1, device=device)
    zeros, eye, before = 0 * x, np.eye(3, dtype="float32"), snapshot(a)
    for format in (None, *FORMATS):
        for ours, expected in [
            (sparse.hstack([a, b, x], format), np.hstack([x, y, x])),
            (sparse.hstack((a, b), format), np.hstack([x, y])),
            (sparse.vstack([a, b, b], format), np.vstack([x, y, y])),
            (sparse.vstack([a], format), x),
            (sparse.block_array([[a, None], [b, a]], format=format), np.block([[x, zeros], [y, x]])),
            (sparse.block_diag([a, b], format), np.block([[x, zeros], [zeros, y]])),
            (sparse.kron(a[:2], b, format), np.kron(x[:2], y)),
            (sparse.kronsum(a, b, format), np.kron(eye, x) + np.kron(y, eye)),
        ]:
            assert_same(ours, expected)
            assert ours.device == device
            assert format in (None, ours.format)
            ours.data[:] = 7
    assert snapshot(a) == before
    assert (
        sparse.vstack([a, b]).format == sparse.hstack([a, b]).format == (first if first == second else "coo")
    )


@each_format
def test_blocks_that_are_empty_vectors_or_foreign(format):
    a, x = untidy(format, (2, 3), 4)
    assert_same(sparse.vstack([a, a[:0], x[0], scipy.sparse.lil_array(x)]), np.vstack([x, x[0], x]))
    assert_same(sparse.hstack([a[:, :0], a[:, :0]]), np.zeros((2, 0), "float32"))
    assert_same(sparse.block_diag([a[:, :0], a], format), np.vstack([0 * x, x]))
    assert_same(sparse.block_diag([a[:0], a], format), np.hstack([0 * x, x]))
    assert_same(sparse.block_array([[None, a], [None, None]]), x)
    assert_same(sparse.kron(a[0], a[1]), np.kron(x[0], x[1]))
    assert_same(sparse.kron(a[0], a), np.kron(x[0], x))
    assert_same(sparse.kron(a, a[:0]), np.zeros((0, 9), "float32"))
    assert_same(sparse.hstack([a, [[1], [2]]]), np.hstack([x, [[1], [2]]]))


def test_duplicates_are_summed_before_they_are_converted_or_multiplied():
    halves = stored("coo", (1, 1), [0, 0], [0, 0], [0.5, 0.5])
    assert_same(sparse.hstack([halves, halves], dtype="int64"), [[1, 1]])
    assert_same(sparse.kron(stored("coo", (1, 1), [0, 0], [0, 0], [2.0, -1.0]), [[np.inf]]), [[np.inf]])


def test_indices_widen_when_they_must():
    corner = stored("coo", (2**30, 2**30), np.int32([2**30 - 1]), np.int32([5]), [1.0])
    assert sparse.vstack([corner] * 3).row.tolist() == [2**30 - 1, 2**31 - 1, 3 * 2**30 - 1]
    assert sparse.kron(corner, corner).row.tolist() == [2**60 - 1]
    with pytest.raises(ValueError, match="too large"):
        sparse.kron(sparse.kron(corner, corner), corner)


@each_device
@pytest.mark.parametrize("density", [0, 0.01, 0.08, 0.3, 1])
def test_random_arrays_have_just_so_many_places(density, device):
    a = sparse.random_array((70, 90), density=density, rng=3, dtype="float32", device=device)
    assert a.nnz == round(density * 6300)
    assert a.has_canonical_format
    assert snapshot(a) == snapshot(sparse.random_array((70, 90), density=density, rng=3, dtype="float32"))


@pytest.mark.parametrize("density", [0.05, 0.5])
def test_random_places_and_values_are_uniform(density):
    arrays = [sparse.random_array((8, 15), density=density, rng=seed) for seed in range(300)]
    counts = sum(host(a != 0).astype(int) for a in arrays).ravel()
    assert scipy.stats.chisquare(counts).pvalue > 0.001
    assert scipy.stats.kstest(np.concatenate([a.data for a in arrays]), "uniform").pvalue > 0.001


def test_random_places_on_a_huge_axis_are_uniform():
    length = 3 * 2**61
    places = host(sparse.random_array((length, length), density=4000 / length**2, rng=0).row)
    assert scipy.stats.kstest(places / length, "uniform").pvalue > 0.001


def test_random_values_and_generators():
    def values(**given):
        return host(sparse.random_array((4000,), density=1, **given).data)

    for dtype in ("float16", "float32", "complex128"):
        drawn = values(dtype=dtype, rng=0)
        assert drawn.dtype == dtype
        assert 0 <= drawn.real.min() < 0.01 < 0.99 < drawn.real.max() < 1
    assert np.unique(values(dtype="int8", rng=0)).tolist() == list(range(-128, 128))
    assert values(data_sampler=lambda size: np.arange(size)).tolist() == list(range(4000))
    generator = np.random.default_rng(0)
    first = values(rng=generator)
    assert (first == values(random_state=np.random.default_rng(0))).all()
    assert (first != values(rng=generator)).all()
    assert (values() != values()).any()


EYE = np.eye(2)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: sparse.diags_array([1, 2], offsets=[0]), ValueError, "not 1 for 2"),
        (lambda: sparse.diags_array([1, 2], offsets=[1, 1]), ValueError, "twice"),
        (lambda: sparse.diags_array([1, 2], shape=(3, 3)), ValueError, "needs 3 values, not 2"),
        (lambda: sparse.diags_array([1], offsets=4, shape=(3, 3)), ValueError, "no diagonal 4"),
        (lambda: sparse.diags_array(EYE), ValueError, "must be a vector"),
        (lambda: sparse.diags_array([1], offsets=0.5), TypeError, "offsets"),
        (lambda: sparse.eye_array(-1), ValueError, "eye_array"),
        (lambda: sparse.eye_array(2, format="lil"), ValueError, "not 'lil'"),
        (lambda: sparse.tril([1, 2]), ValueError, "needs a matrix"),
        (lambda: sparse.hstack([]), ValueError, "at least one"),
        (lambda: sparse.hstack(sparse.eye_array(2)), TypeError, "sequence of blocks"),
        (lambda: sparse.hstack([EYE, np.eye(3)]), ValueError, r"\(3, 3\) must have as many rows"),
        (lambda: sparse.vstack([EYE, np.ones((2, 2, 2))]), ValueError, "one or two axes"),
        (lambda: sparse.vstack([nr.eye(2), nr.eye(2, device="pretend")]), ValueError, "devices"),
        (lambda: sparse.block_array([[EYE], [EYE, EYE]]), ValueError, "as many blocks"),
        (lambda: sparse.kronsum(EYE, [[1, 2]]), ValueError, "square"),
        (lambda: sparse.random_array((2, 2), density=np.nan), ValueError, "density"),
        (lambda: sparse.random_array((2, 2), rng=-1), ValueError, "seed"),
        (lambda: sparse.random_array((2, 2), rng=0.5), TypeError, "generator"),
        (lambda: sparse.random_array((9, 9), data_sampler=lambda size: [1, 2]), ValueError, "gave 2"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
